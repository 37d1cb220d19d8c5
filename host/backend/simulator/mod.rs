//! The simulator as a device.

mod interpreter;
mod memory;
mod stream;
mod turn;
mod warnings;
mod work;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use warpsync_sim::Options;

use self::memory::Simulated;
use self::stream::{Lane, Recording};
use self::turn::{Core, error_of};
use super::{Allocation, Backend, Code, Mark, Opened, Plan, Recorder, Stream};
use crate::{DeviceInfo, Result};

pub(crate) struct Simulator {
    info: DeviceInfo,
    free: Arc<AtomicU64>,
    core: Arc<Core>,
}

impl Simulator {
    /// One that `interprets` runs the PTX that a launch is given, and not the source.
    pub fn open(options: Options, interprets: bool) -> Opened {
        let memory_bytes = options.memory_capacity();
        let info = DeviceInfo {
            name: if interprets { "PTX interpreter" } else { "simulator" }.into(),
            capability: None,
            multiprocessors: 1,
            memory_bytes,
            shared_bytes: options.shared_capacity(),
        };
        let (core, free) =
            (Arc::new(Core::new(options, interprets)), Arc::new(memory_bytes.into()));
        let first = Box::new(Lane { core: core.clone(), number: 0 });
        (Arc::new(Self { info, free, core }), first)
    }

    /// Runs the work that nobody has waited for.
    pub fn drain(&self) -> Result<()> {
        self.core.turn()?.streams.drain().map_err(error_of)
    }
}

impl Backend for Simulator {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(Lane { core: self.core.clone(), number: self.core.turn()?.streams.open() }))
    }

    fn recorder(&self) -> Box<dyn Recorder> {
        Box::new(Recording::new(&self.core))
    }

    fn allocate(
        &self,
        bytes: u128,
        zeroed: bool,
        _: Option<&dyn Stream>,
    ) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Simulated::on_device(&self.free, bytes, zeroed)?))
    }

    fn pin(&self, bytes: u128) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Simulated::on_host(bytes)?))
    }

    fn resident_blocks(&self, plan: &Plan, _: Code) -> Result<u32> {
        let blocks = self.core.options.resident_capacity(plan.threads_per_block());
        Ok(blocks - blocks % plan.descriptor.cluster as u32)
    }

    fn failures(&self) -> u64 {
        self.core.turn().map_or(0, |turn| turn.streams.failures())
    }

    fn finish(&self, _: &[Mark]) {
        let turn = self.core.turn().ok().filter(|_| !std::thread::panicking());
        if let Some(Err(report)) = turn.map(|mut turn| turn.streams.drain()) {
            warnings::of_unawaited(&report);
        }
    }
}
