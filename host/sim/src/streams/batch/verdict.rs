//! Makes one report of the failures in a batch.

use crate::seat::{Pause, Why};
use crate::streams::job::{Job, Queues};
use crate::{Buffer, Fault, Outcome, Report, ThreadAt};

/// How many unfinished launches, and how many preemptions, a report lists.
const LISTED: [usize; 2] = [8, 16];

#[derive(Default)]
pub struct Verdict {
    pub outcome: Outcome,
    report: Option<Box<Report>>,
    /// The stream and number of each job that failed.
    failed: Vec<(u32, u64)>,
    has_faults: bool,
    /// The last launch to take a step, if its thread could have gone on, and where that was.
    running: Option<(u64, Option<ThreadAt>)>,
    /// How often such a one was set aside for another launch, and where.
    preemptions: u64,
    preempted: Vec<ThreadAt>,
}

impl Verdict {
    pub fn is_clean(&self) -> bool {
        !self.has_faults
    }

    pub fn is_stuck(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.is_stuck())
    }

    pub fn note(&mut self, Job { ticket, .. }: &Job, pause: &Pause) {
        if self.is_clean() && pause.steps > 0 {
            if let Some((_, at)) = self.running.take().filter(|it| it.0 != ticket.number) {
                self.preemptions += 1;
                self.preempted.extend(at.filter(|_| self.preempted.len() < LISTED[1]));
            }
            let named = |at| ThreadAt { launch: Some(ticket.enqueued().into()), ..at };
            let running = pause.running.clone().filter(|_| pause.why == Why::TurnOver);
            self.running = running.map(|at| (ticket.number, at.map(named)));
        }
        self.has_faults |= pause.has_faults;
    }

    /// Of the jobs after the first to fail, only races are kept: the rest may be its effects.
    pub fn fail<'a>(
        &mut self,
        job: &Job,
        mut report: Box<Report>,
        others: impl Iterator<Item = &'a Job>,
    ) {
        self.has_faults = true;
        self.failed.push((job.ticket.stream, job.ticket.number));
        let Some(first) = &mut self.report else {
            if report.is_stuck() {
                report.launch = Some(job.ticket.enqueued());
                let sharing = others.filter(|other| have_memory_in_common(job, other));
                report.unfinished =
                    sharing.take(LISTED[0]).map(|it| it.ticket.enqueued()).collect();
            }
            return self.report = Some(report);
        };
        for fault in report.faults {
            if let Some([a, b]) = sides(&fault).map(|sides| sides.map(|by| &by.source))
                && !first
                    .faults
                    .iter()
                    .filter_map(sides)
                    .any(|[x, y]| [&y.source, &x.source] == [a, b])
            {
                first.faults.push(fault);
            }
        }
    }

    /// After a failure, drops the jobs that wait. Gives also the streams that have lost any.
    pub fn finish(self, queues: &mut Queues) -> (Result<Outcome, Box<Report>>, Vec<u32>) {
        let Some(mut report) = self.report else { return (Ok(self.outcome), Vec::new()) };
        // A race between launches is the likely cause of whatever else went wrong.
        report
            .faults
            .sort_by_key(|fault| sides(fault).is_none_or(|[first, _]| first.launch.is_none()));
        report.preemptions += self.preemptions;
        report.preempted.extend(self.preempted);
        report.preempted.truncate(LISTED[1]);
        let dropped = std::mem::take(&mut queues.waiting).into_values().flatten();
        let lost =
            self.failed.into_iter().chain(dropped.map(|it| (it.ticket.stream, it.ticket.number)));
        let lost = lost.inspect(|&(stream, number)| queues.done.advance(stream, number));
        (Err(report), lost.map(|(stream, _)| stream).collect())
    }
}

fn sides(fault: &Fault) -> Option<[&ThreadAt; 2]> {
    match fault {
        Fault::Race { first, second, .. } => Some([&first.by, &second.by]),
        _ => None,
    }
}

fn have_memory_in_common(one: &Job, other: &Job) -> bool {
    let (ours, theirs) = (one.work.buffers(), other.work.buffers());
    let overlap = |a: &Buffer, b: &Buffer| {
        std::ptr::eq(a.memory, b.memory)
            && a.range.start.max(b.range.start) < a.range.end.min(b.range.end)
    };
    ours.iter().any(|a| theirs.iter().any(|b| overlap(a, b)))
}
