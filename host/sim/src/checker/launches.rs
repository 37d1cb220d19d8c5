//! What launches have in common when they are checked together, and how one follows another.
//!
//! Each has a checker of its own, with its own range of thread numbers. The one that runs holds the
//! [`Common`] part. A launch follows another as a thread follows a barrier: each of its threads
//! starts with all that the other's threads did and heard of.

use super::clock::{Clock, ThreadId};
use super::fences::Fences;
use super::past::Numbering;
use super::{Checker, Event, Left, Location, MAX_THREADS, Shadows, Sites, Time};
use crate::Scope;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

pub struct Common {
    pub(super) now: Time,
    pub(super) fences: Fences,
    pub shadows: Shadows,
    /// By address, the atomic words outside the shadows. They synchronize, and are not checked.
    pub(super) foreign: FxHashMap<usize, Location>,
    pub(super) sites: Sites,
    /// The latest synchronizing operations, oldest first.
    pub(super) journal: VecDeque<Event>,
    /// Of each launch, in the order of their numbers.
    pub(super) numberings: Vec<Numbering>,
    lineages: u64,
}

impl Default for Common {
    fn default() -> Common {
        let (fences, shadows, foreign, sites, journal, numberings) = Default::default();
        Common { now: 1, fences, shadows, foreign, sites, journal, numberings, lineages: 0 }
    }
}

impl Common {
    /// To be called when a thread of the host takes it up, and when it puts it down.
    pub fn change_hands(&mut self) {
        self.lineages = Clock::number_from(self.lineages);
    }

    pub(super) fn scope_between(numberings: &[Numbering], [one, other]: [ThreadId; 2]) -> Scope {
        numberings[numberings.partition_point(|it| it.first <= one) - 1].scope_between(one, other)
    }
}

impl Checker {
    /// One for a launch among others, which follows `start`.
    pub fn among(mut common: Common, start: Left, numbering: Numbering, slots: u32) -> Checker {
        common.numberings.push(numbering);
        let checker = Checker::with(common, numbering, Clock::height(MAX_THREADS / 32), slots);
        Checker { ends: Some([start.clone(), start]), ..checker }
    }

    /// What a launch follows by following this one, which has ended and had this many threads.
    pub fn end(&mut self, threads: u32) -> Left {
        let (mut end, first) =
            (self.ends.take().map(|[_, end]| end).unwrap_or_default(), self.numbering.first);
        let own = Clock::spanning(self.height, first / 32..(first + threads) / 32, self.common.now);
        end.past.join(&own.into());
        self.common.now += 1;
        end
    }
}
