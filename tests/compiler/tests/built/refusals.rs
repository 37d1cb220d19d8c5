//! What would fail on a GPU, or inside LLVM, is a build error that names the cause.

use crate::{assemble, builder, parse, ptx};

#[track_caller]
fn assert_refused(name: &str, source: &str, words: &str) {
    let error = builder(name, source).build().map(drop).unwrap_err().to_string();
    assert!(error.contains(words) && !error.contains("bug report"), "{error}");
}

#[test]
fn parameters_are_refused_just_where_ptxas_would() {
    let source = |words| {
        format!(
            "#[kernel] pub fn big(out: Global<u32>, table: [u32; {words}]) {{ out.write(0, table[7]) }}"
        )
    };
    assemble("most", &ptx(&builder("most", &source(1084))), 75);
    assert_refused(
        "too-many",
        &source(1085),
        "`big` needs 4356 bytes of parameters, and the limit is 4352",
    );
}

#[test]
fn too_much_shared_memory_or_stack_is_refused() {
    let shared = "#[kernel] pub fn wide(#[shared(12289)] tile: Shared<u32>) { tile.write(0, 1) }";
    assert_refused("shared", shared, "of static shared memory, and the limit is 49152");
    let stack = "#[kernel] pub fn deep(data: Global<u32>) {
        let mut table = [0; 140_000];
        table[data.read(0) as usize] = 1;
        data.write(0, table[data.read(1) as usize]);
    }";
    assert_refused("stack", stack, "`deep` needs 560000 bytes of stack, and the limit is 524288");
}

#[test]
fn an_undefined_symbol_is_refused_unless_it_is_linked_later() {
    let source = |value| {
        format!(
            "unsafe extern \"C\" {{ safe fn elsewhere() -> u32; safe static TABLE: u32; }}
            #[kernel] pub fn probe(out: Global<u32>) {{ out.write(0, {value}) }}"
        )
    };
    assert_refused("function", &source("elsewhere()"), "`elsewhere` is not defined");
    assert_refused("variable", &source("TABLE"), "`TABLE` is not defined");
    let linked = builder("linked", &source("elsewhere()")).linked_later("elsewhere");
    let ptx = ptx(&linked);
    let declared = parse(&ptx).items.into_iter().find(|item| item.name() == Some("elsewhere"));
    assert_eq!(declared.unwrap().linkage, Some(".extern"));
}

#[test]
fn an_operation_that_the_gpu_lacks_is_named() {
    for (name, operation) in [("sinf64", "`fsin` in probe"), ("expf64", "`fexp` in probe")] {
        let source = format!(
            "#[kernel] pub fn probe(x: Global<f64>) {{ x.write(0, unsafe {{ core::intrinsics::{name}(x.read(0)) }}) }}"
        );
        assert_refused(name, &source, operation);
    }
}

#[test]
fn two_kernels_of_one_name_are_explained() {
    let module = |name, shared| {
        format!("pub mod {name} {{ use super::*; #[kernel] pub fn step({shared}) {{}} }}")
    };
    for (name, shared) in [("twins", ""), ("shared-twins", "#[shared(4)] tile: Shared<u32>")] {
        assert_refused(name, &(module("first", shared) + &module("second", shared)), "rename one");
    }
}

#[test]
fn assembly_that_cannot_be_repaired_is_refused() {
    let source =
        "#[kernel] pub fn probe() { unsafe { core::arch::asm!(\"st.global.u8 [0], nowhere;\") } }";
    assert_refused(
        "unreadable",
        source,
        "`nowhere` is no declared register:\n    st.global.u8 [0], nowhere;",
    );
}

#[test]
fn variables_are_watched_unless_cargo_overwrites_them() {
    let source = |name| format!("pub const VALUE: Option<&str> = option_env!({name:?});");
    let images = builder("watched", &source("TILE_SIZE")).build().unwrap();
    assert!(images[0].variables.contains(&"TILE_SIZE".into()), "{:?}", images[0].variables);
    assert_refused("overwritten", &source("DEBUG"), "reads the variable DEBUG");
}

#[test]
fn a_name_that_is_taken_is_named() {
    let kernel = |name, body| format!("#[kernel] pub fn {name}(x: Global<f64>) {{ {body} }}\n");
    let remainder = kernel("fmod", "x.write(0, x.read(0) % x.read(1))");
    assert_refused("fmod", &remainder, "a kernel cannot be named `fmod` here");
    let compare =
        "if [x.read(0) as u8; 9][x.len()..] == b\"some text\"[x.len()..] { x.write(0, 1.0) }";
    let comparison = kernel("memcmp", "") + &kernel("compares", compare);
    assert_refused("memcmp", &comparison, "a kernel cannot be named `memcmp` here");
    let printing = kernel("vprintf", "printing::println!(\"{}\", x.len())");
    assert_refused("vprintf", &printing, "a kernel cannot be named `vprintf` here");
    let array = "#[kernel] pub fn a(#[shared(4)] tile: Shared<u32>) { tile.write(0, 1) }";
    assert_refused("array", &(kernel("a_shared_0", "") + array), "the name `a_shared_0` is taken");
    let exported = "#[unsafe(no_mangle)] extern \"C\" fn warpsync_stop() {}";
    assert_refused("exported", exported, "the name `warpsync_stop` is taken");
}

#[test]
fn any_other_failure_of_llvms_is_named() {
    let source = "use core::intrinsics::*;
        #[kernel] pub fn probe(x: Global<u128>) {
            unsafe { atomic_xadd::<_, _, { AtomicOrdering::Relaxed }>(x.as_ptr() as *mut u128, 1_u128) };
        }";
    assert_refused("wide-atomic", source, "unsupported cmpxchg\nThe GPU target cannot compile");
}
