//! Work that ran alone, before its device had a second stream.
//!
//! Its accesses were not kept. So later work on the same memory must follow it, or is refused.

use super::job::Job;
use crate::memory::EarlyUse;
use crate::{Buffer, Fault, Options, Report};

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
    }
}

pub fn require_after(job: &Job, is_safe: bool, options: &Options) -> Result<(), Box<Report>> {
    let Job { ticket, after, work } = job;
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
