//! Named barriers, split barriers and copies. A split barrier is always made of atomics here, and
//! every copy is asynchronous, so that no target hides a missing wait.
//!
//! # Safety
//!
//! For all that take `at`: it is the word of a split barrier.

pub(crate) use warpsync_sim::ops::{is_shared, named_barrier};
use warpsync_sim::{self as sim, ops};

use crate::arch::{Order, Phase, ScopeKind, SplitEvent, Update};

/// Only its alignment means anything here.
pub(crate) fn shared_address(at: *const u8) -> u32 {
    at.addr() as u32
}

#[track_caller]
pub(crate) unsafe fn note_split(at: *mut u64, event: SplitEvent, phase: u32) {
    let event = match event {
        SplitEvent::Armed => sim::SplitEvent::Armed,
        SplitEvent::Arriving => sim::SplitEvent::Arriving,
        SplitEvent::Dropping => sim::SplitEvent::Dropping,
        SplitEvent::Awaiting => sim::SplitEvent::Awaiting,
        SplitEvent::Passed => sim::SplitEvent::Passed,
    };
    // SAFETY: the caller's promise.
    unsafe { ops::split_barrier(at.cast(), event, phase as u16) }
}

pub(crate) unsafe fn split_init(_at: *mut u64, _count: u32, by_atomics: impl FnOnce()) {
    by_atomics();
}

pub(crate) unsafe fn split_arrive(
    _at: *mut u64,
    _drops: bool,
    _: ScopeKind,
    by_atomics: impl FnOnce() -> u64,
) -> u64 {
    by_atomics()
}

#[track_caller]
pub(crate) unsafe fn split_attach_copies(at: *mut u64) {
    // SAFETY: the caller's promise.
    unsafe { ops::split_barrier(at.cast(), sim::SplitEvent::Attached, 0) }
}

pub(crate) unsafe fn split_test(
    _at: *mut u64,
    _: Phase,
    _: ScopeKind,
    by_atomics: impl FnOnce() -> bool,
) -> bool {
    by_atomics()
}

pub(crate) unsafe fn split_wait(_at: *mut u64, _: Phase, _: ScopeKind, by_atomics: impl FnOnce()) {
    by_atomics();
}

/// Each lane adds for itself. A meeting would order the lanes, which `mbarrier` does not.
#[track_caller]
pub(crate) unsafe fn add_together(at: *mut u64, share: u64, order: Order, scope: ScopeKind) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { super::update(at.cast(), 8, Update::Add, share, order, scope) }
}

/// # Safety
///
/// The elements at `index` stay valid until the launch ends.
#[track_caller]
pub(crate) unsafe fn begin_copy<T: Copy>(to: *mut T, from: *const T, index: u32) {
    let (to, from) = (to.wrapping_add(index as usize), from.wrapping_add(index as usize));
    // SAFETY: the caller's promise.
    unsafe { ops::begin_copy(to.cast(), from.cast(), size_of::<T>(), false) }
}

#[track_caller]
pub(crate) fn commit_copies() {
    ops::commit_copies(false);
}

/// Waits for all groups but the latest `GROUPS - LESS`.
#[track_caller]
pub(crate) fn wait_copies<const GROUPS: usize, const LESS: usize>() {
    ops::wait_copies((GROUPS - LESS) as u32, false);
}
