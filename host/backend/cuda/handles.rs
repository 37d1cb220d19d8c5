//! Driver handles that are given back when dropped. A failure to give one back has nobody to tell.

use std::ptr;

use cust::sys::{
    CUcontext, CUdevice, CUevent, CUevent_flags, CUstream, CUstream_flags, CUstreamCaptureMode,
};

use super::driver::{self, Outcome, get};

/// Puts back the thread's current context when dropped, so that the caller's own code keeps its own.
pub(super) struct Current(CUcontext);

impl Current {
    /// # Safety
    ///
    /// The context is alive.
    pub unsafe fn enter(context: CUcontext) -> Outcome<Self> {
        // SAFETY: the pointer is to a local.
        let previous = get(|previous| unsafe { driver::cuCtxGetCurrent(previous) })?;
        if previous == context {
            return Ok(Self(ptr::null_mut()));
        }
        // SAFETY: the caller's promise.
        unsafe { driver::cuCtxSetCurrent(context) }.map(|()| Self(previous))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it was this thread's current context a moment ago.
            let _ = unsafe { driver::cuCtxSetCurrent(self.0) };
        }
    }
}

/// While it lives, this thread's calls do not spoil a capture that some other stream is in.
pub(super) struct Relaxed(CUstreamCaptureMode);

impl Relaxed {
    pub fn enter() -> Outcome<Self> {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the pointer is to a local, and the thread's mode is one of the three that can be set.
        unsafe { driver::cuThreadExchangeStreamCaptureMode(&mut mode) }.map(|()| Self(mode))
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        // SAFETY: as in `enter`.
        let _ = unsafe { driver::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

/// A share in a GPU's primary context, which is the one that `cust` and the CUDA runtime use.
pub(super) struct Primary {
    pub context: CUcontext,
    card: CUdevice,
}

impl Primary {
    pub fn retain(card: CUdevice) -> Outcome<Self> {
        // SAFETY: the pointer is to a local.
        let context = get(|context| unsafe { driver::cuDevicePrimaryCtxRetain(context, card) })?;
        Ok(Self { context, card })
    }

    pub fn enter(&self) -> Outcome<Current> {
        // SAFETY: this keeps the context alive.
        unsafe { Current::enter(self.context) }
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: this gives back the share that `retain` took.
        let _ = unsafe { driver::cuDevicePrimaryCtxRelease_v2(self.card) };
    }
}

/// A stream that may have other owners.
pub(super) struct Stream {
    pub handle: CUstream,
    /// Gives up our share, and says whether it was the last.
    release: Option<Box<dyn FnOnce() -> bool + Send + Sync>>,
}

// SAFETY: the driver lets any thread use a stream, also at the same time.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    /// A stream of the current context, which does not wait for the default stream. The lower the
    /// priority, the sooner its work starts; 0 is the usual one.
    pub fn create(priority: i32) -> Outcome<Self> {
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the pointer is to a local.
        let handle =
            get(|handle| unsafe { driver::cuStreamCreateWithPriority(handle, flags, priority) })?;
        Ok(Self::shared(handle, || true))
    }

    pub fn shared(
        handle: CUstream,
        release: impl FnOnce() -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { handle, release: Some(Box::new(release)) }
    }

    /// For a stream that went with its context: gives up our share, and destroys nothing.
    pub fn abandon(&mut self) {
        self.release.take().map(|release| release());
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.release.take().is_some_and(|release| release()) {
            // SAFETY: the stream has no other owner.
            let _ = unsafe { driver::cuStreamDestroy_v2(self.handle) };
        }
    }
}

/// A point on a stream.
pub(super) struct Point(pub CUevent);

// SAFETY: the driver lets any thread use an event, also at the same time.
unsafe impl Send for Point {}
// SAFETY: as above.
unsafe impl Sync for Point {}

impl Point {
    /// The point after all that is on the stream. One that `is_timed` costs the GPU more.
    ///
    /// # Safety
    ///
    /// The stream is alive and of the current context, which outlives the point.
    pub unsafe fn after(stream: CUstream, is_timed: bool) -> Outcome<Self> {
        let flags = if is_timed { 0 } else { CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        // SAFETY: the pointer is to a local.
        let point = Self(get(|handle| unsafe { driver::cuEventCreate(handle, flags) })?);
        // SAFETY: the caller's promise.
        unsafe { driver::cuEventRecord(point.0, stream) }.map(|()| point)
    }

    pub fn is_passed(&self) -> Outcome<bool> {
        // SAFETY: the event is alive.
        driver::has_ended(unsafe { driver::cuEventQuery(self.0) })
    }
}

impl Drop for Point {
    fn drop(&mut self) {
        // SAFETY: this owns the event, which the driver keeps until the stream has passed it.
        let _ = unsafe { driver::cuEventDestroy_v2(self.0) };
    }
}
