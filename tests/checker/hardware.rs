//! What a CPU can do and a GPU cannot, or does otherwise.

use warpsync::check::Fault;
use warpsync_kernels::atomic::{Atomic, Relaxed};
use warpsync_kernels::collective::{Max, Min};
use warpsync_kernels::lanes::Source;
use warpsync_kernels::*;

use super::support::{clean, faults, marked, options, run};

const SOURCE: &str = include_str!("hardware.rs");

#[kernel]
fn halves_differ(out: Global<u32>, how: u32) {
    let (lanes, lane) = (warp(), warp().lane());
    let got = match (how, lane < 16) {
        (0, true) => lanes.shuffle_down(lane, 16), // downward
        (0, false) => lanes.shuffle_up(lane, 16),
        (1, true) => lanes::shuffle(u32::MAX, lane, Source::Xor(16)).get(),
        (1, false) => lanes.shuffle(lane, 0),
        (2, true) => lanes.reduce(lane, Min),
        (2, false) => lanes.reduce(lane, Max),
        (_, true) => lanes.shuffle(lane, 31),
        (_, false) => lanes.shuffle(lane + 1, 0),
    };
    out.write(lane as usize, got);
}

#[test]
fn lanes_meet_only_at_collectives_of_one_kind() {
    for how in 0..3 {
        for fault in faults(options(), |device| {
            run(device, halves_differ(&device.zeroed(32)?, how), [1, 32])
        }) {
            let Fault::UnlikeCollectives { by, qualifiers, .. } = &fault else { panic!("{fault}") };
            if how == 0 {
                assert_eq!(by[0].source.line, marked(SOURCE, "downward"));
                assert_eq!(qualifiers[1], "Up");
            }
        }
    }
    clean(|device| {
        let out = device.zeroed(32)?;
        run(device, halves_differ(&out, 3), [1, 32])?;
        assert_eq!(out.to_vec()?, [[32; 16], [0; 16]].concat());
        Ok(())
    });
}

#[kernel]
fn on_the_stack(out: Global<u32>, lock: u32) {
    let (mutex, word): (Mutex<u32>, Atomic<u32>) = (Mutex::new(1), Atomic::new(2));
    if lock == 1 {
        out.write(0, *mutex.lock()); // local lock
    } else {
        out.write(0, word.load(Relaxed)); // local atomic
    }
}

#[test]
fn an_atomic_or_a_lock_on_the_stack_is_reported_at_its_line() {
    for (lock, mark) in [(1, "local lock"), (0, "local atomic")] {
        for fault in
            faults(options(), |device| run(device, on_the_stack(&device.zeroed(1)?, lock), [1, 1]))
        {
            let Fault::LocalAtomic { by, .. } = &fault else { panic!("{fault}") };
            assert_eq!(by.source.line, marked(SOURCE, mark));
        }
    }
}

#[kernel]
fn take_and_leave(lock: Global<SpinLock>, frees: u32) {
    lock.at(grid().rank()).lock(); // taken
    if frees == 1 {
        lock.at(grid().rank()).unlock();
    }
}

#[test]
fn a_thread_that_exits_with_a_lock_gets_one_warning() -> warpsync::Result<()> {
    let device = warpsync::Device::simulator();
    let warnings = |frees| {
        let locks = device.zeroed(64)?;
        device.launch(take_and_leave(&locks, frees)).grid(2).block(32).simulate()
    };
    let found = warnings(0)?.warnings;
    let [Fault::ExitedHoldingLock { by, place, .. }] = &found[..] else { panic!("{found:?}") };
    assert_eq!(by.source.line, marked(SOURCE, "taken"));
    assert_eq!(place.as_ref().unwrap().buffer, "lock");
    assert_eq!(warnings(1)?.warnings, []);
    Ok(())
}

#[plain]
#[repr(align(32))]
struct Wide([u32; 8]);

/// Bit `n` says whether the view from word `4 * n` can be cast.
fn casts<U: Plain>(view: View<u32>) -> u32 {
    (0..4).map(|n| u32::from(view.slice(4 * n..16).cast::<U>().is_some()) << n).sum()
}

#[kernel]
fn cast_everywhere(
    out: Global<u32>,
    #[shared(16)] fixed: Shared<u32>,
    #[shared(dynamic)] sized: Shared<u32>,
) {
    for (index, view) in [out, fixed, sized].into_iter().enumerate() {
        out.write(2 * index, casts::<u128>(view));
        out.write(2 * index + 1, casts::<Wide>(view));
    }
}

#[test]
fn a_cast_of_shared_memory_does_not_depend_on_where_it_lies() {
    clean(|device| {
        let out = device.zeroed(16)?;
        run(device, cast_everywhere(&out, 16), [1, 1])?;
        assert_eq!(out.to_vec()?[..6], [0b1111, 0b0101, 0b1111, 0, 0b1111, 0]);
        Ok(())
    });
}
