//! Typed device memory.

mod copy;
mod pinned;
mod result;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use warpsync_kernels::__private::{Lend, Span};
use warpsync_kernels::{Argument, Element, Plain};

pub use self::pinned::Pinned;
use crate::backend::ALIGNMENT;
use crate::order::{Access, Block, Kind};
use crate::{Device, Error, Result};

/// Elements in a device's memory, freed on drop. Pass `&buffer` for a `Global<T>` parameter.
///
/// Launches and copies change a buffer through a shared reference, in the order they were made,
/// whichever threads make them. Its own copies go on the stream that made it, unless [`on`](Self::on)
/// names another. To make or drop one does not wait: its memory is freed after its last use.
///
/// # Huge elements
///
/// [`read`](Self::read) and [`fill`](Self::fill) pass an element on the host's stack, and do not
/// compile for one of more than 4 MiB. Every other method takes any size. To set up a huge element,
/// start from a zeroed one and keep it in its `Vec`:
///
/// ```
/// # use warpsync_kernels::BoundedQueue;
/// # let device = warpsync::Device::simulator();
/// let mut queues = device.zeroed::<BoundedQueue<u32, { 1 << 20 }>>(1)?.to_vec()?;
/// assert_eq!(queues[0].push_mut(7), Ok(()));
/// let buffer = device.upload(&queues)?;
/// assert_eq!(buffer.to_vec()?[0].pop_mut(), Some(7));
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// # use warpsync_kernels::BoundedQueue;
/// # let device = warpsync::Device::simulator();
/// device.zeroed::<BoundedQueue<u32, { 1 << 20 }>>(1)?.read(0)?;
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// # let device = warpsync::Device::simulator();
/// device.zeroed(1)?.fill([1_u8; 8 << 20])?;
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// Unoptimized code copies a value several times, so on a test's stack of 2 MiB do the same from
/// about 200 KiB.
pub struct Buffer<T> {
    block: Arc<Block>,
    device: Device,
    len: usize,
    element: PhantomData<fn(T) -> T>,
}

/// A borrowed run of elements in a device's memory. It can be passed wherever a `&Buffer` can.
pub struct Slice<'a, T> {
    device: &'a Device,
    span: Span<'a>,
    /// Whether work on it is waited for, since another library may free it at any time.
    pub(crate) is_foreign: bool,
    element: PhantomData<fn(T) -> T>,
}

// SAFETY: the simulator's memory, to which the span may refer, is touched only in its device's turn.
// The elements are never in the slice, and any `Element` can be copied as bytes to any thread.
unsafe impl<T> Send for Slice<'_, T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Slice<'_, T> {}

impl Device {
    /// A buffer of `len` all-zero elements: zeroes, or unlocked locks around them.
    #[track_caller]
    pub fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.allocate(len, true)?;
        if self.handle.capture()?.is_some() {
            buffer.clear()?;
        }
        Ok(buffer)
    }

    /// A buffer with unspecified contents. The simulator reports a kernel that reads before writing.
    pub fn unwritten<T: Plain>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate(len, false)
    }

    /// A buffer that holds a copy of `elements`.
    #[track_caller]
    pub fn upload<T: Element>(&self, elements: &[T]) -> Result<Buffer<T>> {
        let buffer = self.allocate(elements.len(), false)?;
        buffer.copy_from(elements)?;
        Ok(buffer)
    }

    fn allocate<T: Element>(&self, len: usize, zeroed: bool) -> Result<Buffer<T>> {
        let block = self.handle.allocate(size_to_allocate::<T>(len)?, zeroed)?;
        Ok(Buffer { block, device: self.clone(), len, element: PhantomData })
    }
}

fn size_to_allocate<T>(len: usize) -> Result<u128> {
    if align_of::<T>() > ALIGNMENT {
        return Err(Error::Alignment { requested: align_of::<T>(), limit: ALIGNMENT });
    }
    Ok(len as u128 * size_of::<T>() as u128)
}

impl<T: Element> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The whole buffer as a slice.
    pub fn as_slice(&self) -> Slice<'_, T> {
        Slice::of(&self.device, &self.block, self.len)
    }

    /// The whole buffer, for copies on another stream: see [`Slice::on`].
    pub fn on<'a>(&'a self, stream: &'a Device) -> Result<Slice<'a, T>> {
        self.as_slice().on(stream)
    }

    /// The same memory, with another stream as its own.
    pub(crate) fn alias(&self, stream: &Device) -> Result<Self> {
        self.on(stream)?;
        Ok(Self { block: self.block.clone(), device: stream.clone(), ..*self })
    }

    /// The elements in `range`, such as `2..5`, `2..` or `..=4`.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        self.as_slice().slice(range)
    }
}

impl<'a, T: Element> Slice<'a, T> {
    /// The block has at least `len` valid elements.
    pub(crate) fn of(device: &'a Device, block: &'a Arc<Block>, len: usize) -> Self {
        let span = block.span(device.id, len, size_of::<T>());
        Self { device, span, is_foreign: false, element: PhantomData }
    }

    /// The caller vouches that `device` has `len` valid elements at `address` for `'a`.
    #[cfg(feature = "cuda")]
    pub(crate) fn borrowed(device: &'a Device, address: u64, len: usize) -> Self {
        let (memory, owner, element_bytes) = (None, None, size_of::<T>());
        let span = Span { device: device.id, memory, owner, address, len, element_bytes };
        Self { device, span, is_foreign: true, element: PhantomData }
    }

    /// `None` for memory that the caller orders.
    pub(crate) fn access(self, kind: Kind) -> Option<Access<'a>> {
        match self.is_foreign {
            true => Some(Access::new(&self.device.handle.shared.borrowed, self.span, kind)),
            false => Access::of(self.span, kind),
        }
    }

    /// The same elements, whose copies and fills go on another [stream](Device::new_stream) of their
    /// device. Launches and operations need no such call: they go on their own device's stream.
    pub fn on(self, stream: &'a Device) -> Result<Self> {
        self.require_on(stream, "self").map(|()| Self { device: stream, ..self })
    }

    pub(crate) fn require_on(self, device: &Device, parameter: &'static str) -> Result<()> {
        if self.span.device == device.id { Ok(()) } else { Err(Error::ForeignBuffer { parameter }) }
    }

    /// The number of elements.
    pub fn len(self) -> usize {
        self.span.len
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.span.len == 0
    }

    /// The address of the first element on its device, to hand to other CUDA code.
    pub fn address(self) -> u64 {
        self.span.address
    }

    /// The elements in `range`, such as `2..5`, `2..` or `..=4`.
    pub fn slice(mut self, range: impl RangeBounds<usize>) -> Result<Self> {
        let Range { start, end } = within(range, self.len())?;
        self.span.address += (start * size_of::<T>()) as u64;
        self.span.len = end - start;
        Ok(self)
    }
}

impl<'a, T: Plain> Slice<'a, T> {
    /// The same bytes as elements of another type, for which they are aligned.
    pub(crate) fn cast<U: Plain>(self) -> Slice<'a, U> {
        let Self { device, span, is_foreign, .. } = self;
        assert!(span.address.is_multiple_of(align_of::<U>() as u64));
        let len = (span.len * size_of::<T>()).checked_div(size_of::<U>()).unwrap_or(0);
        let span = Span { len, element_bytes: size_of::<U>(), ..span };
        Slice { device, span, is_foreign, element: PhantomData }
    }
}

impl Slice<'_, u8> {
    /// Whether elements of this size can be moved as one `u32` or `u64` each.
    pub(crate) fn is_whole(self, size: usize) -> bool {
        matches!(size, 4 | 8) && self.address().is_multiple_of(size as u64)
    }
}

fn within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => Some(start),
        Bound::Excluded(before) => before.checked_add(1),
        Bound::Unbounded => Some(0),
    };
    let end = match range.end_bound() {
        Bound::Included(last) => last.checked_add(1),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => Some(len),
    };
    // Elements of no size can number `usize::MAX`, so a bound past that is not the same as it.
    let overflows = start.is_none() || end.is_none();
    let [start, end] = [start, end].map(|bound| bound.unwrap_or(usize::MAX));
    if overflows || start > end || end > len {
        return Err(Error::InvalidRange { start, end, len });
    }
    Ok(start..end)
}

pub(crate) fn require_len<T: Element>(slice: Slice<T>, expected: usize) -> Result<()> {
    let found = slice.len();
    if found == expected { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
}

pub(crate) fn require_apart<A: Element, B: Element>(
    (written, a): (&'static str, Slice<A>),
    (other, b): (&'static str, Slice<B>),
) -> Result<()> {
    let ends = [
        a.address() + (a.len() * size_of::<A>()) as u64,
        b.address() + (b.len() * size_of::<B>()) as u64,
    ];
    if a.address().max(b.address()) < ends[0].min(ends[1]) {
        return Err(Error::Overlap { written, other });
    }
    Ok(())
}

impl<T> Clone for Slice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<'_, T> {}

impl<'a, T: Element> From<&'a Buffer<T>> for Slice<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.as_slice()
    }
}

// SAFETY: a slice borrows valid elements for at least `'a`.
unsafe impl<'a, 'b: 'a, T: Element> Argument<'a, T> for Slice<'b, T> {
    fn span(self) -> Span<'a> {
        self.span
    }
}

// SAFETY: the buffer owns valid elements, and is borrowed for at least `'a`.
unsafe impl<'a, 'b: 'a, T: Element> Argument<'a, T> for &'b Buffer<T> {
    fn span(self) -> Span<'a> {
        self.as_slice().span
    }
}

// SAFETY: a slice borrows valid elements.
unsafe impl<T: Element> Lend<T> for Slice<'_, T> {
    fn lend(&self) -> Span<'_> {
        self.span
    }
}

// SAFETY: the buffer owns valid elements.
unsafe impl<T: Element> Lend<T> for Buffer<T> {
    fn lend(&self) -> Span<'_> {
        self.as_slice().span
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

impl<T> fmt::Debug for Slice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] on {}", std::any::type_name::<T>(), self.span.len, self.device)
    }
}
