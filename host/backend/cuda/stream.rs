//! A stream of the driver's: ours, or the caller's.

use std::any::Any;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use cust::sys::CUstream;
use warpsync_sim::Outcome as Checked;

use super::driver::{self, Outcome};
use super::graph::Graph;
use super::handles::{self, Point};
use super::kernels::{Kernels, Start};
use super::session::{Event, Session};
use super::spares::Spares;
use super::transfer::Command;
use super::{capture, deadlines};
use crate::backend::{Code, Line, Mark, Plan, Recorded, Sink, Stream, Transfer};
use crate::{Error, Result};

/// How much work may be queued behind a launch with a time limit. Much more would block the driver.
const MOST_QUEUED: u32 = 128;

pub(crate) struct GpuStream {
    stream: handles::Stream,
    /// Only the caller's own can be captured.
    pub(super) is_foreign: bool,
    pub(super) spares: Spares,
    /// Whether it has allocated since its last launch. That may still be using the same memory, as a
    /// buffer that has been dropped, so the next must not start early.
    pub(super) has_allocated: AtomicBool,
    /// The operations since the stream was last watched to its end.
    queued: AtomicU32,
    kernels: Arc<Kernels>,
}

impl GpuStream {
    pub(super) fn new(kernels: &Arc<Kernels>, stream: handles::Stream, is_foreign: bool) -> Self {
        Self {
            stream,
            is_foreign,
            spares: Spares::default(),
            has_allocated: false.into(),
            queued: 0.into(),
            kernels: kernels.clone(),
        }
    }

    fn session(&self) -> &Arc<Session> {
        &self.kernels.session
    }

    /// It is alive while `self` may be used.
    pub(super) fn handle(&self) -> CUstream {
        self.stream.handle
    }

    /// Counts an operation, and makes sure that the driver will not block on it behind a launch that hangs.
    pub(super) fn make_room(&self) -> Result<()> {
        // Turns on a stream are taken one at a time, and a miscount does no harm.
        let queued = (self.queued.load(Relaxed) + 1) % MOST_QUEUED;
        self.queued.store(queued, Relaxed);
        if queued != 0 || !self.session().card.has_deadlines() || self.capture()?.is_some() {
            return Ok(());
        }
        // SAFETY: the stream is alive.
        unsafe { self.session().watch(self.handle()) }
    }

    /// For calls that only enqueue.
    pub(super) fn put<T>(
        &self,
        action: &'static str,
        calls: impl FnOnce(CUstream) -> Outcome<T>,
    ) -> Result<T> {
        self.make_room()?;
        let _current = self.session().enter()?;
        calls(self.handle()).map_err(self.session().card.failed(action))
    }

    fn event(&self, is_timed: bool) -> Result<Event> {
        let _current = self.session().enter()?;
        // SAFETY: the stream is the session's, which the event keeps.
        let point = unsafe { Point::after(self.handle(), is_timed) };
        Ok(Event::new(
            point.map_err(self.session().card.failed("record an event"))?,
            self.session(),
        ))
    }

    /// Has later work wait for what is on the default stream now. It is not being captured.
    pub fn follow_default_stream(&self) -> Result<()> {
        // SAFETY: a null stream is the current context's default one, and the point ends here.
        self.put("wait for the default stream", |stream| unsafe {
            driver::cuStreamWaitEvent(stream, Point::after(ptr::null_mut(), false)?.0, 0)
        })
    }
}

impl Sink for GpuStream {
    unsafe fn launch(&self, plan: &Plan, code: Code) -> Result<Option<Checked>> {
        if plan.time_limit.is_some() && self.capture()?.is_some() {
            return Err(Error::Captured { work: "a launch with a time limit" });
        }
        self.make_room()?;
        let (session, stream) = (self.session(), self.handle());
        let _current = session.enter()?;
        let put = |mut start: Start| {
            start.is_dependent &= !self.has_allocated.load(Relaxed);
            // SAFETY: the caller vouches for the kernel, whose own signature shaped the parameters.
            let launched = unsafe { start.put(&mut plan.addresses(), stream) };
            launched.inspect(|()| self.has_allocated.store(false, Relaxed))
        };
        if let Some(start) = self.kernels.usual(plan, code) {
            return put(start).map(|()| None).map_err(session.card.failed("launch the kernel"));
        }
        let (start, waits) = self.kernels.prepare(plan, code, stream)?;
        let limit =
            plan.time_limit.map(|limit| (plan.descriptor.name, limit, Vec::from_iter(waits)));
        // SAFETY: the stream is alive, and is of the current context.
        let launched = unsafe { deadlines::limited(session, stream, limit, || put(start)) };
        launched.map(|()| None).map_err(session.card.failed("launch the kernel"))
    }

    unsafe fn transfer(&self, transfer: &Transfer) -> Result<()> {
        let (command, session, stream) = (Command::new(transfer), self.session(), self.handle());
        // SAFETY: the caller's promise, and a long pattern is waited for.
        let put = |stream| unsafe { command.put(stream) };
        if !transfer.waits {
            return self.put(command.action(), put);
        }
        // SAFETY: the stream is alive.
        unsafe {
            // Such a copy can block inside the driver.
            session.watch(stream)?;
            // What was put there has ended on return, even if a later step was refused.
            session.call(command.action(), || put(stream).and(driver::cuStreamSynchronize(stream)))
        }
    }
}

impl Stream for GpuStream {
    fn key(&self) -> u64 {
        self.handle().addr() as u64
    }

    fn capture(&self) -> Result<Option<u64>> {
        if !self.is_foreign {
            return Ok(None);
        }
        let (_current, action) = (self.session().enter()?, "ask whether the stream is captured");
        // SAFETY: the stream is alive.
        unsafe { capture::of(self.handle()) }.map_err(self.session().card.failed(action))
    }

    fn keep(&self, kept: Arc<dyn Any + Send + Sync>) -> Result<()> {
        // SAFETY: the stream is alive, and this is asked only of one that is captured.
        self.session()
            .call("tie memory to the graph", || unsafe { capture::keep(self.handle(), kept) })
    }

    fn mark(&self) -> Result<Mark> {
        Ok(Arc::new(self.event(false)?))
    }

    fn follow(&self, mark: &Mark) -> Result<()> {
        let event = Event::of(mark).point.0;
        // SAFETY: both are alive.
        self.put("wait for an event", |stream| unsafe {
            driver::cuStreamWaitEvent(stream, event, 0)
        })
    }

    unsafe fn replay(&self, graph: &Recorded, _: Line) -> Result<()> {
        let graph: &Graph = graph.downcast_ref().expect("it is this device's");
        // SAFETY: the caller's promise.
        self.put("replay the graph", |stream| unsafe { graph.put(stream) })
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { self.session().synchronize(self.handle()) }
    }

    fn time(&self, work: Box<dyn FnOnce() -> Result<()> + '_>) -> Result<Duration> {
        let start = self.event(true)?;
        work()?;
        self.event(true)?.since(&start)
    }

    fn defer(&self, error: Error) {
        if matches!(error, Error::Panic { .. } | Error::OutOfBounds { .. } | Error::TimedOut { .. })
        {
            self.session().card.give_up(error);
        }
    }
}

impl Drop for GpuStream {
    fn drop(&mut self) {
        self.spares.release(self.handle());
        if self.session().is_reset() == Ok(true) {
            self.stream.abandon();
        }
    }
}
