//! An NVIDIA GPU as a device, through `cust`.

mod fault;
mod interop;
mod kernels;
mod session;

use std::rc::Rc;

use cust::context::Context;
use cust::device::DeviceAttribute;
use cust::error::CudaError;
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUdevice_attribute, CUresult};
use cust::{CudaApiVersion, CudaFlags};
use warpsync_kernels::__private::Span;

use self::kernels::Kernels;
use self::session::{Session, failed};
use super::{Allocation, Backend, Code, Plan, requirements, size_of_span};
use crate::{Device, DeviceInfo, Error, Result};

pub(crate) fn count_gpus() -> Result<u32> {
    let no_gpu = |error: CudaError| {
        let reason = match error {
            CudaError::NoDevice => {
                "the driver sees none (is CUDA_VISIBLE_DEVICES hiding it?)".into()
            }
            other => {
                format!("the NVIDIA driver did not start ({other:?}); is it installed and loaded?")
            }
        };
        Error::NoGpu { reason }
    };
    cust::init(CudaFlags::empty()).map_err(no_gpu)?;
    let version = CudaApiVersion::get().map_err(no_gpu)?;
    requirements::check_driver((version.major() * 1000 + version.minor() * 10) as u32)?;
    match cust::device::Device::num_devices().map_err(no_gpu)? {
        0 => Err(no_gpu(CudaError::NoDevice)),
        count => Ok(count),
    }
}

pub(crate) fn open_gpu(ordinal: u32) -> Result<Device> {
    let count = count_gpus()?;
    if ordinal >= count {
        return Err(Error::NoGpu {
            reason: format!("GPU {ordinal} was asked for, but there are {count}"),
        });
    }
    let card = cust::device::Device::get_device(ordinal).map_err(failed("find the GPU"))?;
    let info = describe(card)?;
    fault::require_not_lost(card)?;
    let _restore = session::Current::save();
    let context = Context::new(card).map_err(failed("open the GPU"))?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None).map_err(failed("make a stream"))?;
    Gpu::device(
        info,
        Session::new(card, context.as_raw(), stream.as_inner(), Box::new((stream, context)))?,
    )
}

fn describe(card: cust::device::Device) -> Result<DeviceInfo> {
    let query = || {
        let attribute = |attribute| card.get_attribute(attribute).map(|value| value as u32);
        let major = attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let mut shared_bytes = 0;
        let most_shared = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        // SAFETY: the pointer is to a local. A driver that lacks the attribute leaves it zero.
        unsafe { sys::cuDeviceGetAttribute(&mut shared_bytes, most_shared, card.as_raw()) };
        Ok(DeviceInfo {
            name: card.name()?,
            capability: Some(major * 10 + attribute(DeviceAttribute::ComputeCapabilityMinor)?),
            multiprocessors: attribute(DeviceAttribute::MultiprocessorCount)?,
            memory_bytes: card.total_memory()? as u64,
            shared_bytes: shared_bytes as usize,
        })
    };
    let info = query().map_err(failed("query the GPU"))?;
    requirements::check_gpu(&info.name, info.capability.unwrap_or(0))?;
    Ok(info)
}

struct Gpu {
    info: DeviceInfo,
    kernels: Kernels,
    /// Launches on one stream run one at a time, so one word serves every `SyncGrid`.
    grid_barrier: Memory,
    session: Rc<Session>,
}

impl Gpu {
    fn device(info: DeviceInfo, session: Session) -> Result<Device> {
        let session = Rc::new(session);
        let grid_barrier = Memory::new(&session, 4, true)?;
        Ok(Device::new(Self {
            kernels: Kernels::new(&session, &info),
            info,
            grid_barrier,
            session,
        }))
    }
}

struct Memory {
    address: u64,
    session: Rc<Session>,
}

impl Memory {
    fn new(session: &Rc<Session>, requested: u128, zeroed: bool) -> Result<Self> {
        let _current = session.enter()?;
        // CUDA has no empty allocation, and may misread a size near the end of the address space.
        let bytes = requested.clamp(1, 1 << 56) as usize;
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        let status = unsafe { sys::cuMemAlloc_v2(&mut address, bytes) };
        if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            let available = cust::memory::mem_get_info().map_or(0, |(free, _)| free as u64);
            return Err(Error::OutOfMemory { requested, available });
        }
        session.check("allocate memory", status)?;
        let memory = Self { address, session: session.clone() };
        if zeroed {
            session.clear(address, bytes)?;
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
        if let Ok(_current) = self.session.enter() {
            // SAFETY: this owns the allocation, and the launches that use it have ended. A fault in
            // one of them stays with the context for the next call to report.
            unsafe {
                sys::cuStreamSynchronize(self.session.stream);
                sys::cuMemFree_v2(self.address);
            }
        }
    }
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: u128, zeroed: bool) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Memory::new(&self.session, bytes, zeroed)?))
    }

    unsafe fn upload(&self, from: *const u8, to: Span) -> Result<()> {
        // SAFETY: the caller vouches for `from`, which outlives the copy because this waits for it.
        let copy = |stream| unsafe {
            sys::cuMemcpyHtoDAsync_v2(to.address, from.cast(), size_of_span(to), stream)
        };
        self.session.submit("copy to the GPU", copy)?;
        self.synchronize()
    }

    unsafe fn download(&self, from: Span, to: *mut u8) -> Result<()> {
        // SAFETY: the caller vouches for `to`, which outlives the copy because this waits for it.
        let copy = |stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.cast(), from.address, size_of_span(from), stream)
        };
        self.session.submit("copy from the GPU", copy)?;
        self.synchronize()
    }

    fn clear(&self, span: Span) -> Result<()> {
        self.session.clear(span.address, size_of_span(span))
    }

    fn resident_blocks(&self, plan: &Plan, code: Code) -> Result<u32> {
        self.kernels.resident_blocks(plan, code)
    }

    unsafe fn enqueue(&self, plan: &Plan, code: Code) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.kernels.enqueue(plan, code, self.grid_barrier.address) }
    }

    fn synchronize(&self) -> Result<()> {
        self.session.synchronize()
    }
}
