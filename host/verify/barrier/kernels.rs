//! The block, warp and grid barriers, and the warp queries.
//!
//! A kernel whose `synchronized` is zero leaves its barrier out, to show that the case then fails.

use warpsync_kernels::group::Warp;
use warpsync_kernels::{Global, Group, Shared, SyncGrid, View, block, grid, kernel, sleep, warp};

/// The rounds of the block and grid barrier kernels.
pub const ROUNDS: usize = 8;

/// What a thread writes at a step: different for every thread and step, and never zero.
#[inline(always)]
pub fn token(thread: usize, step: usize) -> u32 {
    (thread * 4 * ROUNDS + step + 1) as u32
}

#[inline(always)]
fn all_any_count(predicate: bool) -> [u32; 3] {
    [block().all(predicate).into(), block().any(predicate).into(), block().count(predicate)]
}

/// In round `r` each thread votes bit `r` of its predicate word, in `all`, `any` and `count`.
#[kernel]
pub fn votes_back_to_back(predicates: Global<u32>, results: Global<[u32; 3]>) {
    let rank = grid().rank();
    let bits = predicates.read(rank);
    for round in 0..ROUNDS {
        results.write(rank * ROUNDS + round, all_any_count(bits >> round & 1 == 1));
    }
}

/// Each thread writes tokens, passes one of the four barriers, and records that barrier's result
/// and the shared and global tokens of the thread opposite it.
#[kernel]
pub fn exchange_across_block_barriers(
    predicates: Global<u32>,
    global: Global<u32>,
    results: Global<[u32; 3]>,
    synchronized: u32,
    #[shared(2 * 1024)] shared: Shared<u32>,
) {
    let (rank, size, thread) = (block().rank(), block().size(), grid().rank());
    let global = global.slice(2 * (thread - rank)..2 * (thread - rank + size));
    let bits = predicates.read(thread);
    for step in 0..4 * ROUNDS {
        // Steps use the two halves in turn, so that one barrier a step is enough.
        let half = step % 2 * size;
        if (warp().index() + step / 4) % 2 == 1 {
            sleep(2000);
        }
        shared.write(half + rank, token(thread, step));
        global.write(half + rank, !token(thread, step));
        let predicate = bits >> (step / 4) & 1 == 1;
        let result = match step % 4 {
            0 => block().all(predicate).into(),
            1 => block().any(predicate).into(),
            2 => block().count(predicate),
            _ => {
                if synchronized != 0 {
                    block().sync();
                }
                0
            }
        };
        let opposite = half + size - 1 - rank;
        let seen = [result, shared.read(opposite), global.read(opposite)];
        results.write(thread * 4 * ROUNDS + step, seen);
    }
}

/// Each thread records its lane, its warp, the number of warps, its warp's size and the largest.
#[kernel]
pub fn sub_group_queries(results: Global<[u32; 5]>) {
    let answers = [warp().rank(), warp().index(), block().warps(), warp().size(), Warp::MAX_SIZE];
    results.write(grid().rank(), answers.map(|answer| answer as u32));
}

/// Warp 0 reverses its values through `scratch`. The others negate theirs, and meet no barrier.
#[inline(always)]
fn reverse_first_warp(data: View<i32>, places: View<[u32; 2]>, scratch: View<i32>, meet: bool) {
    let (thread, warp) = (grid().rank(), warp());
    places.write(thread, [warp.lane(), warp.index() as u32]);
    let value = data.read(thread);
    if warp.index() != 0 {
        return data.write(thread, value.wrapping_neg());
    }
    // Drives the lanes apart, so that only the barrier brings them together again.
    if warp.lane() % 3 == 0 {
        sleep(2000);
    }
    scratch.write(warp.rank(), value);
    if meet {
        warp.sync();
    }
    data.write(thread, scratch.read(warp.size() - 1 - warp.rank()));
}

/// The sub-group barrier orders shared memory.
#[kernel]
pub fn reverse_through_shared(
    data: Global<i32>,
    places: Global<[u32; 2]>,
    synchronized: u32,
    #[shared(Warp::MAX_SIZE)] scratch: Shared<i32>,
) {
    reverse_first_warp(data, places, scratch, synchronized != 0);
}

/// The sub-group barrier orders global memory.
#[kernel]
pub fn reverse_through_global(
    data: Global<i32>,
    places: Global<[u32; 2]>,
    synchronized: u32,
    scratch: Global<i32>,
) {
    let start = block().index() * Warp::MAX_SIZE;
    let scratch = scratch.slice(start..start + Warp::MAX_SIZE);
    reverse_first_warp(data, places, scratch, synchronized != 0);
}

/// In each round a thread writes a token, passes the grid barrier, and records the token of the
/// thread opposite it in the grid.
#[kernel]
pub fn exchange_across_grid_barriers(
    scratch: Global<u32>,
    results: Global<u32>,
    synchronized: u32,
    grid: SyncGrid,
) {
    let (thread, size) = (grid.rank(), grid.size());
    for round in 0..ROUNDS {
        let half = round % 2 * size;
        if (block().index() + round).is_multiple_of(3) {
            sleep(5000);
        }
        scratch.write(half + thread, token(thread, round));
        if synchronized != 0 {
            grid.sync();
        }
        results.write(thread * ROUNDS + round, scratch.read(half + size - 1 - thread));
    }
}
