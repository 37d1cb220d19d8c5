//! An NVIDIA GPU as a device.

mod deadlines;
mod driver;
mod fault;
mod foreign;
mod handles;
mod kernels;
mod loader;
mod memory;
mod module;
mod open;
mod session;
mod waits;

use std::sync::Arc;
use std::time::Duration;

use warpsync_kernels::__private::Span;

use self::kernels::Kernels;
use self::memory::{Memory, PinnedMemory};
pub(crate) use self::open::count_gpus;
use self::session::{Event, Session};
use super::{Allocation, Backend, Code, Plan, Staging, size_of_span};
use crate::{DeviceInfo, Result};

pub(crate) fn open_gpu(ordinal: u32) -> Result<Arc<dyn Backend>> {
    let (info, session) = open::session_on(ordinal)?;
    Gpu::backend(info, session)
}

pub(crate) struct Gpu {
    info: DeviceInfo,
    kernels: Kernels,
    /// Launches on one stream run one at a time, so one word serves every `SyncGrid`.
    grid_barrier: Memory,
    session: Arc<Session>,
}

impl Gpu {
    fn backend(info: DeviceInfo, session: Session) -> Result<Arc<dyn Backend>> {
        // Now, so that no launch has to wait for the driver to pin memory.
        session.call("map the fault record", || session.card.mapped())?;
        let session = Arc::new(session);
        let grid_barrier = Memory::new(&session, 4, true)?;
        let kernels = Kernels::new(&session, &info);
        Ok(Arc::new(Self { kernels, info, grid_barrier, session }))
    }
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: u128, zeroed: bool) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::new(&self.session, bytes, zeroed)?))
    }

    fn pin(&self, bytes: u128) -> Result<Box<dyn Staging>> {
        Ok(Box::new(PinnedMemory::zeroed(&self.session, bytes)?))
    }

    unsafe fn upload(&self, from: *const u8, to: Span, wait: bool) -> Result<()> {
        // SAFETY: the caller's promise.
        self.session.submit("copy to the GPU", wait, |stream| unsafe {
            driver::cuMemcpyHtoDAsync_v2(to.address, from.cast(), size_of_span(to), stream)
        })
    }

    unsafe fn download(&self, from: Span, to: *mut u8, wait: bool) -> Result<()> {
        // SAFETY: the caller's promise.
        self.session.submit("copy from the GPU", wait, |stream| unsafe {
            driver::cuMemcpyDtoHAsync_v2(to.cast(), from.address, size_of_span(from), stream)
        })
    }

    fn copy(&self, from: Span, to: Span) -> Result<()> {
        // SAFETY: both are memory of this device's, which is not freed before the stream drains.
        self.session.submit("copy within the GPU", false, |stream| unsafe {
            driver::cuMemcpyDtoDAsync_v2(to.address, from.address, size_of_span(to), stream)
        })
    }

    fn fill(&self, span: Span, pattern: &[u8]) -> Result<()> {
        // An empty span has no room for a first copy of the pattern.
        let bytes = size_of_span(span);
        memory::fill(&self.session, span.address, bytes, if bytes == 0 { &[0] } else { pattern })
    }

    fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32> {
        self.kernels.resident_blocks(plan, code)
    }

    unsafe fn enqueue(&self, plan: &Plan, code: Code) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.kernels.enqueue(plan, code, self.grid_barrier.address()) }
    }

    fn refuse_capture(&self, work: &'static str) -> Result<()> {
        self.session.refuse_capture(work)
    }

    fn synchronize(&self) -> Result<()> {
        self.session.synchronize()
    }

    fn time(&self, work: Box<dyn FnOnce() -> Result<()> + '_>) -> Result<Duration> {
        let start = Event::now(&self.session)?;
        work()?;
        Event::now(&self.session)?.since(&start)
    }
}
