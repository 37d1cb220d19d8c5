//! Makes the accesses inside `allow_race` volatile.
//!
//! libnvvm takes no pass of ours, so a view asks a flag. In a module with no `allow_race` nothing
//! writes the flag, and libnvvm removes it. In any other, the first call sets it for good.

/// Threads race on it, but only ever to set it, and each needs to see only its own write.
static mut ALLOWED: bool = false;

#[inline(always)]
pub(crate) fn allowing_races<R>(f: impl FnOnce() -> R) -> R {
    // SAFETY: see the flag.
    unsafe { ALLOWED = true };
    f()
}

/// # Safety
///
/// As for [`core::ptr::read`].
#[inline(always)]
pub(crate) unsafe fn view_read<T: Copy>(at: *const T) -> T {
    // SAFETY: the caller's promise, and see the flag.
    unsafe { if ALLOWED { at.read_volatile() } else { *at } }
}

/// # Safety
///
/// As for [`core::ptr::write`].
#[inline(always)]
pub(crate) unsafe fn view_write<T: Copy>(at: *mut T, value: T) {
    // SAFETY: the caller's promise, and see the flag.
    unsafe { if ALLOWED { at.write_volatile(value) } else { *at = value } }
}
