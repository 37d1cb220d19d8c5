//! A context and a stream, which any number of threads may use.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cust::sys::{CUcontext, CUstream, CUstreamCaptureStatus};

use super::driver::{self, Outcome, get};
use super::fault::Card;
use super::handles::{Current, Point, Primary, Stream};
use crate::{Error, Result};

/// How much work may be queued behind a launch with a time limit. Much more would block the driver.
const MOST_QUEUED: u32 = 128;

pub(super) struct Session {
    pub card: Card,
    pub context: CUcontext,
    /// What [`driver::context_id`] gives until the context is reset.
    pub context_id: u64,
    /// Locked while an operation is submitted, so that its steps are adjacent on the stream.
    submitting: Mutex<()>,
    /// The operations since the stream was last watched to its end.
    queued: AtomicU32,
    stream: Stream,
    urgent: Mutex<Option<Stream>>,
    /// Dropped after the streams. Without it, the context is the caller's to keep alive.
    _primary: Option<Primary>,
}

// SAFETY: the driver lets any thread use a context and its streams, also at the same time.
unsafe impl Send for Session {}
// SAFETY: as above.
unsafe impl Sync for Session {}

impl Session {
    pub fn new(
        card: Card,
        context: CUcontext,
        stream: Stream,
        primary: Option<Primary>,
    ) -> Outcome<Self> {
        // SAFETY: the context is alive.
        let context_id = unsafe { driver::context_id(context) }?;
        let (submitting, queued, urgent) = Default::default();
        Ok(Self {
            card,
            context,
            context_id,
            submitting,
            queued,
            stream,
            urgent,
            _primary: primary,
        })
    }

    /// Whether the context has been reset, which has destroyed all of ours in it.
    fn is_reset(&self) -> Outcome<bool> {
        // SAFETY: the context outlives the session.
        unsafe { driver::context_id(self.context) }.map(|id| id != self.context_id)
    }

    pub fn require_not_reset(&self) -> Result<()> {
        let action = "use the GPU's context";
        if self.is_reset().map_err(self.card.failed(action))? {
            let cause =
                "it has been reset, which freed this device's memory: open the device again";
            return Err(Error::Driver { action, cause: cause.into() });
        }
        Ok(())
    }

    /// Makes the context current, unless it is lost.
    pub fn enter(&self) -> Result<Current> {
        self.card.require_not_lost()?;
        self.require_not_reset()?;
        // SAFETY: the context outlives the session.
        unsafe { Current::enter(self.context) }.map_err(self.card.failed("use the GPU's context"))
    }

    /// Makes driver calls in the context.
    pub fn call<T>(&self, action: &'static str, calls: impl FnOnce() -> Outcome<T>) -> Result<T> {
        let _current = self.enter()?;
        calls().map_err(self.card.failed(action))
    }

    /// As [`enter`](Self::enter), before calls that may wait for every stream of the card.
    pub fn enter_settled(&self) -> Result<Current> {
        if self.card.has_deadlines() {
            self.call("finish the launch", || self.card.settle())?;
        }
        self.enter()
    }

    /// Puts work on the stream. With `wait`, what was put there has ended on return, even if a
    /// later step of the work was refused.
    pub fn submit<T>(
        &self,
        action: &'static str,
        wait: bool,
        work: impl FnOnce(CUstream) -> Outcome<T>,
    ) -> Result<T> {
        // A copy that is waited for can block inside the driver.
        if wait || self.queued.fetch_add(1, Relaxed) >= MOST_QUEUED {
            self.watch_stream()?;
        }
        self.call(action, || {
            let turn = self.submitting.lock().unwrap_or_else(PoisonError::into_inner);
            let submitted = work(self.stream.handle);
            drop(turn);
            let drained = if wait { self.drain() } else { Ok(()) };
            submitted.and_then(|result| drained.map(|()| result))
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        self.watch_stream()?;
        self.call("finish the launch", || self.drain())
    }

    /// For a destructor: calls `free` once the stream's work has ended, and else leaks. A fault in
    /// that work stays with the card, for the next call to report.
    pub fn free(&self, free: impl FnOnce() -> Outcome) {
        if self.card.is_lost() || self.is_reset() == Ok(true) {
            return;
        }
        // SAFETY: the context outlives the session.
        if let Ok(_current) = unsafe { Current::enter(self.context) }
            && self.card.settle().is_ok()
            && !self.card.is_lost()
        {
            let _ = self.drain().and_then(|()| free());
        }
    }

    /// An error if the stream is being captured into a graph, which stays valid.
    pub fn refuse_capture(&self, work: &'static str) -> Result<()> {
        if self.is_captured()? { Err(Error::Captured { work }) } else { Ok(()) }
    }

    pub fn is_captured(&self) -> Result<bool> {
        // The status is read as a number, since a later driver may have more.
        let status = self.call("ask whether the stream is captured", || {
            // SAFETY: the stream is alive, and the local has the enum's size.
            get(|status: &mut u32| unsafe {
                driver::cuStreamIsCapturing(self.stream.handle, (&raw mut *status).cast())
            })
        })?;
        Ok(status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as u32)
    }

    /// A second stream, whose work starts before any other's. The context must be current.
    pub fn urgent_stream(&self) -> Outcome<CUstream> {
        let mut urgent = self.urgent.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match &*urgent {
            Some(stream) => stream.handle,
            // The driver takes the nearest priority that it has.
            None => urgent.insert(Stream::create(i32::MIN)?).handle,
        })
    }

    /// Returns once waiting for the stream cannot block behind a launch with a time limit.
    fn watch_stream(&self) -> Result<()> {
        self.queued.store(0, Relaxed);
        if !self.card.has_deadlines() {
            return Ok(());
        }
        // SAFETY: the stream outlives the session.
        let is_idle = || driver::has_ended(unsafe { driver::cuStreamQuery(self.stream.handle) });
        self.call("finish the launch", || self.card.watch_until(is_idle))
    }

    fn drain(&self) -> Outcome {
        // SAFETY: the stream outlives the session.
        unsafe { driver::cuStreamSynchronize(self.stream.handle) }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_reset() == Ok(true) {
            self.stream.abandon();
            let urgent = self.urgent.get_mut().unwrap_or_else(PoisonError::into_inner);
            urgent.iter_mut().for_each(Stream::abandon);
        }
    }
}

/// A point on a session's stream.
pub(super) struct Event {
    point: ManuallyDrop<Point>,
    /// Keeps the event's context alive.
    session: Arc<Session>,
}

impl Event {
    /// The point after all that is on the stream.
    pub fn now(session: &Arc<Session>) -> Result<Self> {
        // SAFETY: the stream is the session's, which this keeps.
        let point =
            session.submit("record an event", false, |at| unsafe { Point::after(at, true) })?;
        Ok(Self { point: ManuallyDrop::new(point), session: session.clone() })
    }

    pub fn wait(&self) -> Result<()> {
        let (action, Self { point, session }) = ("wait for the GPU", self);
        session.call(action, || session.card.watch_until(|| point.is_passed()))?;
        // SAFETY: the event is alive.
        session.call(action, || unsafe { driver::cuEventSynchronize(point.0) })
    }

    /// Waits, and gives the GPU's time from `start` to this point.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        self.wait()?;
        // SAFETY: both events are alive, and the pointer is to a local.
        let elapsed =
            |time: &mut _| unsafe { driver::cuEventElapsedTime(time, start.point.0, self.point.0) };
        let milliseconds = self.session.call("read the timer", || get(elapsed))?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.session.is_reset() != Ok(true) {
            // SAFETY: nothing uses it after this.
            unsafe { ManuallyDrop::drop(&mut self.point) }
        }
    }
}
