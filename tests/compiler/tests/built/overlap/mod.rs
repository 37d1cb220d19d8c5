//! Mistakes with copies, named barriers and split barriers are reported with the user's lines, from
//! the source and from the PTX, and their mended forms pass.

mod kernels;

use std::sync::LazyLock;

use warpsync::check::{Awaited, BarrierError, Cause, Fault, Options};
use warpsync::{Buffer, Device, Error, Ptx};
use warpsync_kernels::Call;

use crate::{assemble, builder, instructions};

const SOURCE: &str = include_str!("kernels.rs");
const SEEDS: u64 = 12;

static PTX: LazyLock<Ptx> = LazyLock::new(|| {
    let images = builder("overlap", SOURCE).targets(&[75, 80, 90]).build();
    let images = images.unwrap_or_else(|error| panic!("{error}")).into_iter();
    Ptx::new(images.map(|image| (image.target, &*image.ptx.leak())).collect::<Vec<_>>().leak())
});

type Kernel = for<'a> fn(&'a Buffer<u32>, bool) -> Call<'a>;

/// The source, and each image. On sm_75 a copy is done at once, and needs no wait.
const EVERYWHERE: &[Option<u32>] = &[None, Some(75), Some(80), Some(90)];
const WITH_CP_ASYNC: &[Option<u32>] = &[None, Some(80), Some(90)];

fn outcome(
    kernel: Kernel,
    mended: bool,
    target: Option<u32>,
    seed: u64,
) -> warpsync::Result<Vec<u32>> {
    let device =
        Device::simulator_with(Options::default().seed(seed)).with_target(target.unwrap_or(80));
    let data = device.upload(&Vec::from_iter(0..96))?;
    let launch = device.launch(kernel(&data, mended)).block(96);
    let outcome = if target.is_some() { launch.interpret(&PTX)? } else { launch.simulate()? };
    assert_eq!(outcome.warnings, []);
    data.to_vec()
}

/// Under every seed, the first fault must be `expected`, and show the lines with these marks.
#[track_caller]
fn is_reported(
    kernel: Kernel,
    targets: &[Option<u32>],
    marks: &[&str],
    expected: fn(&Fault) -> bool,
) {
    let right = outcome(kernel, true, None, 0).unwrap();
    for seed in 0..SEEDS {
        for &target in EVERYWHERE {
            assert_eq!(outcome(kernel, true, target, seed).unwrap(), right, "{target:?}");
        }
        for &target in targets {
            let Err(Error::Check(report)) = outcome(kernel, false, target, seed) else {
                panic!("no report from {target:?} with seed {seed}");
            };
            let fault = &report.faults[0];
            assert!(expected(fault), "{target:?}: {report}");
            for mark in marks {
                let index = SOURCE.lines().position(|line| line.ends_with(&format!("// {mark}")));
                // The kernel crate has one line before the source.
                let line = index.unwrap() + 1 + usize::from(target.is_some());
                let text = fault.to_string();
                let is_shown =
                    text.contains(&format!(".rs:{line}:")) || text.contains(&format!("{line} | "));
                assert!(is_shown, "{target:?} does not show line {line}: {report}");
            }
        }
    }
}

fn is_in_flight(fault: &Fault) -> bool {
    matches!(fault, Fault::Race { cause: Cause::UnawaitedCopy, first, second, .. }
        if first.copy && first.write && !second.write)
}

macro_rules! misuse {
    ($error:pat) => {
        |fault: &Fault| matches!(fault, Fault::BarrierMisuse { error: $error, .. })
    };
}

/// A deadlock in which so many of so many have arrived.
fn lacks(fault: &Fault, counts: [u32; 2]) -> bool {
    matches!(fault, Fault::Deadlock { stuck, .. } if stuck.iter().all(|stuck| {
        matches!(stuck.awaited, Awaited::Arrivals { arrived, expected, .. } if [arrived, expected] == counts)
    }))
}

#[test]
fn a_tile_read_after_a_barrier_but_no_wait() {
    let marks = ["tile copied", "tile read"];
    is_reported(|d, m| kernels::barrier_without_wait(d, m), WITH_CP_ASYNC, &marks, is_in_flight);
    let marks = ["not attached", "read after arrival"];
    is_reported(|d, m| kernels::arrive_without_copies(d, m), WITH_CP_ASYNC, &marks, is_in_flight);
}

#[test]
fn a_tile_read_by_the_thread_that_began_its_copy() {
    is_reported(
        |d, m| kernels::own_copy(d, m),
        WITH_CP_ASYNC,
        &["own copied", "own read"],
        |fault| {
            is_in_flight(fault)
                && matches!(fault, Fault::Race { first, second, .. } if first.by.thread == second.by.thread)
        },
    );
}

#[test]
fn a_stage_refilled_while_it_is_read() {
    let is_race = |fault: &Fault| matches!(fault, Fault::Race { place, .. } if place.shared);
    is_reported(|d, m| kernels::refill(d, m), EVERYWHERE, &["refilled", "consumed"], is_race);
}

#[test]
fn an_exit_with_a_copy_in_flight() {
    let has_exited = |fault: &Fault| matches!(fault, Fault::ExitedWithCopy { .. });
    is_reported(|d, m| kernels::exit_in_flight(d, m), WITH_CP_ASYNC, &["abandoned"], has_exited);
}

#[test]
fn a_warp_that_arrives_twice() {
    let twice = misuse!(BarrierError::ArrivedTwice);
    is_reported(|d, m| kernels::arrive_twice(d, m), EVERYWHERE, &["arrives twice"], twice);
}

#[test]
fn warps_that_disagree_on_a_count() {
    let (marks, differ) =
        (["counts two", "counts three"], misuse!(BarrierError::CountsDiffer { .. }));
    is_reported(|d, m| kernels::counts_differ(d, m), EVERYWHERE, &marks, differ);
}

#[test]
fn a_producer_that_runs_ahead() {
    is_reported(
        |d, m| kernels::run_ahead(d, m),
        EVERYWHERE,
        &["runs ahead"],
        misuse!(BarrierError::RanAhead),
    );
    let missed = misuse!(BarrierError::MissedPhase);
    is_reported(|d, m| kernels::slow_waiter(d, m), EVERYWHERE, &["misses it"], missed);
}

#[test]
fn a_wait_for_a_phase_that_has_not_begun() {
    let early = misuse!(BarrierError::WaitedEarly);
    is_reported(|d, m| kernels::wait_early(d, m), EVERYWHERE, &["not begun"], early);
}

#[test]
fn too_many_arrivals() {
    let of_64 = misuse!(BarrierError::TooManyArrivals { expected: 64, .. });
    is_reported(|d, m| kernels::too_many(d, m), EVERYWHERE, &["one too many"], of_64);
    let of_32 = misuse!(BarrierError::TooManyArrivals { expected: 32, .. });
    is_reported(|d, m| kernels::two_sets_at_one_barrier(d, m), EVERYWHERE, &["shares it"], of_32);
    let of_none = misuse!(BarrierError::TooManyArrivals { expected: 0, .. });
    is_reported(|d, m| kernels::never_armed(d, m), EVERYWHERE, &["expects none"], of_none);
}

#[test]
fn too_few_arrivals() {
    is_reported(
        |d, m| kernels::too_few(d, m),
        EVERYWHERE,
        &["waits for ever"],
        |it| lacks(it, [90, 96]),
    );
    is_reported(
        |d, m| kernels::warp_never_comes(d, m),
        EVERYWHERE,
        &["lacks a warp"],
        |it| lacks(it, [64, 96]),
    );
}

#[test]
fn a_barrier_that_every_thread_initializes() {
    let is_race = |fault: &Fault| matches!(fault, Fault::Race { .. });
    is_reported(|d, m| kernels::all_initialize(d, m), EVERYWHERE, &["initialized"], is_race);
}

#[test]
fn each_target_has_its_own_instructions_and_ptxas_takes_them() {
    for target in [75, 80, 90] {
        let text = PTX.text(target).unwrap();
        let found = instructions(text);
        let has = ["cp.async.cg", "mbarrier.arrive", "mbarrier.try_wait"]
            .map(|start| found.iter().any(|it| it.opcode.starts_with(start)));
        assert_eq!(has, [target >= 80, target >= 80, target >= 90]);
        assemble("overlap", text, target);
    }
}
