//! Mends what Rust-CUDA and libnvvm get wrong, and our own pipeline does not.

/// How `cuda_std` names the dynamic shared memory.
const DYNAMIC_SHARED: &str = "_Zcuda_std_dyn_shared";

pub fn mended(ptx: &str) -> String {
    with_wrapping_rotations(ptx)
        // From a `&T` that lasts for one call, libnvvm can conclude that the memory is constant for
        // the whole kernel, and read it through a cache that no barrier or lock refreshes.
        .replace("ld.global.nc.", "ld.global.")
        // With a size it is a static array to ptxas, which may put another one straight after it.
        .replace(&format!("{DYNAMIC_SHARED}[16];"), &format!("{DYNAMIC_SHARED}[];"))
}

/// libnvvm rotates 64 bits by two shifts, and forgets that the distance counts modulo 64.
fn with_wrapping_rotations(ptx: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for line in ptx.split_inclusive('\n') {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let ["sub.u32", "%amt2,", "64,", distance] = words[..]
            && let Some(shift) = lines.pop()
        {
            let distance = distance.trim_end_matches(';');
            lines.push(format!("\tand.b32 %amt2, {distance}, 63;\n"));
            lines.push(shift.replace(&format!(" {distance};"), " %amt2;"));
            lines.push("\tsub.u32 %amt2, 64, %amt2;\n".into());
        } else {
            lines.push(line.into());
        }
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::mended;

    #[test]
    fn no_load_goes_through_the_read_only_cache() {
        assert_eq!(mended("ld.global.nc.v2.u32 {a, b}, [c];"), "ld.global.v2.u32 {a, b}, [c];");
    }

    #[test]
    fn only_the_dynamic_shared_memory_loses_its_size() {
        let arrays = |size| {
            format!(".extern .shared .b8 _Zcuda_std_dyn_shared[{size}]; .shared .b8 tile[16];")
        };
        assert_eq!(mended(&arrays("16")), arrays(""));
    }

    #[test]
    fn both_shifts_of_a_rotation_take_the_distance_modulo_64() {
        assert_eq!(
            mended("\tshl.b64 \t%lhs, %rd1, %r1;\n\tsub.u32 \t%amt2, 64, %r1;\nret;"),
            "\tand.b32 %amt2, %r1, 63;\n\tshl.b64 \t%lhs, %rd1, %amt2;\n\tsub.u32 %amt2, 64, %amt2;\nret;"
        );
    }
}
