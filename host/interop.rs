//! For programs that already use CUDA, and keep their own context, streams and buffers.

use std::any::Any;
use std::sync::Arc;

use cust::context::Context;
use cust::memory::{DeviceCopy, DeviceSlice};
use cust::sys::{CUcontext, CUstream};
use warpsync_kernels::Plain;

use crate::backend::{Gpu, GpuStream};
use crate::order::Kind;
use crate::{Device, Error, Result, Slice};

impl Device {
    /// A device whose launches and copies go on the caller's stream, in the caller's context.
    ///
    /// After each call warpsync restores the thread's current context, if it had one.
    // Inline, so that only a program which calls this links `cust`'s code, and with it the driver.
    #[inline]
    pub fn from_cust(context: &Context, stream: Arc<cust::stream::Stream>) -> Result<Self> {
        Gpu::from_cust(context, stream).map(Self::new)
    }

    /// As [`from_cust`](Self::from_cust), from driver handles. A null stream is the default stream.
    ///
    /// # Safety
    ///
    /// The stream belongs to the context, and both outlive the device and its buffers. If it is the
    /// per-thread default stream, one thread alone uses the device and its buffers.
    pub unsafe fn from_raw(context: CUcontext, stream: CUstream) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Gpu::from_raw(context, stream) }.map(Self::new)
    }

    /// The same device, with its buffers, modules and settings, on a stream of the caller's.
    ///
    /// It allocates no device memory and loads nothing, so call it anew for each call of a framework's.
    /// A null stream is the default stream. One of another GPU or context is refused.
    ///
    /// # Safety
    ///
    /// The stream outlives the result and the buffers that are made with it. If the result is dropped
    /// during a capture that began after its first use, the stream outlives that graph too. If it is the
    /// per-thread default stream, one thread alone uses the result and the buffers that it has used.
    pub unsafe fn on_raw_stream(&self, stream: CUstream) -> Result<Self> {
        let gpu = self.gpu()?;
        // SAFETY: the caller's promise.
        self.with_stream(|| unsafe { gpu.stream_from_raw(stream) })
    }

    /// Lends `cust` memory to launches and operations on this device, without copying it.
    ///
    /// What follows on this device waits for the default stream, where `cust`'s own copies and
    /// fills may still run. As in `cust`, the caller orders work on any other stream.
    /// Memory of another GPU or context is refused.
    pub fn borrow<'a, T: Plain + DeviceCopy>(
        &'a self,
        memory: &'a DeviceSlice<T>,
    ) -> Result<Slice<'a, T>> {
        let slice = self.lend(memory.as_device_ptr().as_raw(), memory.len(), |_| Ok(()))?;
        let stream = (self.handle.stream() as &dyn Any).downcast_ref::<GpuStream>();
        // A graph cannot wait for what is outside it, and does not run yet.
        if let (Some(stream), None) = (stream, self.handle.stream().capture()?) {
            // As a write, so that safe work on other streams follows it too.
            self.handle.submit(slice.access(Kind::Write).into_iter(), None, |_| {
                stream.follow_default_stream()
            })?;
        }
        Ok(slice)
    }

    /// As [`borrow`](Self::borrow), for `len` elements at a device address from any CUDA library.
    ///
    /// It also refuses an address that is misaligned or not CUDA's, and a length that runs past the
    /// allocation, as far as the driver can tell.
    ///
    /// # Safety
    ///
    /// The elements stay allocated while the slice is used, and until its launches end. Work on
    /// other streams or on the host that uses them is ordered with this device's.
    pub unsafe fn borrow_raw<T: Plain>(&self, address: u64, len: usize) -> Result<Slice<'_, T>> {
        self.lend(address, len, |gpu| {
            let refuse = |reason| Err(Error::InvalidAddress { address, len, reason });
            let room = gpu.room_at(address)?;
            if !address.is_multiple_of(align_of::<T>() as u64) {
                refuse("the address is misaligned")
            } else if len as u128 * size_of::<T>() as u128 > room.into() {
                refuse("they run past the end of their allocation")
            } else {
                Ok(())
            }
        })
    }

    fn gpu(&self) -> Result<&Gpu> {
        self.backend_as("a GPU: the simulator cannot use CUDA's memory or streams")
    }

    /// A slice of memory that is this device's to use, once `prepare` has passed, unless it is empty.
    fn lend<T: Plain>(
        &self,
        address: u64,
        len: usize,
        prepare: impl FnOnce(&Gpu) -> Result<()>,
    ) -> Result<Slice<'_, T>> {
        let gpu = self.gpu()?;
        if len == 0 || size_of::<T>() == 0 {
            return Ok(Slice::borrowed(self, align_of::<T>() as u64, len));
        }
        match gpu.holds(address)? {
            None => {
                Err(Error::InvalidAddress { address, len, reason: "CUDA did not allocate them" })
            }
            Some(false) => Err(Error::ForeignBuffer { parameter: "memory" }),
            Some(true) => prepare(gpu).map(|()| Slice::borrowed(self, address, len)),
        }
    }
}

impl<T> Slice<'_, T> {
    /// The same borrowed memory, whose copies and operations return at once, and can be in a graph.
    ///
    /// # Safety
    ///
    /// The memory stays allocated until that work ends. Other streams' work on it, even that of safe
    /// calls, and the host's own use of it are ordered with that work.
    #[must_use]
    pub unsafe fn unawaited(mut self) -> Self {
        self.is_foreign = false;
        self
    }
}
