//! Copies to, from and within a device.

use std::panic::Location;

use warpsync_kernels::__private::Span;
use warpsync_kernels::{Element, Plain};

use super::result::PAGE_BYTES;
use super::{Buffer, Pinned, Slice, require_apart, require_len};
use crate::backend::{MOST_PATTERN, Source, Transfer};
use crate::order::{Access, Kind};
use crate::{Error, Result};

/// The largest element that is passed by value. A call takes two copies of it, and a main thread
/// has 8 MiB of stack.
const MOST_BY_VALUE: usize = 4 << 20;
const DOWNLOAD: &str = "a copy to memory that is not pinned";

impl<T: Element> Slice<'_, T> {
    /// Waits for earlier launches, and copies the elements to the host.
    ///
    /// Fresh memory is slow to touch, so for large or repeated copies use [`copy_to`](Self::copy_to).
    #[track_caller]
    pub fn to_vec(self) -> Result<Vec<T>> {
        let mut elements = Vec::<T>::new();
        let requested = self.len() as u128 * size_of::<T>() as u128;
        elements.try_reserve_exact(self.len()).map_err(|_| Error::OutOfHostMemory { requested })?;
        // SAFETY: the vector has room for the span, which holds valid elements that mean the same
        // on the host.
        unsafe {
            self.download(elements.as_mut_ptr())?;
            elements.set_len(self.len());
        }
        Ok(elements)
    }

    /// Waits for earlier launches, and copies one element to the host.
    ///
    /// It does not compile for [huge elements](Buffer#huge-elements).
    #[track_caller]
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
    #[track_caller]
    pub fn copy_to(self, elements: &mut [T]) -> Result<()> {
        self.require_room(elements.len(), true)?;
        // SAFETY: `elements` is as long as the span, and an `Element` can be copied byte-wise.
        unsafe { self.download(elements.as_mut_ptr()) }
    }

    /// Overwrites the elements with the same number from the host.
    #[track_caller]
    pub fn copy_from(self, elements: &[T]) -> Result<()> {
        self.require_room(elements.len(), true)?;
        let from = Source::Upload(self.on_host(elements.as_ptr()));
        // SAFETY: as in `copy_to`, and the copy is waited for.
        unsafe {
            self.transfer(from, self.span, None, Some("a copy from memory that is not pinned"))
        }
    }

    /// Overwrites the elements with the same number from elsewhere on this device.
    ///
    /// Like [`clear`](Self::clear) and [`fill`](Self::fill), it may return once the work is on the
    /// device's stream, unless memory is borrowed. The two runs must not overlap.
    #[track_caller]
    pub fn copy_from_device<'s>(self, source: impl Into<Slice<'s, T>>) -> Result<()> {
        let source = source.into();
        source.require_on(self.device, "source")?;
        require_len(source, self.len())?;
        require_apart(("destination", self), ("source", source))?;
        let (from, waits) = (Source::Copy(source.span), source.waits());
        // SAFETY: no memory of the host's is in it.
        unsafe { self.transfer(from, self.span, source.access(Kind::Read), waits) }
    }

    /// Sets every byte to zero, which also frees every lock.
    #[track_caller]
    pub fn clear(self) -> Result<()> {
        self.repeat(&[0])
    }

    /// What to call work on it, if that must be waited for.
    pub(crate) fn waits(self) -> Option<&'static str> {
        self.is_foreign.then_some("work that waits for borrowed memory (see `Slice::unawaited`)")
    }

    /// As many elements at an address of the host's.
    fn on_host(self, start: *const T) -> Span<'static> {
        let Span { device, len, element_bytes, .. } = self.span;
        let address = start.expose_provenance() as u64;
        Span { device, memory: None, owner: None, address, len, element_bytes }
    }

    /// # Safety
    ///
    /// `to` has room for the elements.
    #[track_caller]
    unsafe fn download(self, to: *mut T) -> Result<()> {
        self.device.handle.refuse_capture(DOWNLOAD)?;
        self.device.refusal()?;
        // SAFETY: the caller's promise.
        unsafe { self.download_unchecked(to) }
    }

    /// The same, with no look at what the operations have refused.
    ///
    /// # Safety
    ///
    /// As for `download`.
    #[track_caller]
    pub(crate) unsafe fn download_unchecked(self, to: *mut T) -> Result<()> {
        let bytes = self.len() * size_of::<T>();
        let page = (bytes <= PAGE_BYTES && !self.device.is_simulator()).then(|| self.device.page());
        let page = page.transpose()?;
        let first = page.as_ref().map_or(to, |page| page.as_ptr().cast());
        // SAFETY: either place has room, and the copy is waited for.
        unsafe {
            self.transfer(Source::Download(self.span), self.on_host(first), None, Some(DOWNLOAD))
        }?;
        // SAFETY: as above.
        page.inspect(|page| unsafe {
            to.cast::<u8>().copy_from_nonoverlapping(page.as_ptr(), bytes)
        });
        Ok(())
    }

    #[track_caller]
    fn repeat(self, pattern: &[u8]) -> Result<()> {
        let repeats =
            |&width: &usize| pattern.chunks(width).all(|it| Some(it) == pattern.get(..width));
        let pattern =
            [1, 2, 4].into_iter().find(repeats).map_or(pattern, |width| &pattern[..width]);
        let waits = (pattern.len() > MOST_PATTERN).then_some("a fill with more than 128 bytes");
        // SAFETY: no memory of the host's is used after the call.
        unsafe { self.transfer(Source::Fill(pattern), self.span, None, waits) }
    }

    /// A copy that has this slice at one end, and perhaps some `other` memory of the device's at the other.
    ///
    /// # Safety
    ///
    /// As for [`Sink::transfer`](crate::backend::Sink::transfer).
    #[track_caller]
    unsafe fn transfer(
        self,
        from: Source,
        to: Span,
        other: Option<Access>,
        waits: Option<&'static str>,
    ) -> Result<()> {
        let own =
            self.access(if let Source::Download(_) = from { Kind::Read } else { Kind::Write });
        let waits = waits.or(self.waits());
        let transfer = Transfer { from, to, waits: waits.is_some(), line: Location::caller() };
        // SAFETY: the caller's promise.
        self.device
            .handle
            .submit(own.into_iter().chain(other), waits, |sink| unsafe { sink.transfer(&transfer) })
    }

    fn require_room(self, found: usize, exactly: bool) -> Result<()> {
        let expected = self.len();
        let fits = if exactly { found == expected } else { found >= expected };
        if fits { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
    }
}

impl<T: Plain> Slice<'_, T> {
    /// Sets every element to `value`. It waits only for a value of more than 128 bytes.
    ///
    /// It does not compile for [huge elements](Buffer#huge-elements).
    #[track_caller]
    pub fn fill(self, value: T) -> Result<()> {
        const {
            assert!(
                size_of::<T>() <= MOST_BY_VALUE,
                "an element of more than 4 MiB would overflow the host's stack: in place of \
                 `fill`, change the elements in the `Vec` from `to_vec`, and use `copy_from`"
            );
        }
        let pattern = if size_of::<T>() == 0 { &[0] } else { bytemuck::bytes_of(&value) };
        self.repeat(pattern)
    }

    /// Starts a copy of the elements to the front of `pinned`, to run after earlier launches.
    ///
    /// It returns at once, unless this memory is borrowed. Reading `pinned` waits for the copy.
    #[track_caller]
    pub fn enqueue_copy_to(self, pinned: &mut Pinned<T>) -> Result<()> {
        self.require_room(pinned.len(), false)?;
        let to = pinned.front(self.device, self.len())?;
        // SAFETY: the memory has room, and `pinned` keeps it from the host until the copy ends.
        unsafe { self.transfer(Source::Download(self.span), to, Access::of(to, Kind::Write), None) }
    }

    /// Starts to overwrite the elements with those at the front of `pinned`.
    ///
    /// It returns at once, unless this memory is borrowed. Later launches see the new elements.
    #[track_caller]
    pub fn enqueue_copy_from(self, pinned: &mut Pinned<T>) -> Result<()> {
        self.require_room(pinned.len(), false)?;
        let from = pinned.front(self.device, self.len())?;
        // SAFETY: as in `enqueue_copy_to`.
        unsafe {
            self.transfer(Source::Upload(from), self.span, Access::of(from, Kind::Read), None)
        }
    }
}

impl<T: Element> Buffer<T> {
    /// Waits for earlier launches, and copies the elements to the host: see [`Slice::to_vec`].
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_slice().to_vec()
    }

    /// Waits for earlier launches, and copies one element to the host.
    ///
    /// A lock's value is `buffer.read(index)?.into_inner()`.
    #[track_caller]
    pub fn read(&self, index: usize) -> Result<T> {
        self.as_slice().read(index)
    }

    /// Waits for earlier launches, and copies the elements over the same number on the host.
    #[track_caller]
    pub fn copy_to(&self, elements: &mut [T]) -> Result<()> {
        self.as_slice().copy_to(elements)
    }

    /// Overwrites the elements with the same number from the host.
    #[track_caller]
    pub fn copy_from(&self, elements: &[T]) -> Result<()> {
        self.as_slice().copy_from(elements)
    }

    /// Overwrites the elements with others of this device: see [`Slice::copy_from_device`].
    #[track_caller]
    pub fn copy_from_device<'s>(&self, source: impl Into<Slice<'s, T>>) -> Result<()> {
        self.as_slice().copy_from_device(source)
    }

    /// Sets every byte to zero, which also frees every lock.
    #[track_caller]
    pub fn clear(&self) -> Result<()> {
        self.as_slice().clear()
    }
}

impl<T: Plain> Buffer<T> {
    /// Sets every element to `value`.
    #[track_caller]
    pub fn fill(&self, value: T) -> Result<()> {
        self.as_slice().fill(value)
    }

    /// Starts a copy to the host: see [`Slice::enqueue_copy_to`].
    #[track_caller]
    pub fn enqueue_copy_to(&self, pinned: &mut Pinned<T>) -> Result<()> {
        self.as_slice().enqueue_copy_to(pinned)
    }

    /// Starts a copy from the host: see [`Slice::enqueue_copy_from`].
    #[track_caller]
    pub fn enqueue_copy_from(&self, pinned: &mut Pinned<T>) -> Result<()> {
        self.as_slice().enqueue_copy_from(pinned)
    }
}
