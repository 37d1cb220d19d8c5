//! Says why two accesses race.
//!
//! It replays the journal from the first access on, following every way in which news of that
//! access could have reached the second thread had operations been stronger, and keeps the way
//! that needs the fewest repairs.

use super::clock::{ThreadId, Time};
use super::event::{Event, is};
use super::past::Numbering;
use super::{Checker, Common, Conflict, JOURNAL};
use crate::Cause;
use crate::model::lanes;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::hash::Hash;

/// The operations that would have to be stronger, each with what it lacks.
type Repairs = Vec<(Cause, Event)>;

/// Ways that cost this much are not followed.
const TOO_COSTLY: u32 = 20;

/// Widening an operation is the smaller change: its author did mean it to synchronize.
fn cost(repairs: &Repairs) -> u32 {
    repairs.iter().map(|(cause, _)| if *cause == Cause::ScopeTooNarrow { 2 } else { 3 }).sum()
}

/// News on its way through memory.
#[derive(Clone)]
struct Message {
    repairs: Repairs,
    /// The releasing operation.
    head: Event,
}

fn lacking(mut repairs: Repairs, cause: Cause, event: &Event) -> Repairs {
    if !repairs.iter().any(|(known, at)| *known == cause && at.site == event.site) {
        repairs.push((cause, *event));
    }
    repairs
}

fn keep_better<K: Hash + Eq>(best: &mut FxHashMap<K, Repairs>, key: K, repairs: Repairs) {
    if best.get(&key).map_or(TOO_COSTLY, cost) > cost(&repairs) {
        best.insert(key, repairs);
    }
}

#[derive(Default)]
struct Search<'a> {
    numberings: &'a [Numbering],
    /// The threads that could know of the first access.
    knowing: FxHashMap<ThreadId, Repairs>,
    /// What each thread's release fence has readied, and what its reads have left for an acquire.
    fenced: FxHashMap<ThreadId, Message>,
    pending: FxHashMap<ThreadId, Message>,
    /// By their time, the stores that carry the news.
    stores: FxHashMap<Time, (Event, Message)>,
}

impl Search<'_> {
    /// `repairs`, and those that would make the two operations morally strong.
    fn widened(&self, repairs: Repairs, pair: [&Event; 2]) -> Repairs {
        let needed = Common::scope_between(self.numberings, pair.map(|event| event.thread));
        let narrow = pair.into_iter().filter(|event| event.scope() < needed);
        narrow.fold(repairs, |repairs, event| lacking(repairs, Cause::ScopeTooNarrow, event))
    }

    fn acquire(&mut self, message: Message, by: &Event) {
        let mut repairs = self.widened(message.repairs, [&message.head, by]);
        if !by.is(is::ACQUIRE) {
            repairs = lacking(repairs, Cause::MissingAcquire, by);
        }
        keep_better(&mut self.knowing, by.thread, repairs);
    }

    fn fence(&mut self, fence: &Event) {
        if let Some(message) = self.pending.get(&fence.thread).filter(|_| fence.is(is::ACQUIRE)) {
            self.acquire(message.clone(), fence);
        }
        if let Some(repairs) = self.knowing.get(&fence.thread).filter(|_| fence.is(is::RELEASE)) {
            self.fenced.insert(fence.thread, Message { repairs: repairs.clone(), head: *fence });
        }
    }

    fn atomic(&mut self, access: &Event) {
        let source = self.stores.get(&access.detail).filter(|_| access.is(is::READ));
        let carried = source.map(|(store, message)| Message {
            repairs: self.widened(message.repairs.clone(), [store, access]),
            head: message.head,
        });
        if let Some(message) = carried.as_ref().filter(|_| !access.is(is::REDUCTION)) {
            self.acquire(message.clone(), access);
            let earlier = self.pending.get(&access.thread);
            if earlier.is_none_or(|earlier| cost(&earlier.repairs) >= cost(&message.repairs)) {
                self.pending.insert(access.thread, message.clone());
            }
        }
        if !access.is(is::WRITE) {
            return;
        }
        let own = self.knowing.get(&access.thread).cloned().map(|repairs| Message {
            repairs: match access.is(is::RELEASE) {
                true => repairs,
                false => lacking(repairs, Cause::MissingRelease, access),
            },
            head: *access,
        });
        let ways = [self.fenced.get(&access.thread).cloned(), carried, own].into_iter().flatten();
        if let Some(message) =
            ways.min_by_key(|way| (cost(&way.repairs), Reverse(way.head.scope())))
        {
            self.stores.insert(access.time, (*access, message));
        }
    }

    fn barrier(&mut self, warps: &[Event]) {
        let threads = || warps.iter().flat_map(|warp| lanes(warp.detail).map(|l| warp.thread + l));
        let known = threads().filter_map(|thread| self.knowing.get(&thread));
        if let Some(best) = known.min_by_key(|repairs| cost(repairs)).cloned() {
            threads().for_each(|thread| keep_better(&mut self.knowing, thread, best.clone()));
        }
    }
}

impl Checker {
    pub fn diagnose(&mut self, conflict: &Conflict) -> (Cause, Repairs) {
        let Conflict { first, second, .. } = conflict;
        if let Some(cause) = conflict.evident {
            return (cause, Vec::new());
        }
        if first.is(is::IN_FLIGHT) {
            return (Cause::UnawaitedCopy, Vec::new());
        }
        if first.is(is::ATOMIC) && second.is(is::ATOMIC) {
            return (Cause::ScopeTooNarrow, Vec::new());
        }

        let journal = self.common.journal.make_contiguous();
        let forgotten = journal.len() == JOURNAL && journal[0].time > first.time;
        let since = &journal[journal.partition_point(|event| event.time < first.time)..];
        let mut search = Search { numberings: &self.common.numberings, ..Search::default() };
        search.knowing.insert(first.thread, Vec::new());
        for events in since.chunk_by(|a, b| a.time == b.time) {
            match &events[0] {
                event if event.is(is::BARRIER) => search.barrier(events),
                event if event.is(is::FENCE) => search.fence(event),
                event => search.atomic(event),
            }
        }

        let repairs = search.knowing.remove(&second.thread).unwrap_or_default();
        let lacks = |cause| repairs.iter().any(|(lack, _)| *lack == cause);
        let cause = match (lacks(Cause::MissingRelease), lacks(Cause::MissingAcquire)) {
            (true, true) => Cause::MissingReleaseAndAcquire,
            (true, false) => Cause::MissingRelease,
            (false, true) => Cause::MissingAcquire,
            _ if lacks(Cause::ScopeTooNarrow) => Cause::ScopeTooNarrow,
            _ if forgotten => Cause::Unknown,
            _ if first.is(is::COPY) => Cause::UnawaitedCopy,
            _ => Cause::NoSynchronization,
        };
        (cause, repairs)
    }
}
