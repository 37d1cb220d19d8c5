//! Dependent launches, on the source and on the PTX.

use warpsync::check::{Cause, Fault, Options, explore, explore_ptx};
use warpsync::{Buffer, Device, Launch, Result, ptx};
use warpsync_cases::clusters::step_in_chain;
use warpsync_cases::streams::add_amount;

use super::support::{marked, report_of};

const SEEDS: u64 = 8;

#[track_caller]
fn enqueue(launch: Launch) -> Result<()> {
    // SAFETY: the device is a simulator.
    unsafe { launch.grid(2).block(40).enqueue(&ptx::CASES) }
}

fn both(test: impl Fn(&Device, &[Buffer<u32>; 4]) -> Result<()> + Sync) -> [Result<()>; 2] {
    let test = |device: &Device| {
        let [a, b, c, d] = [(); 4].map(|()| device.zeroed(80));
        let buffers = [a?, b?, c?, d?];
        test(device, &buffers).and_then(|()| device.synchronize())
    };
    [explore(SEEDS, &Options::default(), test), explore_ptx(SEEDS, &Options::default(), test)]
}

/// The first fault is an early start, and the report names the launches of these marked lines.
#[track_caller]
fn starts_early(outcomes: [Result<()>; 2], marks: [&str; 2]) {
    for report in outcomes.map(report_of) {
        assert!(
            matches!(report.faults[0], Fault::Race { cause: Cause::EarlyStart, .. }),
            "{report}"
        );
        for line in marks.map(|mark| marked(include_str!("chains.rs"), mark)) {
            assert!(report.to_string().contains(&format!("chains.rs:{line}:")), "{report}");
        }
    }
}

#[test]
fn a_launch_that_starts_early_and_does_not_wait_races_with_the_one_ahead() {
    let reads = both(|device, [a, b, c, _]| {
        enqueue(device.launch(add_amount(a, b, 1)))?; // writes
        enqueue(device.launch(add_amount(b, c, 1)).dependent()) // reads
    });
    starts_early(reads, ["writes", "reads"]);
    let overwrites = both(|device, [a, b, c, _]| {
        enqueue(device.launch(step_in_chain(a, b, 1)).dependent())?; // still reads
        enqueue(device.launch(add_amount(c, a, 1)).dependent()) // overwrites
    });
    starts_early(overwrites, ["still reads", "overwrites"]);
}

#[test]
fn one_that_has_not_waited_can_overlap_the_launch_before_the_last() {
    let outcomes = both(|device, [a, b, c, d]| {
        enqueue(device.launch(step_in_chain(a, b, 1)).dependent())?; // first
        enqueue(device.launch(step_in_chain(a, c, 1)).dependent())?;
        enqueue(device.launch(add_amount(b, d, 1)).dependent()) // third
    });
    starts_early(outcomes, ["first", "third"]);
}

#[test]
fn a_wait_or_memory_of_its_own_or_a_plain_launch_is_clean() {
    let outcomes = both(|device, [a, b, c, d]| {
        enqueue(device.launch(add_amount(a, b, 1)))?;
        enqueue(device.launch(add_amount(a, c, 1)).dependent())?;
        enqueue(device.launch(add_amount(b, d, 1)))?;
        enqueue(device.launch(step_in_chain(d, a, 1)).dependent())?;
        enqueue(device.launch(step_in_chain(a, d, 1)).dependent())?;
        d.to_vec().map(|values| assert_eq!(values, [22; 80]))
    });
    outcomes.into_iter().for_each(Result::unwrap);
}

#[test]
fn older_ptx_starts_as_usual() -> Result<()> {
    let device = Device::interpreter().with_target(80);
    let (a, b) = (device.zeroed(80)?, device.zeroed(80)?);
    enqueue(device.launch(add_amount(&a, &b, 1)))?;
    enqueue(device.launch(add_amount(&b, &a, 1)).dependent())?;
    a.to_vec().map(|values| assert_eq!(values, [2; 80]))
}
