//! A context, which any number of threads and streams may use.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cust::sys::{CUcontext, CUstream};

use super::driver::{self, Outcome, get};
use super::fault::Card;
use super::handles::{Current, Point, Primary, Relaxed, Stream};
use crate::backend::Passing;
use crate::{Error, Result};

pub(super) struct Session {
    pub card: Card,
    pub context: CUcontext,
    /// What [`driver::context_id`] gives until the context is reset.
    pub context_id: u64,
    asides: Mutex<[Option<Stream>; 3]>,
    /// Dropped after the streams. Without it, the context is the caller's to keep alive.
    _primary: Option<Primary>,
}

/// A stream of our own, which no user's work is on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aside {
    /// Its work starts before any other's.
    Urgent,
    /// For short work that is waited for at once.
    Now,
    /// It frees the memory that several streams have used, after them all.
    Frees,
}

// SAFETY: the driver lets any thread use a context and its streams, also at the same time.
unsafe impl Send for Session {}
// SAFETY: as above.
unsafe impl Sync for Session {}

impl Session {
    pub fn new(card: Card, context: CUcontext, primary: Option<Primary>) -> Outcome<Self> {
        // SAFETY: the context is alive.
        let context_id = unsafe { driver::context_id(context) }?;
        Ok(Self { card, context, context_id, asides: Mutex::default(), _primary: primary })
    }

    /// Whether the context has been reset, which has destroyed all of ours in it.
    pub fn is_reset(&self) -> Outcome<bool> {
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

    /// Makes the context current, unless it is lost. That is enough for calls that only enqueue.
    #[inline]
    pub fn enter(&self) -> Result<Current> {
        self.card.require_not_lost()?;
        self.require_not_reset()?;
        // SAFETY: the context outlives the session.
        unsafe { Current::enter(self.context) }.map_err(self.card.failed("use the GPU's context"))
    }

    /// As [`enter`](Self::enter), for calls that allocate, load, ask or wait.
    pub fn enter_relaxed(&self) -> Result<(Relaxed, Current)> {
        let current = self.enter()?;
        Ok((Relaxed::enter().map_err(self.card.failed("use the GPU's context"))?, current))
    }

    /// The same, for calls that may wait for every stream of the card.
    pub fn enter_settled(&self) -> Result<(Relaxed, Current)> {
        if self.card.has_deadlines() {
            self.call("finish the launch", || self.card.settle())?;
        }
        self.enter_relaxed()
    }

    /// Makes any driver calls in the context.
    pub fn call<T>(&self, action: &'static str, calls: impl FnOnce() -> Outcome<T>) -> Result<T> {
        let _current = self.enter_relaxed()?;
        calls().map_err(self.card.failed(action))
    }

    /// For a destructor: makes the calls unless the context is lost, and else leaks. A fault that they
    /// meet stays with the driver, for the next call to report.
    pub fn free(&self, calls: impl FnOnce() -> Outcome) {
        if self.card.is_lost() || self.is_reset() == Ok(true) {
            return;
        }
        // SAFETY: the context outlives the session.
        let entered =
            unsafe { Current::enter(self.context) }.and_then(|it| Ok((Relaxed::enter()?, it)));
        let _ = entered.and_then(|_current| calls());
    }

    /// The same, for calls that may wait for every stream of the card.
    pub fn free_settled(&self, calls: impl FnOnce() -> Outcome) {
        self.free(|| {
            self.card.settle().and_then(|()| if self.card.is_lost() { Ok(()) } else { calls() })
        });
    }

    /// The context must be current.
    pub fn aside(&self, kind: Aside) -> Outcome<CUstream> {
        let mut all = self.asides.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match &mut all[kind as usize] {
            Some(stream) => stream.handle,
            // The driver takes the nearest priority that it has.
            none => {
                none.insert(Stream::create(if kind == Aside::Urgent { i32::MIN } else { 0 })?)
                    .handle
            }
        })
    }

    /// Returns once waiting for the stream cannot block behind a launch with a time limit.
    ///
    /// # Safety
    ///
    /// The stream is alive, and is of this context.
    pub unsafe fn watch(&self, stream: CUstream) -> Result<()> {
        if !self.card.has_deadlines() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let is_idle = || driver::has_ended(unsafe { driver::cuStreamQuery(stream) });
        self.call("finish the launch", || self.card.watch_until(is_idle))
    }

    /// # Safety
    ///
    /// As for [`watch`](Self::watch).
    pub unsafe fn synchronize(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.watch(stream)?;
            self.call("finish the launch", || driver::cuStreamSynchronize(stream))
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_reset() == Ok(true) {
            let asides = self.asides.get_mut().unwrap_or_else(PoisonError::into_inner);
            asides.iter_mut().flatten().for_each(Stream::abandon);
        }
    }
}

/// A point on a stream of a session's.
pub(super) struct Event {
    pub point: ManuallyDrop<Point>,
    /// Keeps the event's context alive.
    session: Arc<Session>,
}

impl Event {
    /// The point is of the session's context.
    pub fn new(point: Point, session: &Arc<Session>) -> Self {
        Self { point: ManuallyDrop::new(point), session: session.clone() }
    }

    pub fn of(mark: &crate::backend::Mark) -> &Self {
        (&**mark as &dyn std::any::Any).downcast_ref().expect("it is this device's")
    }

    /// For a destructor, in the context: waits, unless the card is lost meanwhile.
    pub fn await_quietly(&self) -> Outcome {
        self.session.card.watch_until(|| self.point.is_passed())?;
        if self.session.card.is_lost() {
            return Ok(());
        }
        // SAFETY: the event is alive.
        unsafe { driver::cuEventSynchronize(self.point.0) }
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

impl Passing for Event {
    fn wait(&self) -> Result<()> {
        self.session.call("wait for the GPU", || self.await_quietly())?;
        self.session.card.require_not_lost()
    }

    fn is_passed(&self) -> bool {
        let mut is_passed = false;
        self.session.free(|| self.point.is_passed().map(|answer| is_passed = answer));
        is_passed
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
