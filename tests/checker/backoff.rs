//! The simulator parks a waiting thread. Here it polls instead, and sleeps as it would on a GPU.

use warpsync::Device;
use warpsync::verify::{self, Settings, Status};
use warpsync_kernels::__private::polling;
use warpsync_kernels::collective::{LookBack, Sum, look_back_state, scratch_for};
use warpsync_kernels::*;

use super::primitives::Counter;
use super::support::{options, run};

/// The most that `nanosleep` takes.
const LONGEST: u32 = 1_000_000;

/// Keeps the others waiting, with sleeps that can be told from theirs.
fn linger() {
    (0..60).for_each(|_| sleep(0));
}

#[kernel]
fn in_line(lock: Global<Mutex<u32>>) {
    let _guard = lock.at(0).lock();
    linger();
}

#[kernel]
fn in_cell_line(lock: Global<CellLock<u32>>) {
    let _guard = lock.at(0).lock();
    linger();
}

#[kernel]
fn laps_behind(queue: Global<BoundedQueue<u32, 1>>) {
    queue.at(0).push(1);
    linger();
    queue.at(0).pop();
}

#[kernel]
fn until_closed(queue: Global<BoundedQueue<u32, 1>>) {
    if grid().rank() == 0 {
        linger();
        queue.at(0).close();
    }
    assert_eq!(queue.at(0).recv(), None);
}

#[kernel]
fn jitter(lock: Global<SpinLock>) {
    let _guard = lock.at(0).guard();
    linger();
}

#[kernel]
fn pace(permits: Global<Semaphore>) {
    if grid().rank() != 0 {
        permits.at(0).acquire();
    }
    linger();
    permits.at(0).release(1);
}

#[kernel]
fn watching(once: Global<Once>) {
    once.at(0).call_once(linger);
}

#[kernel]
fn behind_requests(counter: Global<Combiner<Counter, 2>>) {
    assert_eq!(counter.at(0).apply(7), 7);
}

#[kernel]
fn grid_barrier(grid: SyncGrid) {
    if grid.rank() > 0 {
        linger();
    }
    grid.sync();
}

#[kernel]
fn look_back(state: Global<u64>, #[shared(scratch_for::<u32>())] scratch: Shared<u32>) {
    let tile = LookBack::claim(block().using(scratch), state);
    let index = tile.index() as u32;
    if index == 0 {
        linger();
    }
    assert_eq!(tile.prefix(1, Sum).unwrap_or(0), index);
}

macro_rules! policies {
    ($($test:ident: $kernel:ident($($len:expr)?) in $shape:expr;)*) => {$(
        #[test]
        fn $test() {
            let sleeps = polling(|| {
                for seed in 0..4 {
                    let device = Device::simulator_with(options().seed(seed));
                    run(&device, $kernel($(&device.zeroed($len).unwrap())?), $shape).unwrap();
                }
            });
            let longest = sleeps.into_iter().max().unwrap_or(0);
            assert!((1..=LONGEST).contains(&longest), "the longest sleep is {longest} ns");
        }
    )*};
}

policies! {
    a_ticket_holder_sleeps_by_its_place: in_line(1) in [4, 3];
    a_cell_locks_waiter_sleeps_by_its_place: in_cell_line(1) in [4, 3];
    a_push_sleeps_by_the_laps_before_its_own: laps_behind(1) in [4, 3];
    a_receiver_backs_off: until_closed(1) in [4, 3];
    a_spin_lock_sleeps_with_jitter: jitter(1) in [4, 3];
    a_semaphore_paces_itself: pace(1) in [4, 3];
    a_watcher_backs_off: watching(1) in [4, 3];
    a_combiners_caller_backs_off: behind_requests(1) in [4, 3];
    a_grid_barrier_sleeps_while_many_are_to_come: grid_barrier() in [150, 1];
    a_look_back_sleeps_between_looks: look_back(look_back_state::<u32>(4)) in [4, 3];
}

#[test]
#[ignore = "slow: `.ci/run slow` runs it"]
fn every_case_passes_when_waits_poll() {
    let (device, settings) = (Device::simulator(), Settings::default().grid(2).block(40));
    for case in verify::cases() {
        polling(|| {
            let verdict = case.run(&device, &settings).unwrap();
            assert_eq!(verdict.status, Status::Passed, "{}: {verdict:?}", case.name());
        });
    }
}
