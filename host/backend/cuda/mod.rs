//! An NVIDIA GPU as a device.

mod capture;
mod deadlines;
mod driver;
mod fault;
mod foreign;
mod graph;
mod handles;
mod kernels;
mod loader;
mod memory;
mod module;
mod open;
mod session;
mod spares;
mod stream;
mod transfer;
mod waits;

use std::any::Any;
use std::sync::Arc;

use self::graph::Recording;
use self::kernels::Kernels;
use self::memory::{PinnedMemory, Pool};
pub(crate) use self::open::count_gpus;
use self::session::{Event, Session};
pub(crate) use self::stream::GpuStream;
use super::{Allocation, Backend, Code, Mark, Opened, Plan, Recorder, Stream};
use crate::{DeviceInfo, Result};

pub(crate) fn open_gpu(ordinal: u32) -> Result<Opened> {
    let (info, session) = open::session_on(ordinal)?;
    let gpu = Gpu::new(info, session)?;
    gpu.stream().map(|stream| (Arc::new(gpu) as _, stream))
}

pub(crate) struct Gpu {
    info: DeviceInfo,
    kernels: Arc<Kernels>,
    pool: Arc<Pool>,
    session: Arc<Session>,
}

impl Gpu {
    fn new(info: DeviceInfo, session: Session) -> Result<Self> {
        // Now, so that no launch has to wait for the driver to pin memory.
        session.call("map the fault record", || session.card.mapped())?;
        let session = Arc::new(session);
        let (kernels, pool) =
            (Arc::new(Kernels::new(&session, &info)), Arc::new(Pool::new(&session, &info)?));
        Ok(Self { info, kernels, pool, session })
    }
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        let stream = self.session.call("make a stream", || handles::Stream::create(0))?;
        Ok(Box::new(GpuStream::new(&self.kernels, stream, false)))
    }

    fn recorder(&self) -> Box<dyn Recorder> {
        Box::new(Recording::new(&self.kernels))
    }

    fn allocate(
        &self,
        bytes: u128,
        zeroed: bool,
        on: Option<&dyn Stream>,
    ) -> Result<Box<dyn Allocation>> {
        let on = on.and_then(|stream| (stream as &dyn Any).downcast_ref());
        Ok(self.pool.allocate(bytes, zeroed, on)?)
    }

    fn pin(&self, bytes: u128) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(PinnedMemory::zeroed(&self.session, bytes)?))
    }

    fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32> {
        self.kernels.resident_blocks(plan, code)
    }

    fn require_usable(&self) -> Result<()> {
        self.session.card.require_not_lost().and_then(|()| self.session.require_not_reset())
    }

    fn tidy(&self) {
        capture::tidy();
    }

    fn finish(&self, ends: &[Mark]) {
        self.session
            .free_settled(|| ends.iter().try_for_each(|end| Event::of(end).await_quietly()));
    }
}
