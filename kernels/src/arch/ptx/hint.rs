//! Hints that change speed and no result.

use core::arch::asm;

use warpsync_module::name;

/// The same word, with its origin hidden from LLVM. It costs no instruction unless it is a constant.
#[inline(always)]
pub(crate) fn opaque(mut word: u32) -> u32 {
    // SAFETY: there is no instruction.
    unsafe {
        asm!(concat!(name!(OPAQUE), " {}"), inout(reg32) word, options(pure, nomem, nostack))
    };
    word
}

/// As [`opaque`], and what is worked out from it stays inside the enclosing loop.
#[inline(always)]
pub(crate) fn afresh(mut word: u32) -> u32 {
    // SAFETY: there is no instruction.
    unsafe { asm!("// {}", inout(reg32) word, options(nomem, nostack)) };
    word
}

/// Words that LLVM loads and stores at once. It cuts an array or an integer up by how it is used.
#[derive(Clone, Copy)]
#[repr(simd)]
pub(crate) struct Words<const N: usize>([u32; N]);

pub(crate) type TwoWords = Words<2>;
pub(crate) type FourWords = Words<4>;

/// Starts to bring the line at `at`, in global memory, into the L2 cache.
#[inline(always)]
pub(crate) fn prefetch<T>(at: *const T) {
    // SAFETY: a prefetch reads nothing into the program, and does not fault.
    unsafe { asm!("prefetch.L2 [{}];", in(reg64) at, options(readonly, nostack)) }
}

/// Stops LLVM from turning the enclosing branch into selects, so that ptxas can predicate it.
#[inline(always)]
pub(crate) fn keep_conditional() {
    // SAFETY: there is no instruction.
    unsafe { asm!("", options(nomem, nostack)) }
}

/// Passes the time between two tries: a GPU sleeps, and the simulator parks in `_wait`.
#[inline(always)]
pub(crate) fn idle(sleep: impl FnOnce(), _wait: impl FnOnce()) {
    note_waiting();
    sleep();
}

/// Marks where a wait has looked in vain. A launch with a time limit gives up there.
#[inline(always)]
pub(super) fn note_waiting() {
    // SAFETY: there is no instruction.
    unsafe { asm!(name!(WAITING), options(nomem, nostack)) }
}

/// `form(true)` on a target that has `redux`, and else `form(false)`.
#[inline(always)]
pub(crate) fn by_target<R, K>(form: impl Fn(bool) -> R, _outcome: impl Fn(&R) -> K) -> R {
    form(super::HAS_REDUX)
}

/// Brings the warp together before a block barrier, which takes a slow path if its lanes are apart.
#[inline(always)]
pub(crate) fn reconverge() {
    crate::arch::warp_barrier(u32::MAX);
}
