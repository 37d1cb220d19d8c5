//! The streams of a simulated device: what each has to run, and what that must follow.
//!
//! While there is one stream, work runs at once and alone. After that it waits until the host does, as
//! does all from a dependent launch up to the host's next wait.
//! Then `batch` runs it by turns under one checker, whose records last until the host has waited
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
    /// If its latest job is a launch: that one's number, and what the stream has waited for since.
    latest: Option<(u64, Mark)>,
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
    /// The latest job, if that is a launch which ran alone, and the host has not waited since.
    unrecorded: Option<Job>,
    /// The streams that lost work to a failure which no wait for them has reported.
    failed: FxHashMap<u32, Box<Report>>,
}

// SAFETY: every `Rc` that `past` reaches is reached by nothing else, once a batch has ended.
unsafe impl Send for Streams {}

impl Streams {
    /// With no stream.
    pub fn new(options: Options) -> Streams {
        let (streams, queues, made, awaited, past, unrecorded, failed) = Default::default();
        Streams {
            options,
            streams,
            queues,
            made,
            awaited,
            jobs: 0,
            failures: 0,
            past,
            unrecorded,
            failed,
        }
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
        let Stream { after, latest, .. } = &mut self.streams[stream as usize];
        after.join(mark);
        latest.iter_mut().for_each(|(_, since)| since.join(mark));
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
        let Order { name, is_copy, is_safe, is_dependent, site, replayed } = order;
        let is_idle = self.past.is_none() && self.queues.waiting.is_empty();
        let is_alone = self.streams.len() == 1 && is_idle && !is_dependent;
        let (Stream { after, waits, latest }, number) =
            (&mut self.streams[stream as usize], self.jobs + 1);
        let ticket = Ticket {
            number,
            stream,
            name,
            is_copy,
            is_dependent,
            is_stand_in: false,
            site,
            replayed,
            waits: waits.clone(),
        };
        let overlaps = latest.clone().filter(|_| is_dependent);
        let mut job = Job { ticket, after: after.clone(), overlaps, work };
        job.after.join(&self.awaited);
        job.overlaps.iter_mut().for_each(|(_, since)| since.join(&self.awaited));
        if is_alone {
            early::note(&job, is_safe, self.awaited.on(stream));
        } else {
            early::require_after(&job, is_safe, &self.options)?;
        }
        if let Some(ahead) = self.unrecorded.take_if(|it| it.ticket.stream == stream)
            && is_dependent
        {
            self.queues.push_again(early::stand_in(ahead));
        }
        (self.jobs, *latest) = (number, (!is_copy).then(|| (number, Mark::default())));
        after.advance(stream, number);
        self.made.advance(stream, number);
        if !is_alone {
            self.queues.push(job);
            return Ok(None);
        }
        self.queues.done.advance(stream, number);
        let outcome = job.work.run(None, &self.options, progress)?;
        self.unrecorded = (!is_copy).then_some(job);
        Ok(Some(outcome))
    }

    /// Runs all that comes before a point, and whatever else the seed picks. Gives the outcome of
    /// the latest job, if that runs, and `progress` hears of that job's blocks.
    ///
    /// # Errors
    /// The report of the first work to fail, on any stream. What had to follow that is dropped.
    pub fn wait(&mut self, mark: &Mark, progress: &dyn Fn(u64)) -> Result<Outcome, Box<Report>> {
        self.unrecorded.take_if(|job| mark.on(job.ticket.stream) >= job.ticket.number);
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
