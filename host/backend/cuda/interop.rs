//! For programs that already use CUDA, and keep their own context, streams and buffers.

use std::any::Any;
use std::sync::Arc;
use std::{mem, ptr};

use cust::context::Context;
use cust::memory::{DeviceCopy, DeviceSlice};
use cust::sys::CUpointer_attribute::{self, *};
use cust::sys::{CUcontext, CUstream};
use warpsync_kernels::Plain;

use super::driver::{self, Outcome, Status, get};
use super::fault::Card;
use super::handles::{Current, Point, Primary, Stream};
use super::open::{card_at, count_gpus, describe};
use super::{Gpu, Session};
use crate::{Device, Error, Result, Slice};

impl Device {
    /// A device whose launches and copies go on the caller's stream, in the caller's context.
    ///
    /// After each call warpsync restores the thread's current context, if it had one.
    // Inline, so that only a program which calls this links `cust`'s code, and with it the driver.
    #[inline]
    pub fn from_cust(context: &Context, stream: Arc<cust::stream::Stream>) -> Result<Self> {
        // If ours is the last share, we destroy the stream: `cust` would read the status as an enum.
        let stream = Stream::shared(stream.as_inner(), || {
            Arc::into_inner(stream).map(mem::forget).is_some()
        });
        // SAFETY: the context is borrowed, and is a primary one.
        unsafe { adopt(context.as_raw(), stream, true) }
    }

    /// As [`from_cust`](Self::from_cust), from driver handles. A null stream is the default stream.
    ///
    /// # Safety
    ///
    /// The stream belongs to the context, and both outlive the device and its buffers. If it is the
    /// per-thread default stream, one thread alone uses the device and its buffers.
    pub unsafe fn from_raw(context: CUcontext, stream: CUstream) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { adopt(context, Stream::shared(stream, || false), false) }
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
        self.lend(memory.as_device_ptr().as_raw(), memory.len(), |session| {
            // A graph cannot wait for what is outside it, and does not run yet.
            match session.refuse_capture("") {
                Err(Error::Captured { .. }) => return Ok(()),
                other => other?,
            }
            // SAFETY: a null stream is the current context's default one, and the point ends here.
            session.submit("wait for the default stream", false, |stream| unsafe {
                driver::cuStreamWaitEvent(stream, Point::after(ptr::null_mut(), false)?.0, 0)
            })
        })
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
        self.lend(address, len, |session| {
            let refuse = |reason| Err(Error::InvalidAddress { address, len, reason });
            let room = session.call("measure the borrowed memory", || room_at(address))?;
            if !address.is_multiple_of(align_of::<T>() as u64) {
                refuse("the address is misaligned")
            } else if len as u128 * size_of::<T>() as u128 > room.into() {
                refuse("they run past the end of their allocation")
            } else {
                Ok(())
            }
        })
    }

    /// A slice of memory that is this device's to use, and that passes `check` unless it is empty.
    fn lend<T: Plain>(
        &self,
        address: u64,
        len: usize,
        check: impl FnOnce(&Session) -> Result<()>,
    ) -> Result<Slice<'_, T>> {
        let gpu = (&*self.backend as &dyn Any).downcast_ref::<Gpu>();
        let Gpu { session, .. } = gpu.ok_or(Error::WrongDevice {
            needed: "a GPU: the simulator cannot use CUDA's memory",
        })?;
        if len == 0 || size_of::<T>() == 0 {
            return Ok(Slice::new(self, align_of::<T>() as u64, len));
        }
        match session.call("identify the borrowed memory", || is_ours(session, address))? {
            None => {
                Err(Error::InvalidAddress { address, len, reason: "CUDA did not allocate them" })
            }
            Some(false) => Err(Error::ForeignBuffer { parameter: "memory" }),
            Some(true) => check(session).map(|()| Slice::new(self, address, len)),
        }
    }
}

/// An attribute that is no wider than 64 bits.
fn attribute(attribute: CUpointer_attribute, address: u64) -> Outcome<u64> {
    // SAFETY: the local has room for it.
    get(|value: &mut u64| unsafe {
        driver::cuPointerGetAttribute((&raw mut *value).cast(), attribute, address)
    })
}

/// Whether the session's GPU and context hold the address, if CUDA knows it.
fn is_ours(session: &Session, address: u64) -> Outcome<Option<bool>> {
    Ok(match attribute(CU_POINTER_ATTRIBUTE_CONTEXT, address) {
        Err(Status::INVALID_VALUE) => None,
        // Memory from a stream-ordered pool belongs to no context, but still to one GPU.
        Ok(0) => {
            let ordinal = attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address)?;
            Some(card_at(ordinal as i32)?.0 == session.card.0)
        }
        context => Some(context? == session.context.addr() as u64),
    })
}

/// The bytes from an address to the end of its range.
fn room_at(address: u64) -> Outcome<u64> {
    let start = attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address)?;
    let end = start.saturating_add(attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, address)?);
    Ok(end.saturating_sub(address))
}

/// # Safety
///
/// The context is alive. Unless it `is_primary`, it outlives the device and its buffers.
unsafe fn adopt(context: CUcontext, stream: Stream, is_primary: bool) -> Result<Device> {
    count_gpus()?;
    let identify = || {
        // SAFETY: the caller's promise.
        let _current = unsafe { Current::enter(context) }?;
        // SAFETY: the pointer is to a local.
        get(|card| unsafe { driver::cuCtxGetDevice(card) }).map(Card)
    };
    let card = identify().map_err(|status| Error::Driver {
        action: "identify the context's GPU",
        cause: status.to_string(),
    })?;
    let info = describe(card)?;
    // Retained once more, so that it outlives the caller's handle.
    let primary = is_primary.then(|| Primary::retain(card.0)).transpose();
    let primary = primary.map_err(card.failed("open the GPU"))?;
    let session = Session::new(card, context, stream, primary);
    Gpu::device(info, session.map_err(card.failed("open the GPU"))?)
}
