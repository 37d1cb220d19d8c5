//! Deadlocks, spin loops and the step limit.

use crate::rig::*;
use warpsync_sim::*;

fn stuck(fault: &Fault) -> &[Stuck] {
    let Fault::Deadlock { stuck, .. } = fault else { panic!("{fault}") };
    stuck
}

#[test]
fn a_lock_that_is_never_freed_names_its_holder() {
    let found = faults([2, 4], seed(0), |w| {
        while !w.try_lock(5, Acquire, Device) {
            w.wait(5, Relaxed, Until::Equal { mask: 1, value: 0 });
        }
        ops::holding(w.at(5));
    });
    for fault in found {
        assert_eq!(stuck(&fault).iter().map(|s| s.threads.len()).sum::<usize>(), 7);
        let Awaited::Word { place, holders, .. } = &stuck(&fault)[0].awaited else { panic!() };
        assert_eq!((place.as_ref().unwrap().index, holders.len()), (5, 1));
    }
}

#[test]
fn endless_spin_loops_are_deadlocks() {
    let loops: [fn(&Words); 6] = [
        |w| while w.load(0, Acquire, Device) == 0 {},
        |w| while w.get(0) == 0 {},
        |w| while w.load(0, Relaxed, Device) + w.load(1, Relaxed, Device) == 0 {},
        |w| while w.swap(0, 1, Acquire, Device) == 1 {},
        |w| while ops::ballot(!0, w.load(0, Relaxed, Device) != 0) == 0 {},
        |w| {
            let mut nanos = 1;
            while !w.try_lock(0, Acquire, Device) {
                ops::sleep(nanos);
                nanos = (2 * nanos).min(4096);
            }
        },
    ];
    for body in loops {
        for fault in faults([2, 40], seed(0).step_limit(2_000_000), body) {
            assert!(
                matches!(stuck(&fault)[0].awaited, Awaited::Word { spinning: true, .. }),
                "{fault}"
            );
        }
    }
}

#[test]
fn a_long_bounded_loop_is_not_a_deadlock() {
    let body = |w: &Words| {
        let gave_up = (0..100_000).all(|_| w.load(0, Relaxed, Device) == 0);
        w.store(1, gave_up.into(), Relaxed, Device);
    };
    passes([1, 2], body, |w| assert_eq!(w.peek(1), 1));
}

#[test]
fn spinners_let_the_awaited_thread_run() {
    let body = |w: &Words| {
        if (block(), thread()) == (0, 0) {
            (0..200).for_each(|n| w.set(1, n));
            return w.store(0, 1, Release, Device);
        }
        while ops::ballot(
            if thread() < 32 { !1 | 1 & block() } else { !0 },
            w.load(0, Acquire, Device) == 0,
        ) != 0
        {}
        assert_eq!(w.get(1), 199);
    };
    passes([2, 64], body, |w| assert_eq!(w.peek(0), 1));
}

#[test]
fn a_loop_that_changes_memory_meets_the_step_limit() {
    let endless = |w: &Words| while w.add(0, Relaxed, Device) != u32::MAX {};
    for fault in faults([1, 2], seed(0).step_limit(5000), endless) {
        assert!(matches!(fault, Fault::StepLimit { limit: 5000, .. }));
    }
}

#[test]
fn a_grid_barrier_over_too_many_blocks_names_those_that_never_started() {
    let found = faults([6, 2], seed(0).resident_blocks(4), |w| {
        w.add(0, Release, Device);
        while w.load(0, Acquire, Device) < 12 {}
    });
    for fault in found {
        let Fault::Deadlock { stuck, unstarted, .. } = fault else { panic!("{fault}") };
        let mut blocks: Vec<u64> =
            stuck.iter().map(|s| s.block[0].into()).chain(unstarted).collect();
        blocks.sort_unstable();
        assert_eq!(blocks, [0, 1, 2, 3, 4, 5]);
    }
}
