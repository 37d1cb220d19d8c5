//! Copies to, from and within a device.

use warpsync_kernels::{Element, Plain};

use super::{Buffer, Pinned, Slice, require_apart, require_len};
use crate::{Error, Result};

/// The largest element that is passed by value. A call takes two copies of it, and a main thread
/// has 8 MiB of stack.
const MOST_BY_VALUE: usize = 4 << 20;

impl<T: Element> Slice<'_, T> {
    /// Waits for earlier launches, and copies the elements to the host.
    ///
    /// Fresh memory is slow to touch, so for large or repeated copies use [`copy_to`](Self::copy_to).
    pub fn to_vec(self) -> Result<Vec<T>> {
        self.device.refusal()?;
        let mut elements = Vec::<T>::new();
        let requested = self.len() as u128 * size_of::<T>() as u128;
        elements.try_reserve_exact(self.len()).map_err(|_| Error::OutOfHostMemory { requested })?;
        // SAFETY: the vector has room for the span, which holds valid elements that mean the same
        // on the host.
        unsafe {
            self.device.backend.download(self.span, elements.as_mut_ptr().cast(), true)?;
            elements.set_len(self.len());
        }
        Ok(elements)
    }

    /// Waits for earlier launches, and copies one element to the host.
    ///
    /// It does not compile for [huge elements](Buffer#huge-elements).
    pub fn read(self, index: usize) -> Result<T> {
        const {
            assert!(
                size_of::<T>() <= MOST_BY_VALUE,
                "an element of more than 4 MiB would overflow the host's stack: in place of \
                 `read(i)`, use `slice(i..=i)?.to_vec()?`, and borrow the element from the `Vec`"
            );
        }
        Ok(self.slice(index..=index)?.to_vec()?.remove(0))
    }

    /// Waits for earlier launches, and copies the elements over the same number on the host.
    pub fn copy_to(self, elements: &mut [T]) -> Result<()> {
        self.require_room(elements.len(), true)?;
        self.device.refusal()?;
        // SAFETY: `elements` is as long as the span, and an `Element` can be copied byte-wise.
        unsafe { self.device.backend.download(self.span, elements.as_mut_ptr().cast(), true) }
    }

    /// Overwrites the elements with the same number from the host.
    pub fn copy_from(self, elements: &[T]) -> Result<()> {
        self.require_room(elements.len(), true)?;
        // SAFETY: as in `copy_to`.
        unsafe { self.device.backend.upload(elements.as_ptr().cast(), self.span, true) }
    }

    /// Overwrites the elements with the same number from elsewhere on this device.
    ///
    /// Like [`clear`](Self::clear) and [`fill`](Self::fill), it may return once the work is on the
    /// device's stream, unless memory is borrowed. The two runs must not overlap.
    pub fn copy_from_device<'s>(self, source: impl Into<Slice<'s, T>>) -> Result<()> {
        let source = source.into();
        source.require_on(self.device, "source")?;
        require_len(source, self.len())?;
        require_apart(("destination", self), ("source", source))?;
        self.device.backend.copy(source.span, self.span)?;
        if source.is_foreign { source.settle() } else { self.settle() }
    }

    /// Sets every byte to zero, which also frees every lock.
    pub fn clear(self) -> Result<()> {
        self.device.backend.fill(self.span, &[0]).and_then(|()| self.settle())
    }

    /// Waits, if the memory's owner could free or reuse it while our stream still works on it.
    fn settle(self) -> Result<()> {
        if self.is_foreign { self.device.synchronize() } else { Ok(()) }
    }

    fn require_room(self, found: usize, exactly: bool) -> Result<()> {
        let expected = self.len();
        let fits = if exactly { found == expected } else { found >= expected };
        if fits { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
    }
}

impl<T: Plain> Slice<'_, T> {
    /// Sets every element to `value`.
    ///
    /// It does not compile for [huge elements](Buffer#huge-elements).
    pub fn fill(self, value: T) -> Result<()> {
        const {
            assert!(
                size_of::<T>() <= MOST_BY_VALUE,
                "an element of more than 4 MiB would overflow the host's stack: in place of \
                 `fill`, change the elements in the `Vec` from `to_vec`, and use `copy_from`"
            );
        }
        let pattern = if size_of::<T>() == 0 { &[0] } else { bytemuck::bytes_of(&value) };
        self.device.backend.fill(self.span, pattern).and_then(|()| self.settle())
    }

    /// Starts a copy of the elements to the front of `pinned`, to run after earlier launches.
    ///
    /// It returns at once, unless this memory is borrowed. Reading `pinned` waits for the copy.
    pub fn enqueue_copy_to(self, pinned: &mut Pinned<T>) -> Result<()> {
        self.require_room(pinned.len(), false)?;
        // SAFETY: the memory has room, and `pinned` keeps it from the host until the copy ends.
        pinned.lend(self.device, &|to| unsafe {
            self.device.backend.download(self.span, to, self.is_foreign)
        })
    }

    /// Starts to overwrite the elements with those at the front of `pinned`.
    ///
    /// It returns at once, unless this memory is borrowed. Later launches see the new elements.
    pub fn enqueue_copy_from(self, pinned: &mut Pinned<T>) -> Result<()> {
        self.require_room(pinned.len(), false)?;
        // SAFETY: as in `enqueue_copy_to`.
        pinned.lend(self.device, &|from| unsafe {
            self.device.backend.upload(from, self.span, self.is_foreign)
        })
    }
}

impl<T: Element> Buffer<T> {
    /// Waits for earlier launches, and copies the elements to the host: see [`Slice::to_vec`].
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().to_vec()
    }

    /// Waits for earlier launches, and copies one element to the host.
    ///
    /// A lock's value is `buffer.read(index)?.into_inner()`.
    pub fn read(&self, index: usize) -> Result<T> {
        self.as_slice().read(index)
    }

    /// Waits for earlier launches, and copies the elements over the same number on the host.
    pub fn copy_to(&self, elements: &mut [T]) -> Result<()> {
        self.as_slice().copy_to(elements)
    }

    /// Overwrites the elements with the same number from the host.
    pub fn copy_from(&self, elements: &[T]) -> Result<()> {
        self.as_slice().copy_from(elements)
    }

    /// Overwrites the elements with others of this device: see [`Slice::copy_from_device`].
    pub fn copy_from_device<'s>(&self, source: impl Into<Slice<'s, T>>) -> Result<()> {
        self.as_slice().copy_from_device(source)
    }

    /// Sets every byte to zero, which also frees every lock.
    pub fn clear(&self) -> Result<()> {
        self.as_slice().clear()
    }
}

impl<T: Plain> Buffer<T> {
    /// Sets every element to `value`.
    pub fn fill(&self, value: T) -> Result<()> {
        self.as_slice().fill(value)
    }

    /// Starts a copy to the host: see [`Slice::enqueue_copy_to`].
    pub fn enqueue_copy_to(&self, pinned: &mut Pinned<T>) -> Result<()> {
        self.as_slice().enqueue_copy_to(pinned)
    }

    /// Starts a copy from the host: see [`Slice::enqueue_copy_from`].
    pub fn enqueue_copy_from(&self, pinned: &mut Pinned<T>) -> Result<()> {
        self.as_slice().enqueue_copy_from(pinned)
    }
}
