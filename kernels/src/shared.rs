//! Turns a kernel's raw parameters and shared memory into views.

use crate::{Element, Group, Plain, Shared, View, arch, block};

/// The shared memory whose size the host sets at launch, to be split into typed arrays.
///
/// Like all plain shared memory it starts with unspecified contents. Threads could disagree on how
/// to split it, so locks need a `#[shared(dynamic)]` parameter: see [`#[kernel]`](macro@crate::kernel).
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn sizes(out: Global<u32>, mut memory: DynamicShared) {
///     let flags: Shared<u8> = memory.take(3);
///     let sums: Shared<f64> = memory.take(2); // Starts at byte 8.
///     out.write(0, (flags.len() + sums.len()) as u32);
///     out.write(1, memory.remaining() as u32);
/// }
/// # let device = warpsync::Device::simulator();
/// # let out = device.zeroed(2)?;
/// device.launch(sizes(&out)).shared_bytes(32).simulate()?;
/// assert_eq!(out.to_vec()?, [5, 8]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub struct DynamicShared<'a> {
    bytes: Shared<'a, u8>,
    used: usize,
}

impl<'a> DynamicShared<'a> {
    /// The next `len` elements, after padding for their alignment (at most 16 bytes).
    ///
    /// Asking for more than remains is an out-of-bounds fault, counted in bytes.
    #[inline(always)]
    #[track_caller]
    pub fn take<T: Plain>(&mut self, len: usize) -> Shared<'a, T> {
        const { assert!(align_of::<T>() <= 16, "dynamic shared memory is aligned to 16 bytes") };
        let start = self.used.next_multiple_of(align_of::<T>());
        self.used = start.saturating_add(len.saturating_mul(size_of::<T>()));
        let bytes = self.bytes.slice(start..self.used);
        // SAFETY: the bytes were checked to exist, and their offset from an aligned base is aligned.
        unsafe { View::from_raw_parts(bytes.as_ptr().cast(), len) }
    }

    /// The number of bytes not yet taken.
    #[inline(always)]
    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.used
    }
}

/// A shared array's size or alignment, rounded up so that 16-byte accesses fit.
pub const fn padded(bytes: usize) -> usize {
    if bytes == 0 { 16 } else { bytes.next_multiple_of(16) }
}

/// Checks `max_threads` at compile time.
pub const fn block_limit(threads: usize) -> usize {
    assert!(threads >= 1 && threads <= 1024, "`max_threads` must be from 1 to 1024");
    threads
}

/// The size of a kernel's team, checked against its `max_threads`.
pub const fn team_limit(threads: usize, most: usize) -> usize {
    assert!(
        threads >= 1 && threads <= most,
        "a `BlockTeam` has from 1 to 1024 threads, and no more than `max_threads`"
    );
    threads
}

/// A view that cannot outlive `_launch`, a local of the kernel's entry point.
///
/// # Safety
///
/// As for [`View::from_raw_parts`].
#[inline(always)]
pub unsafe fn bind_view<T: Element>(_launch: &(), start: *mut T, len: usize) -> View<'_, T> {
    // SAFETY: the caller's promise.
    unsafe { View::from_raw_parts(start, len) }
}

/// A shared array. If it holds locks, the block's threads zero it between them.
///
/// # Safety
///
/// `start` is this block's array of `len` elements. Every thread of the block calls this, and then
/// [`publish_zeroes`], before any uses the view.
#[inline(always)]
#[track_caller]
pub unsafe fn bind_shared<T: Element>(launch: &(), start: *mut u8, len: usize) -> View<'_, T> {
    if !T::PLAIN {
        // `#[kernel]` aligns and pads every array to 16 bytes.
        // SAFETY: the words are inside the array, which no thread uses yet.
        let words =
            unsafe { bind_view(launch, start.cast::<u32>(), (len * size_of::<T>()).div_ceil(4)) };
        let mut index = block().rank();
        while index < words.len() {
            words.write(index, 0);
            index += block().size();
        }
    }
    // SAFETY: the caller's promise.
    unsafe { bind_view(launch, start.cast(), len) }
}

/// The barrier between zeroing the locks in shared memory, if there are any, and using them.
#[inline(always)]
#[track_caller]
pub fn publish_zeroes(all_plain: bool) {
    if !all_plain {
        arch::library(|| block().sync());
    }
}

/// The dynamic shared memory.
///
/// # Safety
///
/// `start` is this block's dynamic shared memory: `bytes` long, and aligned to 16.
#[inline(always)]
pub unsafe fn bind_dynamic(launch: &(), (start, bytes): (*mut u8, usize)) -> DynamicShared<'_> {
    // SAFETY: the caller's promise.
    DynamicShared { bytes: unsafe { bind_view(launch, start, bytes) }, used: 0 }
}

/// The dynamic shared memory that an array takes, whose length the host gives.
#[inline(always)]
pub(crate) fn sized_bytes<T>(len: usize) -> usize {
    const { assert!(align_of::<T>() <= 16, "dynamic shared memory is aligned to 16 bytes") };
    len.saturating_mul(size_of::<T>()).saturating_add(15) & !15
}

/// An array whose length the host gives, from the front of the dynamic shared memory.
///
/// # Safety
///
/// Every thread of the block makes the same calls, before any other use of `memory`, and then
/// calls [`publish_zeroes`].
#[inline(always)]
#[track_caller]
pub unsafe fn bind_sized<'a, T: Element>(
    launch: &'a (),
    memory: &mut DynamicShared,
    len: usize,
) -> View<'a, T> {
    let bytes = memory.take::<u8>(sized_bytes::<T>(len));
    // SAFETY: the caller's promise; the bytes are aligned to 16, as all before them were padded.
    unsafe { bind_shared(launch, bytes.as_ptr(), len) }
}
