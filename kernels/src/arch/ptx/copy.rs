//! Copies from global to shared memory: `cp.async` where the target has it, and else done at once.

#![allow(clippy::pointers_in_nomem_asm_block, reason = "`cvta` reads nothing")]

use core::arch::asm;

use crate::arch::shared_address;

#[inline(always)]
pub(super) fn global_address(at: *const u8) -> usize {
    let address;
    // SAFETY: it only converts an address.
    unsafe {
        asm!("cvta.to.global.u64 {}, {};", out(reg64) address, in(reg64) at, options(pure, nomem, nostack))
    };
    address
}

/// Begins to copy the element at `index`. That is added only after the pointers are converted, so
/// that a run of copies shares two registers, and has a constant index in each instruction.
///
/// # Safety
///
/// `to` is in shared memory and `from` in global memory. Both elements are valid, and aligned to
/// their size, which is at most 16 bytes.
#[inline(always)]
pub(crate) unsafe fn begin_copy<T: Copy>(to: *mut T, from: *const T, index: u32) {
    if const { !cfg!(sm_80) || size_of::<T>() < 4 } {
        // SAFETY: the caller's promise.
        return unsafe { *to.add(index as usize) = *from.add(index as usize) };
    }
    let offset = index * size_of::<T>() as u32;
    let to = shared_address(to.cast()) + offset;
    let source = global_address(from.cast()) + offset as usize;
    // SAFETY: the caller's promise.
    unsafe {
        // Only the widest copy can pass by the L1 cache.
        if const { size_of::<T>() == 16 } {
            asm!("cp.async.cg.shared.global [{}], [{}], 16;", in(reg32) to, in(reg64) source, options(nostack));
        } else {
            asm!("cp.async.ca.shared.global [{}], [{}], {};",
                in(reg32) to, in(reg64) source, const size_of::<T>(), options(nostack));
        }
    }
}

#[inline(always)]
pub(crate) fn commit_copies() {
    if cfg!(sm_80) {
        // SAFETY: it touches no memory.
        unsafe { asm!("cp.async.commit_group;", options(nostack)) }
    }
}

/// Waits for all groups but the latest `GROUPS - LESS`.
#[inline(always)]
pub(crate) fn wait_copies<const GROUPS: usize, const LESS: usize>() {
    if cfg!(sm_80) {
        // SAFETY: it only waits.
        unsafe { asm!("cp.async.wait_group {};", const GROUPS - LESS, options(nostack)) }
    }
}
