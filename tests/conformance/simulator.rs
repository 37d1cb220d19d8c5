//! The cases can fail, and pass under many schedules.

use warpsync::Device;
use warpsync::check::Options;
use warpsync::verify::{self, Settings, Status, Verdict};

use crate::common::simulators;
use crate::{passed, verdict};

const BARRIERS: [&str; 4] =
    ["block-barrier", "sub-group-barrier-shared", "sub-group-barrier-global", "grid-barrier"];

/// With the race checker off, only a wrong value can fail a case.
fn unchecked(seed: u64) -> Device {
    Device::simulator_with(Options::default().seed(seed).checked(false))
}

#[track_caller]
fn assert_wrong_value(verdict: Verdict) {
    assert_eq!(verdict.status, Status::Failed, "{verdict:?}");
    assert!((1..verdict.expected).contains(&verdict.observed), "{verdict:?}");
}

#[test]
fn without_its_lock_the_mutex_case_loses_updates() {
    let settings = Settings::default().grid(4096);
    passed("mutex", &unchecked(0), settings);
    let verdict = verdict("mutex", &unchecked(0), settings.unsynchronized());
    assert_eq!(verdict.expected, 4096);
    assert_wrong_value(verdict);
}

#[test]
fn without_its_barrier_each_barrier_case_reads_wrong_values() {
    for name in BARRIERS {
        passed(name, &unchecked(0), Settings::default());
        assert_wrong_value(verdict(name, &unchecked(0), Settings::default().unsynchronized()));
    }
}

#[test]
fn a_seed_replays_the_same_lost_updates() {
    let settings = Settings::default().grid(2000).unsynchronized();
    let counts = || (0..6).map(|seed| verdict("mutex", &unchecked(seed), settings).observed);
    let first: Vec<u64> = counts().collect();
    assert!(counts().eq(first.iter().copied()));
    assert!(first.iter().any(|&count| count != first[0]), "every seed gave {first:?}");
}

#[test]
#[ignore = "slow: `.ci/run slow` runs it"]
fn every_case_passes_under_many_schedules() {
    for (seed, device) in simulators(1..13) {
        for case in verify::cases() {
            let settings = Settings::default().grid(2).block(37).seed(seed);
            passed(case.name(), &device, settings);
        }
    }
}

#[test]
#[ignore = "slow: `.ci/run slow` runs it"]
fn combiner_histories_replay_under_many_schedules() {
    let blocks = [1, 32, 45, 64, 100];
    let combines = |name: &str| name.contains("combiner") || name.starts_with("merge");
    let cases: Vec<_> = verify::cases().filter(|case| combines(case.name())).collect();
    assert!(!cases.is_empty());
    for (seed, device) in simulators(100..140) {
        let settings = Settings::default().grid(3).block(blocks[seed as usize % 5]).seed(seed);
        for case in &cases {
            passed(case.name(), &device, settings);
        }
    }
}

#[test]
fn locks_never_wait_for_a_block_that_has_not_started() {
    let device = Device::simulator_with(Options::default().resident_blocks(1));
    let cooperative =
        ["grid-barrier", "latch", "split-barrier-device", "helper-in-both-arms", "allowed-race"];
    for case in verify::cases().filter(|case| !cooperative.contains(&case.name())) {
        passed(case.name(), &device, Settings::default().grid(4).block(40));
    }
}

#[test]
fn progress_counts_the_blocks_that_have_finished() {
    let reports = std::cell::RefCell::new(Vec::new());
    let record = |done, total| reports.borrow_mut().push((done, total));
    passed("ballot", &Device::simulator(), Settings::default().grid(3000).progress(&record));
    let reports = reports.into_inner();
    assert!(reports.len() > 1 && reports.is_sorted(), "{reports:?}");
    assert!(reports.iter().all(|&(done, total)| done <= total && total == 3000), "{reports:?}");
}
