//! What `#[kernel]` puts around the body of a kernel that has a cluster.
//!
//! Only a block's last thread waits for the other blocks. The rest exit as in any kernel, so that no
//! barrier or shuffle waits for one that has returned.

use super::MOST_BLOCKS;
use crate::arch::{self, ClusterStep};
use crate::atomic::AcqRel;
use crate::{Group, Shared, block, scope};

/// Checks `cluster` at compile time.
pub const fn cluster_limit(blocks: usize) -> usize {
    assert!(blocks >= 2 && blocks <= MOST_BLOCKS, "a cluster has from 2 to 8 blocks");
    blocks
}

/// Comes first. On an older target it leaves nothing of the kernel, which the host refuses to launch.
#[inline(always)]
#[track_caller]
pub fn require_cluster(blocks: usize) {
    // The compiler then knows the size, and drops the test in each `cluster()`.
    assert!(
        arch::HAS_CLUSTERS && arch::cluster_blocks() as usize == blocks,
        "this kernel needs sm_90, and a launch with its cluster"
    );
}

/// Waits until every block has started, and has readied its shared memory. `ended` is one word.
#[inline(always)]
#[track_caller]
pub fn enter_cluster(ended: Shared<u32>) {
    arch::library(|| {
        if block().rank() == 0 {
            ended.write(0, 0);
        }
        arch::cluster_barrier(ClusterStep::Arrive);
        arch::cluster_barrier(ClusterStep::Wait);
    });
}

/// Keeps the block running until every thread of the cluster has come here.
#[inline(always)]
#[track_caller]
pub fn leave_cluster(ended: Shared<u32>) {
    arch::library(|| {
        let earlier = ended.atomic_in::<scope::Block>(0).fetch_add(1, AcqRel);
        if earlier as usize + 1 == block().size() {
            arch::cluster_barrier(ClusterStep::ArriveLast);
            arch::cluster_barrier(ClusterStep::Wait);
        }
    });
}
