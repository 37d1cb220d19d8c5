//! What is new in sm_90: clusters, bulk copies and dependent launches.

use warpsync_kernels::atomic::{Acquire, Relaxed, Release, fence};
use warpsync_kernels::pipeline::{load_bulk, store_bulk, wait_stores};
use warpsync_kernels::scope::{Block, Cluster};
use warpsync_kernels::*;

use super::barrier::{ROUNDS, token};
use super::overlap::{last_round, partner};

/// The blocks of most clusters here.
pub const BLOCKS: usize = 3;

#[inline(always)]
fn next_block() -> usize {
    (cluster().block_rank() + 1) % BLOCKS
}

/// In even rounds a block writes its tokens to the next, and in odd ones it reads those of the next.
/// Threads exit one after another, so each round has its own tokens: an exit orders nothing.
#[kernel(cluster = BLOCKS)]
pub fn swap_in_cluster(results: Global<u32>, #[shared(ROUNDS * 1024)] tokens: Shared<u32>) {
    let rank = block().rank();
    for round in 0..last_round(rank) {
        let tokens = tokens.slice(round * 1024..);
        let next = cluster().peer(tokens, next_block());
        let (own, other) = (token(cluster().rank(), round), partner(rank, round, block().size()));
        let seen = if round.is_multiple_of(2) {
            next.write(rank, own);
            cluster().sync();
            tokens.read(other)
        } else {
            tokens.write(rank, own);
            let arrival = cluster().arrive();
            sleep(100 * cluster().block_rank() as u32);
            arrival.wait();
            next.read(other)
        };
        results.write(grid().rank() * ROUNDS + round, seen);
    }
}

/// Each thread records a ticket from block 0's shared memory, one from its cluster's lock, and what the
/// last block has published behind a flag.
#[kernel(cluster = BLOCKS)]
pub fn tickets_in_cluster(
    locks: Global<Mutex<u32, Cluster>>,
    notes: Global<u32>,
    results: Global<[u32; 3]>,
    #[shared(2)] words: Shared<u32>,
) {
    let cluster = cluster();
    if block().rank() == 0 {
        (0..2).for_each(|index| words.write(index, 0));
    }
    cluster.sync();
    if cluster.rank() + 1 == cluster.size() {
        notes.write(cluster.index(), token(cluster.index(), 0));
        fence(Release, Cluster);
        (0..BLOCKS).for_each(|rank| cluster.peer(words, rank).atomic(1).store(1, Relaxed));
    }
    words.atomic_in::<Cluster>(1).wait_while(0, Acquire);
    let note = notes.read(cluster.index());
    let drawn = cluster.peer(words, 0).atomic(0).fetch_add(1, Relaxed);
    let locked = locks.at(cluster.index()).with_lock(|count| core::mem::replace(count, *count + 1));
    results.write(grid().rank(), [drawn, locked, note]);
}

/// A block writes tokens to the next, and arrives at that one's `full`. That answers at `free`.
#[kernel(cluster = BLOCKS)]
pub fn hand_on_by_split_barriers(
    results: Global<u32>,
    #[shared(1024)] tokens: Shared<u32>,
    #[shared(2)] barriers: Shared<SplitBarrier<Cluster>>,
) {
    let (cluster, rank, size, [full, free]) = (cluster(), block().rank(), block().size(), [0, 1]);
    if rank == 0 {
        barriers.at(full).init(size);
        barriers.at(free).init(size);
    }
    cluster.sync();
    for round in 0..ROUNDS {
        cluster.peer(tokens, next_block()).write(rank, token(cluster.rank(), round));
        cluster.peer(barriers, next_block()).arrive(full);
        barriers.at(full).wait_for_phase(round as u32);
        results.write(grid().rank() * ROUNDS + round, tokens.read(size - 1 - rank));
        cluster.peer(barriers, (cluster.block_rank() + BLOCKS - 1) % BLOCKS).arrive(free);
        barriers.at(free).wait_for_phase(round as u32);
    }
}

/// Composes two maps `[a, b]`, each of which takes `x` to `a * x + b`. Their order matters.
#[inline(always)]
pub fn compose([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

/// In each round, a thread follows its map with that of the whole cluster.
#[kernel(cluster = SIZE, instances(<2, 1>, <3, 40>, <8, 96>))]
pub fn compose_in_cluster<const SIZE: usize, const THREADS: usize>(
    maps: Global<[u32; 2]>,
    mut team: ClusterTeam<THREADS, [u32; 2]>,
) {
    let mut map = maps.read(grid().rank());
    for round in 0..ROUNDS {
        if round % SIZE == cluster().block_rank() {
            sleep(2000);
        }
        map = compose(map, team.reduce(map, compose));
    }
    maps.write(grid().rank(), map);
}

/// The bytes of a stage of [`invert_in_bulk`].
pub const STAGE: usize = 4096;
/// The tiles that each of its blocks has.
pub const TILES: usize = 5;

/// Inverts each byte. Tiles of `len` bytes pass through two stages, from `offset` on.
#[kernel]
pub fn invert_in_bulk(
    data: Global<u8>,
    len: usize,
    offset: usize,
    #[shared(2 * STAGE)] stages: Shared<u8>,
    #[shared(1)] full: Shared<SplitBarrier<Block>>,
) {
    let (block, full) = (block(), full.at(0));
    if block.rank() == 0 {
        full.init(block.size());
    }
    block.sync();
    for tile in 0..TILES {
        let part = data.slice((block.index() * TILES + tile) * len..).slice(..len);
        let stage = stages.slice(tile % 2 * STAGE + offset..).slice(..len);
        load_bulk(block, stage, part, full);
        full.arrive_and_wait();
        (block.rank()..len).step_by(block.size()).for_each(|at| stage.write(at, !stage.read(at)));
        store_bulk(block, part, stage);
        wait_stores::<1>(block);
    }
    wait_stores::<0>(block);
}

/// Lets the next launch start at once, and is slow to write: `to` gets `from` backwards, plus `step`.
#[kernel]
pub fn step_in_chain(from: Global<u32>, to: Global<u32>, step: u32) {
    grid().let_next_start();
    grid().wait_for_previous();
    let value = from.read(grid().size() - 1 - grid().rank());
    sleep(20_000);
    to.write(grid().rank(), value.wrapping_mul(3).wrapping_add(step));
}
