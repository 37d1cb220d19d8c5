//! The seam between one launch's engine and the streams, which run several launches by turns.
//!
//! Each such launch is a coroutine. Its engine [pauses](Seat::pause) when its turn is over, or when it
//! can do nothing until another launch does.

use crate::checker::{Common, Left, ThreadId};
use crate::program::{Fatal, Origin};
use crate::schedule::Turn;
use crate::{Cause, Enqueued, Memory, Place, Repair, Site, ThreadAt};
use corosensei::Yielder;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, Weak};

/// Where a launch or a copy came from.
#[derive(Clone)]
pub struct Ticket {
    /// Its number on the device, from 1.
    pub number: u64,
    pub stream: u32,
    pub name: &'static str,
    pub is_copy: bool,
    pub is_dependent: bool,
    /// Whether it only stands in for a launch that has run already.
    pub is_stand_in: bool,
    pub site: Site,
    pub replayed: Option<Site>,
    /// Its stream's latest wait for an event of each other stream, and for one of none.
    pub waits: Vec<EventWait>,
}

#[derive(Clone, Copy)]
pub struct EventWait {
    pub site: Site,
    /// The stream on which the event had been recorded, and the line that did that.
    pub recorded: Option<(u32, Site)>,
}

impl Ticket {
    pub fn enqueued(&self) -> Enqueued {
        let (name, source, replayed) =
            (self.name.into(), self.site.into(), self.replayed.map(Into::into));
        Enqueued { name, is_copy: self.is_copy, stream: self.stream, source, replayed }
    }

    /// The event that may have been meant to put this after `other`, with which it is not ordered.
    pub fn failed_wait(&self, other: &Ticket) -> Option<Repair> {
        let early = self.waits.iter().filter_map(|wait| wait.recorded);
        let mut early =
            early.filter(|&(stream, _)| stream == other.stream && other.number < self.number);
        let never = self.waits.iter().find(|wait| wait.recorded.is_none());
        let (cause, site) = (early.next().map(|(_, site)| (Cause::EarlyEvent, site)))
            .or(never.map(|wait| (Cause::UnrecordedEvent, wait.site)))?;
        let by = ThreadAt { block: [0; 3], thread: [0; 3], source: site.into(), launch: None };
        Some(Repair { cause, by })
    }
}

/// What reports need of a launch, also after its end.
pub struct Member {
    pub ticket: Ticket,
    pub threads: Range<ThreadId>,
    pub thread_at: Box<dyn Fn(ThreadId, Origin) -> ThreadAt>,
    /// Each buffer's name, its addresses and the size of an element.
    pub buffers: Vec<(String, Range<usize>, usize)>,
}

impl Member {
    pub fn place(&self, address: usize) -> Option<Place> {
        let (name, addresses, size) = self.buffers.iter().find(|it| it.1.contains(&address))?;
        let index = ((address - addresses.start) / size.max(&1)) as u64;
        Some(Place { buffer: name.clone(), index, shared: false })
    }
}

/// All that is kept of the launches since the device was last idle.
#[derive(Default)]
pub struct House {
    pub common: Common,
    /// By the address of its token, each allocation and its first offset in the shadows.
    shadowed: FxHashMap<usize, (Weak<()>, usize)>,
    /// In the order of their threads.
    pub members: Vec<Member>,
}

impl House {
    /// The number of threads so far, which is the first of the next launch.
    pub fn threads(&self) -> ThreadId {
        self.members.last().map_or(0, |member| member.threads.end)
    }

    pub fn member_with(&self, thread: ThreadId) -> &Member {
        &self.members[self.members.partition_point(|member| member.threads.end <= thread)]
    }

    pub fn shadow_of(&mut self, memory: &Memory) -> Result<usize, Fatal> {
        let key = Arc::as_ptr(&memory.token).addr();
        if let Some(&(_, offset)) = self.shadowed.get(&key) {
            return Ok(offset);
        }
        let freed = self.shadowed.extract_if(|_, (token, _)| token.strong_count() == 0);
        freed.for_each(|(_, (_, offset))| self.common.shadows.remove(offset));
        let offset = self.common.shadows.add(memory.len())?;
        self.shadowed.insert(key, (Arc::downgrade(&memory.token), offset));
        Ok(offset)
    }
}

/// Why a launch pauses.
#[derive(Clone, Copy, PartialEq)]
pub enum Why {
    TurnOver,
    /// None of its threads can run, unless it wakes those that seem to spin.
    Idle,
    /// It is in a deadlock, unless another launch changes memory.
    Stuck,
    Ended,
}

pub struct Pause {
    pub why: Why,
    /// The words of global memory that its atomic operations have changed since the last pause.
    pub changed: Vec<usize>,
    /// Whether it has changed any memory, or ended a thread.
    pub has_advanced: bool,
    pub has_faults: bool,
    pub turns: Vec<Turn>,
    pub steps: u64,
    /// Whether it has a thread that could go on; and under a written schedule, where.
    pub running: Option<Option<ThreadAt>>,
    /// At the end, what a launch follows by following it.
    pub left: Option<(Left, Chained)>,
}

/// What a launch has done about its neighbours on its stream.
#[derive(Clone, Copy, Default)]
pub struct Chained {
    /// Whether some thread has waited for the one before.
    pub has_waited: bool,
    /// Whether some thread has let the next start, and had not waited.
    pub let_early: bool,
}

/// What a launch is to do next.
#[derive(Clone, Copy)]
pub enum Go {
    Steps(u64),
    Follow(Turn),
    GiveUp,
}

pub struct Leave {
    pub go: Go,
    /// What the other launches' pauses have said since its own.
    pub changed: Vec<usize>,
    pub have_advanced: bool,
}

/// A launch's place among those of other streams.
pub struct Seat {
    pub(crate) ticket: Ticket,
    pub(crate) house: Rc<RefCell<House>>,
    /// What it follows, and what a thread does once it has waited for the launch before.
    pub(crate) start: Left,
    pub(crate) previous: Left,
    /// That of the coroutine on whose stack this is.
    pub(crate) yielder: *const Yielder<Leave, Pause>,
}

impl Seat {
    pub(crate) fn pause(&self, pause: Pause) -> Leave {
        // SAFETY: a seat is lent only to the work of its own coroutine, which the yielder outlives.
        unsafe { &*self.yielder }.suspend(pause)
    }
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ticket.enqueued().fmt(f)
    }
}
