//! A kernel written without `#[kernel]`, which adopts one piece of warpsync: the spin lock.

use warpsync_kernels::SpinLock;

/// Every thread adds 1 to `*total`.
///
/// # Safety
///
/// Both point to global memory. `*word` starts as zero, and guards `*total`.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn add_one_each(word: *mut u32, total: *mut u64) {
    // SAFETY: the caller's promise.
    let lock: &SpinLock = unsafe { SpinLock::from_ptr(word) };
    // SAFETY: the lock is held.
    lock.with_lock(|| unsafe { *total += 1 });
}
