//! Host memory that a GPU copies to and from directly.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, RangeBounds};
use std::sync::Arc;
use std::{fmt, ptr, slice};

use warpsync_kernels::__private::Span;
use warpsync_kernels::Plain;

use super::{size_to_allocate, within};
use crate::order::Block;
use crate::{Device, Error, Result};

/// Page-locked elements on the host: the fastest to copy, and the only ones copied without waiting.
///
/// Reading or writing them first waits for the copies that use them, and for no later work
/// but an operation that checks a count or offsets on the device.
///
/// ```
/// let device = warpsync::Device::best()?;
/// let (mut staged, buffer) = (device.pinned::<u32>(3)?, device.zeroed(3)?);
/// staged.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
/// buffer.enqueue_copy_from(&mut staged)?;
/// device.inclusive_scan(&buffer, &buffer, warpsync::Op::Sum)?;
/// buffer.enqueue_copy_to(&mut staged)?;
/// // The host is free until here.
/// assert_eq!(staged.as_slice()?, [1, 3, 6]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub struct Pinned<T> {
    block: Arc<Block>,
    device: Device,
    /// The elements that it stands for now: all, or those of a slice.
    start: usize,
    len: usize,
    element: PhantomData<T>,
}

impl Device {
    /// `len` zeroes in pinned host memory, for this device's copies. It is slow to make, and may wait
    /// for the GPU when it is dropped: reuse it.
    pub fn pinned<T: Plain>(&self, len: usize) -> Result<Pinned<T>> {
        let block = self.handle.pin(size_to_allocate::<T>(len)?)?;
        Ok(Pinned { block, device: self.clone(), start: 0, len, element: PhantomData })
    }
}

impl<T: Plain> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, as pinned memory of their own. They wait only for their own copies.
    ///
    /// ```
    /// let device = warpsync::Device::best()?;
    /// let (mut staged, buffer) = (device.pinned::<u32>(4)?, device.upload(&[7, 8])?);
    /// buffer.enqueue_copy_to(&mut *staged.slice(2..)?)?;
    /// staged.slice(..2)?.as_mut_slice()?.fill(1); // The copy runs meanwhile.
    /// assert_eq!(staged.as_slice()?, [1, 1, 7, 8]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    pub fn slice(
        &mut self,
        range: impl RangeBounds<usize>,
    ) -> Result<impl DerefMut<Target = Self>> {
        let (range, whole) = (within(range, self.len)?, (self.block.clone(), self.start, self.len));
        (self.start, self.len) = (self.start + range.start, range.len());
        Ok(Narrowed { pinned: self, whole })
    }

    /// Waits for its copies, and lends the elements. It reports a fault of an earlier launch.
    pub fn as_slice(&self) -> Result<&[T]> {
        // SAFETY: any bytes are valid elements, no copy is under way, and one needs `&mut self`.
        Ok(unsafe { slice::from_raw_parts(self.wait()?, self.len) })
    }

    /// As [`as_slice`](Self::as_slice), for writing.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        // SAFETY: as in `as_slice`.
        Ok(unsafe { slice::from_raw_parts_mut(self.wait()?, self.len) })
    }

    fn wait(&self) -> Result<*mut T> {
        let address = self.front(&self.device, self.len)?.address;
        self.device.backend().require_usable()?;
        self.block.wait(address..address + (self.len * size_of::<T>()) as u64)?;
        self.device.refusal().map(|()| ptr::with_exposed_provenance_mut(address as usize))
    }

    /// It has at least `len` elements.
    pub(super) fn front(&self, device: &Device, len: usize) -> Result<Span<'_>> {
        if device.id != self.device.id {
            return Err(Error::ForeignBuffer { parameter: "pinned" });
        }
        let span = self.block.span(device.id, len, size_of::<T>());
        Ok(Span { address: span.address + (self.start * size_of::<T>()) as u64, ..span })
    }
}

/// Memory that stands for a part of itself. Since there is still one owner, nothing can alias it.
struct Narrowed<'a, T> {
    pinned: &'a mut Pinned<T>,
    whole: (Arc<Block>, usize, usize),
}

impl<T> Deref for Narrowed<'_, T> {
    type Target = Pinned<T>;

    fn deref(&self) -> &Pinned<T> {
        self.pinned
    }
}

impl<T> DerefMut for Narrowed<'_, T> {
    fn deref_mut(&mut self) -> &mut Pinned<T> {
        self.pinned
    }
}

impl<T> Drop for Narrowed<'_, T> {
    fn drop(&mut self) {
        // Other memory may have been swapped in.
        if Arc::ptr_eq(&self.pinned.block, &self.whole.0) {
            (self.pinned.start, self.pinned.len) = (self.whole.1, self.whole.2);
        }
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] pinned", std::any::type_name::<T>(), self.len)
    }
}
