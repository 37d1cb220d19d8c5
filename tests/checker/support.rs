//! What the checker's tests share.

use warpsync::check::{Fault, Options, Policy, Report, explore};
use warpsync::{Device, Error, Result};
use warpsync_kernels::Call;

/// Enough for each strategy to run several times.
const SEEDS: u64 = 16;

pub fn options() -> Options {
    Options::default().exit_before_barrier(Policy::Allow)
}

pub fn run(device: &Device, call: Call, [blocks, threads]: [usize; 2]) -> Result<()> {
    device.launch(call).grid(blocks).block(threads).simulate().map(drop)
}

/// The test passes, with no report, under many seeds.
#[track_caller]
pub fn clean(test: impl Fn(&Device) -> Result<()> + Sync) {
    explore(SEEDS, &options(), test).unwrap();
}

#[track_caller]
pub fn report_of(result: Result<()>) -> Report {
    match result {
        Err(Error::Check(report)) => *report,
        other => panic!("expected a report, got {other:?}"),
    }
}

/// The first fault under each of many seeds, none of which may pass.
#[track_caller]
pub fn faults(options: Options, test: impl Fn(&Device) -> Result<()>) -> Vec<Fault> {
    let attempt = |seed| test(&Device::simulator_with(options.clone().seed(seed)));
    (0..SEEDS).map(|seed| report_of(attempt(seed)).faults.remove(0)).collect()
}

/// The number of the line of `source` that ends in the comment `// {mark}`.
pub fn marked(source: &str, mark: &str) -> u32 {
    let comment = format!("// {mark}");
    source.lines().position(|line| line.ends_with(&comment)).expect("a marked line") as u32 + 1
}
