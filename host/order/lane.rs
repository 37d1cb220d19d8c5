//! A stream, with the points on it that other work may have to follow.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::lock;
use crate::Result;
use crate::backend::{Mark, Stream};

/// The end of some work on a lane. It is marked only once something may have to wait for it.
pub(super) struct Point {
    pub lane: u64,
    /// With no mark, the work has ended.
    mark: OnceLock<Option<Mark>>,
}

impl Point {
    fn on(lane: u64) -> Arc<Self> {
        Arc::new(Self { lane, mark: OnceLock::new() })
    }

    /// If another thread is still submitting the work, this waits until it has.
    pub fn mark(&self) -> Option<&Mark> {
        self.mark.wait().as_ref()
    }

    pub fn is_passed(&self) -> bool {
        self.mark.get().is_some_and(|mark| mark.as_ref().is_none_or(|mark| mark.is_passed()))
    }
}

pub(super) struct Lane {
    pub id: u64,
    /// It is not used once the lane has an `end`, since the caller may have destroyed it.
    pub stream: Box<dyn Stream>,
    state: Mutex<State>,
    end: OnceLock<Option<Mark>>,
}

struct State {
    /// The point after the work that has no mark yet.
    open: Arc<Point>,
    /// Whether there is any such work, and whether it has made a buffer.
    has_work: bool,
    has_birth: bool,
    /// The mark after the work before that.
    last: Option<Mark>,
}

/// The right to put work on a lane.
pub(super) struct Turn<'a> {
    lane: &'a Lane,
    state: MutexGuard<'a, State>,
    /// Whether others count on a mark at the end of this turn, however it ends.
    owes_mark: bool,
}

impl Lane {
    pub fn new(id: u64, stream: Box<dyn Stream>) -> Self {
        let state = State { open: Point::on(id), has_work: false, has_birth: false, last: None };
        Self { id, stream, state: state.into(), end: OnceLock::new() }
    }

    pub fn turn(&self) -> Turn<'_> {
        Turn { lane: self, state: lock(&self.state), owes_mark: false }
    }

    /// The caller has the turn.
    pub fn follow(&self, point: &Point) -> Result<()> {
        let mark = (point.lane != self.id).then(|| point.mark()).flatten();
        mark.map_or(Ok(()), |mark| self.stream.follow(mark))
    }

    /// Returns whether it could mark its end.
    pub fn retire(&self) -> bool {
        let mut turn = self.turn();
        turn.tail().map(|end| self.end.set(end)).is_some()
    }

    /// For a destructor that cannot do its job while the stream is captured.
    pub fn postpone(&self, job: impl Any + Send + Sync) {
        let job = Arc::new(job);
        if self.stream.keep(job.clone()).is_err() {
            std::mem::forget(job);
        }
    }

    fn is_captured(&self) -> bool {
        self.stream.capture().map_err(|error| self.stream.defer(error)).is_ok_and(|id| id.is_some())
    }
}

impl Turn<'_> {
    /// Whether some memory names the point that has no mark yet.
    pub fn is_awaited(&self) -> bool {
        Arc::strong_count(&self.state.open) > 1
    }

    /// The point by which a buffer that was made in this turn is ready.
    pub fn birth(&mut self) -> Arc<Point> {
        self.state.has_birth = true;
        self.safe_work(false)
    }

    pub fn safe_work(&mut self, needs_mark: bool) -> Arc<Point> {
        (self.state.has_work, self.owes_mark) = (true, needs_mark);
        self.state.open.clone()
    }

    /// Another stream's launch waits for a new buffer, and must not thereby wait for this launch.
    pub fn before_launch(&mut self) -> Result<()> {
        if self.state.has_birth && self.is_awaited() {
            self.mark()?;
        }
        self.state.has_work = true;
        Ok(())
    }

    pub fn end(mut self, is_drained: bool) -> Result<()> {
        match is_drained {
            true => self.close(None),
            false if self.owes_mark => self.mark()?,
            false => {}
        }
        Ok(())
    }

    /// If the driver refuses a mark, the work is waited for instead.
    pub fn mark(&mut self) -> Result<()> {
        let stream = &self.lane.stream;
        let mark =
            stream.mark().inspect_err(|_| _ = stream.synchronize().map_err(|it| stream.defer(it)));
        self.close(mark.as_ref().ok().cloned());
        mark.map(drop)
    }

    fn close(&mut self, last: Option<Mark>) {
        _ = self.state.open.mark.set(last.clone());
        *self.state =
            State { open: Point::on(self.lane.id), has_work: false, has_birth: false, last };
        self.owes_mark = false;
    }

    /// For a destructor: the mark after all its work, if one is needed. `None` if a capture is in the way.
    pub fn tail(&mut self) -> Option<Option<Mark>> {
        if self.state.has_work && self.lane.is_captured() {
            return None;
        } else if self.state.has_work {
            self.mark().unwrap_or_else(|error| self.lane.stream.defer(error));
        }
        Some(self.state.last.clone())
    }

    /// For a destructor: the stream, if it can take work that runs now.
    pub fn live_stream(&self) -> Option<&dyn Stream> {
        (self.lane.end.get().is_none() && !self.lane.is_captured()).then_some(&*self.lane.stream)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.owes_mark {
            self.mark().unwrap_or_else(|error| self.lane.stream.defer(error));
        }
    }
}

/// The lanes that may have work which uses something.
#[derive(Default)]
pub(super) struct Lanes(pub Vec<Arc<Lane>>);

impl Lanes {
    pub fn has(&self, lane: &Lane) -> bool {
        self.0.iter().any(|it| it.id == lane.id)
    }

    /// A program may take up a caller's stream anew for each call, so this forgets those that are done.
    pub fn add(&mut self, lane: &Arc<Lane>) {
        if self.0.len() >= 8 && self.0.len().is_power_of_two() {
            let is_busy = |end: &Option<Mark>| end.as_ref().is_some_and(|end| !end.is_passed());
            self.0.retain(|lane| lane.end.get().is_none_or(is_busy));
        }
        self.0.push(lane.clone());
    }

    pub fn ends(&self) -> impl Iterator<Item = Mark> {
        self.0.iter().filter_map(|lane| lane.end.get()?.clone())
    }
}
