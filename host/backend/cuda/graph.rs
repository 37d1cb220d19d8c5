//! Graphs of our own. The work is noted first and captured last, so no user's code runs in a capture.

use std::cell::RefCell;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cust::sys::{CUgraphExec, CUstream, CUstreamCaptureMode};
use warpsync_kernels::__private::Parameter;
use warpsync_sim::Outcome as Checked;

use super::deadlines;
use super::driver::{self, Outcome, get};
use super::handles::Stream;
use super::kernels::{Kernels, Start};
use super::session::Aside;
use super::transfer::Command;
use super::waits::Waits;
use crate::Result;
use crate::backend::{Code, Plan, Recorded, Recorder, Sink, Transfer};

enum Step {
    Launch(Start, Vec<Parameter>),
    Transfer(Command),
}

pub(super) struct Recording {
    steps: RefCell<Vec<Step>>,
    /// Of each module that its launches with a time limit use.
    waits: RefCell<Vec<Waits>>,
    kernels: Arc<Kernels>,
}

impl Recording {
    pub fn new(kernels: &Arc<Kernels>) -> Self {
        Self { steps: RefCell::default(), waits: RefCell::default(), kernels: kernels.clone() }
    }

    /// The context must be current.
    fn capture(&self) -> Outcome<CUgraphExec> {
        let (stream, mode) =
            (Stream::create(0)?, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        // SAFETY: the stream is alive, and runs nothing. The pointers are to locals, or may be null.
        unsafe {
            driver::cuStreamBeginCapture_v2(stream.handle, mode)?;
            let captured = self.steps.borrow().iter().try_for_each(|step| match step {
                Step::Transfer(command) => command.put(stream.handle),
                Step::Launch(start, parameters) => {
                    let present = parameters.iter().filter(|bytes| !bytes.is_empty());
                    start.put(
                        &mut Vec::from_iter(present.map(|bytes| bytes.as_ptr())),
                        stream.handle,
                    )
                }
            });
            let graph = get(|graph| driver::cuStreamEndCapture(stream.handle, graph));
            let ready = captured.and(graph).and_then(|graph| {
                get(|it| {
                    driver::cuGraphInstantiate_v2(it, graph, ptr::null_mut(), ptr::null_mut(), 0)
                })
            });
            _ = graph.map(|graph| driver::cuGraphDestroy(graph));
            ready
        }
    }
}

impl Sink for Recording {
    unsafe fn launch(&self, plan: &Plan, code: Code) -> Result<Option<Checked>> {
        let session = &self.kernels.session;
        let now = session.call("make a stream", || session.aside(Aside::Now))?;
        let _current = session.enter()?;
        let (start, waits) = self.kernels.prepare(plan, code, now)?;
        if let Code::Module(_) = code {
            // SAFETY: the session keeps the stream, on which the module was told where to report faults.
            unsafe { session.synchronize(now) }?;
        }
        let mut known = self.waits.borrow_mut();
        let waits = waits.filter(|new| known.iter().all(|it| it.table != new.table));
        known.extend(waits);
        self.steps.borrow_mut().push(Step::Launch(start, plan.parameters(plan.grid_barrier)));
        Ok(None)
    }

    unsafe fn transfer(&self, transfer: &Transfer) -> Result<()> {
        self.steps.borrow_mut().push(Step::Transfer(Command::new(transfer)));
        Ok(())
    }
}

impl Recorder for Recording {
    fn finish(&self, limit: Option<Duration>) -> Result<Recorded> {
        let _current = self.kernels.session.enter_settled()?;
        let ready = self.capture().map_err(self.kernels.session.card.failed("make the graph"))?;
        Ok(Box::new(Graph {
            ready: ready.into(),
            limit,
            waits: self.waits.take(),
            kernels: self.kernels.clone(),
        }))
    }
}

pub(super) struct Graph {
    /// The driver does not let two threads use a graph at once.
    ready: Mutex<CUgraphExec>,
    limit: Option<Duration>,
    waits: Vec<Waits>,
    /// Keeps its modules loaded.
    kernels: Arc<Kernels>,
}

// SAFETY: the driver lets any thread use its handles, and the graph's is locked.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

impl Graph {
    /// # Safety
    ///
    /// As for [`crate::Device::replay`]. The stream is alive, and is of the current context.
    pub unsafe fn put(&self, stream: CUstream) -> Outcome {
        let ready = self.ready.lock().unwrap_or_else(PoisonError::into_inner);
        let limit = self.limit.map(|limit| ("graph", limit, self.waits.clone()));
        // SAFETY: the caller's promise.
        unsafe {
            deadlines::limited(&self.kernels.session, stream, limit, || {
                driver::cuGraphLaunch(*ready, stream)
            })
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let ready = *self.ready.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: this owns the graph, which the driver keeps until its replays have ended.
        self.kernels.session.free(|| unsafe { driver::cuGraphExecDestroy(ready) });
    }
}
