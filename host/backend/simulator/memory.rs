//! The simulator's memory, and how much of it is free.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use warpsync_kernels::__private::Span;
use warpsync_sim::{Buffer, Memory};

use crate::backend::{ALIGNMENT, Allocation, size_of_span};
use crate::{Error, Result};

/// Work that waits on a stream holds the memory too, so it can be dropped at any time.
pub(super) struct Simulated {
    memory: Arc<Memory>,
    /// The device's free bytes, and how many of them it took.
    taken: Option<(Arc<AtomicU64>, u64)>,
}

// SAFETY: the bytes of the memory, and its records of their use, are touched only during a turn of
// the one device that accepts it. The rest of it never changes.
unsafe impl Sync for Simulated {}
// SAFETY: as above.
unsafe impl Send for Simulated {}

#[expect(clippy::arc_with_non_send_sync, reason = "its holders are `Send`, as argued above")]
impl Simulated {
    pub fn on_device(free: &Arc<AtomicU64>, requested: u128, zeroed: bool) -> Result<Self> {
        let bytes = u64::try_from(requested).unwrap_or(u64::MAX);
        let refusal = |available| Error::OutOfMemory { requested, available };
        let reserved = free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        let available = reserved.map_err(refusal)?;
        let make = if zeroed { Memory::zeroed } else { Memory::unwritten };
        let Some(memory) = make(bytes as usize, ALIGNMENT) else {
            free.fetch_add(bytes, Relaxed);
            return Err(refusal(available));
        };
        Ok(Self { memory: Arc::new(memory), taken: Some((free.clone(), bytes)) })
    }

    pub fn on_host(requested: u128) -> Result<Self> {
        let memory = requested.try_into().ok().and_then(|bytes| Memory::zeroed(bytes, ALIGNMENT));
        Ok(Self {
            memory: Arc::new(memory.ok_or(Error::OutOfHostMemory { requested })?),
            taken: None,
        })
    }
}

impl Allocation for Simulated {
    fn address(&self) -> u64 {
        self.memory.as_ptr().expose_provenance() as u64
    }

    fn simulated(&self) -> Option<&Arc<Memory>> {
        Some(&self.memory)
    }
}

impl Drop for Simulated {
    fn drop(&mut self) {
        self.taken.iter().for_each(|(free, bytes)| _ = free.fetch_add(*bytes, Relaxed));
    }
}

/// A span that keeps its memory alive.
pub(super) struct Held {
    pub name: &'static str,
    pub memory: Arc<Memory>,
    pub range: Range<usize>,
    pub element_bytes: usize,
}

// SAFETY: as for `Simulated`.
unsafe impl Sync for Held {}
// SAFETY: as above.
unsafe impl Send for Held {}

impl Held {
    pub fn new(name: &'static str, span: Span) -> Option<Self> {
        let memory = span.memory?.clone();
        let start = span.address as usize - memory.as_ptr().addr();
        let range = start..start + size_of_span(span);
        Some(Self { name, memory, range, element_bytes: span.element_bytes })
    }

    pub fn buffer(&self) -> Buffer<'_> {
        let Self { name, ref memory, ref range, element_bytes } = *self;
        Buffer { name, memory, range: range.clone(), element_bytes }
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(self.range.start)
    }
}
