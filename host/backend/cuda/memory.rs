//! Memory on the GPU, and pinned memory on the host.

use std::ptr;
use std::sync::Arc;

use super::driver::{self, Status, get};
use super::session::{Event, Session};
use crate::backend::{Allocation, Staging};
use crate::{Error, Result};

/// CUDA has no empty allocation, and may misread a size near the end of the address space.
fn size_for_driver(requested: u128) -> usize {
    requested.clamp(1, 1 << 56) as usize
}

pub(super) struct Memory {
    address: u64,
    session: Arc<Session>,
}

impl Memory {
    pub fn new(session: &Arc<Session>, requested: u128, zeroed: bool) -> Result<Self> {
        let _current = session.enter()?;
        let bytes = size_for_driver(requested);
        // SAFETY: the pointers are to locals.
        let address = match get(|address| unsafe { driver::cuMemAlloc_v2(address, bytes) }) {
            Err(Status::OUT_OF_MEMORY) => {
                // SAFETY: as above.
                let free = get(|free| unsafe { driver::cuMemGetInfo_v2(free, &mut 0) });
                return Err(Error::OutOfMemory { requested, available: free.unwrap_or(0) as u64 });
            }
            address => address.map_err(session.card.failed("allocate memory"))?,
        };
        let memory = Self { address, session: session.clone() };
        if zeroed {
            fill(session, address, bytes, &[0])?;
        }
        Ok(memory)
    }
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this owns the allocation, and the launches that use it have ended.
        self.session.free(|| unsafe { driver::cuMemFree_v2(self.address) });
    }
}

/// Repeats `pattern`, whose length divides `bytes`, through the device's memory at `address`.
pub(super) fn fill(session: &Session, address: u64, bytes: usize, pattern: &[u8]) -> Result<()> {
    let serves = |&width: &usize| {
        pattern.chunks(width).all(|chunk| chunk.len() == width && *chunk == pattern[..width])
            && address.is_multiple_of(width as u64)
    };
    let word = [1, 2, 4].into_iter().find(serves).map(|width| &pattern[..width]);
    // SAFETY: the memory is not freed before the stream drains, and a copy from `pattern` is waited for.
    session.submit("fill memory", word.is_none(), |stream| unsafe {
        match word {
            Some(&[a]) => driver::cuMemsetD8Async(address, a, bytes, stream),
            Some(&[a, b]) => {
                driver::cuMemsetD16Async(address, u16::from_le_bytes([a, b]), bytes / 2, stream)
            }
            Some(&[a, b, c, d]) => {
                let value = u32::from_le_bytes([a, b, c, d]);
                driver::cuMemsetD32Async(address, value, bytes / 4, stream)
            }
            // The driver sets nothing wider, so each copy doubles what is there.
            _ => {
                let mut done = pattern.len();
                driver::cuMemcpyHtoDAsync_v2(address, pattern.as_ptr().cast(), done, stream)?;
                while done < bytes {
                    let more = done.min(bytes - done);
                    driver::cuMemcpyDtoDAsync_v2(address + done as u64, address, more, stream)?;
                    done += more;
                }
                Ok(())
            }
        }
    })
}

pub(super) struct PinnedMemory {
    address: usize,
    busy: Busy,
    session: Arc<Session>,
}

/// Until when a copy may be using pinned memory.
enum Busy {
    Never,
    Until(Event),
    /// The driver refused the copy or its event, so all of the stream is waited for.
    Unknown,
}

impl PinnedMemory {
    pub fn zeroed(session: &Arc<Session>, requested: u128) -> Result<Self> {
        let _current = session.enter_settled()?;
        let bytes = size_for_driver(requested);
        // SAFETY: the pointer is to a local.
        let pointer = match get(|pointer| unsafe { driver::cuMemHostAlloc(pointer, bytes, 0) }) {
            Err(Status::OUT_OF_MEMORY) => return Err(Error::OutOfHostMemory { requested }),
            pointer => pointer.map_err(session.card.failed("pin host memory"))?,
        };
        // SAFETY: the memory has that size.
        unsafe { pointer.cast::<u8>().write_bytes(0, bytes) };
        Ok(Self {
            address: pointer.expose_provenance(),
            busy: Busy::Never,
            session: session.clone(),
        })
    }
}

impl Staging for PinnedMemory {
    fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    fn lend(&mut self, copy: &dyn Fn(*mut u8) -> Result<()>) -> Result<()> {
        self.busy = Busy::Unknown;
        copy(self.as_ptr())?;
        self.busy = Busy::Until(Event::now(&self.session)?);
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        match &self.busy {
            Busy::Never => self.session.require_not_reset(),
            Busy::Until(event) => event.wait(),
            Busy::Unknown => self.session.synchronize(),
        }
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // SAFETY: this owns the allocation, and the copies that use it have ended.
        self.session.free(|| unsafe { driver::cuMemFreeHost(self.as_ptr().cast()) });
    }
}
