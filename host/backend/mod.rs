//! What the two kinds of device have in common.

#[cfg(feature = "cuda")]
mod cuda;
mod fault_record;
mod interpreter;
mod requirements;
mod simulator;

use std::any::Any;
use std::time::{Duration, Instant};

use warpsync_kernels::__private::{Descriptor, Parameter, Span, Value};
use warpsync_kernels::Call;

#[cfg(feature = "cuda")]
pub(crate) use cuda::{Gpu, count_gpus, open_gpu};
pub(crate) use simulator::Simulator;

use crate::{DeviceInfo, Error, Ptx, Result};

/// The alignment of every allocation, as CUDA gives it.
pub(crate) const ALIGNMENT: usize = 256;

#[cfg(not(feature = "cuda"))]
pub(crate) fn count_gpus() -> Result<u32> {
    Err(Error::CudaNotBuilt)
}

#[cfg(not(feature = "cuda"))]
pub(crate) fn open_gpu(_ordinal: u32) -> Result<std::sync::Arc<dyn Backend>> {
    Err(Error::CudaNotBuilt)
}

/// Device memory, freed on drop.
pub(crate) trait Allocation: Send + Sync {
    fn address(&self) -> u64;

    fn simulated(&self) -> Option<&warpsync_sim::Memory> {
        None
    }
}

/// Host memory for copies that are not waited for, freed on drop.
pub(crate) trait Staging: Send + Sync {
    fn as_ptr(&self) -> *mut u8;

    /// Hands the memory to a copy on the device's stream.
    fn lend(&mut self, copy: &dyn Fn(*mut u8) -> Result<()>) -> Result<()> {
        copy(self.as_ptr())
    }

    /// Waits until no copy uses the memory.
    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

/// A device. Every span passed in is of its own memory.
pub(crate) trait Backend: Any + Send + Sync {
    fn info(&self) -> &DeviceInfo;

    fn allocate(&self, bytes: u128, zeroed: bool) -> Result<Box<dyn Allocation>>;

    /// Zeroed, and aligned as device memory is.
    fn pin(&self, bytes: u128) -> Result<Box<dyn Staging>>;

    /// # Safety
    ///
    /// `from` is readable for the span's size, and holds valid elements. Without `wait`, it stays
    /// so until the copy ends.
    unsafe fn upload(&self, from: *const u8, to: Span, wait: bool) -> Result<()>;

    /// # Safety
    ///
    /// `to` is writable for the span's size. Without `wait`, it stays so until the copy ends.
    unsafe fn download(&self, from: Span, to: *mut u8, wait: bool) -> Result<()>;

    /// The spans are alike in size and type, and do not overlap.
    fn copy(&self, from: Span, to: Span) -> Result<()>;

    /// Repeats `pattern`: one zero byte, or the bytes of an element.
    fn fill(&self, span: Span, pattern: &[u8]) -> Result<()>;

    fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32>;

    /// # Safety
    ///
    /// As for [`crate::Launch::enqueue`].
    unsafe fn enqueue(&self, plan: &Plan, code: Code) -> Result<()>;

    /// An error if the caller is capturing the device's stream into a graph.
    fn refuse_capture(&self, _work: &'static str) -> Result<()> {
        Ok(())
    }

    fn synchronize(&self) -> Result<()>;

    /// By default, for a device whose work has ended when a call returns.
    fn time(&self, work: Box<dyn FnOnce() -> Result<()> + '_>) -> Result<Duration> {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    }
}

/// Where a device finds the kernel.
#[derive(Clone, Copy)]
pub(crate) enum Code<'a> {
    Ptx(&'a Ptx),
    #[cfg(feature = "cuda")]
    Module(&'a cust::module::Module),
}

/// A launch that has passed the checks which need no device.
pub(crate) struct Plan<'a> {
    pub call: &'a Call<'a>,
    pub descriptor: &'static Descriptor,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: usize,
    pub cooperative: bool,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "a simulator counts steps"))]
    pub time_limit: Option<Duration>,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "a simulator has no optimizer"))]
    pub is_optimized: bool,
    pub progress: &'a dyn Fn(u64),
}

impl Plan<'_> {
    fn threads_per_block(&self) -> u32 {
        self.block.iter().product()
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
        let word = |word: u64| word.to_ne_bytes().to_vec();
        let mut parameters = Vec::new();
        for value in self.call.values() {
            match value {
                Value::Buffer(_, span) => {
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

fn size_of_span(span: Span) -> usize {
    span.len * span.element_bytes
}
