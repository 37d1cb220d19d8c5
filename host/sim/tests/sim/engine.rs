//! Threads, warps, waves, waits and the faults that end a launch.

use crate::rig::*;
use std::cell::{Cell, RefCell};
use warpsync_sim::*;

#[test]
fn threads_interleave_at_accesses() {
    let words = Words::zeroed(1);
    words.run([4, 32], &seed(0).checked(false), |w| w.set(0, w.get(0) + 1)).unwrap();
    assert!(words.peek(0) < 128);
}

#[test]
fn a_ticket_lock_hands_over_in_constant_steps() {
    for n in 0..4 {
        let words = Words::zeroed(3);
        let outcome = words.run([600, 32], &seed(n), |w| {
            let value = w.add(0, Relaxed, Device);
            w.wait(1, Acquire, Until::Reaches { value });
            w.set(2, w.get(2) + 1);
            w.add(1, Release, Device);
        });
        assert!(outcome.unwrap().steps < 19_200 * 10);
        assert_eq!(words.peek(2), 19_200);
    }
}

#[test]
fn spin_locks_hand_over_in_constant_steps() {
    for (n, parks) in (0..4).flat_map(|n| [(n, true), (n, false)]) {
        let words = Words::zeroed(2);
        let outcome = words.run([16, 256], &seed(n), |w| {
            while !w.try_lock(0, Acquire, Device) {
                if parks {
                    w.wait(0, Relaxed, Until::Equal { mask: u64::MAX, value: 0 });
                }
            }
            w.set(1, w.get(1) + 1);
            w.store(0, 0, Release, Device);
        });
        let steps = outcome.unwrap().steps;
        assert!(steps < 4096 * 100, "{steps} steps with seed {n}");
        assert_eq!(words.peek(1), 4096);
    }
}

#[test]
fn collectives_leave_out_exited_lanes() {
    let body = |_: &Words| {
        let lane = ops::lane();
        if lane < 16 {
            return;
        }
        assert_eq!(ops::ballot(!0, lane.is_multiple_of(2)), 0x5555_0000);
        assert_eq!(ops::shuffle_by(ShuffleMode::Index, !0, lane, 31 - lane), None);
        assert_eq!(ops::shuffle_by(ShuffleMode::Index, !0, lane, lane ^ 1), Some(lane ^ 1));
        assert_eq!(ops::match_any(!0, (lane / 8).into()), 0xff << (lane & 24));
        assert_eq!(ops::reduce_by(Operator::Min, !0, lane), 16);
        assert_eq!(ops::block_count(lane == 20), 2);
    };
    for n in 0..4 {
        let outcome = Words::zeroed(1).run([2, 70], &seed(n), body).unwrap();
        assert!(matches!(outcome.warnings[..], [Fault::ExitedBeforeBarrier { .. }]));
    }
    let quiet = Words::zeroed(1).run([2, 70], &seed(0).exit_before_barrier(Policy::Allow), body);
    assert!(quiet.unwrap().warnings.is_empty());
    let denied = faults([2, 70], seed(0).exit_before_barrier(Policy::Deny), body);
    assert!(matches!(denied[0], Fault::ExitedBeforeBarrier { .. }));
}

#[test]
fn the_active_mask_varies_and_its_lanes_agree() {
    let sizes = RefCell::new(Vec::new());
    let body = |_: &Words| {
        let mask = ops::active_mask();
        assert_eq!(ops::match_any(mask, mask.into()), mask);
        sizes.borrow_mut().push(mask.count_ones());
    };
    passes([2, 64], body, |_| {});
    assert!(sizes.borrow().contains(&32) && sizes.borrow().contains(&1));
}

#[test]
fn every_block_runs_once_in_a_seeded_order() {
    let order = |blocks, n| {
        let order = RefCell::new(Vec::new());
        let options = seed(n).resident_blocks(1);
        Words::zeroed(1).run([blocks, 1], &options, |_| order.borrow_mut().push(block())).unwrap();
        order.into_inner()
    };
    for blocks in [50, 6000] {
        assert_eq!(order(blocks, 1), order(blocks, 1));
        assert_ne!(order(blocks, 1), order(blocks, 2));
        let mut all = order(blocks, 3);
        all.sort_unstable();
        assert!(all.into_iter().eq(0..blocks));
    }
}

#[test]
fn a_panic_ends_the_launch_and_unwinds_only_its_own_thread() {
    struct Guard<'a>(&'a Words, &'a Cell<usize>);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.1.set(self.1.get() + 1);
            ops::block_barrier();
            self.0.store(0, 0, Release, Device);
        }
    }
    let dropped = Cell::new(0);
    let expected = line!() + 4;
    let found = faults([2, 32], seed(0), |w| {
        let _guard = Guard(w, &dropped);
        ops::block_barrier();
        assert!(thread() != 7, "seven");
        ops::block_barrier();
    });
    assert_eq!(dropped.get(), found.len());
    for fault in found {
        let Fault::Panic { message, line, thread, .. } = fault else { panic!("{fault}") };
        assert_eq!((message.as_str(), line, thread), ("seven", expected, [7, 0, 0]));
    }
}

#[test]
fn misuse_is_named() {
    let first = |body: fn(&Words)| faults([1, 32], seed(0), body).remove(0);
    let fault = first(|w| ops::out_of_bounds(w.at(0), 70, 64));
    assert!(matches!(fault, Fault::OutOfBounds { index: 70, buffer: Some(b), .. } if b == "words"));
    assert!(matches!(first(|_| ops::warp_barrier(0xff)), Fault::NotInMask { mask: 0xff, .. }));
    assert!(matches!(
        first(|_| ops::used_absent_lane(9)),
        Fault::AbsentLane { source_lane: 9, .. }
    ));
    let fault = first(|_| ops::warp_barrier(if thread() == 0 { 3 } else { !0 }));
    assert!(matches!(fault, Fault::MaskMismatch { .. }));
    for shape in [[0, 1], [1, 0], [1, 1025]] {
        assert!(matches!(faults(shape, seed(0), |_| {})[0], Fault::CannotRun { .. }));
    }
}

#[test]
#[should_panic(expected = "outside a launch")]
fn operations_need_a_launch() {
    ops::lane();
}

#[test]
fn a_destructor_that_spins_does_not_hang_a_failed_launch() {
    struct Stubborn<'a>(&'a Words);
    impl Drop for Stubborn<'_> {
        fn drop(&mut self) {
            while self.0.load(0, Acquire, Device) == 0 {}
        }
    }
    let found = faults([1, 2], seed(0), |w| {
        let _stubborn = Stubborn(w);
        ops::block_barrier();
        assert_eq!(thread(), 0);
        ops::block_barrier();
    });
    assert!(found.iter().all(|fault| matches!(fault, Fault::Panic { thread: [1, 0, 0], .. })));
}
