//! Threads that meet at one call in the source, and at different instructions once it is compiled.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::collective::{Max, Sum, scratch_for, sort_by};
use warpsync_kernels::{
    BlockMutex, Collective, Global, Group, Lanes, Shared, SyncGrid, block, grid, kernel, warp,
};

/// Threads with an odd value return while they hold the lock, so the guard is dropped on two paths.
/// The others add their value to the word of their rank, which all blocks share.
#[kernel]
pub fn return_under_block_lock(
    values: Global<u32>,
    sums: Global<u32>,
    lock: Global<BlockMutex<()>>,
) {
    let _held = lock.at(0).lock();
    let Some(value) = values.get(grid().rank()).filter(|value| value % 2 == 0) else { return };
    sums.write(block().rank(), sums.read(block().rank()) + value);
}

/// One of each kind of barrier and of warp instruction.
#[inline(always)]
fn collectives(value: u32, scratch: Shared<u32>, keys: Shared<u32>) -> [u32; 9] {
    let (team, rank) = (block().using(scratch), block().rank());
    keys.write(rank, value);
    sort_by(team, keys.slice(0..block().size()), |a, b| a < b);
    [
        keys.read(rank),
        team.reduce(value, Sum),
        team.inclusive_scan(value, Sum),
        block().all(value != 0).into(),
        block().any(value != 0).into(),
        block().count(value != 0),
        warp().reduce(value, Max),
        warp().ballot(value != 0),
        warp().match_any(value.into()),
    ]
}

/// Threads with an odd value call a helper with it, and the others call it with 0 from the other
/// arm of the branch. Each arm has its own buffer for the results.
#[kernel]
pub fn helper_in_both_arms(
    values: Global<u32>,
    of_odd: Global<[u32; 9]>,
    of_even: Global<[u32; 9]>,
    #[shared(scratch_for::<u32>())] scratch: Shared<u32>,
    #[shared(1024)] keys: Shared<u32>,
) {
    let rank = grid().rank();
    match values.read(rank) {
        odd if odd % 2 == 1 => of_odd.write(rank, collectives(odd, scratch, keys)),
        _ => of_even.write(rank, collectives(0, scratch, keys)),
    }
}

/// Threads with an odd value and the others reach the grid's barrier through a helper, from two arms.
/// Each then takes the value that the opposite thread has left.
#[kernel]
pub fn grid_barrier_in_both_arms(values: Global<u32>, taken: Global<u32>, grid: SyncGrid) {
    let trade = |value| {
        values.write(grid.rank(), value);
        grid.sync();
        values.read(grid.size() - 1 - grid.rank())
    };
    match values.read(grid.rank()) {
        odd if odd % 2 == 1 => taken.write(grid.rank(), trade(odd)),
        _ => _ = taken.atomic(grid.rank()).swap(trade(0), Relaxed),
    }
}

/// Each thread counts the block in the round that its value names, of a loop that is unrolled.
#[kernel]
pub fn barrier_in_other_rounds(values: Global<u32>, counts: Global<u32>) {
    let own = values.read(grid().rank()) % 3;
    for round in 0..3 {
        if own == round {
            counts.write(grid().rank(), block().count(true) + round);
        }
    }
}
