//! The devices that tests run on. Use it with `#[path = "../common/mod.rs"] mod common;`.
//!
//! A test that uses the simulator alone has `simulator` in its path, so that
//! `WARPSYNC_TEST_DEVICE=cuda cargo test --features cuda -- --skip simulator` tests only the GPU.

#![allow(dead_code, unused_imports, reason = "each test program uses a part of this")]

mod alone;

use std::env;
use std::io::Write;
use std::ops::Range;
use std::sync::Once;
use std::time::Duration;

use warpsync::Device;
use warpsync::check::Options;

pub use alone::is_alone;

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
