//! Memory on the GPU, and pinned memory on the host.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{mem, ptr};

use cust::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
use cust::sys::CUmemPool_attribute::{
    CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
};
use cust::sys::{CUmemAllocationType, CUmemLocationType, CUmemPoolProps, CUmemoryPool, CUstream};

use super::driver::{self, Outcome, Status, get};
use super::session::{Aside, Event, Session};
use super::spares::{Spare, Spares};
use super::stream::GpuStream;
use crate::backend::{Allocation, Mark, Stream};
use crate::{DeviceInfo, Error, Result};

/// A pool keeps about this much freed memory when the host waits, and gives the driver the rest.
const KEPT_BYTES: u64 = 256 << 20;

/// CUDA has no empty allocation, and may misread a size near the end of the address space.
fn size_for_driver(requested: u128) -> usize {
    requested.clamp(1, 1 << 56) as usize
}

pub(super) struct Pool {
    /// Null before CUDA 11.2, and on some virtual GPUs. To free memory then waits.
    handle: CUmemoryPool,
    capacity: u64,
    /// The bytes in use, and those that the driver was last told to keep.
    used: AtomicU64,
    threshold: AtomicU64,
    session: Arc<Session>,
}

// SAFETY: the driver lets any thread use a pool, also at the same time.
unsafe impl Send for Pool {}
// SAFETY: as above.
unsafe impl Sync for Pool {}

impl Pool {
    pub fn new(session: &Arc<Session>, info: &DeviceInfo) -> Result<Self> {
        // SAFETY: all zeroes are valid properties, and the pointers are to locals.
        let handle = session.call("make a pool of memory", || unsafe {
            let (attribute, card) = (CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, session.card.0);
            match get(|it| driver::cuDeviceGetAttribute(it, attribute, card)) {
                // An older driver does not know the attribute.
                Ok(0) | Err(Status::INVALID_VALUE) => return Ok(ptr::null_mut()),
                answer => answer?,
            };
            let mut properties: CUmemPoolProps = mem::zeroed();
            properties.allocType = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = card;
            get(|pool| driver::cuMemPoolCreate(pool, &properties))
        })?;
        let (used, threshold) = Default::default();
        let pool =
            Self { handle, capacity: info.memory_bytes, used, threshold, session: session.clone() };
        if !handle.is_null() {
            session.call("make a pool of memory", || pool.let_streams_wait(false))?;
        }
        Ok(pool)
    }

    /// Whether a stream may be made to wait for another's work, to reuse what that will free.
    fn let_streams_wait(&self, may: bool) -> Outcome {
        let (attribute, mut value) =
            (CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, i32::from(may));
        // SAFETY: the pool is alive, and the attribute is an `int`.
        unsafe { driver::cuMemPoolSetAttribute(self.handle, attribute, (&raw mut value).cast()) }
    }

    /// The memory is ready in order `on` a stream, or else on return.
    pub fn allocate(
        self: &Arc<Self>,
        requested: u128,
        zeroed: bool,
        on: Option<&GpuStream>,
    ) -> Result<Box<Memory>> {
        let (session, bytes) = (&self.session, size_for_driver(requested));
        on.inspect(|on| on.has_allocated.store(true, Relaxed));
        let spare = on.and_then(|on| on.spares.take(bytes)?.downcast().ok());
        let memory: Box<Memory> =
            spare.map_or_else(|| self.fresh(requested, on).map(Box::new), Ok)?;
        // SAFETY: the memory has that size, and the stream is alive.
        let zero = |stream| unsafe { driver::cuMemsetD8Async(memory.address, 0, bytes, stream) };
        let ready = match on {
            Some(on) if zeroed => on.put("allocate memory", zero),
            Some(_) => session.card.require_not_lost().and_then(|()| session.require_not_reset()),
            None => session.call("allocate memory", || {
                let stream = session.aside(Aside::Now)?;
                zeroed.then(|| zero(stream)).transpose()?;
                // SAFETY: the session keeps the stream.
                unsafe { driver::cuStreamSynchronize(stream) }
            }),
        };
        let stream = || on.map_or_else(|| session.aside(Aside::Now), |on| Ok(on.handle()));
        ready.inspect_err(|_| session.free(|| memory.free_on(stream()?)))?;
        Ok(memory)
    }

    fn fresh(self: &Arc<Self>, requested: u128, on: Option<&GpuStream>) -> Result<Memory> {
        on.map(GpuStream::make_room).transpose()?;
        let (session, bytes) = (&self.session, size_for_driver(requested));
        let (_current, failed) = (session.enter_relaxed()?, session.card.failed("allocate memory"));
        let stream =
            on.map_or_else(|| session.aside(Aside::Now), |on| Ok(on.handle())).map_err(&failed)?;
        let mut address = self.take(bytes, stream);
        if address == Err(Status::OUT_OF_MEMORY)
            && !self.handle.is_null()
            && bytes as u64 <= self.capacity
        {
            on.inspect(|on| on.spares.release(stream));
            // SAFETY: the streams and the pool are alive.
            unsafe {
                session.synchronize(stream)?;
                session.synchronize(session.aside(Aside::Frees).map_err(&failed)?)?;
                driver::cuMemPoolTrimTo(self.handle, 0).map_err(&failed)?;
            }
            self.let_streams_wait(true).map_err(&failed)?;
            address = self.take(bytes, stream);
            // If this fails, the memory is still good.
            let _ = self.let_streams_wait(false);
        }
        if address == Err(Status::OUT_OF_MEMORY) {
            // SAFETY: the pointers are to locals.
            let free = get(|free| unsafe { driver::cuMemGetInfo_v2(free, &mut 0) });
            return Err(Error::OutOfMemory { requested, available: free.unwrap_or(0) as u64 });
        }
        let memory = Memory { address: address.map_err(&failed)?, bytes, pool: self.clone() };
        let counted = self.count(bytes as u64).map_err(&failed);
        counted.inspect_err(|_| session.free(|| memory.free_on(stream)))?;
        Ok(memory)
    }

    /// The context must be current, and the stream alive.
    fn take(&self, bytes: usize, stream: CUstream) -> Outcome<u64> {
        // SAFETY: the pointer is to a local.
        get(|address| unsafe {
            match self.handle.is_null() {
                _ if bytes as u64 > self.capacity => Err(Status::OUT_OF_MEMORY),
                true => driver::cuMemAlloc_v2(address, bytes),
                false => driver::cuMemAllocFromPoolAsync(address, bytes, self.handle, stream),
            }
        })
    }

    /// The driver's threshold counts the memory in use too, so it follows that in steps.
    fn count(&self, change: u64) -> Outcome {
        let used = self.used.fetch_add(change, Relaxed).wrapping_add(change);
        let mut threshold = used - used % (KEPT_BYTES / 4) + KEPT_BYTES;
        if self.handle.is_null() || self.threshold.load(Relaxed) == threshold {
            return Ok(());
        }
        self.threshold.store(threshold, Relaxed);
        let value = (&raw mut threshold).cast();
        // SAFETY: the pool is alive, and the attribute has 64 bits.
        unsafe {
            driver::cuMemPoolSetAttribute(self.handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, value)
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: this owns the pool, which the driver keeps until its frees have happened.
            self.session.free(|| unsafe { driver::cuMemPoolDestroy(self.handle) });
        }
    }
}

pub(super) struct Memory {
    address: u64,
    bytes: usize,
    pool: Arc<Pool>,
}

impl Memory {
    /// The context must be current, and the stream alive and after every use. Nothing uses it again.
    fn free_on(&self, stream: CUstream) -> Outcome {
        let Self { address, bytes, ref pool } = *self;
        // SAFETY: this owns the allocation.
        unsafe {
            if !pool.handle.is_null() {
                driver::cuMemFreeAsync(address, stream)?;
            } else if pool.session.card.settle().map(|()| !pool.session.card.is_lost())? {
                driver::cuStreamSynchronize(stream).and_then(|()| driver::cuMemFree_v2(address))?;
            }
        }
        pool.count((bytes as u64).wrapping_neg())
    }
}

impl Spare for Memory {
    fn release(&self, stream: CUstream) {
        self.pool.session.free(|| self.free_on(stream));
    }
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.address
    }

    fn free(self: Box<Self>, on: Option<&dyn Stream>, after: &[Mark]) {
        let on = on.and_then(|it| (it as &dyn Any).downcast_ref::<GpuStream>());
        if let Some(on) = on.filter(|on| !on.is_foreign && self.bytes <= Spares::MOST_BYTES) {
            return on.spares.keep(self.bytes, self, on.handle());
        }
        let session = &self.pool.session;
        session.free(|| {
            let stream = on.map_or_else(|| session.aside(Aside::Frees), |on| Ok(on.handle()))?;
            // SAFETY: the stream and the events are alive.
            let follow =
                |mark| unsafe { driver::cuStreamWaitEvent(stream, Event::of(mark).point.0, 0) };
            after.iter().try_for_each(follow).and_then(|()| self.free_on(stream))
        });
    }
}

pub(super) struct PinnedMemory {
    address: usize,
    session: Arc<Session>,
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
        Ok(Self { address: pointer.expose_provenance(), session: session.clone() })
    }
}

impl Allocation for PinnedMemory {
    fn address(&self) -> u64 {
        self.address as u64
    }

    fn free(self: Box<Self>, _: Option<&dyn Stream>, after: &[Mark]) {
        self.session.free_settled(|| {
            after.iter().try_for_each(|mark| Event::of(mark).await_quietly())?;
            // SAFETY: this owns the allocation, and the copies that use it have ended.
            unsafe { driver::cuMemFreeHost(ptr::with_exposed_provenance_mut(self.address)) }
        });
    }
}
