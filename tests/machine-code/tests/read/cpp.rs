//! The CUDA C++ kernels of `examples/cuda` that take each lock, and then wait.

use std::path::Path;
use std::sync::LazyLock;

use warpsync::ptx::{EXPORT, OPS};
use warpsync_machine_code::{
    Listing, NEWER, assert_no_hoist, listings, run, with_kernels, without_guards,
};

/// `__syncthreads()` is an aligned barrier, whose wait moves before sm_90 too.
const GENERATIONS: [u32; 5] = [75, 86, 90, 100, 120];

static INLINED: LazyLock<[String; 2]> = LazyLock::new(|| compiled(&[]));

/// The PTX of the file with the barriers, and of that with the shuffles.
fn compiled(options: &[&str]) -> [String; 2] {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/cuda");
    let headers = ["-I../../host/generated", concat!("-I", env!("WARPSYNC_INCLUDE"))];
    ["lock_then_barrier.cu", "lock_then_shuffle.cu"].map(|file| {
        let arguments = ["-std=c++17", "-arch=compute_75", "--ptx", "-o", "/dev/stdout", file];
        run("nvcc", &examples, &[&arguments[..], &headers, options].concat()).unwrap()
    })
}

fn assert_cured(listings: &[Listing]) {
    assert_no_hoist(listings);
    let is_guarded = |it: &Listing| it.guarded().iter().any(|name| name.contains("inlined_spin"));
    assert!(listings.iter().all(is_guarded), "a compiler has seen that the guard never runs");
}

#[test]
fn inlined_locks_are_unlocked_before_the_wait() {
    for ptx in &*INLINED {
        assert_cured(&listings(&[ptx], &GENERATIONS).unwrap());
    }
}

/// For sm_86, ptxas happens to leave these kernels in order.
#[test]
fn inlined_locks_would_hang_if_the_cure_is_taken_out() {
    let [barriers, shuffles] = &*INLINED;
    for (ptx, generations) in [(barriers, &[75, 90, 100, 120][..]), (shuffles, &NEWER)] {
        let listings = listings(&[&without_guards(ptx).unwrap()], generations).unwrap();
        for (listing, sm) in listings.iter().zip(generations) {
            let hoists = listing.hoists();
            assert!(hoists.iter().any(|it| it.function.contains("inlined_spinlock")), "sm_{sm}");
        }
    }
}

#[test]
fn a_linked_program_is_cured_and_would_hang_without_that() {
    let [barriers, shuffles] = compiled(&["-rdc=true", "-DLINKED"]);
    // One kernel of another Rust module stands for a user's, which defines the guard's word too.
    let [export, ops] = [EXPORT, OPS].map(|it| it.text(75).expect("the shipped PTX is not stale"));
    let users = with_kernels(ops, |name| name == "sum_32_scan").unwrap();
    let modules = [&barriers, &shuffles, export, &users];
    let cured = listings(&modules, &GENERATIONS).unwrap();
    assert_cured(&cured);
    for name in ["warpsync_spinlock_unlock", "sum_32_scan"] {
        assert!(cured.iter().all(|it| it.guarded().contains(name)), "{name} has no guard");
    }

    let uncured = modules.map(|ptx| without_guards(ptx).unwrap());
    let uncured = Listing::new(&uncured.each_ref().map(String::as_str), 90).unwrap();
    assert!(!uncured.hoists().is_empty());
}
