//! What the checker says about races, unwritten memory and stale values.

use crate::rig::*;
use std::cell::RefCell;
use std::collections::BTreeSet;
use warpsync_sim::*;

/// One side of a hand-over: the order and scope of its atomic operation, and those of its fence.
type Side = (Order, Scope, Option<(Order, Scope)>);

/// Block 0 writes a word and raises a flag, and block 1 waits for the flag and reads the word.
fn hand_over(sender: Side, receiver: Side) -> Option<Cause> {
    let cause = |n| {
        let result = Words::zeroed(2).run([2, 1], &seed(n), |w| {
            if block() == 0 {
                w.set(0, 7);
                sender.2.into_iter().for_each(|(order, scope)| ops::fence(order, scope));
                return w.store(1, 1, sender.0, sender.1);
            }
            while w.load(1, receiver.0, receiver.1) == 0 {}
            receiver.2.into_iter().for_each(|(order, scope)| ops::fence(order, scope));
            assert_eq!(w.get(0), 7);
        });
        result.err().map(|report| match report.faults[..] {
            [Fault::Race { cause, .. }, ..] => cause,
            _ => panic!("{report}"),
        })
    };
    assert!((1..8).all(|n| cause(n) == cause(0)));
    cause(0)
}

#[test]
fn a_race_says_what_is_missing() {
    let relaxed = (Relaxed, Device, None);
    let (release, acquire) = ((Release, Device, None), (Acquire, Device, None));
    let fenced = |scope| (Relaxed, Device, Some((AcqRel, scope)));
    assert_eq!(hand_over(release, acquire), None);
    assert_eq!(hand_over(fenced(Device), fenced(System)), None);
    assert_eq!(hand_over(release, fenced(Device)), None);
    assert_eq!(hand_over(relaxed, acquire), Some(Cause::MissingRelease));
    assert_eq!(hand_over(relaxed, fenced(Device)), Some(Cause::MissingRelease));
    assert_eq!(hand_over(release, relaxed), Some(Cause::MissingAcquire));
    assert_eq!(hand_over(fenced(Device), relaxed), Some(Cause::MissingAcquire));
    assert_eq!(hand_over(relaxed, relaxed), Some(Cause::MissingReleaseAndAcquire));
    assert_eq!(hand_over(fenced(Block), acquire), Some(Cause::ScopeTooNarrow));
    assert_eq!(hand_over(release, fenced(Block)), Some(Cause::ScopeTooNarrow));
    assert_eq!(hand_over((Release, Block, None), acquire), Some(Cause::ScopeTooNarrow));
}

#[test]
fn the_repair_is_found_through_barriers_and_other_threads() {
    let line = line!() + 7;
    let found = faults([3, 2], seed(0), |w| {
        if (block(), thread()) == (0, 1) {
            w.set(0, 1);
        }
        let turn = Until::Reaches { value: block() };
        match (block(), thread()) {
            (1, 0) => _ = w.wait(1, Relaxed, turn),
            (_, 0) => _ = w.wait(1, Acquire, turn),
            _ => {}
        }
        ops::block_barrier();
        match (block(), thread()) {
            (2, 1) => _ = w.get(0),
            (_, 0) => w.store(1, block() + 1, Release, Device),
            _ => {}
        }
    });
    for fault in found {
        let Fault::Race { cause, repairs, .. } = &fault else { panic!("{fault}") };
        assert_eq!((*cause, repairs.len()), (Cause::MissingAcquire, 1));
        assert_eq!((repairs[0].by.block[0], repairs[0].by.source.line), (1, line));
    }
}

#[test]
fn votes_and_shuffles_order_nothing_and_barriers_do() {
    let exchange = |meet: fn()| {
        move |w: &Words| {
            w.set(thread() as usize, 1);
            meet();
            w.get(thread() as usize ^ 1);
        }
    };
    passes([1, 32], exchange(|| ops::warp_barrier(!0)), |_| {});
    passes([1, 64], exchange(|| ops::block_barrier()), |_| {});
    let loose: [fn(); 4] = [
        || _ = ops::ballot(!0, true),
        || _ = ops::shuffle_by(ShuffleMode::Index, !0, 0, 0),
        || _ = ops::match_any(!0, 0),
        || _ = ops::reduce_by(Operator::Max, !0, 0),
    ];
    for fault in loose.into_iter().flat_map(|meet| faults([1, 32], seed(0), exchange(meet))) {
        assert!(matches!(fault, Fault::Race { cause: Cause::NoSynchronization, count: 32, .. }));
    }
}

#[test]
fn the_last_to_count_may_reset_the_counter_plainly() {
    let body = |w: &Words| {
        if w.add(0, Relaxed, Device) == 99 {
            w.set(0, 0);
        }
    };
    passes([4, 25], body, |w| assert_eq!(w.peek(0), 0));
}

#[test]
fn atomics_of_different_sizes_race() {
    let found = faults([1, 2], seed(0), |w| {
        // SAFETY: the first eight bytes of the words.
        unsafe { ops::store(w.at(0), 4 << thread(), 1, Relaxed, Device) };
    });
    assert!(found.iter().all(|f| matches!(f, Fault::Race { cause: Cause::MixedSizes, .. })));
}

#[test]
fn a_launch_boundary_orders_everything() {
    let words = Words::zeroed(1);
    for writer in 0..2 {
        let body = |w: &Words| {
            if block() == writer {
                w.set(0, w.get(0) + 1);
            }
        };
        words.run([2, 1], &seed(0), body).unwrap();
    }
    assert_eq!(words.peek(0), 2);
}

#[test]
fn unwritten_memory_is_tracked_by_the_byte_and_across_launches() {
    let mut words = Words::zeroed(40);
    words.memory = Memory::unwritten(160, 8).unwrap();
    words.memory.mark_written(0..70);
    let read = |index| words.run([1, 3], &seed(0), |w| _ = w.get(index));
    read(16).unwrap();
    let report = read(17).unwrap_err();
    assert!(
        matches!(&report.faults[..], [Fault::UnwrittenRead { place, count: 3, .. }] if place.index == 17)
    );
    words.run([1, 1], &seed(0).checked(false), |w| w.store(17, 1, Relaxed, Device)).unwrap();
    read(17).unwrap();
}

#[test]
fn each_block_starts_with_unwritten_shared_memory_of_its_own() {
    let first = std::cell::Cell::new(true);
    let result = Words::zeroed(1).run([3, 1], &seed(0).resident_blocks(1), |_| {
        let (scratch, _) = ops::shared_array(0);
        if !first.replace(false) {
            ops::read(scratch.wrapping_add(4), 4);
        }
        ops::write(scratch, 16);
    });
    let report = result.unwrap_err();
    let [Fault::UnwrittenRead { place, count: 2, .. }] = &report.faults[..] else {
        panic!("{report}")
    };
    assert_eq!(place.to_string(), "shared `scratch[1]`");
}

#[test]
fn loads_go_stale_but_never_backwards() {
    let seen = RefCell::new(BTreeSet::new());
    for n in 0..400 {
        let body = |w: &Words| {
            if thread() == 0 {
                (1..3).for_each(|value| w.store(0, value, Relaxed, Device));
            }
            ops::ballot(!0, true);
            if thread() == 1 {
                let pair = [(); 2].map(|()| w.load(0, Relaxed, Device));
                seen.borrow_mut().insert(pair);
                while w.load(0, Relaxed, Device) != 2 {}
            }
        };
        Words::zeroed(1).run([1, 2], &seed(n), body).unwrap();
    }
    assert_eq!(seen.into_inner(), [[0, 0], [0, 1], [0, 2], [1, 1], [1, 2], [2, 2]].into());
}

#[test]
fn a_launch_too_large_to_check_is_refused_before_it_starts() {
    let never = |_: &Words| unreachable!();
    let report = Words::zeroed(1).run([1 << 20, 1024], &seed(0), never).unwrap_err();
    assert!(matches!(report.faults[..], [Fault::TooLarge { limit: 0x1000_0000, .. }]));
    assert!(report.to_string().contains("checked(false)"));
    let large = Words::zeroed((1 << 27) + 1);
    let report = large.run([1, 1], &seed(0), never).unwrap_err();
    assert!(matches!(report.faults[..], [Fault::TooLarge { limit: 0x2000_0000, .. }]));
    large.run([1, 1], &seed(0).checked(false), |w| w.set(1 << 27, 1)).unwrap();
}
