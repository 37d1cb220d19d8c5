//! The simulator's streams, the points on them, and its graphs.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use warpsync_sim::Outcome;
use warpsync_sim::streams::{self, Order};

use super::turn::{Core, State, error_of, require_outside_launch};
use super::work::{self, Job};
use crate::Result;
use crate::backend::{
    Code, Line, Mark, Passing, Plan, Purpose, Recorded, Recorder, Sink, Stream, Transfer,
};

pub(super) struct Lane {
    pub core: Arc<Core>,
    pub number: u32,
}

impl Lane {
    /// The wait is in the same turn, so no other thread's work comes between.
    fn put(
        &self,
        state: &mut State,
        (order, work): Job,
        waits: bool,
        progress: &dyn Fn(u64),
    ) -> Result<Option<Outcome>> {
        let streams = &mut state.streams;
        let outcome = streams.enqueue(self.number, order, work, progress).map_err(error_of);
        // Work that has run and failed counts as waited for too.
        if waits || outcome.is_err() {
            let waited = streams.wait(&streams.mark(self.number), progress).map_err(error_of)?;
            return outcome.map(|outcome| outcome.or(Some(waited)));
        }
        outcome
    }
}

impl Sink for Lane {
    unsafe fn launch(&self, plan: &Plan, code: Code) -> Result<Option<Outcome>> {
        let state = &mut self.core.turn()?;
        let job = work::kernel(&self.core, state, plan, code)?;
        self.put(state, job, plan.purpose == Purpose::Run, plan.progress)
    }

    unsafe fn transfer(&self, transfer: &Transfer) -> Result<()> {
        self.put(&mut *self.core.turn()?, work::transfer(transfer), transfer.waits, &|_| {})
            .map(drop)
    }
}

impl Stream for Lane {
    fn key(&self) -> u64 {
        self.number.into()
    }

    fn capture(&self) -> Result<Option<u64>> {
        require_outside_launch().map(|()| None)
    }

    fn mark(&self) -> Result<Mark> {
        Ok(Arc::new(Point(self.core.turn()?.streams.mark(self.number), self.core.clone())))
    }

    fn follow(&self, mark: &Mark) -> Result<()> {
        let Point(mark, _) = (&**mark as &dyn Any).downcast_ref().expect("it is this device's");
        self.core.turn().map(|mut turn| turn.streams.follow(self.number, mark))
    }

    fn note_wait(&self, line: Line, recorded: Option<(u64, Line)>) -> Result<()> {
        let recorded = recorded.map(|(key, line)| (key as u32, line));
        self.core.turn().map(|mut turn| turn.streams.note_wait(self.number, line, recorded))
    }

    unsafe fn replay(&self, graph: &Recorded, line: Line) -> Result<()> {
        let Graph { jobs, last } = graph.downcast_ref().expect("it is this device's");
        let state = &mut self.core.turn()?;
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        state.streams.follow(self.number, &last);
        let result = jobs.iter().try_for_each(|(order, work)| {
            let job = (Order { replayed: Some(line), ..*order }, work.clone());
            self.put(state, job, false, &|_| {}).map(drop)
        });
        *last = state.streams.mark(self.number);
        result
    }

    fn synchronize(&self) -> Result<()> {
        self.mark()?.wait()
    }

    fn time(&self, work: Box<dyn FnOnce() -> Result<()> + '_>) -> Result<Duration> {
        self.synchronize()?;
        let start = Instant::now();
        work().and_then(|()| self.synchronize()).map(|()| start.elapsed())
    }
}

struct Point(streams::Mark, Arc<Core>);

impl Passing for Point {
    fn wait(&self) -> Result<()> {
        self.1.turn()?.streams.wait(&self.0, &|_| {}).map(drop).map_err(error_of)
    }

    fn is_passed(&self) -> bool {
        self.1.turn().is_ok_and(|turn| turn.streams.is_awaited(&self.0))
    }
}

pub(super) struct Recording {
    core: Arc<Core>,
    jobs: RefCell<Vec<Job>>,
}

struct Graph {
    jobs: Vec<Job>,
    /// The end of its last replay, which the next follows, as on a GPU.
    last: Mutex<streams::Mark>,
}

impl Recording {
    pub fn new(core: &Arc<Core>) -> Self {
        Self { core: core.clone(), jobs: RefCell::default() }
    }
}

impl Sink for Recording {
    unsafe fn launch(&self, plan: &Plan, code: Code) -> Result<Option<Outcome>> {
        let job = work::kernel(&self.core, &mut *self.core.turn()?, plan, code)?;
        self.jobs.borrow_mut().push(job);
        Ok(None)
    }

    unsafe fn transfer(&self, transfer: &Transfer) -> Result<()> {
        self.jobs.borrow_mut().push(work::transfer(transfer));
        Ok(())
    }
}

impl Recorder for Recording {
    fn finish(&self, _: Option<Duration>) -> Result<Recorded> {
        Ok(Box::new(Graph { jobs: self.jobs.take(), last: Mutex::default() }))
    }
}
