//! Named and split barriers, asynchronous copies, pipelines, and waits on an atomic.

use warpsync_kernels::atomic::{Acquire, Release};
use warpsync_kernels::collective::{Sum, radix_sort_scratch};
use warpsync_kernels::pipeline::*;
use warpsync_kernels::scope::{Block, Scope};
use warpsync_kernels::*;

use super::barrier::{ROUNDS, token};

/// The first half of the warps hand tokens to the rest, which record those that they get.
#[kernel]
pub fn hand_over_by_named_barriers(
    results: Global<u32>,
    #[shared(512)] tokens: Shared<u32>,
    full: NamedBarrier,
    free: NamedBarrier,
) {
    let (rank, warps) = (block().rank(), block().warps());
    let (Some(full), Some(free)) = (full.among(0..warps), free.among(0..warps)) else { return };
    let writers = block().size().min(32 * warps.div_ceil(2));
    for round in 0..ROUNDS {
        if rank >= writers {
            full.sync();
            results.write(grid().rank() * ROUNDS + round, tokens.read((rank + round) % writers));
            free.arrive();
        } else if (rank + round).is_multiple_of(3) {
            // The lanes of a warp come late, and by different ways.
            sleep(500);
            tokens.write(rank, token(grid().rank(), round));
            full.arrive();
            free.sync();
        } else {
            tokens.write(rank, token(grid().rank(), round));
            full.arrive();
            free.sync();
        }
    }
}

/// Threads record a token of the last warp, which is late, after each of two barriers. Warp 0 only
/// arrives at the second, and exits. The block ends with an arrival at `spare` that nobody joins.
#[kernel]
pub fn leave_named_barriers(
    results: Global<u32>,
    #[shared(2)] tokens: Shared<u32>,
    full: NamedBarrier,
    spare: NamedBarrier,
) {
    let (index, warps) = (warp().index(), block().warps());
    let (Some(full), Some(spare)) = (full.among(0..warps), spare.among(0..warps)) else { return };
    // What an earlier block left at `spare` would open this round too soon.
    for (round, barrier) in [spare, full].into_iter().enumerate() {
        if index + 1 == warps {
            sleep(20_000);
            if warp().lane() == 0 {
                tokens.write(round, token(block().index(), round));
            }
        }
        if index == 0 && round == 1 {
            return barrier.arrive();
        }
        barrier.sync();
        results.write(2 * grid().rank() + round, tokens.read(round));
    }
    if index == 1 {
        spare.arrive();
    }
}

const SCRATCH: usize = radix_sort_scratch::<u32, ()>(512, 1);

/// The even and the odd warps each record `[rank, size, first, sum, scan, sorted]` of their values.
#[kernel]
pub fn collectives_of_alternate_warps(
    values: Global<u32>,
    results: Global<[u32; 6]>,
    #[shared(2 * SCRATCH)] scratch: Shared<u32>,
    barriers: [NamedBarrier; 2],
) {
    let (side, value) = (warp().index() % 2, values.read(grid().rank()));
    let Some(warps) = barriers[side].among((side..block().warps()).step_by(2)) else { return };
    let team = warps.using(scratch.slice(side * SCRATCH..(side + 1) * SCRATCH));
    let ([sorted], _) = team.radix_sort([value], [()]);
    let (first, sum) = (team.broadcast(value), team.reduce(value, Sum));
    let scan = team.inclusive_scan(value, Sum);
    results
        .write(grid().rank(), [team.rank() as u32, team.size() as u32, first, sum, scan, sorted]);
}

/// The round in which a thread leaves a split barrier. Every third stays to the end.
#[inline(always)]
pub fn last_round(rank: usize) -> usize {
    if rank.is_multiple_of(3) { ROUNDS } else { rank % ROUNDS }
}

/// The thread, one that stays, whose token `rank` reads in a round.
#[inline(always)]
pub fn partner(rank: usize, round: usize, size: usize) -> usize {
    (rank + 11 * round + 1) % size.div_ceil(3) * 3
}

/// Threads swap tokens through the two halves of `tokens`, and drop out one after another.
#[inline(always)]
fn swap_in_phases<S: Scope>(
    group: impl Group,
    barrier: &SplitBarrier<S>,
    tokens: View<u32>,
    results: Global<u32>,
) {
    let (rank, size) = (group.rank(), group.size());
    if rank == 0 {
        barrier.init(size);
    }
    group.sync();
    for round in 0..last_round(rank) {
        let half = round % 2 * size;
        tokens.write(half + rank, token(rank, round));
        let mut arrival = barrier.arrive();
        match (rank + round) % 4 {
            0 => barrier.wait_for_phase(round as u32),
            1 => {
                while let Err(again) = arrival.try_wait() {
                    arrival = again;
                    sleep(100);
                }
            }
            _ => arrival.wait(),
        }
        let seen = tokens.read(half + partner(rank, round, size));
        results.write(grid().rank() * ROUNDS + round, seen);
    }
    barrier.arrive_and_drop();
}

/// Each block swaps tokens at a split barrier of its own.
#[kernel]
pub fn split_barrier_in_shared_memory(
    results: Global<u32>,
    #[shared(2 * 1024)] tokens: Shared<u32>,
    #[shared(1)] barrier: Shared<SplitBarrier<Block>>,
) {
    swap_in_phases(block(), barrier.at(0), tokens, results);
}

/// The whole grid swaps tokens at one split barrier.
#[kernel]
pub fn split_barrier_in_global_memory(
    results: Global<u32>,
    tokens: Global<u32>,
    barrier: Global<SplitBarrier>,
    grid: SyncGrid,
) {
    swap_in_phases(grid, barrier.at(0), tokens, results);
}

/// A block arrives with its copies at a barrier that expects the most that one may. Each thread
/// records whether that ended the phase, and a value that was copied. If it `finishes`, the block
/// makes all the other arrivals too.
#[kernel]
pub fn copy_to_a_crowded_barrier(
    input: Global<u32>,
    results: Global<[u32; 2]>,
    finishes: bool,
    #[shared(1024)] tile: Shared<u32>,
    #[shared(1)] barrier: Shared<SplitBarrier<Block>>,
) {
    const MOST: usize = (1 << 20) - 1;
    let (rank, size, barrier) = (block().rank(), block().size(), barrier.at(0));
    if rank == 0 {
        barrier.init(MOST);
    }
    block().sync();
    copy_async(block(), tile, input);
    let pending = barrier.arrive_with_copies().try_wait().err();
    let has_ended = pending.is_none();
    block().sync();
    if let Some(arrival) = pending.filter(|_| finishes) {
        (rank + size..MOST).step_by(size).for_each(|_| _ = barrier.arrive());
        arrival.wait();
    } else {
        wait_all_copies();
        block().sync();
    }
    results.write(grid().rank(), [has_ended.into(), tile.read(size - 1 - rank)]);
}

/// The bytes that [`copy_three_ways`] has for each copy.
pub const WINDOW: usize = 4096;

/// Copies `input` to offset `to` of three windows, with a different wait for each, and writes each
/// window's copy out backwards.
#[kernel]
pub fn copy_three_ways(
    input: Global<u8>,
    to: usize,
    results: Global<u8>,
    #[shared(3 * WINDOW)] windows: Shared<u8>,
    #[shared(1)] landed: Shared<SplitBarrier<Block>>,
) {
    let (rank, len, landed) = (block().rank(), input.len(), landed.at(0));
    let window = |index: usize| windows.slice(index * WINDOW + to..(index + 1) * WINDOW);
    let write_out = |index: usize| {
        for byte in (rank..len).step_by(block().size()) {
            let at = (block().index() * 3 + index) * len + byte;
            results.write(at, window(index).read(len - 1 - byte));
        }
    };
    if rank == 0 {
        landed.init(block().size());
        copy_async_alone(window(0), input);
    }
    commit_copies();
    copy_async(block(), window(1), input);
    commit_copies();
    wait_copies::<1>();
    block().sync();
    write_out(0);
    wait_all_copies();
    block().sync();
    write_out(1);
    copy_async(block(), window(2), input);
    landed.arrive_with_copies().wait();
    write_out(2);
}

/// The values in a tile of the pipelines.
pub const TILE: usize = 200;
const STAGES: usize = 3;

/// Mixes a value into a hash, in a way that depends on their order.
#[inline(always)]
pub fn mix(hash: u64, value: u64) -> u64 {
    hash.rotate_left(7) ^ value
}

/// Loads a tile. Thread 0 pads the last with zeroes.
#[inline(always)]
fn load_tile(input: Global<u64>, tile: usize, stage: Stage<u64>) {
    let part = input.slice(tile * TILE..input.len().min((tile + 1) * TILE));
    stage.copy_from(part);
    if block().rank() == 0 {
        (part.len()..TILE).for_each(|index| stage.write(index, 0));
    }
}

/// Each thread hashes one value of each tile, which the whole block loads.
#[kernel]
pub fn pipeline_of_block(
    input: Global<u64>,
    hashes: Global<u64>,
    #[shared(STAGES * TILE)] memory: Shared<u64>,
) {
    let mut hash = 0;
    Pipeline::<u64, STAGES>::new(memory).run(
        block(),
        input.len().div_ceil(TILE),
        |tile, stage| load_tile(input, tile, stage),
        |tile, values| hash = mix(hash, values.read((block().rank() + 37 * tile) % TILE)),
    );
    hashes.write(grid().rank(), hash);
}

/// The same, with the first `producers` warps loading and the rest hashing.
#[kernel]
pub fn pipeline_of_roles(
    input: Global<u64>,
    hashes: Global<u64>,
    producers: usize,
    #[shared(STAGES * TILE)] memory: Shared<u64>,
    #[shared(2 * STAGES)] barriers: Shared<SplitBarrier<Block>>,
) {
    let tiles = 0..input.len().div_ceil(TILE);
    match Pipeline::<u64, STAGES>::new(memory).split(producers, barriers) {
        Role::Producer(mut producer) => {
            tiles.for_each(|tile| producer.load(|stage| load_tile(input, tile, stage)));
        }
        Role::Consumer(mut consumer) => {
            let hash = tiles.fold(0, |hash, tile| {
                mix(hash, consumer.consume(|it| it.read((block().rank() + 37 * tile) % TILE)))
            });
            hashes.write(grid().rank(), hash);
        }
    }
}

/// A block's threads add their ranks to its sum in turn, last first, and all then read the sum.
/// A block's `words` are its turn, its sum and a flag.
#[kernel]
pub fn relay_by_waits(words: Global<u32>, results: Global<[u32; 2]>) {
    let words = words.slice(3 * block().index()..3 * block().index() + 3);
    let (turn, done) = (words.atomic(0), words.atomic(2));
    let (rank, size) = (block().rank() as u32, block().size() as u32);
    let ahead = turn.wait_until(|ahead| ahead + rank + 1 == size, Acquire);
    let before = words.read(1);
    words.write(1, before + rank);
    turn.store(ahead + 1, Release);
    if rank == 0 {
        done.store(size, Release);
    }
    let seen = done.wait_while(0, Acquire);
    results.write(grid().rank(), [before, words.read(1) + seen]);
}
