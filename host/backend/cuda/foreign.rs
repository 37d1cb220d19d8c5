//! Contexts, streams and memory that are the caller's.

use std::mem;
use std::sync::Arc;

use cust::context::Context;
use cust::sys::CUpointer_attribute::{self, *};
use cust::sys::{CUcontext, CUstream};

use super::driver::{self, Outcome, Status, get};
use super::fault::Card;
use super::handles::{Current, Primary, Stream};
use super::open::{card_at, count_gpus, describe};
use super::{Gpu, GpuStream, Session};
use crate::backend::Opened;
use crate::{Error, Result};

impl Gpu {
    // Inline, as its caller is.
    #[inline]
    pub fn from_cust(context: &Context, stream: Arc<cust::stream::Stream>) -> Result<Opened> {
        // If ours is the last share, we destroy the stream: `cust` would read the status as an enum.
        let stream = Stream::shared(stream.as_inner(), || {
            Arc::into_inner(stream).map(mem::forget).is_some()
        });
        // SAFETY: the context is borrowed, and is a primary one.
        unsafe { adopt(context.as_raw(), stream, true) }
    }

    /// # Safety
    ///
    /// The stream belongs to the context, and both outlive the device and its buffers.
    pub unsafe fn from_raw(context: CUcontext, stream: CUstream) -> Result<Opened> {
        // SAFETY: the caller's promise.
        unsafe { adopt(context, Stream::shared(stream, || false), false) }
    }

    /// Whether this GPU and context hold the address, if CUDA knows it.
    pub fn holds(&self, address: u64) -> Result<Option<bool>> {
        self.session.call("identify the borrowed memory", || is_ours(&self.session, address))
    }

    /// The bytes from an address to the end of its range.
    pub fn room_at(&self, address: u64) -> Result<u64> {
        self.session.call("measure the borrowed memory", || {
            let start = attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address)?;
            let end = start.saturating_add(attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, address)?);
            Ok(end.saturating_sub(address))
        })
    }

    /// # Safety
    ///
    /// The stream is alive for as long as the result is used.
    pub unsafe fn stream_from_raw(
        &self,
        stream: CUstream,
    ) -> Result<Box<dyn crate::backend::Stream>> {
        // SAFETY: the caller's promise, and the pointer is to a local.
        let context = || get(|context| unsafe { driver::cuStreamGetCtx(stream, context) });
        if self.session.call("identify the stream", context)? != self.session.context {
            return Err(Error::WrongDevice { needed: "a stream of this device's GPU and context" });
        }
        Ok(Box::new(GpuStream::new(&self.kernels, Stream::shared(stream, || false), true)))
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

/// # Safety
///
/// The context is alive. Unless it `is_primary`, it outlives the device and its buffers.
unsafe fn adopt(context: CUcontext, stream: Stream, is_primary: bool) -> Result<Opened> {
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
    let gpu =
        Gpu::new(info, Session::new(card, context, primary).map_err(card.failed("open the GPU"))?)?;
    let stream = Box::new(GpuStream::new(&gpu.kernels, stream, true));
    Ok((Arc::new(gpu), stream))
}
