//! Barriers and votes.

use super::abi::{CType, device_functions, opaque_types};
use warpsync_kernels::atomic::Atomic;
use warpsync_kernels::{Group, SyncGrid, block, warp};

#[repr(transparent)]
pub struct GridBarrier(Atomic<u32>);

#[repr(C)]
pub struct Ballot {
    pub total: u32,
    pub index: u32,
}

impl Ballot {
    pub(super) const DEFINITION: &str =
        "typedef struct warpsync_ballot_t { unsigned int total, index; } warpsync_ballot_t;";
}

impl CType for Ballot {
    const NAME: &'static str = "warpsync_ballot_t";
}

opaque_types! {
    /// A reusable barrier for a whole grid. It serves one launch at a time.
    warpsync_grid_barrier_t = GridBarrier;
}

device_functions! {
    suffix = "";

    /// Counts the warp's nonzero predicates (total), and those of lower lanes (index). Every lane
    /// that has not exited must call it. It orders no memory.
    fn warp_indexed_ballot_sync(predicate: i32) -> Ballot {
        let (total, index) = warpsync_kernels::warp_indexed_ballot_sync(predicate != 0);
        Ballot { total, index }
    }

    /// Waits for the warp's lanes that have not exited, and orders memory among them.
    fn warp_sync() {
        warp().sync();
    }

    /// Barriers that order memory in the block. Every thread that has not exited must reach the same
    /// call. The votes tell every thread whether all predicates, or any, or how many, are nonzero.
    fn block_sync() {
        block().sync();
    }
    fn block_all(predicate: i32) -> i32 {
        block().all(predicate != 0).into()
    }
    fn block_any(predicate: i32) -> i32 {
        block().any(predicate != 0).into()
    }
    fn block_count(predicate: i32) -> u32 {
        block().count(predicate != 0)
    }

    /// Waits for every thread of the grid, and orders memory at device scope. The launch must be
    /// cooperative, or this can wait for ever on blocks that have not started.
    fn grid_sync(barrier: &GridBarrier) {
        SyncGrid::from_word(&barrier.0).sync();
    }
}
