//! Bulk copies, and the bytes that a split barrier counts.
//!
//! # Safety
//!
//! Both ends of a copy stay valid until the launch ends, and a `word` is that of a split barrier.

use warpsync_sim::{Memories, ops};

use crate::arch::Memory;

pub(crate) const HAS_BULK_COPIES: bool = true;

#[track_caller]
pub(crate) fn proxy_fence(memory: Memory) {
    ops::proxy_fence(match memory {
        Memory::Global => Memories::Global,
        Memory::Shared => Memories::Shared,
    });
}

#[track_caller]
pub(crate) unsafe fn expect_bytes(word: *mut u64, bytes: u32) {
    // SAFETY: the caller's promise.
    unsafe { ops::expect_bytes(word.cast(), bytes) }
}

/// Holds a thread to the rules of one that copies, as it would on an older target.
#[track_caller]
pub(crate) unsafe fn note_share(word: *mut u64) {
    // SAFETY: the caller's promise.
    unsafe { expect_bytes(word, 0) }
}

#[track_caller]
pub(crate) unsafe fn load_bulk(shared: *mut u8, global: *const u8, bytes: u32, word: *mut u64) {
    // SAFETY: the caller's promise.
    unsafe { ops::load_bulk(shared, global, bytes as usize, word.cast()) }
}

#[track_caller]
pub(crate) unsafe fn store_bulk(global: *mut u8, shared: *const u8, bytes: u32) {
    // SAFETY: the caller's promise.
    unsafe { ops::begin_copy(global, shared, bytes as usize, true) }
}

#[track_caller]
pub(crate) fn commit_stores() {
    ops::commit_copies(true);
}

#[track_caller]
pub(crate) fn wait_stores<const PENDING: usize>() {
    ops::wait_copies(PENDING as u32, true);
}
