//! A context and a stream, and the meaning of the driver's status codes on them.

use std::any::Any;
use std::ptr;

use cust::error::CudaError;
use cust::sys::{self, CUcontext, CUresult, CUstream};

use super::fault;
use crate::{Error, Result};

pub(super) struct Session {
    card: cust::device::Device,
    pub context: CUcontext,
    pub stream: CUstream,
    /// Whatever keeps the context and the stream alive.
    _owner: Box<dyn Any>,
}

/// Puts back the thread's current context when dropped, so that the caller's own code keeps its own.
pub(super) struct Current(CUcontext);

impl Current {
    pub fn save() -> Self {
        let mut context = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { sys::cuCtxGetCurrent(&mut context) };
        Self(context)
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it was this thread's current context a moment ago.
            unsafe { sys::cuCtxSetCurrent(self.0) };
        }
    }
}

pub(super) fn failed(action: &'static str) -> impl Fn(CudaError) -> Error {
    move |error| Error::Driver { action, cause: format!("{error:?}") }
}

impl Session {
    pub fn new(
        card: cust::device::Device,
        context: CUcontext,
        stream: CUstream,
        owner: Box<dyn Any>,
    ) -> Result<Self> {
        let session = Self { card, context, stream, _owner: owner };
        session.enter()?;
        Ok(session)
    }

    /// Makes the context current, unless it is lost.
    pub fn enter(&self) -> Result<Current> {
        fault::require_not_lost(self.card)?;
        let previous = Current::save();
        // SAFETY: the owner keeps the context alive.
        self.check("use the GPU's context", unsafe { sys::cuCtxSetCurrent(self.context) })?;
        Ok(previous)
    }

    pub fn check(&self, action: &'static str, status: CUresult) -> Result<()> {
        if status == CUresult::CUDA_SUCCESS {
            return Ok(());
        }
        let cause = format!("{status:?}");
        Err(if fault::is_fatal(status) {
            fault::lose(self.card, cause)
        } else {
            Error::Driver { action, cause }
        })
    }

    /// Makes a driver call that takes the stream.
    pub fn submit(
        &self,
        action: &'static str,
        call: impl FnOnce(CUstream) -> CUresult,
    ) -> Result<()> {
        let _current = self.enter()?;
        self.check(action, call(self.stream))
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the owner keeps the stream alive.
        self.submit("finish the launch", |stream| unsafe { sys::cuStreamSynchronize(stream) })
    }

    pub fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: callers pass memory of this device's, which is not freed before the stream drains.
        self.submit("zero memory", |stream| unsafe {
            sys::cuMemsetD8Async(address, 0, bytes, stream)
        })
    }

    /// The address at which this GPU's kernels report a fault.
    pub fn fault_record(&self) -> Result<u64> {
        fault::record_address(self.card).map_err(|status| Error::Driver {
            action: "map the fault record",
            cause: format!("{status:?}"),
        })
    }
}
