//! Clusters, and launches that overlap.
//!
//! # Safety
//!
//! For all that take a `rank`: the pointers are to the caller's own shared memory, and its cluster has
//! a block of that rank.

pub(crate) use warpsync_sim::ops::{
    cluster_blocks, cluster_rank, let_next_start, wait_for_previous,
};
use warpsync_sim::{self as sim, ops};

use crate::arch::ClusterStep;

pub(crate) const HAS_CLUSTERS: bool = true;

#[track_caller]
pub(crate) fn cluster_barrier(step: ClusterStep) {
    ops::cluster_barrier(match step {
        ClusterStep::Arrive => sim::ClusterStep::Arrive,
        ClusterStep::ArriveLast => sim::ClusterStep::ArriveLast,
        ClusterStep::Wait => sim::ClusterStep::Wait,
    });
}

pub(crate) unsafe fn peer_pointer(at: *mut u8, rank: u32) -> *mut u8 {
    ops::peer_pointer(at, rank)
}

pub(crate) unsafe fn split_arrive_at(word: *mut u64, rank: u32, by_atomics: impl FnOnce(*mut u64)) {
    by_atomics(ops::peer_pointer(word.cast(), rank).cast());
}

#[track_caller]
pub(crate) unsafe fn push(to: *mut u32, value: u32, word: *mut u64, rank: u32) {
    let [to, word] = [to.cast(), word.cast()].map(|at| ops::peer_pointer(at, rank));
    // SAFETY: each block's shared memory lasts until the launch ends.
    unsafe { ops::push(to, value, word) }
}
