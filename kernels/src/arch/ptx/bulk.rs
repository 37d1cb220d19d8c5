//! Bulk copies, and the bytes that an `mbarrier` counts. On a target before sm_90 each does nothing.
//!
//! # Safety
//!
//! For both copies: each end is valid, is aligned to 16 bytes, and is in the memory that its name says.
//! The size is a multiple of 16. A `word` is that of a split barrier in shared memory.

use core::arch::asm;

use super::copy::global_address;
use crate::arch::{Memory, shared_address};

pub(crate) const HAS_BULK_COPIES: bool = cfg!(sm_90);

macro_rules! bulk {
    ($($assembly:tt)*) => {
        if HAS_BULK_COPIES {
            // SAFETY: the caller's promise, for those that touch memory.
            unsafe { asm!($($assembly)*, options(nostack)) }
        }
    };
}

#[inline(always)]
pub(crate) fn proxy_fence(memory: Memory) {
    match memory {
        Memory::Global => bulk!("fence.proxy.async.global;"),
        Memory::Shared => bulk!("fence.proxy.async.shared::cta;"),
    }
}

#[inline(always)]
pub(crate) unsafe fn expect_bytes(word: *mut u64, bytes: u32) {
    bulk!("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [{}], {};",
        in(reg32) shared_address(word.cast()), in(reg32) bytes);
}

/// For the threads that would have copied a share on an older target. It only informs the simulator.
#[inline(always)]
pub(crate) unsafe fn note_share(_word: *mut u64) {}

#[inline(always)]
pub(crate) unsafe fn load_bulk(shared: *mut u8, global: *const u8, bytes: u32, word: *mut u64) {
    bulk!("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}], {}, [{}];",
        in(reg32) shared_address(shared), in(reg64) global_address(global), in(reg32) bytes,
        in(reg32) shared_address(word.cast()));
}

#[inline(always)]
pub(crate) unsafe fn store_bulk(global: *mut u8, shared: *const u8, bytes: u32) {
    bulk!("cp.async.bulk.global.shared::cta.bulk_group [{}], [{}], {};",
        in(reg64) global_address(global), in(reg32) shared_address(shared), in(reg32) bytes);
}

#[inline(always)]
pub(crate) fn commit_stores() {
    bulk!("cp.async.bulk.commit_group;");
}

#[inline(always)]
pub(crate) fn wait_stores<const PENDING: usize>() {
    bulk!("cp.async.bulk.wait_group {};", const PENDING);
}
