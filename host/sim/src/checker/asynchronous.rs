//! The order of what ends later than it begins: copies, and arrivals that do not wait.
//!
//! A copy is an actor of its own. It is ordered after what its thread was when it began, and makes
//! its accesses when it lands, so whatever touched those bytes in between races with it: its own
//! thread too. Its accesses count as that thread's at the moment of the wait.

use super::clock::{Clock, ThreadId, Time};
use super::event::{Event, is};
use super::past::{Past, Viewpoint};
use super::{Actor, Checker, Conflict, slots_of};
use crate::Cause;
use std::ops::Range;

/// Marks a copy's thread in the shadow, so that program order does not apply. Clocks ignore it.
pub const COPY: ThreadId = 1 << 31;
/// No thread and no copy.
const NOBODY: ThreadId = 1 << 30;

/// What a copy is ordered after.
pub struct Begun {
    pub(super) past: Past,
    pub(super) time: Time,
    /// For a bulk copy, what of that a proxy fence has passed on: in global memory, and in shared.
    pub(super) fenced: Option<[Past; 2]>,
}

impl Begun {
    pub fn follows(&self, thread: ThreadId, time: Time) -> bool {
        self.past.holds(thread, time)
    }
}

/// What those who arrived at a barrier have left there, or a launch to those that follow it.
#[derive(Clone, Default)]
pub struct Left {
    pub(super) past: Past,
    pub(super) news: Clock,
}

impl Left {
    pub fn join(&mut self, other: &Left) {
        self.past.join(&other.past);
        self.news.join(&other.news);
    }

    pub fn holds(&self, thread: ThreadId, time: Time) -> bool {
        self.past.holds(thread, time)
    }
}

/// What one arrival at a split barrier is ordered after.
pub struct Heard(Clock);

impl Heard {
    pub fn holds(&self, thread: ThreadId, time: Time) -> bool {
        self.0.get(thread) >= time
    }
}

impl Conflict {
    /// The same, with the sides that are copies marked by a flag.
    pub fn with_copies_flagged(&self) -> Conflict {
        let flagged = |event: Event| match event.thread & COPY {
            0 => event,
            _ => Event { thread: event.thread & !COPY, flags: event.flags | is::COPY, ..event },
        };
        Conflict { first: flagged(self.first), second: flagged(self.second), ..*self }
    }
}

impl Checker {
    pub fn now(&self) -> Time {
        self.common.now
    }

    /// Whether the thread in `slot` has heard from `thread` since `time`.
    pub fn has_heard(&self, slot: u32, thread: ThreadId, time: Time) -> bool {
        self.threads[slot as usize].past.holds(thread, time)
    }

    /// Ends the moment, with all of it that is this thread's in its past.
    pub fn tick(&mut self, actor: &Actor) {
        let thread = &mut self.threads[actor.slot as usize];
        thread.past.advance(
            self.height,
            actor.thread / 32,
            1 << (actor.thread % 32),
            self.common.now,
        );
        self.common.now += 1;
        thread.since = self.common.now;
    }

    /// All that `actor` has done and heard of.
    pub fn heard(&mut self, actor: &Actor) -> Heard {
        self.tick(actor);
        Heard(self.threads[actor.slot as usize].past.as_run().clone())
    }

    pub fn begin_copy(&mut self, actor: &Actor) -> Begun {
        let time = self.common.now;
        self.tick(actor);
        Begun { past: self.threads[actor.slot as usize].past.clone(), time, fenced: None }
    }

    /// The read or the write of a copy that `actor` began, and whose end it can tell of from `ended`.
    pub fn land_copy(
        &mut self,
        (actor, begun): (&Actor, &Begun),
        ended: Time,
        bytes: Range<usize>,
        [write, is_shared]: [bool; 2],
    ) -> Option<Conflict> {
        let access = self.event(actor, if write { is::WRITE } else { is::READ });
        let access = Event { thread: actor.thread | COPY, time: ended, ..access };
        let (numbering, height, pinned) = (self.numbering, self.height, &self.common.fences.pinned);
        let past = begun.fenced.as_ref().map_or(&begun.past, |it| &it[usize::from(is_shared)]);
        let view = Viewpoint { thread: NOBODY, past, pinned, numbering, height };
        let (shadow, base, bytes) = self.common.shadows.of(bytes);
        let with_atomic = shadow.meet_words(&bytes, &access, &view);
        if actor.races_allowed {
            self.common.fences.pin_all();
            return None;
        }
        let found = shadow.plain_conflict(&bytes, write, &view).or(with_atomic);
        shadow.record(&bytes, &access, &view);
        let (other, offset) = found?;
        let lacks_fence = begun.fenced.is_some() && begun.follows(other.thread, other.time);
        let evident = lacks_fence.then_some(Cause::MissingProxyFence);
        let (first, second) = match other.time > begun.time {
            true => (Event { flags: access.flags | is::IN_FLIGHT, ..access }, other),
            false => (other, access),
        };
        Some(Conflict { first, second, offset: base + offset, evident })
    }

    /// These lanes of the warp whose first lane is `slot` and `thread` arrive at a barrier, and go on.
    pub fn leave_at_barrier(&mut self, slot: u32, thread: ThreadId, lanes: u32, left: &mut Left) {
        self.meet(slot, &[lanes]);
        for slot in slots_of(slot, &[lanes]) {
            let thread = &mut self.threads[slot];
            left.past.join(&thread.past);
            left.news.join(&thread.news);
            thread.since = self.common.now + 1;
        }
        left.past.advance(self.height, thread / 32, lanes, self.common.now);
        self.common.now += 1;
    }

    /// Orders the thread after what was `left` somewhere.
    pub fn follow(&mut self, slot: u32, left: &Left) {
        let thread = &mut self.threads[slot as usize];
        thread.past.join(&left.past);
        thread.news.join(&left.news);
        thread.since = self.common.now;
    }

    /// Adds all that the thread has heard of to `left`.
    pub fn leave(&self, slot: u32, left: &mut Left) {
        left.past.join(&self.threads[slot as usize].past);
    }

    /// A [`barrier`](Self::barrier) whose lanes also take what was `left` at it.
    pub fn named_barrier(&mut self, slot: u32, thread: ThreadId, masks: &[u32], left: &Left) {
        let Some(one) = slots_of(slot, masks).next() else { return };
        self.follow(one as u32, left);
        self.barrier(slot, thread, masks);
    }
}
