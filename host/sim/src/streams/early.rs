//! Work that ran alone, before its device had a second stream.
//!
//! Its accesses were not kept. So later work on the same memory must follow it, or is refused. A
//! dependent launch cannot follow it, and is checked against a stand-in.

use super::job::{Job, Work};
use crate::copy::check_accesses;
use crate::memory::EarlyUse;
use crate::seat::Ticket;
use crate::{Buffer, Fault, Options, Outcome, Report, Seat};
use std::sync::Arc;

/// The host has waited for the jobs up to number `awaited`.
pub fn note(Job { ticket, work, .. }: &Job, is_safe: bool, awaited: u64) {
    for Buffer { memory, range, .. } in work.buffers() {
        let mut uses = memory.early.get();
        let last = &mut uses[usize::from(!is_safe)];
        let [start, end] =
            last.filter(|last| last.number > awaited).map_or([usize::MAX, 0], |it| it.bytes);
        let bytes = [start.min(range.start), end.max(range.end)];
        *last =
            Some(EarlyUse { number: ticket.number, name: ticket.name, site: ticket.site, bytes });
        memory.early.set(uses);
        memory.has_changed.set(false);
    }
}

/// Reads all the memory that a launch could reach, and writes those buffers that it changed.
struct StandIn(Arc<dyn Work>, Vec<bool>);

/// For the job that has just run.
pub fn stand_in(job: Job) -> Job {
    let writes = job.work.buffers().iter().map(|buffer| buffer.memory.has_changed.get()).collect();
    let ticket = Ticket { is_stand_in: true, ..job.ticket };
    Job { ticket, work: Arc::new(StandIn(job.work, writes)), ..job }
}

impl Work for StandIn {
    fn buffers(&self) -> Vec<Buffer<'_>> {
        self.0.buffers()
    }

    fn run(
        &self,
        seat: Option<&Seat>,
        options: &Options,
        _: &dyn Fn(u64),
    ) -> Result<Outcome, Box<Report>> {
        let accesses = self.buffers().into_iter().zip(self.1.iter().copied());
        seat.map(|seat| check_accesses(seat, accesses.collect(), options)).transpose()?;
        Ok(Outcome::default())
    }
}

pub fn require_after(job: &Job, is_safe: bool, options: &Options) -> Result<(), Box<Report>> {
    let Job { ticket, after, work, .. } = job;
    let unordered = work.buffers().into_iter().find_map(|Buffer { memory, range, .. }| {
        let mut uses = memory.early.get().into_iter().skip(is_safe.into()).flatten();
        uses.find(|it| {
            it.number > after.on(0) && it.bytes[0].max(range.start) < it.bytes[1].min(range.end)
        })
    });
    let Some(EarlyUse { name, site, .. }) = unordered.filter(|_| options.checked) else {
        return Ok(());
    };
    let reason = format!(
        "`{}` at {} has memory in common with `{name}` at {site}, and does not follow it. That was \
         checked alone, since the device had one stream then. Order the two with an event, or make \
         the streams first",
        ticket.name, ticket.site
    );
    let (faults, launch) = (vec![Fault::CannotRun { reason }], Some(ticket.enqueued()));
    Err(Box::new(Report { faults, launch, ..Report::blank(ticket.name, &options.replay) }))
}
