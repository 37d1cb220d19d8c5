//! Groups of threads that can name their members and wait for one another.
//!
//! Threads are numbered by their linear index (x first, then y, then z), and each run of 32 is a
//! warp. The last warp of a block may be short.

mod block;
mod grid;
mod lanes;
mod members;
mod partition;
mod tile;
mod warp;

pub use block::{Block, block};
pub use grid::{Grid, SyncGrid, grid};
pub use lanes::Lanes;
pub(crate) use members::{HasMembers, Members};
pub use partition::Partition;
pub use tile::Tile;
pub use warp::{Warp, warp, warp_indexed_ballot_sync};

/// What every group can do.
pub trait Group: Copy {
    /// The caller's number in the group, from 0.
    fn rank(self) -> usize;

    /// The number of threads in the group, exited ones included.
    fn size(self) -> usize;

    /// Waits for the group's threads. What they wrote before it, they all see after it.
    #[track_caller]
    fn sync(self);
}
