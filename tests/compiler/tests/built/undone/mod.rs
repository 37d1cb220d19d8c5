//! With one of the builder's remedies undone, the source still passes and the interpreter objects.
//!
//! The repairs for ptxas are not here: by the ISA, the PTX means the same without them.

mod kernels;

use std::os::unix::fs::symlink;
use std::sync::{LazyLock, Once};
use std::{env, fs};

use warpsync::check::Fault;
use warpsync::{Buffer, Device, Error};
use warpsync_kernels::Call;

use crate::{builder, leaked, ptx, scratch};

const TOOLCHAIN: &str = "WARPSYNC_TOOLCHAIN";
const SOURCE: &str = include_str!("kernels.rs");
static AS_BUILT: LazyLock<String> = LazyLock::new(|| ptx(&builder("as-built", SOURCE)));

type Kernel = for<'a> fn(&'a Buffer<u32>) -> Call<'a>;

/// What a block of 64 makes of 0 to 39: from the PTX, or with none from the source.
fn outcome(kernel: Kernel, ptx: Option<&str>) -> warpsync::Result<Vec<u32>> {
    let device = Device::simulator();
    let data = device.upload(&Vec::from_iter(0..40))?;
    let launch = device.launch(kernel(&data)).block(64);
    match ptx {
        Some(text) => launch.interpret(&leaked(text.into()))?,
        None => launch.simulate()?,
    };
    data.to_vec()
}

#[track_caller]
fn assert_right(kernel: Kernel, ptx: &str) {
    assert_eq!(outcome(kernel, Some(ptx)).unwrap(), outcome(kernel, None).unwrap());
}

/// The fault, and its report.
#[track_caller]
fn fault(kernel: Kernel, ptx: &str) -> (Fault, String) {
    match outcome(kernel, Some(ptx)) {
        Err(Error::Check(report)) => (report.faults[0].clone(), report.to_string()),
        other => panic!("{other:?}"),
    }
}

/// Where the reports must point. The crate has one line before the source.
fn place_of(code: &str) -> String {
    format!("src/lib.rs:{}", SOURCE.lines().position(|line| line.contains(code)).unwrap() + 2)
}

/// The PTX with the flags that `wrapper.sh` gives a crate of this name.
fn with_other_flags(name: &str) -> String {
    static WRAP: Once = Once::new();
    WRAP.call_once(|| {
        let (root, real) =
            (scratch("toolchain"), env::var_os(TOOLCHAIN).expect("it names a toolchain"));
        let wrapper = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/built/undone/wrapper.sh");
        fs::remove_dir_all(&root).ok();
        fs::create_dir_all(root.join("bin")).unwrap();
        symlink(real, root.join("real")).unwrap();
        symlink("../real/bin/cargo", root.join("bin/cargo")).unwrap();
        symlink(wrapper, root.join("bin/rustc")).unwrap();
        // SAFETY: in this process only `std` reads the environment, and it takes a lock to do so.
        unsafe { env::set_var(TOOLCHAIN, root) };
    });
    ptx(&builder(name, SOURCE))
}

/// The library's own barriers may be copied. The flag is for the aligned ones that a kernel crate or
/// its other dependencies bring, which the library's stand in for here.
#[test]
fn jump_threading_splits_a_warp_between_two_aligned_barriers() {
    let kernel: Kernel = |data| kernels::between_branches(data);
    let (threaded, aligned) =
        (with_other_flags("threaded"), |ptx: &str| ptx.replace("barrier.sync", "bar.sync"));
    assert_right(kernel, &aligned(&AS_BUILT));
    assert_right(kernel, &threaded);
    let (fault, report) = fault(kernel, &aligned(&threaded));
    assert!(matches!(fault, Fault::DivergentBarrier { .. }), "{report}");
    assert!(report.contains(&place_of("block().sync()")), "{report}");
}

#[test]
fn llvms_own_remainder_gives_another_result() {
    let kernel: Kernel = |data| kernels::remainder(data);
    assert_right(kernel, &AS_BUILT);
    let (before, call) = AS_BUILT.split_once("call.uni (retval0), fmodf,").unwrap();
    let divided = ".reg .b32 a, q; ld.param.b32 a, [param0]; div.rn.f32 q, a, 0f40400000; \
                   cvt.rzi.f32.f32 q, q; mul.rn.f32 q, q, 0f40400000; sub.rn.f32 q, a, q; \
                   st.param.b32 [retval0], q;";
    let undone = [before, divided, call.split_once(';').unwrap().1].concat();
    assert_ne!(outcome(kernel, Some(&undone)).unwrap(), outcome(kernel, None).unwrap());
}

#[test]
fn without_the_request_for_stack_recursion_overflows() {
    let kernel: Kernel = |data| kernels::recursion(data);
    assert_right(kernel, &AS_BUILT);
    let (fault, report) = fault(kernel, &AS_BUILT.replace("warpsync_stack", "unused"));
    assert!(matches!(fault, Fault::StackOverflow { .. }), "{report}");
    assert!(report.contains(&place_of("walk(data, depth - 1)")), "{report}");
}

#[test]
fn a_poll_that_is_optimized_before_it_is_made_volatile_never_ends() {
    let kernel: Kernel = |data| kernels::poll(data);
    assert_right(kernel, &AS_BUILT);
    let (fault, report) = fault(kernel, &with_other_flags("optimized-early"));
    assert!(matches!(fault, Fault::Deadlock { .. } | Fault::StepLimit { .. }), "{report}");
}
