//! Holds split barriers to the rules of `mbarrier`, whatever they are made of.
//!
//! Their atomic operations order memory. Here, the phase that an operation belongs to must not
//! depend on timing: it has to be ordered after some wait for the phase before, and each wait has
//! to be ordered before the end of the next phase.

mod bytes;

use super::Engine;
pub use bytes::Bytes;

use super::grid::At;
use crate::checker::{Heard, ThreadId, Time};
use crate::model::Word;
use crate::mutation::Strength;
use crate::program::{Fatal, Op, Slot, SplitEvent, SplitWord};
use crate::{BarrierError, Fault};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// One thread's waits for one phase.
struct Wait {
    at: At,
    /// When it first and last saw the phase end. Both are [`NOT_YET`] until it has.
    first: Time,
    last: Time,
    /// Whether the thread has arrived since.
    is_followed: bool,
}

const NOT_YET: Time = Time::MAX;

#[derive(Default)]
struct Phase {
    arrivals: Vec<At>,
    /// What its end is ordered after. They are not joined, since few phases ever look at them.
    heard: Vec<Heard>,
    /// The threads whose copies it waits for, each with the number that those are below.
    copies: Vec<(Slot, u64)>,
    bytes: Bytes,
    waits: FxHashMap<ThreadId, Wait>,
}

struct Barrier {
    word: SplitWord,
    /// Its `init`, if that was in this launch.
    armed: Option<(At, ThreadId, Time)>,
    /// The current phase, and the two before it.
    phases: [Phase; 3],
}

#[derive(Default)]
pub struct Phases {
    /// By address, those that the launch has used.
    barriers: FxHashMap<usize, Box<Barrier>>,
    /// Whether any has counted bytes.
    has_counted: bool,
}

impl Phases {
    /// Forgets the barriers in the shared memory at these addresses.
    #[inline]
    pub fn start_block(&mut self, shared: impl FnOnce() -> Range<usize>) {
        if !self.barriers.is_empty() {
            let shared = shared();
            self.barriers.retain(|address, _| !shared.contains(address));
        }
    }

    /// Each phase that is on record, with its barrier's address.
    fn all(&self) -> impl Iterator<Item = (usize, &Phase)> {
        let barriers = self.barriers.iter();
        barriers.flat_map(|(&address, it)| it.phases.iter().map(move |phase| (address, phase)))
    }

    /// Whether bytes that a barrier counts are on their way to `address`.
    pub fn will_write(&self, address: usize) -> bool {
        self.all().any(|(_, phase)| phase.bytes.will_write(address))
    }

    /// The bytes of the last phase in which all have arrived at the split barrier at `address`.
    pub fn last_bytes(&self, address: usize) -> Option<&Bytes> {
        self.barriers.get(&address).map(|barrier| &barrier.phases[1].bytes)
    }

    /// The state of the split barrier at `address`, if there is one.
    pub fn word(&self, address: usize) -> Option<SplitWord> {
        self.barriers.get(&address).map(|barrier| barrier.word)
    }

    /// The arrivals in the last phase that the split barrier at `address` has ended.
    pub fn last_arrivals(&self, address: usize) -> &[At] {
        self.barriers.get(&address).map_or(&[], |barrier| &barrier.phases[1].arrivals)
    }
}

/// What is wrong, the thread that it is wrong of, and the arrival that shows it.
type Misuse = (BarrierError, At, Option<At>);

impl Engine<'_> {
    #[inline(never)]
    pub(super) fn split_event(
        &mut self,
        slot: Slot,
        word: Word,
        event: SplitEvent,
        phase: u16,
    ) -> Result<(), Fatal> {
        let is_new = !self.phases.barriers.contains_key(&word.address());
        self.with_barrier(slot, word, |engine, at, barrier| match event {
            SplitEvent::Armed if is_new => {
                barrier.armed = Some((at, engine.actor(slot).thread, engine.now()));
                Ok(())
            }
            SplitEvent::Armed => Err((BarrierError::InitializedTwice, at, None)),
            SplitEvent::Arriving => engine.arrive_in_phase(slot, at, barrier, false),
            SplitEvent::Dropping => engine.arrive_in_phase(slot, at, barrier, true),
            SplitEvent::Awaiting => engine.await_phase(slot, at, barrier, phase),
            SplitEvent::Passed => engine.pass_phase(slot, at, barrier, phase),
            SplitEvent::Attached => {
                if engine.keeps(slot, Strength::Copies) {
                    barrier.phases[0].copies.push((slot, engine.copies.attach(slot, engine.now())));
                }
                Ok(())
            }
        })
    }

    /// Has a thread do something to the barrier at `word`.
    fn with_barrier(
        &mut self,
        slot: Slot,
        word: Word,
        act: impl FnOnce(&mut Self, At, &mut Barrier) -> Result<(), Misuse>,
    ) -> Result<(), Fatal> {
        let (at, request) = (self.at(slot), self.threads.request(slot));
        let arms = matches!(request.op, Op::Split { event: SplitEvent::Armed, .. });
        let mut barrier = self.phases.barriers.remove(&word.address()).unwrap_or_else(|| {
            let (word, phases) = (SplitWord(word.get()), Default::default());
            Box::new(Barrier { word, armed: None, phases })
        });
        let result = match self.unheard_init(slot, &barrier).filter(|_| !arms) {
            Some(init) => Err((BarrierError::LateInit, at, Some(init))),
            None => act(self, at, &mut barrier),
        };
        self.phases.barriers.insert(word.address(), barrier);
        result.map_err(|(error, by, other)| {
            let (scene, place) = (self.scene(), self.stage.space.place(word.address()));
            let thread_at = |(who, site)| scene.thread_at(who, site);
            let (by, other) = (thread_at(by), other.map(thread_at));
            Box::new(Fault::BarrierMisuse { error, place, by, other })
        })
    }

    /// The barrier's `init`, if the thread is not ordered after it.
    fn unheard_init(&self, slot: Slot, barrier: &Barrier) -> Option<At> {
        let ((at, thread, time), checker) = barrier.armed.zip(self.checker.as_ref())?;
        (!checker.has_heard(slot, thread, time) && thread != self.actor(slot).thread).then_some(at)
    }

    /// Whether the thread is ordered after a wait for `phase`, or that ended before the launch.
    fn knows_of_end(&self, slot: Slot, phase: &Phase) -> bool {
        let heard =
            |thread, time| self.checker.as_ref().is_none_or(|it| it.has_heard(slot, thread, time));
        phase.waits.get(&self.actor(slot).thread).is_some_and(|own| own.first != NOT_YET)
            || phase.is_known_ended(heard)
    }

    fn arrive_in_phase(
        &mut self,
        slot: Slot,
        at: At,
        barrier: &mut Barrier,
        drops: bool,
    ) -> Result<(), Misuse> {
        let (found, [current, last, _]) = (barrier.word, &mut barrier.phases);
        if !self.knows_of_end(slot, last) {
            // With more threads than arrivals, the count is wrong. If not, one has come too often.
            let mut threads = FxHashSet::default();
            let mut all = [at].into_iter().chain(last.arrivals.iter().copied());
            let expected = last.arrivals.len() as u32;
            return Err(match all.find(|(who, _)| !threads.insert((who.ordinal, who.index))) {
                Some(again) => (BarrierError::RanAhead, at, Some(again)),
                None => {
                    (BarrierError::TooManyArrivals { expected }, at, last.arrivals.last().copied())
                }
            });
        }
        if found.arrived() >= found.expected() {
            let error = BarrierError::TooManyArrivals { expected: found.expected() };
            return Err((error, at, last.arrivals.last().copied()));
        }
        current.arrivals.push(at);
        let actor = self.actor(slot);
        current.heard.extend(self.checker.as_mut().map(|checker| checker.heard(&actor)));
        if let Some(wait) = last.waits.get_mut(&actor.thread) {
            wait.is_followed = wait.last != NOT_YET;
        }
        barrier.word = found.after(drops);
        if barrier.word.phase() == found.phase() {
            return Ok(());
        }
        let is_late = |(thread, wait): &(&ThreadId, &Wait)| match self.checker {
            _ if wait.is_followed => false,
            Some(_) => !current.heard.iter().rev().any(|heard| heard.holds(**thread, wait.last)),
            None => wait.last == NOT_YET,
        };
        if let Some((_, wait)) = last.waits.iter().filter(is_late).min_by_key(|(id, _)| **id) {
            return Err((BarrierError::MissedPhase, wait.at, Some(at)));
        }
        current.close_bytes()?;
        current.heard.clear();
        barrier.phases.rotate_right(1);
        barrier.phases[0] = Phase::default();
        Ok(())
    }

    fn await_phase(
        &mut self,
        slot: Slot,
        at: At,
        barrier: &mut Barrier,
        phase: u16,
    ) -> Result<(), Misuse> {
        let age = barrier.word.phase().wrapping_sub(phase) as i16;
        if age > 1 {
            return Err((
                BarrierError::MissedPhase,
                at,
                barrier.phases[1].arrivals.last().copied(),
            ));
        }
        if barrier.word.0 == 0 && barrier.phases[1].arrivals.is_empty() {
            return Err((BarrierError::LateInit, at, None));
        }
        if age < 0 || !self.knows_of_end(slot, &barrier.phases[age as usize + 1]) {
            return Err((BarrierError::WaitedEarly, at, None));
        }
        barrier.phases[age as usize].note_wait(self.actor(slot).thread, at, NOT_YET);
        Ok(())
    }

    fn pass_phase(
        &mut self,
        slot: Slot,
        at: At,
        barrier: &mut Barrier,
        phase: u16,
    ) -> Result<(), Misuse> {
        let last = &mut barrier.phases[1];
        if barrier.word.phase().wrapping_sub(phase) != 1 {
            return Err((BarrierError::MissedPhase, at, last.arrivals.last().copied()));
        }
        if !self.hold_for_bytes(slot, &mut last.bytes) {
            self.end_wait(slot, last);
        }
        Ok(())
    }

    fn end_wait(&mut self, slot: Slot, phase: &mut Phase) {
        phase.note_wait(self.actor(slot).thread, self.at(slot), self.now());
        for (slot, below) in std::mem::take(&mut phase.copies) {
            self.land_attached(slot, below);
        }
        self.receive_bytes(slot, &mut phase.bytes);
    }

    /// Shows the races of the bytes that are on their way.
    #[cold]
    pub(super) fn land_all_bytes(&mut self) {
        let mut barriers = Vec::from_iter(self.phases.barriers.drain());
        barriers.sort_unstable_by_key(|(address, _)| *address);
        let phases = barriers.iter_mut().flat_map(|(_, barrier)| barrier.phases.iter_mut().rev());
        phases.for_each(|phase| self.land_bytes(&mut phase.bytes));
    }
}

impl Phase {
    /// Whether it ended before the launch, or one `follows` a thread from the end of its wait for it.
    pub fn is_known_ended(&self, follows: impl Fn(ThreadId, Time) -> bool) -> bool {
        let mut ended = self.waits.iter().filter(|(_, wait)| wait.first != NOT_YET);
        self.arrivals.is_empty() || ended.any(|(&thread, wait)| follows(thread, wait.first))
    }

    fn note_wait(&mut self, thread: ThreadId, at: At, time: Time) {
        let new = |first| Wait { at, first, last: time, is_followed: false };
        let wait = self.waits.entry(thread).or_insert(new(time));
        *wait = new(wait.first.min(time));
    }
}
