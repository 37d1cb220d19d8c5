//! Every case, at full size and in awkward shapes, on every device.

use approx::assert_relative_eq;
use warpsync::Device;
use warpsync::verify::{self, Case, Settings, Status};
use warpsync_cases::{atomics, ballot};

use crate::common::devices;
use crate::{passed, run, verdict};

/// The cases that have a test of their own here.
const STATED: [&str; 4] = ["mutex", "mutex-all-lanes", "ballot", "ballot-exit"];

/// The cases but those that need a newer GPU.
fn cases_for(device: &Device) -> impl Iterator<Item = &'static Case> {
    let has_clusters = device.info().capability.is_none_or(|capability| capability >= 90);
    verify::cases().filter(move |case| has_clusters || !case.name().starts_with("cluster-"))
}

fn reaches(name: &str, shape: &str, count: u64) {
    for device in devices() {
        let verdict = passed(name, &device, Settings::default());
        assert_eq!((&*verdict.shape, verdict.observed), (shape, count));
    }
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "slow: `.ci/run slow` runs it")]
fn mutex_counts_every_block() {
    reaches("mutex", "262144 x 32", 262_144);
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "slow: `.ci/run slow` runs it")]
fn mutex_counts_every_lane() {
    reaches("mutex-all-lanes", "132 x 256", 33_792);
}

#[test]
fn a_ballot_counts_the_lanes_that_have_not_exited() {
    reaches("ballot", "1 x 32", 16);
    reaches("ballot-exit", "1 x 32", 8);
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "slow: `.ci/run slow` runs it")]
fn every_other_case_passes_at_full_size() {
    for device in devices() {
        for case in cases_for(&device).filter(|case| !STATED.contains(&case.name())) {
            assert!(passed(case.name(), &device, Settings::default()).expected > 0);
        }
    }
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "slow: `.ci/run slow` runs it")]
fn every_case_passes_in_awkward_shapes() {
    let shapes = [([1, 1, 1], [1, 1, 1]), ([3, 1, 1], [48, 1, 1]), ([1, 2, 1], [5, 7, 3])];
    for device in devices() {
        for case in cases_for(&device) {
            let verdicts = (1..).zip(shapes).map(|(seed, (grid, block))| {
                let settings = Settings::default().grid(grid).block(block).seed(seed);
                verdict(case.name(), &device, settings)
            });
            // A shape may leave a case nothing to check, but not every shape.
            let verdicts: Vec<_> = verdicts.collect();
            let any = |status| verdicts.iter().any(|verdict| verdict.status == status);
            assert!(
                any(Status::Passed) && !any(Status::Failed),
                "{case:?}, {device}: {verdicts:?}"
            );
        }
    }
}

#[test]
fn names_are_distinct() {
    let mut names: Vec<_> = verify::cases().map(|case| case.name()).collect();
    names.sort_unstable();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{names:?}");
}

#[test]
fn lane_ten_gets_the_documented_shuffles() {
    for device in devices() {
        let results = device.zeroed(32).unwrap();
        run(device.launch(ballot::four_shuffles(&results)).block(32)).unwrap();
        assert_eq!(results.to_vec().unwrap()[10], [5, 9, 11, 11]);
    }
}

#[test]
fn float_adds_in_any_order_come_close_to_the_sum() {
    let terms: Vec<f32> = (1..=1000).map(|n| 1.0 / n as f32).collect();
    for device in devices() {
        let (sum, values) = (device.zeroed(1).unwrap(), device.upload(&terms).unwrap());
        let call = atomics::atomic_f32(&sum, &values, atomics::operation::ADD);
        run(device.launch(call).grid(5).block(200)).unwrap();
        assert_relative_eq!(sum.to_vec().unwrap()[0], 7.485_471, max_relative = 1e-5);
    }
}
