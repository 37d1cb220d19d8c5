//! What the two kinds of device have in common.

#[cfg(feature = "cuda")]
mod cuda;
mod fault_record;
mod requirements;
mod simulator;

use std::any::Any;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use warpsync_kernels::__private::{Descriptor, Parameter, Span, Value};
use warpsync_kernels::Call;
use warpsync_module::target::HOPPER;
use warpsync_sim::{Memory, Outcome};

#[cfg(feature = "cuda")]
pub(crate) use cuda::{Gpu, GpuStream, count_gpus, open_gpu};
pub(crate) use simulator::Simulator;

use crate::{DeviceInfo, Error, Ptx, Result};

/// The alignment of every allocation, as CUDA gives it.
pub(crate) const ALIGNMENT: usize = 256;

#[cfg(not(feature = "cuda"))]
pub(crate) fn count_gpus() -> Result<u32> {
    Err(Error::CudaNotBuilt)
}

#[cfg(not(feature = "cuda"))]
pub(crate) fn open_gpu(_ordinal: u32) -> Result<Opened> {
    Err(Error::CudaNotBuilt)
}

/// The longest pattern that a fill can repeat without waiting.
pub(crate) const MOST_PATTERN: usize = 128;

/// A device, and its first stream.
pub(crate) type Opened = (Arc<dyn Backend>, Box<dyn Stream>);
/// The user's line that asks for some work.
pub(crate) type Line = &'static Location<'static>;
/// A point on a stream.
pub(crate) type Mark = Arc<dyn Passing>;
/// A graph, as its back end has it.
pub(crate) type Recorded = Box<dyn Any + Send + Sync>;

/// A device. Every span, stream, mark and graph that is passed in is its own.
pub(crate) trait Backend: Any + Send + Sync {
    fn info(&self) -> &DeviceInfo;

    fn stream(&self) -> Result<Box<dyn Stream>>;

    fn recorder(&self) -> Box<dyn Recorder>;

    /// Memory that is ready in order `on` a stream, or else on return.
    fn allocate(
        &self,
        bytes: u128,
        zeroed: bool,
        on: Option<&dyn Stream>,
    ) -> Result<Box<dyn Allocation>>;

    /// Host memory that kernels can reach. It is zeroed, and aligned as device memory is.
    fn pin(&self, bytes: u128) -> Result<Box<dyn Allocation>>;

    fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32>;

    /// An error if a reset has freed the device's memory.
    fn require_usable(&self) -> Result<()> {
        Ok(())
    }

    /// How often work has failed and left the device usable.
    fn failures(&self) -> u64 {
        0
    }

    /// Drops what [`Stream::keep`] kept for graphs that are gone.
    fn tidy(&self) {}

    /// Called last, with the end of each stream that may still be busy.
    fn finish(&self, ends: &[Mark]);
}

/// What takes launches and copies: a stream, or a graph that is being recorded.
pub(crate) trait Sink {
    /// The outcome is that of a launch which a simulator has run.
    ///
    /// # Safety
    ///
    /// As for [`crate::Launch::enqueue`].
    unsafe fn launch(&self, plan: &Plan, code: Code) -> Result<Option<Outcome>>;

    /// # Safety
    ///
    /// Host memory in it is valid until it ends, and holds valid elements if it is read.
    unsafe fn transfer(&self, transfer: &Transfer) -> Result<()>;
}

pub(crate) trait Recorder: Sink {
    /// Each replay is to have this time limit.
    fn finish(&self, limit: Option<Duration>) -> Result<Recorded>;
}

pub(crate) trait Stream: Sink + Any + Send + Sync {
    /// The same for any two that are one stream of the driver's.
    fn key(&self) -> u64;

    /// The number of the caller's capture, if the stream is in one. It is asked before any work.
    fn capture(&self) -> Result<Option<u64>>;

    /// Has the graph of that capture keep something alive.
    fn keep(&self, _kept: Arc<dyn Any + Send + Sync>) -> Result<()> {
        Ok(())
    }

    /// The point after all that is on the stream.
    fn mark(&self) -> Result<Mark>;

    fn follow(&self, mark: &Mark) -> Result<()>;

    /// Notes that a line waits for an event, which another `recorded` on the stream with some key.
    fn note_wait(&self, _line: Line, _recorded: Option<(u64, Line)>) -> Result<()> {
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`crate::Device::replay`].
    unsafe fn replay(&self, graph: &Recorded, line: Line) -> Result<()>;

    fn synchronize(&self) -> Result<()>;

    fn time(&self, work: Box<dyn FnOnce() -> Result<()> + '_>) -> Result<Duration>;

    /// If an error that a destructor met has lost the device, leaves it for the next call.
    fn defer(&self, _error: Error) {}
}

pub(crate) trait Passing: Any + Send + Sync {
    fn wait(&self) -> Result<()>;

    /// On a simulator, that is whether the host has waited for it.
    fn is_passed(&self) -> bool;
}

/// The simulator's memory is freed on drop, and a GPU's only by `free`.
pub(crate) trait Allocation: Send + Sync {
    fn address(&self) -> u64;

    fn simulated(&self) -> Option<&Arc<Memory>> {
        None
    }

    /// Frees it in order `on` a stream, or else once these points have passed.
    fn free(self: Box<Self>, _on: Option<&dyn Stream>, _after: &[Mark]) {}
}

/// A copy or a fill.
pub(crate) struct Transfer<'a> {
    pub from: Source<'a>,
    pub to: Span<'a>,
    /// Whether the whole stream has ended when the call returns.
    pub waits: bool,
    pub line: Line,
}

/// Each span has the size of the destination, and lies apart from it.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// It is the host's.
    Upload(Span<'a>),
    /// The destination is the host's.
    Download(Span<'a>),
    Copy(Span<'a>),
    /// Bytes to repeat. With more than [`MOST_PATTERN`], the transfer waits.
    Fill(&'a [u8]),
}

/// Where a device finds the kernel.
#[derive(Clone, Copy)]
pub(crate) enum Code<'a> {
    /// A simulator runs the source instead, unless it is an interpreter.
    Ptx(&'a Ptx),
    /// For a simulator alone: the source, or else this PTX.
    Checked(Option<&'a Ptx>),
    #[cfg(feature = "cuda")]
    Module(&'a cust::module::Module),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Enqueue,
    /// The caller waits for it next.
    Run,
    /// It is part of an operation, which is ordered with other safe work.
    Operation,
}

/// A launch that has passed the checks which need no device.
pub(crate) struct Plan<'a> {
    pub call: &'a Call<'a>,
    pub descriptor: &'static Descriptor,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: usize,
    pub cooperative: bool,
    pub is_dependent: bool,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "a simulator counts steps"))]
    pub time_limit: Option<Duration>,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "a simulator has no optimizer"))]
    pub is_optimized: bool,
    pub progress: &'a dyn Fn(u64),
    /// On a GPU, the word of its `SyncGrid`.
    pub grid_barrier: u64,
    pub line: Line,
    pub purpose: Purpose,
}

impl Plan<'_> {
    fn threads_per_block(&self) -> u32 {
        self.block.iter().product()
    }

    fn require_target(&self, target: u32) -> Result<()> {
        if self.descriptor.cluster > 1 && target < HOPPER {
            return Err(Error::NoClusters { kernel: self.descriptor.name, target });
        }
        Ok(())
    }

    fn require_resident(&self, limit: u32) -> Result<()> {
        let requested = crate::Dim::from(self.grid).count();
        if requested > limit.into() {
            Err(Error::TooManyBlocks { requested, limit })
        } else {
            Ok(())
        }
    }

    /// The entry point's raw parameters, the same for both devices.
    fn parameters(&self, grid_barrier: u64) -> Vec<Parameter> {
        let word = |word: u64| Parameter::from_slice(&word.to_ne_bytes());
        let mut parameters = Vec::new();
        for value in self.call.values() {
            match value {
                Value::Buffer((_, span)) => {
                    parameters.extend([span.address, span.len as u64].map(word))
                }
                Value::Packed(packer) => parameters.push(packer.bytes.clone()),
                Value::SharedLen { len, .. } => parameters.push(word(*len as u64)),
                Value::GridBarrier => parameters.push(word(grid_barrier)),
            }
        }
        parameters
    }
}

pub(crate) fn size_of_span(span: Span) -> usize {
    span.len * span.element_bytes
}

pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
