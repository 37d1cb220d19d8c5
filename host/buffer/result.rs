//! Pinned memory through which small results reach the host.

use std::ptr;
use std::sync::Arc;

use warpsync_kernels::Plain;

use super::Slice;
use crate::order::{Block, lock};
use crate::{Device, Result};

pub(super) const PAGE_BYTES: usize = 4096;

/// It is its holder's alone, who waits for all work on it.
pub(crate) struct Page<'a> {
    device: &'a Device,
    block: Arc<Block>,
}

impl Device {
    pub(super) fn page(&self) -> Result<Page<'_>> {
        let spare = lock(&self.handle.shared.pages).pop();
        Ok(Page {
            device: self,
            block: spare.map_or_else(|| self.handle.pin(PAGE_BYTES as u128), Ok)?,
        })
    }

    /// Room for the result of an operation that waits.
    pub(crate) fn result(&self) -> Result<Page<'_>> {
        self.handle
            .refuse_capture("an operation that returns its result (see its `_into` form)")?;
        self.page()
    }
}

impl Page<'_> {
    pub(super) fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.block.span(0, 0, 0).address as usize)
    }

    /// One element, for a kernel to write.
    pub fn slice<T: Plain>(&self) -> Slice<'_, T> {
        assert!(size_of::<T>() <= PAGE_BYTES);
        let mut slice = Slice::of(self.device, &self.block, 1);
        slice.span.owner = None;
        slice
    }

    /// Waits for the stream, and gives that element if it was `enqueued`.
    pub fn take<T: Plain>(&self, enqueued: Result<()>) -> Result<T> {
        enqueued.and(self.device.synchronize())?;
        // SAFETY: `slice` checked the size, any bytes are a `T`, and the kernel has ended.
        Ok(unsafe { self.as_ptr().cast::<T>().read_unaligned() })
    }
}

impl Drop for Page<'_> {
    fn drop(&mut self) {
        lock(&self.device.handle.shared.pages).push(self.block.clone());
    }
}
