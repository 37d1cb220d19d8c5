//! Clusters, and launches that overlap on one stream.

use crate::fibers::{call, context};
use crate::model::Word;
use crate::program::{Chain, ClusterStep, Collective, Copying, Op};

/// The number of blocks in a cluster; 1 if the launch has none.
#[inline]
#[track_caller]
pub fn cluster_blocks() -> u32 {
    context(|thread| thread.common.cluster)
}

/// This block's number in its cluster.
#[inline]
#[track_caller]
pub fn cluster_rank() -> u32 {
    context(|thread| thread.block.get()[0] % thread.common.cluster)
}

/// The place in the block of this `rank` that `at` is in the caller's own shared memory.
#[inline]
#[track_caller]
pub fn peer_pointer(at: *mut u8, rank: u32) -> *mut u8 {
    let apart = rank as isize - cluster_rank() as isize;
    at.wrapping_offset(apart * context(|thread| thread.common.stride) as isize)
}

/// Gathers the caller's warp for a half of the cluster's barrier.
#[inline]
#[track_caller]
pub fn cluster_barrier(step: ClusterStep) {
    call(Op::Warp { mask: u32::MAX, collective: Collective::Cluster(step) });
}

/// Stores `value` in a block of the cluster, once its split barrier has counted those four bytes.
///
/// # Safety
/// Until the launch ends, `to` must be valid for writes of 4 bytes, and `barrier` for a load of 8.
#[inline]
#[track_caller]
pub unsafe fn push(to: *mut u8, value: u32, barrier: *mut u8) {
    // SAFETY: the caller's promise.
    call(Op::Copy(Copying::Push { to, value, barrier: unsafe { Word::new(barrier, 8) } }));
}

/// Orders this thread after the launch before its own, if that was not so already.
#[inline]
#[track_caller]
pub fn wait_for_previous() {
    call(Op::Chain(Chain::WaitForPrevious));
}

/// Notes that a dependent launch may start from here on.
#[inline]
#[track_caller]
pub fn let_next_start() {
    call(Op::Chain(Chain::LetNextStart));
}
