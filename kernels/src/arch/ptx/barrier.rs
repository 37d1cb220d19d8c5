//! Named barriers, and split barriers as `mbarrier` where the target has it.
//!
//! # Safety
//!
//! For all that take `at` or `word`: it is the word of a split barrier, in global or shared memory.
//! The word after it is the barrier's too.

use core::arch::asm;

use super::{is_shared, load, store, update};
use crate::arch::{self, Order, Phase, ScopeKind, Source, SplitEvent, Update};

/// It is not aligned, so it does no harm if LLVM makes several instructions of it.
#[inline(always)]
pub(crate) fn named_barrier(id: u32, threads: u32, waits: bool) {
    // SAFETY: both only count and wait.
    unsafe {
        if waits {
            asm!("barrier.sync {}, {};", in(reg32) id, in(reg32) threads, options(nostack));
        } else {
            asm!("barrier.arrive {}, {};", in(reg32) id, in(reg32) threads, options(nostack));
        }
    }
}

/// Leaves a comment, by which the PTX interpreter checks the barrier's use.
#[inline(always)]
pub(crate) unsafe fn note_split(at: *mut u64, event: SplitEvent, phase: u32) {
    macro_rules! note {
        ($event:literal) => {
            asm!(concat!(warpsync_module::name!(SPLIT), $event, " [{}], {};"),
                in(reg64) at, in(reg32) phase, options(nostack))
        };
    }
    // SAFETY: there is no instruction.
    unsafe {
        match event {
            SplitEvent::Armed => note!("armed"),
            SplitEvent::Arriving => note!("arriving"),
            SplitEvent::Dropping => note!("dropping"),
            SplitEvent::Awaiting => note!("awaiting"),
            SplitEvent::Passed => note!("passed"),
        }
    }
}

#[inline(always)]
fn mbarrier(at: *mut u64) -> Option<u32> {
    (cfg!(sm_80) && is_shared(at.cast())).then(|| arch::shared_address(at.cast()))
}

/// Peers can arrive only at a barrier of their own scope, so a wider one needs no more than the block's.
#[inline(always)]
fn reaches_peers(scope: ScopeKind) -> bool {
    cfg!(sm_90) && scope == ScopeKind::Cluster
}

/// Where the threads are counted that have not dropped out of an `mbarrier`, in 32 bits.
#[inline(always)]
fn staying(at: *mut u64) -> *mut u8 {
    at.wrapping_add(1).cast()
}

#[inline(always)]
pub(crate) unsafe fn split_init(word: *mut u64, count: u32, by_atomics: impl FnOnce()) {
    let Some(at) = mbarrier(word) else { return by_atomics() };
    // SAFETY: the caller's promise.
    unsafe {
        store(staying(word), 4, count.into(), Order::Relaxed, ScopeKind::Block);
        asm!("mbarrier.init.shared.b64 [{}], {};", in(reg32) at, in(reg32) count, options(nostack));
    }
}

/// Returns the state that the arrival found.
#[inline(always)]
pub(crate) unsafe fn split_arrive(
    word: *mut u64,
    drops: bool,
    scope: ScopeKind,
    by_atomics: impl FnOnce() -> u64,
) -> u64 {
    let Some(at) = mbarrier(word) else { return by_atomics() };
    let state;
    // SAFETY: the caller's promise.
    unsafe {
        let less = u32::MAX.into();
        let leave =
            || update(staying(word), 4, Update::Add, less, Order::Relaxed, ScopeKind::Block);
        macro_rules! arrive {
            ($form:literal) => {
                asm!(concat!("mbarrier.", $form, ".shared.b64 {}, [{}];"), out(reg64) state, in(reg32) at, options(nostack))
            };
        }
        // An `mbarrier` may never expect 0 threads, so the last to drop out only arrives.
        match (drops && leave() != 1, reaches_peers(scope)) {
            (true, false) => arrive!("arrive_drop"),
            (false, false) => arrive!("arrive"),
            (true, true) => arrive!("arrive_drop.release.cluster"),
            (false, true) => arrive!("arrive.release.cluster"),
        }
    }
    state
}

/// Keeps the phase from ending before this thread's copies. The thread must arrive next.
#[inline(always)]
pub(crate) unsafe fn split_attach_copies(word: *mut u64) {
    /// An `mbarrier` may have 2^20 - 1 arrivals pending, and each thread of a block can add one here.
    const MOST_EXPECTED: u64 = (1 << 20) - 1 - 1024;
    // SAFETY: the caller's promise.
    let expected = || unsafe { load(staying(word), 4, Order::Relaxed, ScopeKind::Block) };
    let Some(at) = mbarrier(word).filter(|_| expected() <= MOST_EXPECTED) else {
        super::commit_copies();
        return super::wait_copies::<0, 0>();
    };
    // SAFETY: the caller's promise.
    unsafe { asm!("cp.async.mbarrier.arrive.shared.b64 [{}];", in(reg32) at, options(nostack)) }
}

/// Whether `phase` has ended. Only `try_wait`, from sm_90, is `patient`: it sleeps a while if not.
#[inline(always)]
unsafe fn has_ended(at: u32, phase: Phase, scope: ScopeKind, patient: bool) -> bool {
    let ended: u32;
    macro_rules! test {
        ($form:literal, $class:ident, $operand:expr) => {
            match (cfg!(sm_90) && patient, reaches_peers(scope)) {
                (true, false) => test!("try_wait", $form, "", $class, $operand),
                (false, false) => test!("test_wait", $form, "", $class, $operand),
                (true, true) => test!("try_wait", $form, ".acquire.cluster", $class, $operand),
                (false, true) => test!("test_wait", $form, ".acquire.cluster", $class, $operand),
            }
        };
        ($name:literal, $form:literal, $order:literal, $class:ident, $operand:expr) => {
            asm!(
                concat!("{{ .reg .pred p; mbarrier.", $name, $form, $order, ".shared.b64 p, [{1}], {2}; selp.u32 {0}, 1, 0, p; }}"),
                lateout(reg32) ended, in(reg32) at, in($class) $operand, options(nostack),
            )
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match phase {
            Phase::Found(state) => test!("", reg64, state),
            Phase::Numbered(number) => test!(".parity", reg32, number & 1),
        }
    }
    ended != 0
}

#[inline(always)]
pub(crate) unsafe fn split_test(
    at: *mut u64,
    phase: Phase,
    scope: ScopeKind,
    by_atomics: impl FnOnce() -> bool,
) -> bool {
    // SAFETY: the caller's promise.
    mbarrier(at).map_or_else(by_atomics, |at| unsafe { has_ended(at, phase, scope, false) })
}

#[inline(always)]
pub(crate) unsafe fn split_wait(
    at: *mut u64,
    phase: Phase,
    scope: ScopeKind,
    by_atomics: impl FnOnce(),
) {
    let Some(at) = mbarrier(at) else { return by_atomics() };
    // SAFETY: the caller's promise.
    while !unsafe { has_ended(at, phase, scope, true) } {
        super::note_waiting();
    }
}

/// Adds `share`, and returns the old word. Lanes that are here together make one addition.
///
/// Two shares for the same word must be equal, or differ in their lowest bit.
#[inline(always)]
pub(crate) unsafe fn add_together(at: *mut u64, share: u64, order: Order, scope: ScopeKind) -> u64 {
    let (active, key) = (arch::active_mask(), at.addr() as u64 | share & 1);
    // SAFETY: the caller's promise.
    unsafe {
        // The usual case is sooner done with a constant mask, and with no match.
        if active == u32::MAX && !arch::any(u32::MAX, key != of_lane(u32::MAX, key, 0)) {
            return add_among(u32::MAX, at, share, order, scope);
        }
        add_among(arch::match_any(active, key), at, share, order, scope)
    }
}

#[inline(always)]
fn of_lane(lanes: u32, word: u64, lane: u32) -> u64 {
    let half = |shift: u32| {
        u64::from(arch::shuffle_within(lanes, (word >> shift) as u32, Source::Lane(lane), 32).0)
            << shift
    };
    half(0) | half(32)
}

#[inline(always)]
unsafe fn add_among(lanes: u32, at: *mut u64, share: u64, order: Order, scope: ScopeKind) -> u64 {
    let (leader, mut old) = (lanes.trailing_zeros(), 0);
    arch::warp_barrier(lanes);
    if lanes & arch::lanes_below() == 0 {
        let sum = share.wrapping_mul(lanes.count_ones().into());
        // SAFETY: the caller's promise.
        old = unsafe { update(at.cast(), 8, Update::Add, sum, order, scope) };
    }
    // The leader counts as the last, so that whatever that must do next follows its own addition.
    let above = (lanes >> arch::lane()).count_ones() - 1;
    of_lane(lanes, old, leader).wrapping_add(share.wrapping_mul(above.into()))
}
