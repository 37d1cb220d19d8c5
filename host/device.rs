//! A GPU or the simulator, behind one type.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use warpsync_kernels::collective::LOOK_BACK_DELAY;

use crate::backend::{self, Backend, Opened, Simulator};
use crate::check::Options;
use crate::order::Handle;
use crate::{DeviceInfo, Error, Result};

/// Where kernels run: an NVIDIA GPU or the simulator, and one stream of it.
///
/// A clone is the same device and stream. Each call that opens a device makes another, whose buffers
/// the first refuses. Any threads may share a device and its buffers. The launches and copies of one
/// stream run one at a time, and [`new_stream`](Self::new_stream) gives one that can overlap them.
#[derive(Clone)]
pub struct Device {
    pub(crate) id: u64,
    pub(crate) newest_target: u32,
    pub(crate) look_back_delay: u32,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) handle: Arc<Handle>,
}

impl Device {
    pub(crate) fn new(opened: Opened) -> Self {
        let handle = Arc::new(Handle::first(opened));
        let (id, look_back_delay) = (handle.shared.id, LOOK_BACK_DELAY);
        Self { id, newest_target: u32::MAX, look_back_delay, time_limit: None, handle }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.handle.shared.backend
    }

    /// The back end, if it is of this kind.
    pub(crate) fn backend_as<B: Backend>(&self, needed: &'static str) -> Result<&B> {
        (self.backend() as &dyn Any).downcast_ref().ok_or(Error::WrongDevice { needed })
    }

    /// The simulator, with checking on.
    pub fn simulator() -> Self {
        Self::simulator_with(Options::default())
    }

    /// The simulator, with a chosen seed, strategy or limits.
    pub fn simulator_with(options: Options) -> Self {
        Self::new(Simulator::open(options, false))
    }

    /// A simulator on which [`Launch::run`](crate::Launch::run) and the one-call operations run PTX, not source.
    ///
    /// So code that is written for a GPU is checked as it stands. See [`Launch::interpret`](crate::Launch::interpret).
    pub fn interpreter() -> Self {
        Self::interpreter_with(Options::default())
    }

    /// The same, with a chosen seed, strategy or limits.
    pub fn interpreter_with(options: Options) -> Self {
        Self::new(Simulator::open(options, true))
    }

    /// The same device, passing over PTX for any later target: with 75, it runs the oldest image.
    #[must_use]
    pub fn with_target(self, newest_target: u32) -> Self {
        Self { newest_target, ..self }
    }

    /// The same device, with this [time limit](crate::Launch::time_limit) on each launch that sets none.
    #[must_use]
    pub fn with_time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// The GPU with this CUDA ordinal, on its primary context and a new stream.
    pub fn cuda(ordinal: u32) -> Result<Self> {
        backend::open_gpu(ordinal).map(Self::new)
    }

    /// The number of GPUs that the driver reports, or why it reports none.
    pub fn cuda_count() -> Result<u32> {
        backend::count_gpus()
    }

    /// The first usable GPU if there is one and the `cuda` feature is on, and else the simulator.
    ///
    /// `Display` says which it is. The simulator stands in only for a driver or GPU that is absent
    /// or too old. One that is failing is an error, unless another GPU works.
    pub fn best() -> Result<Self> {
        let count = match Self::cuda_count() {
            Err(Error::CudaNotBuilt | Error::NoGpu { .. } | Error::DriverTooOld { .. }) => 0,
            count => count?,
        };
        let mut failure = None;
        for ordinal in 0..count {
            match Self::cuda(ordinal) {
                Ok(gpu) => return Ok(gpu),
                Err(Error::GpuTooOld { .. }) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or_else(|| Ok(Self::simulator()), Err)
    }

    /// The device's name and limits.
    pub fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    /// Whether this is the simulator.
    pub fn is_simulator(&self) -> bool {
        self.info().capability.is_none()
    }

    /// Waits for everything enqueued on the device's stream, and returns the first fault in it.
    pub fn synchronize(&self) -> Result<()> {
        self.handle.refuse_capture("a wait for the stream")?;
        self.handle.stream().synchronize()?;
        self.backend().tidy();
        self.refusal()
    }

    /// How long the device takes over what `work` enqueues. It waits for the end.
    ///
    /// A GPU counts with two events on its stream, so earlier work is left out, and other threads'
    /// work between them is not. The simulator gives the time that it took, which predicts nothing.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.handle.refuse_capture("a timer")?;
        self.handle.stream().time(Box::new(work))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info().name)?;
        self.info().capability.iter().try_for_each(|capability| write!(f, " (sm_{capability})"))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(self.info()).finish()
    }
}
