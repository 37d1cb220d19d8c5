//! The devices that tests run on. Use it with `#[path = "../common/mod.rs"] mod common;`.
//!
//! A test that uses the simulator alone has `simulator` in its path, so that
//! `WARPSYNC_TEST_DEVICE=cuda cargo test --features cuda -- --skip simulator` tests only the GPU.

#![allow(dead_code, reason = "each test program uses a part of this")]

use std::io::Write;
use std::ops::Range;
use std::process::Command;
use std::sync::Once;
use std::time::Duration;
use std::{env, thread};

use warpsync::Device;
use warpsync::check::Options;

/// The simulator with checking on, and the GPU if the `cuda` feature is on.
pub fn devices() -> Vec<Device> {
    let only_gpu = env::var_os("WARPSYNC_TEST_DEVICE").is_some_and(|name| name == "cuda");
    assert!(!only_gpu || cfg!(feature = "cuda"), "WARPSYNC_TEST_DEVICE needs `--features cuda`");
    (!only_gpu).then(Device::simulator).into_iter().chain(gpu()).collect()
}

/// The GPU if the `cuda` feature is on, where a missing one fails the test.
///
/// Without the feature, it warns once if the machine has a GPU that goes untested.
pub fn gpu() -> Option<Device> {
    static WARN: Once = Once::new();
    WARN.call_once(|| {
        if let Some(warning) = warpsync::verify::untested_gpu("cargo test") {
            // Unlike `eprintln!`, this is not captured by the test harness.
            let _ = writeln!(std::io::stderr(), "\n{warning}\n");
        }
    });
    cfg!(feature = "cuda").then(|| {
        Device::cuda(0)
            .expect("`--features cuda` tests need a GPU")
            .with_time_limit(Duration::from_secs(120))
    })
}

/// A checking simulator for each seed. The seed also picks the scheduling strategy.
pub fn simulators(seeds: Range<u64>) -> impl Iterator<Item = (u64, Device)> {
    seeds.map(|seed| (seed, Device::simulator_with(Options::default().seed(seed))))
}

/// Whether the calling test has a process to itself. If not, it is run in one, and must pass there.
pub fn is_alone(prepare: impl FnOnce(&mut Command)) -> bool {
    const IN_CHILD: &str = "WARPSYNC_TEST_CHILD";
    if env::var_os(IN_CHILD).is_some() {
        return true;
    }
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let mut child = Command::new(env::current_exe().unwrap());
    prepare(child.args(["--exact", &test]).env(IN_CHILD, "1"));
    let output = child.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(
        output.status.success() && out.contains(" 1 passed"),
        "{}\n{out}\n{err}",
        output.status
    );
    false
}
