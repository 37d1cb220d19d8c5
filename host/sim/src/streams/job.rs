//! Work that waits on a stream, and the points between it.

use crate::seat::Ticket;
use crate::{Buffer, Options, Outcome, Report, Seat, Site};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// A launch or a copy, which can be run any number of times.
pub trait Work: Send + Sync {
    /// The memory that it may use.
    fn buffers(&self) -> Vec<Buffer<'_>>;

    /// How many of its threads may need a stack at once.
    fn stacks(&self, _options: &Options) -> u32 {
        0
    }

    /// Runs it, alone or else in this seat.
    ///
    /// # Errors
    /// Its report.
    fn run(
        &self,
        seat: Option<&Seat>,
        options: &Options,
        progress: &dyn Fn(u64),
    ) -> Result<Outcome, Box<Report>>;
}

/// How the host asked for some work.
#[derive(Clone, Copy)]
pub struct Order {
    /// The kernel's name, or the kind of copy.
    pub name: &'static str,
    /// Whether it is a copy or a fill.
    pub is_copy: bool,
    /// Whether the host orders it with all other such work on the same memory.
    pub is_safe: bool,
    /// Whether it may start before the launch ahead of it has ended.
    pub is_dependent: bool,
    /// The line that made it.
    pub site: Site,
    /// The line that replays its graph.
    pub replayed: Option<Site>,
}

/// A point in the device's work: for each stream, the number of the last job before it.
#[derive(Clone, Default)]
pub struct Mark(BTreeMap<u32, u64>);

impl Mark {
    pub(super) fn on(&self, stream: u32) -> u64 {
        self.0.get(&stream).copied().unwrap_or(0)
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = u64> {
        self.0.values().copied()
    }

    pub(super) fn advance(&mut self, stream: u32, job: u64) {
        self.0.insert(stream, job.max(self.on(stream)));
    }

    pub(super) fn join(&mut self, other: &Mark) {
        other.0.iter().for_each(|(&stream, &job)| self.advance(stream, job));
    }

    pub(super) fn covers(&self, other: &Mark) -> bool {
        other.0.iter().all(|(&stream, &job)| self.on(stream) >= job)
    }
}

pub struct Job {
    pub ticket: Ticket,
    pub after: Mark,
    /// For a dependent launch: the launch ahead of it, and what it follows in spite of an early start.
    pub overlaps: Option<(u64, Mark)>,
    pub work: Arc<dyn Work>,
}

#[derive(Default)]
pub struct Queues {
    /// For each stream that has any, the jobs that have not started.
    pub waiting: BTreeMap<u32, VecDeque<Job>>,
    pub done: Mark,
}

impl Queues {
    pub fn push(&mut self, job: Job) {
        self.waiting.entry(job.ticket.stream).or_default().push_back(job);
    }

    /// Pushes a job in the place of the last one that is done on its stream.
    pub fn push_again(&mut self, job: Job) {
        self.done.0.insert(job.ticket.stream, job.ticket.number - 1);
        self.push(job);
    }

    pub fn pop(&mut self, stream: u32) -> Job {
        let queue = self.waiting.get_mut(&stream);
        let job = queue.and_then(VecDeque::pop_front).expect("an empty queue is removed");
        self.waiting.retain(|_, queue| !queue.is_empty());
        job
    }

    /// The jobs that could start now.
    pub fn ready(&self) -> impl Iterator<Item = &Job> {
        self.waiting.values().map(|queue| &queue[0]).filter(|job| self.done.covers(&job.after))
    }
}
