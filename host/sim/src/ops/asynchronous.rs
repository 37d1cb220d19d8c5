//! Named barriers, split barriers and asynchronous copies.

use crate::SplitEvent;
use crate::fibers::{call, context};
use crate::model::Word;
use crate::program::{Collective, Copying, Memories, Named, Op, Transfer};

/// Gathers the caller's warp, which then counts as 32 of the `threads` at the block's barrier `id`.
/// If it `waits`, it goes on when all have come, ordered after each.
#[inline]
#[track_caller]
pub fn named_barrier(id: u32, threads: u32, waits: bool) {
    let collective = Collective::Named(Named { id, threads, waits, aligned: false });
    call(Op::Warp { mask: u32::MAX, collective });
}

/// Has the use of the split barrier at `at` checked. The caller's atomic operations do the work.
/// Only the events of a wait have a `phase`.
///
/// # Safety
/// As for a [`load`](super::load) of 8 bytes.
#[inline]
#[track_caller]
pub unsafe fn split_barrier(at: *mut u8, event: SplitEvent, phase: u16) {
    // SAFETY: the caller keeps the word valid, and the engine lets go of it before `call` returns.
    call(Op::Split { word: unsafe { Word::new(at, 8) }, event, phase });
}

/// Whether `at` is in this block's shared memory, or at its end, as an empty view can be.
#[inline]
#[track_caller]
pub fn is_shared(at: *const u8) -> bool {
    context(|thread| {
        let end = thread.common.shared.last().map(|array| array.end);
        end.is_some_and(|end| at.addr().wrapping_sub(thread.shared.addr()) <= end)
    })
}

/// Begins a copy, which lands when [`wait_copies`] waits for it, or a split barrier unless it is `bulk`.
///
/// # Safety
/// Until the launch ends, `to` must be valid for writes and `from` for reads of `bytes` bytes.
#[inline]
#[track_caller]
pub unsafe fn begin_copy(to: *mut u8, from: *const u8, bytes: usize, bulk: bool) {
    call(Op::Copy(Copying::Begin { transfer: Transfer { to, from, bytes }, bulk }));
}

/// Makes a group of the copies of one kind that this thread has begun since the last.
#[inline]
#[track_caller]
pub fn commit_copies(bulk: bool) {
    call(Op::Copy(Copying::Commit { bulk }));
}

/// Waits for all of this thread's groups of one kind but the latest `pending`.
#[inline]
#[track_caller]
pub fn wait_copies(pending: u32, bulk: bool) {
    call(Op::Copy(Copying::Wait { pending, bulk }));
}

/// Keeps the current phase of the split barrier at `at` from ending before `bytes` more have landed.
///
/// # Safety
/// As for [`split_barrier`].
#[inline]
#[track_caller]
pub unsafe fn expect_bytes(at: *mut u8, bytes: u32) {
    // SAFETY: the caller keeps the word valid, and the engine lets go of it before `call` returns.
    call(Op::Expect { word: unsafe { Word::new(at, 8) }, bytes });
}

/// Begins a bulk copy, whose bytes the split barrier at `barrier` counts.
///
/// # Safety
/// As for [`begin_copy`] and [`split_barrier`].
#[inline]
#[track_caller]
pub unsafe fn load_bulk(to: *mut u8, from: *const u8, bytes: usize, barrier: *mut u8) {
    // SAFETY: the caller's promise.
    call(Op::Copy(Copying::Load(Transfer { to, from, bytes }, unsafe { Word::new(barrier, 8) })));
}

/// Orders the accesses to this memory that come before it with the bulk copies that come after.
#[inline]
#[track_caller]
pub fn proxy_fence(memories: Memories) {
    call(Op::Copy(Copying::ProxyFence(memories)));
}
