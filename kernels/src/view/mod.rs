//! Bounds-checked access to global and shared memory.

mod field;
mod vectors;

use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};

pub use vectors::Vectors;

use crate::atomic::{Atom, Atomic};
use crate::scope::Scope;
use crate::{Element, Plain, SyncElement, arch};

/// A view of a buffer that the host passed to the kernel.
pub type Global<'a, T> = View<'a, T>;

/// A view of the block's shared memory; see [`#[kernel]`](macro@crate::kernel).
pub type Shared<'a, T> = View<'a, T>;

/// Elements in global or shared memory that many threads can reach at once.
///
/// Reads and writes compile to plain loads and stores, and the simulator observes each of them.
/// An index out of bounds ends the launch with an error that gives the line.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn reverse(data: Global<u32>, #[shared(4)] tile: Shared<u32>) {
///     let rank = block().rank();
///     tile.write(rank, data.read(rank));
///     block().sync();
///     data.write(rank, tile.read(3 - rank));
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[1, 2, 3, 4])?;
/// device.launch(reverse(&data)).block(4).simulate()?;
/// assert_eq!(data.to_vec()?, [4, 3, 2, 1]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub struct View<'a, T> {
    start: *mut T,
    len: usize,
    launch: PhantomData<&'a ()>,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T: Element> View<'a, T> {
    /// A view of `len` elements at `start`, for kernels written without `#[kernel]`.
    ///
    /// # Safety
    ///
    /// The elements are aligned, in global or shared memory, and stay allocated for `'a`. Nothing
    /// holds a `&mut` to them. Locks among them are zeroed or were left by this library.
    #[inline(always)]
    pub const unsafe fn from_raw_parts(start: *mut T, len: usize) -> Self {
        Self { start, len, launch: PhantomData }
    }

    /// The address of the first element.
    #[inline(always)]
    pub const fn as_ptr(self) -> *mut T {
        self.start
    }

    /// The number of elements.
    #[inline(always)]
    pub const fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, such as `2..5`, `2..` or `..=4`, which must lie inside this view.
    #[inline(always)]
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let end = match range.end_bound() {
            Bound::Included(&last) if last < self.len => last + 1,
            Bound::Included(&last) => arch::out_of_bounds(self.start.cast(), last, self.len),
            Bound::Excluded(&end) if end <= self.len => end,
            Bound::Excluded(&end) => arch::out_of_bounds(self.start.cast(), end - 1, self.len),
            Bound::Unbounded => self.len,
        };
        let start = match range.start_bound() {
            Bound::Included(&start) if start <= end => start,
            Bound::Excluded(&before) if before < end => before + 1,
            Bound::Unbounded => 0,
            _ => panic!("the range starts after its end"),
        };
        // SAFETY: the range was just checked to be part of this view.
        unsafe { Self::from_raw_parts(self.start.add(start), end - start) }
    }

    /// The first `middle` elements, and the rest.
    #[inline(always)]
    #[track_caller]
    pub fn split_at(self, middle: usize) -> (Self, Self) {
        (self.slice(..middle), self.slice(middle..))
    }

    /// Starts to bring the element at `index`, with its 128-byte line, into the L2 cache.
    ///
    /// It is only a hint, and does nothing in shared memory or past the end.
    #[inline(always)]
    pub fn prefetch(self, index: usize) {
        if index < self.len {
            arch::prefetch(self.start.wrapping_add(index));
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn element(self, index: usize) -> *mut T {
        if index >= self.len {
            arch::out_of_bounds(self.start.cast(), index, self.len);
        }
        // SAFETY: the index is inside the view.
        unsafe { self.start.add(index) }
    }
}

impl<'a, T: Plain> View<'a, T> {
    /// The element at `index`, or `None` past the end.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> Option<T> {
        if index < self.len { Some(self.read(index)) } else { None }
    }

    /// The element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn read(self, index: usize) -> T {
        // SAFETY: `element` checks the bounds, and any bytes are a valid `T`.
        unsafe { arch::read(self.element(index)) }
    }

    /// Stores `value` at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn write(self, index: usize, value: T) {
        // SAFETY: `element` checks the bounds, and views lend no reference to plain data.
        unsafe { arch::write(self.element(index), value) }
    }

    /// The same bytes as elements of another type, leaving out a remainder too short for one.
    ///
    /// `None` if the view is not aligned for `U`, or `U` has no size. Only the alignment that every
    /// device gives counts: that of `T`, or up to 16 bytes in shared memory and 256 in a buffer.
    #[inline(always)]
    pub fn cast<U: Plain>(self) -> Option<View<'a, U>> {
        let start = self.start.cast::<U>();
        let len = (self.len * size_of::<T>()).checked_div(size_of::<U>())?;
        // Beyond these, an address is aligned only by luck.
        let is_promised = const { align_of::<U>() <= 16 }
            || (align_of::<U>() <= 256 && !arch::is_shared(start.cast()));
        let aligned = align_of::<U>() <= align_of::<T>() || (is_promised && start.is_aligned());
        // SAFETY: both types are plain, and the new view is aligned and no longer than this one.
        aligned.then_some(unsafe { View::from_raw_parts(start, len) })
    }
}

impl<'a, T: Atom> View<'a, T> {
    /// The element at `index` as an atomic with device scope.
    #[inline(always)]
    #[track_caller]
    pub fn atomic(self, index: usize) -> &'a Atomic<T> {
        self.atomic_in(index)
    }

    /// The element at `index` as an atomic with scope `S`.
    #[inline(always)]
    #[track_caller]
    pub fn atomic_in<S: Scope>(self, index: usize) -> &'a Atomic<T, S> {
        // SAFETY: the element is in bounds, aligned, and allocated for `'a`.
        unsafe { Atomic::from_ptr(self.element(index)) }
    }
}

impl View<'_, u64> {
    /// Relaxed atomic loads, at scope `S`, of the words at `index` and after it, in one instruction.
    ///
    /// Each word is read whole, but they may be of different moments. It panics unless `index` is even
    /// and the view is aligned to 16 bytes, as a whole buffer is.
    #[inline(always)]
    #[track_caller]
    pub fn load_pair<S: Scope>(self, index: usize) -> [u64; 2] {
        let first = self.slice(..self.len & !1).element(index);
        assert!((self.start.addr() | index << 3) & 15 == 0, "the pair is not aligned to 16 bytes");
        // SAFETY: an even index below an even length has a word after it, and the pair is aligned.
        unsafe { arch::load_pair(first, S::KIND) }
    }
}

impl<'a, T: SyncElement> View<'a, T> {
    /// The lock, or other synchronization type, at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: usize) -> &'a T {
        // SAFETY: the element is in bounds and valid, and changes only inside its own cells.
        unsafe { &*self.element(index) }
    }
}
