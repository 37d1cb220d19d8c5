//! A cluster's shape, and its barrier.

use super::Peer;
use crate::arch::{self, ClusterStep, Site};
use crate::{Element, Group, Shared, block};

/// The caller's cluster. It panics in a kernel that declares none.
#[inline(always)]
#[track_caller]
pub fn cluster() -> Cluster {
    assert!(arch::cluster_blocks() > 1, "`cluster()` needs a kernel with `#[kernel(cluster = N)]`");
    Cluster(())
}

/// The threads of a cluster, block by block.
///
/// [`sync`](Group::sync) orders shared and global memory among them. Every block must come to the barrier
/// equally often, and a warp's lanes wait there for each other. Threads that have exited are not awaited.
#[derive(Clone, Copy, Debug)]
pub struct Cluster(());

impl Cluster {
    /// The number of its blocks.
    #[inline(always)]
    pub fn blocks(self) -> usize {
        arch::cluster_blocks() as usize
    }

    /// The number of the caller's block among them, from 0.
    #[inline(always)]
    pub fn block_rank(self) -> usize {
        arch::cluster_rank() as usize
    }

    /// The cluster's linear number in the grid.
    #[inline(always)]
    pub fn index(self) -> usize {
        block().index() / self.blocks()
    }

    /// What the caller's own `view` is in the block of this rank, which may be the caller's.
    ///
    /// It panics if there is no such block, or the view is of global memory.
    #[inline(always)]
    #[track_caller]
    pub fn peer<T: Element>(self, view: Shared<'_, T>, block_rank: usize) -> Peer<'_, T> {
        assert!(block_rank < self.blocks(), "the cluster has no block of that rank");
        assert!(arch::is_shared(view.as_ptr().cast()), "a peer has only shared memory");
        // SAFETY: both were just checked.
        unsafe { Peer::new(view, block_rank as u32) }
    }

    /// The first half of [`sync`](Group::sync), which waits only for the caller's warp.
    ///
    /// What the caller does between the halves is not ordered with the other threads.
    #[inline(always)]
    #[track_caller]
    pub fn arrive(self) -> ClusterArrival {
        arch::library(|| arch::cluster_barrier(ClusterStep::Arrive));
        ClusterArrival { site: Site::caller() }
    }
}

impl Group for Cluster {
    #[inline(always)]
    fn rank(self) -> usize {
        self.block_rank() * block().size() + block().rank()
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.blocks() * block().size()
    }

    #[inline(always)]
    fn sync(self) {
        self.arrive().wait();
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        block().sync_expecting(count.saturating_sub(self.block_rank() * block().size()));
        self.arrive().wait();
    }
}

/// A thread's [arrival](Cluster::arrive) at its cluster's barrier. It must wait before it arrives again.
///
/// To drop it is to wait.
#[must_use = "it waits when it is dropped, which here is at once"]
pub struct ClusterArrival {
    site: Site,
}

impl ClusterArrival {
    /// Waits until every thread has arrived. The caller then sees what each did before its arrival.
    #[inline(always)]
    #[track_caller]
    pub fn wait(mut self) {
        self.site = Site::caller();
    }
}

impl Drop for ClusterArrival {
    #[inline(always)]
    fn drop(&mut self) {
        self.site.enter(|| arch::cluster_barrier(ClusterStep::Wait));
    }
}
