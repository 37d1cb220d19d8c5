//! The streams of a simulated device: what each has to run, and what that must follow.
//!
//! While there is one stream, work runs at once and alone. After that it waits until the host does.
//! Then [`batch`] runs it by turns under one checker, whose records last until the host has waited
//! for every stream.

mod batch;
mod early;
mod job;

pub use job::{Mark, Order, Work};

use crate::seat::{EventWait, Ticket};
use crate::{Options, Outcome, Report, Site};
use batch::{Batch, Past};
use job::{Job, Queues};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
struct Stream {
    /// What its next job must follow.
    after: Mark,
    waits: Vec<EventWait>,
}

/// They are numbered from 0.
pub struct Streams {
    options: Options,
    streams: Vec<Stream>,
    queues: Queues,
    /// All that the host has enqueued, and what of that it has waited for.
    made: Mark,
    awaited: Mark,
    jobs: u64,
    failures: u64,
    past: Option<Past>,
    /// The streams that lost work to a failure which no wait for them has reported.
    failed: FxHashMap<u32, Box<Report>>,
}

// SAFETY: every `Rc` that `past` reaches is reached by nothing else, once a batch has ended.
unsafe impl Send for Streams {}

impl Streams {
    /// With no stream.
    pub fn new(options: Options) -> Streams {
        let (streams, queues, made, awaited, past, failed) = Default::default();
        Streams { options, streams, queues, made, awaited, jobs: 0, failures: 0, past, failed }
    }

    /// Makes another.
    pub fn open(&mut self) -> u32 {
        self.streams.push(Stream::default());
        self.streams.len() as u32 - 1
    }

    /// The point after all that is on a stream.
    pub fn mark(&self, stream: u32) -> Mark {
        self.streams[stream as usize].after.clone()
    }

    /// Has a stream's later work follow a point.
    pub fn follow(&mut self, stream: u32, mark: &Mark) {
        self.streams[stream as usize].after.join(mark);
    }

    /// Notes, for reports, that the line `site` has a stream wait for an event.
    pub fn note_wait(&mut self, stream: u32, site: Site, recorded: Option<(u32, Site)>) {
        let waits = &mut self.streams[stream as usize].waits;
        waits.retain(|wait| wait.recorded.map(|it| it.0) != recorded.map(|it| it.0));
        waits.push(EventWait { site, recorded });
    }

    /// Whether the host has waited for a point.
    pub fn is_awaited(&self, mark: &Mark) -> bool {
        self.awaited.covers(mark)
    }

    /// How many waits have met a failure.
    pub fn failures(&self) -> u64 {
        self.failures
    }

    /// Puts work on a stream. If the device has no other, the work is done, and this is its outcome.
    ///
    /// # Errors
    /// The report of such work, or why this cannot be checked.
    pub fn enqueue(
        &mut self,
        stream: u32,
        order: Order,
        work: Arc<dyn Work>,
        progress: &dyn Fn(u64),
    ) -> Result<Option<Outcome>, Box<Report>> {
        let (is_alone, Order { name, is_copy, is_safe, site, replayed }) =
            (self.streams.len() == 1, order);
        let (Stream { after, waits }, number) = (&mut self.streams[stream as usize], self.jobs + 1);
        let ticket = Ticket { number, stream, name, is_copy, site, replayed, waits: waits.clone() };
        let mut job = Job { ticket, after: after.clone(), work };
        job.after.join(&self.awaited);
        if is_alone {
            early::note(&job, is_safe, self.awaited.on(stream));
        } else {
            early::require_after(&job, is_safe, &self.options)?;
        }
        self.jobs = number;
        after.advance(stream, number);
        self.made.advance(stream, number);
        if !is_alone {
            self.queues.push(job);
            return Ok(None);
        }
        self.queues.done.advance(stream, number);
        job.work.run(None, &self.options, progress).map(Some)
    }

    /// Runs all that comes before a point, and whatever else the seed picks. Gives the outcome of
    /// the latest job, if that runs, and `progress` hears of that job's blocks.
    ///
    /// # Errors
    /// The report of the first work to fail, on any stream. What had to follow that is dropped.
    pub fn wait(&mut self, mark: &Mark, progress: &dyn Fn(u64)) -> Result<Outcome, Box<Report>> {
        let batch = Batch::new(&self.options, &mut self.queues, self.jobs, progress);
        let (result, lost) = batch.run(&mut self.past, mark);
        self.awaited.join(mark);
        if let Err(report) = &result {
            self.failed.extend(lost.into_iter().map(|stream| (stream, report.clone())));
            self.awaited.join(&self.made);
            self.failures += 1;
        }
        if self.awaited.covers(&self.made) {
            self.past = None;
        }
        let earlier =
            self.failed.extract_if(|&stream, _| mark.on(stream) > 0).min_by_key(|it| it.0);
        result.and_then(|outcome| earlier.map_or(Ok(outcome), |(_, report)| Err(report)))
    }

    /// Runs all that nobody has waited for.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait), but for failures that have been reported.
    pub fn drain(&mut self) -> Result<(), Box<Report>> {
        self.failed.clear();
        self.wait(&self.made.clone(), &|_| {}).map(drop)
    }
}
