//! Named barriers, split barriers and asynchronous copies.

use crate::SplitEvent;
use crate::fibers::{call, context};
use crate::model::Word;
use crate::program::{Collective, Copying, Named, Op, Transfer};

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

/// Begins a copy, which lands when [`wait_copies`] or a split barrier waits for it.
///
/// # Safety
/// Until the launch ends, `to` must be valid for writes and `from` for reads of `bytes` bytes.
#[inline]
#[track_caller]
pub unsafe fn begin_copy(to: *mut u8, from: *const u8, bytes: usize) {
    call(Op::Copy(Copying::Begin(Transfer { to, from, bytes })));
}

/// Makes a group of the copies that this thread has begun since the last.
#[inline]
#[track_caller]
pub fn commit_copies() {
    call(Op::Copy(Copying::Commit));
}

/// Waits for all of this thread's groups of copies but the latest `pending`.
#[inline]
#[track_caller]
pub fn wait_copies(pending: u32) {
    call(Op::Copy(Copying::Wait { pending }));
}
