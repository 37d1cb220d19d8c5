//! What the builder adds to the PTX is valid, and leaves the rest as it was.

use warpsync_module::manifest::Manifest;

use crate::{assemble, builder, instructions, parse, ptx};

#[test]
fn repairs_keep_the_rest_of_a_line_of_assembly() {
    let source = "#[kernel] pub fn probe(out: Global<u8>, value: u32, small: i16) {
        unsafe { core::arch::asm!(
            \"{{ .reg .pred p; setp.ne.u32 p, {1}, 0; @p st.u8 [{0}], {1}; fence.sc.gpu; \\
             @p neg.s16 {2}, {2}; abs.s32 {1}, {1}; fence.sc.sys; }} // the end\",
            in(reg64) out.as_ptr(), inout(reg32) value => _, inout(reg16) small => _,
        ) }
    }";
    let ptx = ptx(&builder("one-line", source));
    let steps =
        ["cvt.u16.u32", "st.u8", "fence.sc.gpu", "neg.s32", "cvt.u16", "min.u32", "fence.sc.sys"];
    let mut found = instructions(&ptx).into_iter().filter(|it| it.function == "probe");
    for step in steps {
        let it =
            found.find(|it| it.opcode.starts_with(step)).unwrap_or_else(|| panic!("{step}\n{ptx}"));
        assert_eq!(it.is_guarded, ["st.u8", "cvt.u16"].contains(&step), "{step}\n{ptx}");
    }
    assert!(ptx.contains("// the end"));
    assemble("one-line", &ptx, 75);
}

#[test]
fn each_target_asks_for_the_oldest_version_that_has_it() {
    let builder = builder("versions", "#[kernel] pub fn probe() {}").targets(&[75, 80, 86, 89, 90]);
    // 7.0 is CUDA 11.0's, the oldest driver that warpsync supports.
    for (image, version) in
        builder.build().unwrap().into_iter().zip(["7.0", "7.0", "7.1", "7.8", "7.8"])
    {
        let module = parse(&image.ptx);
        let header = [".version", ".target"].map(|name| module.directive(name).unwrap().1);
        assert_eq!(header, [version, &format!("sm_{}", image.target)]);
        assemble("versions", &image.ptx, image.target);
    }
}

#[test]
fn only_recursion_asks_the_host_for_stack() {
    let source = |step| {
        format!(
            "fn walk(n: u32) -> u32 {{ if n == 0 {{ 1 }} else {{ {step}.rotate_left(n) ^ n }} }}
            #[kernel] pub fn probe(x: Global<u32>) {{ x.write(0, walk(x.read(0))) }}"
        )
    };
    let request = |ptx: String| Manifest::of(&parse(&ptx)).stack_bytes;
    assert_eq!(request(ptx(&builder("flat", &source("(n - 1)")))), None);
    let recursive = builder("recursive", &source("walk(n - 1)"));
    let usual = request(ptx(&recursive)).unwrap();
    assert!((32 << 10..40 << 10).contains(&usual), "{usual}");
    assert_eq!(request(ptx(&recursive.stack_bytes(64 << 10))), Some(usual + (32 << 10)));
}
