//! Split barriers and pipelines, each beside the same work with plain loads and block barriers.

use warpsync_kernels::pipeline::{Pipeline, Role};
use warpsync_kernels::scope::Block;
use warpsync_kernels::*;

/// The threads of a block that compute.
pub const THREADS: usize = 256;
/// The warps that only load, where some do.
pub const PRODUCERS: usize = 2;
/// The words of a tile.
pub const TILE: usize = 4096;
/// How often each word of a tile is read.
pub const TAPS: usize = 4;

/// How long threads work between two barriers, in calls of [`churn`].
#[plain]
pub struct Work {
    /// The number of barriers.
    pub rounds: u32,
    /// What one warp, another in each round, must do before it arrives.
    pub straggle: u32,
    /// What every thread has to do that needs no other.
    pub own: u32,
}

/// A chain of dependent instructions.
#[inline(always)]
pub fn churn(mut value: u32, times: u32) -> u32 {
    for _ in 0..times {
        items::unroll::<16>(|_| value = (value ^ value >> 15).wrapping_mul(0x2c1b_3c6d));
    }
    value
}

/// Each round, a thread hands a value to the next warp. `meet` has `own` run around a barrier.
#[inline(always)]
fn exchange(out: Global<u32>, work: Work, slots: Shared<u32>, meet: impl Fn(&mut dyn FnMut())) {
    let rank = block().exactly::<THREADS>().rank();
    let (mut passed, mut own) = (rank as u32, !(rank as u32));
    for round in 0..work.rounds {
        let half = round as usize % 2 * THREADS;
        if rank as u32 / 32 == round % 8 {
            passed = churn(passed, work.straggle);
        }
        slots.write(half + rank, passed);
        meet(&mut || own = churn(own, work.own));
        passed = slots.read(half + (rank + 32) % THREADS).wrapping_add(round);
    }
    out.write(block().index() * THREADS + rank, passed ^ own);
}

/// The exchange, with each thread's own work between its arrival and its wait.
#[kernel(max_threads = THREADS)]
pub fn exchange_split(
    out: Global<u32>,
    work: Work,
    #[shared(2 * THREADS)] slots: Shared<u32>,
    #[shared(1)] barrier: Shared<SplitBarrier<Block>>,
) {
    let barrier = barrier.at(0);
    if block().rank() == 0 {
        barrier.init(THREADS);
    }
    block().sync();
    exchange(out, work, slots, |own| {
        let arrival = barrier.arrive();
        own();
        arrival.wait();
    });
}

/// The exchange, at the block's barrier.
#[kernel(max_threads = THREADS)]
pub fn exchange_plain(out: Global<u32>, work: Work, #[shared(2 * THREADS)] slots: Shared<u32>) {
    exchange(out, work, slots, |own| {
        block().sync();
        own();
    });
}

/// Every thread of the grid meets at one barrier in each round, and one then counts the round.
#[kernel(max_threads = THREADS)]
pub fn meet_in_grid(
    count: Global<u32>,
    barrier: Global<SplitBarrier>,
    rounds: u32,
    grid: SyncGrid,
) {
    let (barrier, rank) = (barrier.at(0), grid.rank() as u32);
    for round in 0..rounds {
        barrier.arrive_and_wait();
        if rank == round.wrapping_mul(131) {
            count.write(0, count.read(0) + 1);
        }
    }
}

/// The word that a thread reads at a step, in each of a tile's rows of [`THREADS`] words.
#[inline(always)]
pub fn tap(rank: usize, step: usize) -> usize {
    (rank + 33 * step) % THREADS
}

#[inline(always)]
pub(crate) fn filter(mut hash: u32, rank: usize, tile: Shared<u32>) -> u32 {
    items::unroll::<{ TILE / THREADS }>(|row| {
        let row = tile.slice(row * THREADS..(row + 1) * THREADS);
        items::unroll::<TAPS>(|step| {
            hash = hash.wrapping_mul(3).wrapping_add(row.read(tap(rank, step)));
        });
    });
    hash
}

/// The block's tile with this number.
#[inline(always)]
fn tile_of(input: Global<u32>, tiles: usize, tile: usize) -> Global<u32> {
    let start = (block().index() * tiles + tile) * TILE;
    input.slice(start..start + TILE)
}

/// Each block filters its tiles, loading each with the widest plain loads.
#[kernel(max_threads = THREADS)]
pub fn filter_plain(
    input: Global<u32>,
    out: Global<u32>,
    tiles: usize,
    #[shared(TILE)] memory: Shared<u32>,
) {
    let (rank, mut hash) = (block().exactly::<THREADS>().rank(), 0);
    for tile in 0..tiles {
        let (Some(to), Some(from)) =
            (memory.vectors::<4>(), tile_of(input, tiles, tile).vectors::<4>())
        else {
            panic!("the input is not aligned");
        };
        let loaded: [[u32; 4]; TILE / THREADS / 4] =
            items::each(|row| from.read(row * THREADS + rank));
        items::unroll::<{ TILE / THREADS / 4 }>(|row| to.write(row * THREADS + rank, loaded[row]));
        block().sync();
        hash = filter(hash, rank, memory);
        block().sync();
    }
    out.write(block().index() * THREADS + rank, hash);
}

/// The same through two stages.
#[kernel(max_threads = THREADS)]
pub fn filter_pipelined(
    input: Global<u32>,
    out: Global<u32>,
    tiles: usize,
    #[shared(2 * TILE)] memory: Shared<u32>,
) {
    let (block, mut hash) = (block().exactly::<THREADS>(), 0);
    Pipeline::<u32, 2>::new(memory).run(
        block,
        tiles,
        |tile, stage| stage.copy_from(tile_of(input, tiles, tile)),
        |_, tile| hash = filter(hash, block.rank(), tile),
    );
    out.write(block.index() * THREADS + block.rank(), hash);
}

/// The same with warps that only load.
#[kernel(max_threads = THREADS + 32 * PRODUCERS)]
pub fn filter_by_roles(
    input: Global<u32>,
    out: Global<u32>,
    tiles: usize,
    #[shared(2 * TILE)] memory: Shared<u32>,
    #[shared(2 * 2)] barriers: Shared<SplitBarrier<Block>>,
) {
    match Pipeline::<u32, 2>::new(memory).split(PRODUCERS, barriers) {
        Role::Producer(mut producer) => {
            for tile in 0..tiles {
                producer.load(|stage| stage.copy_from(tile_of(input, tiles, tile)));
            }
        }
        Role::Consumer(mut consumer) => {
            let (rank, mut hash) = (consumer.rank(), 0);
            for _ in 0..tiles {
                hash = consumer.consume(|tile| filter(hash, rank, tile));
            }
            out.write(block().index() * THREADS + rank, hash);
        }
    }
}
