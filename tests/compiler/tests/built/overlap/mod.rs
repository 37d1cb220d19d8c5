//! Mistakes with copies, named barriers and split barriers are reported with the user's lines, from
//! the source and from the PTX, and their mended forms pass.

mod kernels;

use std::sync::LazyLock;

use warpsync::check::{Awaited, BarrierError, Cause, Fault};

use crate::mistakes::{EVERYWHERE, Mistakes};
use crate::{assemble, instructions};

static CRATE: LazyLock<Mistakes> =
    LazyLock::new(|| Mistakes::build("overlap", include_str!("kernels.rs"), 96));

/// On sm_75 a copy is done at once, and needs no wait.
const WITH_CP_ASYNC: &[Option<u32>] = &[None, Some(80), Some(90)];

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
    CRATE.is_reported(
        |d, m| kernels::barrier_without_wait(d, m),
        WITH_CP_ASYNC,
        &marks,
        is_in_flight,
    );
    let marks = ["not attached", "read after arrival"];
    CRATE.is_reported(
        |d, m| kernels::arrive_without_copies(d, m),
        WITH_CP_ASYNC,
        &marks,
        is_in_flight,
    );
}

#[test]
fn a_tile_read_by_the_thread_that_began_its_copy() {
    CRATE.is_reported(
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
    CRATE.is_reported(|d, m| kernels::refill(d, m), EVERYWHERE, &["refilled", "consumed"], is_race);
}

#[test]
fn an_exit_with_a_copy_in_flight() {
    let has_exited = |fault: &Fault| matches!(fault, Fault::ExitedWithCopy { .. });
    CRATE.is_reported(
        |d, m| kernels::exit_in_flight(d, m),
        WITH_CP_ASYNC,
        &["abandoned"],
        has_exited,
    );
}

#[test]
fn a_warp_that_arrives_twice() {
    let twice = misuse!(BarrierError::ArrivedTwice);
    CRATE.is_reported(|d, m| kernels::arrive_twice(d, m), EVERYWHERE, &["arrives twice"], twice);
}

#[test]
fn warps_that_disagree_on_a_count() {
    let (marks, differ) =
        (["counts two", "counts three"], misuse!(BarrierError::CountsDiffer { .. }));
    CRATE.is_reported(|d, m| kernels::counts_differ(d, m), EVERYWHERE, &marks, differ);
}

#[test]
fn a_producer_that_runs_ahead() {
    CRATE.is_reported(
        |d, m| kernels::run_ahead(d, m),
        EVERYWHERE,
        &["runs ahead"],
        misuse!(BarrierError::RanAhead),
    );
    let missed = misuse!(BarrierError::MissedPhase);
    CRATE.is_reported(|d, m| kernels::slow_waiter(d, m), EVERYWHERE, &["misses it"], missed);
}

#[test]
fn a_wait_for_a_phase_that_has_not_begun() {
    let early = misuse!(BarrierError::WaitedEarly);
    CRATE.is_reported(|d, m| kernels::wait_early(d, m), EVERYWHERE, &["not begun"], early);
}

#[test]
fn too_many_arrivals() {
    let of_64 = misuse!(BarrierError::TooManyArrivals { expected: 64, .. });
    CRATE.is_reported(|d, m| kernels::too_many(d, m), EVERYWHERE, &["one too many"], of_64);
    let of_32 = misuse!(BarrierError::TooManyArrivals { expected: 32, .. });
    CRATE.is_reported(
        |d, m| kernels::two_sets_at_one_barrier(d, m),
        EVERYWHERE,
        &["shares it"],
        of_32,
    );
    let of_none = misuse!(BarrierError::TooManyArrivals { expected: 0, .. });
    CRATE.is_reported(|d, m| kernels::never_armed(d, m), EVERYWHERE, &["expects none"], of_none);
}

#[test]
fn too_few_arrivals() {
    CRATE.is_reported(
        |d, m| kernels::too_few(d, m),
        EVERYWHERE,
        &["waits for ever"],
        |it| lacks(it, [90, 96]),
    );
    CRATE.is_reported(
        |d, m| kernels::warp_never_comes(d, m),
        EVERYWHERE,
        &["lacks a warp"],
        |it| lacks(it, [64, 96]),
    );
}

#[test]
fn a_barrier_that_every_thread_initializes() {
    let is_race = |fault: &Fault| matches!(fault, Fault::Race { .. });
    CRATE.is_reported(|d, m| kernels::all_initialize(d, m), EVERYWHERE, &["initialized"], is_race);
}

#[test]
fn each_target_has_its_own_instructions_and_ptxas_takes_them() {
    for target in [75, 80, 90] {
        let text = CRATE.ptx.text(target).unwrap();
        let found = instructions(text);
        let has = ["cp.async.cg", "mbarrier.arrive", "mbarrier.try_wait"]
            .map(|start| found.iter().any(|it| it.opcode.starts_with(start)));
        assert_eq!(has, [target >= 80, target >= 80, target >= 90]);
        assemble("overlap", text, target);
    }
}
