//! Kernels that lean on every order that a primitive promises, for the mutation test to break.
//!
//! Each guards plain data, so an order that goes missing shows as a race.

use warpsync::{Device, Result};
use warpsync_kernels::collective::{LookBack, Sum, radix_sort_scratch, scan_scratch, sort_by};
use warpsync_kernels::pipeline::{Pipeline, Role, load_bulk, store_bulk, wait_stores};
use warpsync_kernels::*;
use warpsync_shipped::export;

use super::operations::{last_block, own_upsert_is_found};
use super::structures::*;
use super::support::{clean, run};

pub type Driver = fn(&Device) -> Result<()>;

/// Runs a kernel whose arguments are all zeroed buffers, of these lengths.
macro_rules! drivers {
    ($($kernel:ident($($len:expr),*) in $shape:expr;)*) => {
        pub const DRIVERS: &[Driver] = &[
            $(|device| run(device, $kernel($(&device.zeroed($len)?),*), $shape),)*
        ];
    };
}

drivers! {
    spin_lock(1, 1) in [3, 3];
    mutex(1, 1) in [3, 3];
    mutex_in_turns(1, 1) in [2, 6];
    reader_writer_lock(1) in [3, 3];
    semaphore(1, 1) in [3, 2];
    payload_mutex(1) in [3, 3];
    latch(1, 1, 6) in [3, 2];
    barriers(40) in [1, 40];
    exported_block_mutex(1, 4) in [3, 4];
    block_collectives(1) in [1, 70];
    scratch_is_free_on_return() in [1, 64];
    once(1, 1) in [3, 3];
    block_mutex(1) in [3, 4];
    grid_barrier(12) in [3, 4];
    named_barriers(64) in [1, 96];
    split_barrier(1, 6) in [3, 2];
    waits_on_an_atomic(2) in [2, 1];
    pipelines(8) in [1, 34];
    pipeline_in_bulk(256) in [1, 33];
    bulk_copies(8) in [1, 34];
    clusters(4) in [2, 2];
    cluster_team() in [2, 2];
    combiner_alone(1) in [3, 4];
    combiner_by_warps(1) in [3, 32];
    combiner_of_large_state(1) in [3, 8];
    combiner_by_blocks(1) in [3, 36];
    merging_combiner(1) in [3, 34];
    cell_lock(1, 1) in [3, 3];
    fenced_cell_lock(1, 1) in [3, 3];
    queues(1, 1, 9) in [3, 3];
    tries_after_own_pushes(1) in [1, 2];
    own_append_is_counted(2, 1) in [1, 2];
    fenced_look_back(12, 7) in [6, 2];
    last_block(1, 6) in [2, 3];
    own_upsert_is_found(35) in [1, 5];
}

#[test]
fn every_primitive_is_clean_over_many_seeds() {
    DRIVERS.iter().for_each(clean);
}

#[track_caller]
pub fn bump(words: Global<u32>, index: usize) {
    words.write(index, words.read(index) + 1);
}

#[kernel]
fn spin_lock(lock: Global<SpinLock>, data: Global<u32>) {
    lock.at(0).with_lock(|| bump(data, 0));
    let _guard = lock.at(0).guard();
    bump(data, 0);
}

#[kernel]
fn mutex(lock: Global<Mutex<u32>>, data: Global<u32>) {
    let lock = lock.at(0);
    let guard = lock.try_lock().unwrap_or_else(|| lock.lock());
    core::mem::forget(guard);
    // SAFETY: this thread holds the lock, and has forgotten its guard.
    let _guard = unsafe { lock.adopt() };
    bump(data, 0);
}

#[kernel]
fn mutex_in_turns(small: Global<Mutex<u32>>, large: Global<Mutex<[u32; 20]>>) {
    small.at(0).with_lock(|value| *value += 1);
    large.at(0).with_lock(|values| values[19] += 1);
}

#[kernel]
fn reader_writer_lock(lock: Global<RwLock<u32>>) {
    let lock = lock.at(0);
    drop(lock.try_read().unwrap_or_else(|| lock.read()));
    *lock.try_write().unwrap_or_else(|| lock.write()) += 1;
}

#[kernel]
fn semaphore(permits: Global<Semaphore>, data: Global<u32>) {
    let permits = permits.at(0);
    if grid().rank() != 0 && !permits.try_acquire() {
        permits.acquire();
    }
    bump(data, 0);
    permits.release(1);
}

#[kernel]
fn latch(latch: Global<Latch>, armed: Global<Once>, data: Global<u32>) {
    let (latch, rank) = (latch.at(0), grid().rank());
    if rank % 2 == 0 {
        armed.at(0).call_once(|| latch.add(grid().size() as u32));
    } else {
        while !armed.at(0).is_completed() {}
    }
    data.write(rank, 1);
    latch.add(1);
    latch.count_down(2);
    if !latch.try_wait() {
        latch.wait();
    }
    assert!((0..data.len()).all(|index| data.read(index) == 1));
}

#[kernel]
fn once(once: Global<Once>, data: Global<u32>) {
    if grid().rank() % 3 == 2 {
        while !once.at(0).is_completed() {}
    } else {
        once.at(0).call_once(|| bump(data, 0));
    }
    assert_eq!(data.read(0), 1);
}

#[kernel]
fn block_mutex(lock: Global<BlockMutex<[u32; 4]>>) {
    let guard = lock.at(0).lock();
    bump(guard.items(), block().rank());
}

#[kernel]
fn grid_barrier(
    data: Global<u32>,
    grid: SyncGrid,
    #[shared(1)] lock: Shared<Mutex<u32, scope::Block>>,
) {
    *lock.at(0).lock() += 1;
    for round in 0..3 {
        bump(data, (grid.rank() + 5 * round) % grid.size());
        grid.sync();
    }
}

#[kernel]
fn payload_mutex(lock: Global<PayloadMutex<u32>>) {
    *lock.at(0).lock() += 1;
    *lock.at(0).lock_if(|_| true).unwrap() += 1;
}

/// These barriers take the site of their caller, so it is the calls here that get weakened.
#[kernel]
fn barriers(data: Global<u32>, #[shared(1)] scratch: Shared<u32>) {
    // SAFETY: every thread makes the same calls.
    let barriers: [&dyn Fn(); 14] = unsafe {
        [
            &|| block().sync(),
            &|| _ = block().all(true),
            &|| _ = block().any(true),
            &|| _ = block().count(true),
            &|| block().using(scratch).sync(),
            &|| block().sync_expecting(40),
            &|| warp().sync_expecting(32),
            &|| warp().sync(),
            &|| warp().first(32).unwrap().sync(),
            &|| warp().tile::<2>().sync(),
            &|| warp().partition(true).sync(),
            &|| lanes::sync(lanes::ALL),
            &|| export::barriers::warp_sync(),
            &|| export::barriers::block_sync(),
        ]
    };
    bump(data, block().rank() ^ 1);
    for (round, barrier) in barriers.into_iter().enumerate() {
        barrier();
        bump(data, block().rank() ^ (round % 2));
    }
}

#[kernel]
fn exported_block_mutex(word: Global<u64>, data: Global<u32>) {
    // SAFETY: the word starts as zero and is only ever this lock, which all threads take and free.
    unsafe {
        let lock = &*word.as_ptr().cast();
        export::locks::block_mutex_lock(lock);
        bump(data, block().rank());
        export::locks::block_mutex_unlock(lock);
    }
}

#[kernel]
fn block_collectives(out: Global<u32>, #[shared(scan_scratch::<u32>(70))] scratch: Shared<u32>) {
    let team = block().using(scratch);
    let total = team.reduce(team.inclusive_scan(team.reduce(1, Sum), Sum), Sum);
    if team.rank() == 0 {
        out.write(0, total);
    }
}

/// After each collective, the last thread overwrites all that it used.
#[kernel]
fn scratch_is_free_on_return(#[shared(radix_sort_scratch::<u8, u32>(64, 2))] scratch: Shared<u32>) {
    let (team, rank) = (block().exactly::<64>().using(scratch), block().rank() as u32);
    let overwrite = || {
        if rank == 63 {
            (0..scratch.len()).for_each(|word| scratch.write(word, 0));
        }
    };
    let any_size = block().using(scratch);
    let steps: [&dyn Fn(); 12] = [
        &|| _ = any_size.reduce(1_f32, Sum),
        &|| _ = any_size.reduce_to_first(1_f32, Sum),
        &|| _ = any_size.inclusive_scan(1_f32, Sum),
        &|| _ = team.reduce(1_f32, Sum),
        &|| _ = team.radix_sort([!rank; 2], [(); 2]),
        &|| _ = team.radix_sort([u64::from(!rank)], [rank]),
        &|| _ = team.reduce(rank, Sum),
        &|| _ = team.reduce_to_first(rank, Sum),
        &|| _ = team.inclusive_scan(rank, Sum),
        &|| _ = team.broadcast(rank),
        &|| _ = team.compact([Some(rank)], scratch.split_at(64).1),
        &|| _ = team.radix_sort([rank as u8 % 5; 2], [rank; 2]),
    ];
    for step in steps {
        step();
        overwrite();
        // It begins with a barrier of its own.
        sort_by(team, scratch.slice(0..2), |a, b| a < b);
    }
}

/// Every thread reads what all earlier tiles wrote, though it looks back at only two at a time.
#[kernel]
fn fenced_look_back(
    data: Global<u32>,
    state: Global<u64>,
    #[shared(scan_scratch::<u32>(2))] scratch: Shared<u32>,
) {
    let tile = LookBack::claim(block().using(scratch), state);
    data.write(2 * tile.index() + block().rank(), 1);
    let earlier = tile.fenced_prefix(2_u32, Sum).unwrap_or(0) as usize;
    assert!((0..earlier).all(|index| data.read(index) == 1));
}

#[plain]
pub struct Counter {
    count: u32,
}

impl Combine for Counter {
    type Request = u32;
    type Reply = u32;

    fn apply(&mut self, request: u32) -> u32 {
        self.count += 1;
        request
    }
}

#[kernel]
fn combiner_alone(counter: Global<Combiner<Counter, 2>>) {
    for request in (0..3).map(|round| 100 * round + grid().rank() as u32) {
        assert_eq!(counter.at(0).apply(request), request);
    }
}

#[kernel]
fn combiner_by_warps(counter: Global<Combiner<Counter, 32>>) {
    for request in (0..3).map(|round| 100 * round + grid().rank() as u32) {
        assert_eq!(counter.at(0).apply_warp(Some(request)), Some(request));
    }
}

/// Too large for a server to hold in registers.
#[plain]
struct Table {
    counts: [u32; 24],
}

impl Combine for Table {
    type Request = [u32; 2];
    type Reply = [u32; 2];

    fn apply(&mut self, request: [u32; 2]) -> [u32; 2] {
        self.counts[request[0] as usize] += 1;
        request
    }
}

#[kernel]
fn combiner_of_large_state(table: Global<Combiner<Table, 16>>) {
    for request in (0..3).map(|round| [grid().rank() as u32, round]) {
        assert_eq!(table.at(0).apply_warp(Some(request)), Some(request));
    }
}

#[kernel]
fn named_barriers(data: Global<u32>, barrier: NamedBarrier) {
    let Some(warps) = barrier.among([0, 2]) else { return };
    bump(data, warps.rank());
    if warp().index() == 0 {
        warps.arrive();
    } else {
        warps.sync();
        bump(data, warp().rank());
    }
}

/// Each phase ends in a different kind of wait.
#[kernel]
fn split_barrier(barrier: Global<SplitBarrier>, data: Global<u32>, grid: SyncGrid) {
    let (barrier, own) = (barrier.at(0), |step: usize| (grid.rank() + 2 * step) % grid.size());
    if grid.rank() == 0 {
        barrier.init(grid.size());
    }
    grid.sync();
    bump(data, own(0));
    barrier.arrive_and_wait();
    bump(data, own(1));
    let mut arrival = barrier.arrive();
    while let Err(again) = arrival.try_wait() {
        arrival = again;
    }
    bump(data, own(2));
}

#[kernel]
fn waits_on_an_atomic(words: Global<u32>) {
    let turn = words.atomic(0);
    if grid().rank() == 1 {
        turn.wait_while(0, atomic::Acquire);
    }
    bump(words, 1);
    turn.fetch_add(1, atomic::Release);
    if grid().rank() == 0 {
        turn.wait_until(|turns| turns == 2, atomic::Acquire);
        bump(words, 1);
    }
}

#[kernel]
fn pipelines(
    input: Global<u32>,
    #[shared(2 * 2)] memory: Shared<u32>,
    #[shared(2 * 2)] barriers: Shared<SplitBarrier<scope::Block>>,
) {
    let (tile, last) = (|index| input.slice(2 * index..2 * index + 2), block().size() - 1);
    if block().rank() == last {
        memory.write(0, 1);
    }
    Pipeline::<u32, 2>::new(memory).run(
        block(),
        4,
        |index, stage| stage.copy_from(tile(index)),
        |_, tile| assert_eq!(tile.read(0), 0),
    );
    match Pipeline::<u32, 2>::new(memory).split(1, barriers) {
        Role::Producer(mut producer) => {
            (0..4).for_each(|index| producer.load(|stage| stage.copy_from(tile(index))));
        }
        Role::Consumer(mut consumer) => {
            (0..4).for_each(|_| assert_eq!(consumer.consume(|tile| tile.read(0)), 0));
        }
    }
}

/// Tiles that are large enough for bulk copies. The consumer writes to a stage before it is refilled.
#[kernel]
fn pipeline_in_bulk(
    input: Global<u32>,
    #[shared(2 * 256)] memory: Shared<u32>,
    #[shared(2 * 2)] barriers: Shared<SplitBarrier<scope::Block>>,
) {
    match Pipeline::<u32, 2>::new(memory).split(1, barriers) {
        Role::Producer(mut producer) => {
            (0..3).for_each(|_| producer.load(|stage| stage.copy_from(input)));
        }
        Role::Consumer(mut consumer) => {
            (0..3).for_each(|_| consumer.consume(|tile| tile.write(255, tile.read(255) + 1)));
        }
    }
}

/// The last thread writes both ends of each copy, before it and after. The second round is not aligned.
#[kernel]
fn bulk_copies(
    data: Global<u32>,
    #[shared(8)] tile: Shared<u32>,
    #[shared(1)] full: Shared<SplitBarrier<scope::Block>>,
) {
    let (block, full) = (block(), full.at(0));
    if block.rank() == 0 {
        full.init(block.size());
    }
    for part in [0..4, 1..4] {
        let (data, tile) = (data.slice(part.clone()), tile.slice(part));
        let overwrite = || {
            if block.rank() + 1 == block.size() {
                [data, tile].into_iter().for_each(|words| words.write(0, 1));
            }
        };
        overwrite();
        block.sync();
        load_bulk(block, tile, data, full);
        full.arrive_and_wait();
        overwrite();
        store_bulk(block, data, tile);
        wait_stores::<0>(block);
    }
}

/// A peer is used first thing, and last.
#[kernel(cluster = 2)]
fn clusters(data: Global<u32>, #[shared(2)] own: Shared<u32>) {
    let (rank, peer) = (block().rank(), cluster().peer(own, cluster().block_rank() ^ 1));
    peer.write(rank, 1);
    bump(data, cluster().rank());
    cluster().sync();
    bump(data, 3 - cluster().rank());
    cluster().sync_expecting(4);
    bump(data, cluster().rank());
    peer.write(1 - rank, 2);
}

#[kernel(cluster = 2)]
fn cluster_team(mut team: ClusterTeam<2>) {
    (0..4).for_each(|round| assert_eq!(team.reduce(round, Sum), 4 * round));
}
