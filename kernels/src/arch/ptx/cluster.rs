//! Clusters, and launches that overlap. Both are from sm_90.
//!
//! # Safety
//!
//! For all that take a `rank`: the target has clusters, the pointers are to the caller's own shared
//! memory, and the block of that rank in its cluster is running.

use core::arch::asm;

use warpsync_module::name;

use crate::arch::{ClusterStep, cluster_register, shared_address};

pub(crate) const HAS_CLUSTERS: bool = cfg!(sm_90);

/// It is 1 in a kernel that has no cluster.
#[inline(always)]
pub(crate) fn cluster_blocks() -> u32 {
    if HAS_CLUSTERS { cluster_register::blocks() } else { 1 }
}

#[inline(always)]
pub(crate) fn cluster_rank() -> u32 {
    if HAS_CLUSTERS { cluster_register::rank() } else { 0 }
}

/// It is not aligned, as no block barrier is.
#[inline(always)]
pub(crate) fn cluster_barrier(step: ClusterStep) {
    // SAFETY: each only counts or waits.
    unsafe {
        match step {
            _ if !HAS_CLUSTERS => {}
            ClusterStep::Arrive => asm!("barrier.cluster.arrive;", options(nostack)),
            ClusterStep::ArriveLast => {
                asm!(name!(LAST_ARRIVAL), "barrier.cluster.arrive;", options(nostack))
            }
            ClusterStep::Wait => asm!("barrier.cluster.wait;", options(nostack)),
        }
    }
}

#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block, reason = "`mapa` reads nothing")]
pub(crate) unsafe fn peer_pointer(mut at: *mut u8, rank: u32) -> *mut u8 {
    if HAS_CLUSTERS {
        // SAFETY: it only converts an address.
        unsafe {
            asm!("mapa.u64 {0}, {0}, {1};", inout(reg64) at, in(reg32) rank, options(pure, nomem, nostack))
        };
    }
    at
}

#[inline(always)]
unsafe fn peer_address(at: *mut u8, rank: u32) -> u32 {
    let mut at = shared_address(at);
    // SAFETY: it only converts an address.
    unsafe {
        asm!("mapa.shared::cluster.u32 {0}, {0}, {1};", inout(reg32) at, in(reg32) rank, options(pure, nomem, nostack))
    };
    at
}

/// Arrives at that block's split barrier. The simulator does so `_by_atomics`, at the word given.
#[inline(always)]
pub(crate) unsafe fn split_arrive_at(
    word: *mut u64,
    rank: u32,
    _by_atomics: impl FnOnce(*mut u64),
) {
    if HAS_CLUSTERS {
        // SAFETY: the caller's promise.
        unsafe {
            asm!("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [{}];",
                in(reg32) peer_address(word.cast(), rank), options(nostack));
        }
    }
}

/// Stores `value` in that block, whose split barrier at `word` counts the four bytes.
#[inline(always)]
pub(crate) unsafe fn push(to: *mut u32, value: u32, word: *mut u64, rank: u32) {
    if HAS_CLUSTERS {
        // SAFETY: the caller's promise.
        unsafe {
            asm!("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [{}], {}, [{}];",
                in(reg32) peer_address(to.cast(), rank), in(reg32) value,
                in(reg32) peer_address(word.cast(), rank), options(nostack));
        }
    }
}

/// The host lets no older code start early, so that has nothing to wait for.
#[inline(always)]
pub(crate) fn wait_for_previous() {
    if cfg!(sm_90) {
        // SAFETY: it only waits.
        unsafe { asm!("griddepcontrol.wait;", options(nostack)) }
    }
}

#[inline(always)]
pub(crate) fn let_next_start() {
    if cfg!(sm_90) {
        // SAFETY: it only tells the GPU's scheduler.
        unsafe { asm!("griddepcontrol.launch_dependents;", options(nostack)) }
    }
}
