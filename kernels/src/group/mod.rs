//! Groups of threads that can name their members and wait for one another.
//!
//! Threads are numbered by their linear index (x first, then y, then z), and each run of 32 is a
//! warp. The last warp of a block may be short.

mod block;
mod grid;
mod lanes;
mod members;
pub(crate) mod named;
mod partition;
mod tile;
mod warp;
mod warps;

pub use block::{Block, block};
pub use grid::{Grid, SyncGrid, grid};
pub use lanes::Lanes;
pub(crate) use members::{HasMembers, Members};
pub use named::NamedBarrier;
pub use partition::Partition;
pub use tile::Tile;
pub use warp::{Warp, warp, warp_indexed_ballot_sync};
pub use warps::Warps;

/// What every group can do.
pub trait Group: Copy {
    /// The caller's number in the group, from 0.
    fn rank(self) -> usize;

    /// The number of threads in the group, exited ones included.
    fn size(self) -> usize;

    /// Waits for the group's threads. What they wrote before it, they all see after it.
    #[track_caller]
    fn sync(self);

    /// As [`sync`](Self::sync), but it panics if any of the first `count` threads has exited. Use it
    /// where work is shared out by rank. A `count` above the size means all.
    ///
    /// Unless a group of your own defines it, it checks nothing there.
    #[inline(always)]
    #[track_caller]
    fn sync_expecting(self, count: usize) {
        let _ = count;
        self.sync();
    }
}

/// Panics unless the threads that a collective needs are there.
#[inline(always)]
#[track_caller]
pub(crate) fn require_members(are_present: bool) {
    assert!(are_present, warpsync_module::name!(LEFT_A_COLLECTIVE));
}
