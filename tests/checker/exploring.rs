//! Many seeds, replay and shrinking.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use warpsync::check::{Fault, Options, Report, Strategy, explore};
use warpsync::{Device, Error, Result};
use warpsync_kernels::atomic::{AcqRel, Acquire, Release, SeqCst};
use warpsync_kernels::*;

use super::support::{marked, options, report_of, run};

/// Checks and then sets, which is no race but lets two threads in.
#[kernel]
fn check_then_set(words: Global<u32>) {
    (0..10).for_each(|_| _ = words.atomic(2).fetch_add(1, AcqRel));
    if block().rank() < 2 && words.atomic(0).fetch_add(0, AcqRel) == 0 {
        words.atomic(0).swap(1, SeqCst); // too late
        assert_eq!(words.atomic(1).fetch_add(1, AcqRel), 0, "two threads got in");
    }
}

fn two_get_in(device: &Device) -> Result<()> {
    run(device, check_then_set(&device.zeroed(3)?), [1, 8])
}

fn panic_report(result: Result<()>) -> Option<Report> {
    match result.err()? {
        Error::Panic { at, .. } => at.report,
        other => panic!("{other}"),
    }
}

#[test]
fn a_failure_shrinks_to_the_one_preemption_that_it_needs_and_replays() {
    let random = options().strategy(Strategy::Random);
    let under = |options: Options| panic_report(two_get_in(&Device::simulator_with(options)));
    let found = (0..).find_map(|seed| under(random.clone().seed(seed))).unwrap();
    assert_eq!(under(random.clone().replay(&found.replay)).as_ref(), Some(&found));
    assert!(found.preemptions > 20);

    let shrunk = panic_report(explore(1000, &random, two_get_in)).unwrap();
    assert_eq!((shrunk.seed, shrunk.preemptions), (found.seed, 1), "{shrunk}");
    assert_eq!(shrunk.preempted[0].source.line, marked(include_str!("exploring.rs"), "too late"));
    assert_eq!(under(random.replay(&shrunk.replay)), Some(shrunk));
}

#[test]
fn every_seed_runs_once_and_a_replay_runs_alone() -> Result<()> {
    let runs = AtomicU32::new(0);
    let count = |_: &Device| {
        runs.fetch_add(1, Ordering::Relaxed);
        Ok(())
    };
    explore(50, &options(), count)?;
    assert_eq!(runs.swap(0, Ordering::Relaxed), 50);
    explore(50, &options().replay("7:0.3"), count)?;
    assert_eq!(runs.into_inner(), 1);
    Ok(())
}

#[test]
fn a_replay_that_is_no_seed_is_refused_and_a_stray_schedule_is_harmless() {
    let under = |text| {
        let device = Device::simulator_with(options().replay(text));
        run(&device, check_then_set(&device.zeroed(3)?), [1, 1])
    };
    for text in ["", "seven", "-1", "7:1", "7:1.x", "7/0", "7/", "7/x:"] {
        let report = report_of(under(text));
        assert!(
            matches!(&report.faults[0], Fault::CannotRun { reason, .. } if reason.contains("not a seed"))
        );
    }
    under("7:18446744073709551615.1,5.4294967295,0.4294967295").unwrap();
}

/// The last thread writes and leaves, so the barrier does not order its write.
#[kernel]
fn leave_early(word: Global<u32>, panics: u32) {
    if block().rank() == 3 {
        return word.write(0, 1);
    }
    block().sync();
    assert!(word.read(0) <= 1 && panics == 0);
}

#[test]
fn a_failure_keeps_its_warnings_whichever_seed_finds_it() {
    for (panics, passing_runs) in [(0, 0), (0, 5), (1, 0), (1, 5)] {
        let runs = AtomicU32::new(0);
        let result = explore(16, &Options::default(), |device| {
            if runs.fetch_add(1, Ordering::Relaxed) < passing_runs {
                return Ok(());
            }
            run(device, leave_early(&device.zeroed(1)?, panics), [1, 4])
        });
        let report = if panics == 1 { panic_report(result).unwrap() } else { report_of(result) };
        assert!(matches!(report.warnings[..], [Fault::ExitedBeforeBarrier { .. }]), "{report}");
        assert!(report.to_string().contains("warning: threads exited before"));
    }
}

/// It fails only if dozens of threads are preempted between their first two steps.
#[kernel]
fn all_look_then_set(words: Global<u32>) {
    let was_first = words.atomic(0).fetch_add(0, AcqRel) == 0;
    words.atomic(0).swap(1, AcqRel);
    assert!(words.atomic(1).fetch_add(was_first.into(), AcqRel) < 48, "too many got in");
}

#[test]
fn a_schedule_that_stays_long_is_replayed_by_its_seed() {
    let test = |device: &Device| run(device, all_look_then_set(&device.zeroed(2)?), [2, 256]);
    let random = options().strategy(Strategy::Random);
    let in_step = options().strategy(Strategy::WarpsInStep);
    let (options, report) = [random, in_step]
        .into_iter()
        .find_map(|options| Some((options.clone(), panic_report(explore(64, &options, test))?)))
        .unwrap();
    assert_eq!(report.replay, report.seed.to_string());
    let again = Device::simulator_with(options.replay(&report.replay));
    assert_eq!(panic_report(test(&again)), Some(report));
}

#[kernel]
fn increment_in_two_steps(word: Global<u32>) {
    word.atomic(0).store(word.atomic(0).fetch_add(0, Acquire) + 1, Release);
}

#[test]
#[should_panic(expected = "an update was lost")]
fn a_wrong_result_on_the_host_panics() {
    let test = |device: &Device| {
        let word = device.zeroed(1)?;
        run(device, increment_in_two_steps(&word), [1, 2])?;
        assert_eq!(word.to_vec()?, [2], "an update was lost");
        Ok(())
    };
    explore(200, &options(), test).unwrap();
}

/// Runs the test above in a process of its own, since it sets the environment.
#[test]
fn the_variable_that_a_failure_prints_replays_it() {
    let again = |replay: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["a_wrong_result_on_the_host_panics", "--nocapture"]);
        let output = command.env("WARPSYNC_REPLAY", replay).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let (_, said) = again("");
    let replay = said.split_once("WARPSYNC_REPLAY=").unwrap().1.lines().next().unwrap();
    let (panicked, said) = again(replay);
    assert!(panicked && !said.contains("WARPSYNC_REPLAY"), "{said}");
    // With no preemption, some seed loses no update: so the variable does decide the run.
    assert!((0..8).any(|seed| !again(&format!("{seed}:")).0));
}
