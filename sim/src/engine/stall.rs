//! Tells a launch that is slow from one that is stuck.
//!
//! With every thread parked, a deadlock is plain to see. A spin loop is not: it looks like a
//! bounded loop that has yet to end. So when memory has stood still for a while, the engine
//! fingerprints each thread after each step. If all that still run have come back to a state that
//! they were in before, none will ever leave its loop. What never repeats meets the step limit.

use super::request::{Atomic, Op};
use super::{Engine, Fatal, Slot, State};
use crate::checker::Checker;
use crate::model::{Word, lanes};
use crate::{Awaited, Fault, Site, Stuck, Until};
use rustc_hash::{FxHashMap, FxHashSet};

/// Steps between looks at a launch that is making progress.
const LOOK_EVERY: u64 = 1024;
/// Steps per running thread, with no block starting, after which more seats are opened.
const PATIENCE: u64 = 64;
/// The fewest quiet steps before a probe, and the most steps in one.
const PROBE_STEPS: (u64, u64) = (4096, 1 << 21);
/// How many of the blocks that never started a report lists.
const LISTED_BLOCKS: usize = 1024;

/// A thread's run of atomic operations that found one word unchanged and left it so.
#[derive(Default)]
pub struct Poll {
    word: Option<Word>,
    site: Option<Site>,
    value: u64,
    repeats: u32,
}

impl Poll {
    pub fn note(&mut self, word: Word, value: u64, changed: bool, site: Site) {
        let same = self.word == Some(word) && self.value == value;
        let repeats = if same { self.repeats.saturating_add(1) } else { 0 };
        *self = Poll { word: (!changed).then_some(word), site: Some(site), value, repeats };
    }
}

struct Probe {
    began: u64,
    ends: u64,
    seen: FxHashSet<(Slot, u64)>,
    /// For each thread that ran, whether its latest state is one that it was in before.
    looping: FxHashMap<Slot, bool>,
}

#[derive(Default)]
pub struct Watch {
    pub next_look: u64,
    last_finish: u64,
    last_change: u64,
    last_rousing: u64,
    last_start: u64,
    /// The length of the quiet stretch at the end of the last probe, which proved nothing.
    probed_quiet: u64,
    probe: Option<Probe>,
}

impl Watch {
    pub fn memory_changed(&mut self, step: u64) {
        (self.last_change, self.probed_quiet) = (step, 0);
    }

    pub fn probing(&self) -> bool {
        self.probe.is_some()
    }

    pub fn block_started(&mut self, step: u64) {
        self.last_start = step;
        self.memory_changed(step);
    }

    pub fn thread_finished(&mut self, step: u64) {
        self.last_finish = step;
        self.memory_changed(step);
    }
}

impl Engine<'_> {
    /// Parks a thread that is about to poll a word yet again, so that it costs nothing while
    /// another makes progress. It does so only half the time, to let bounded loops run out too.
    pub(super) fn nap_if_spinning(&mut self, slot: Slot, word: Word) -> bool {
        let thread = &mut self.threads[slot as usize];
        let Poll { word: polled, value, repeats, .. } = thread.poll;
        let nap = polled == Some(word) && repeats > 0 && word.get() == value && self.rng.bool();
        if nap {
            thread.state = State::Parked;
            self.nappers.park(slot, word, Until::Differs { mask: u64::MAX, value });
        }
        nap
    }

    /// Wakes the nappers, and waiters whose word was changed by a plain write.
    fn rouse(&mut self) -> bool {
        self.watch.last_rousing = self.steps;
        let (nappers, addresses) = (self.nappers.drain(), self.waiters.wakeable());
        nappers.iter().for_each(|&slot| self.scheduler.push(slot));
        addresses.iter().for_each(|&address| self.wake_one(address));
        !(nappers.is_empty() && addresses.is_empty())
    }

    pub(super) fn wake_the_overlooked_or_give_up(&mut self) -> Result<(), Fatal> {
        if self.open_seats(self.seats.len()) || self.rouse() {
            Ok(())
        } else {
            Err(self.deadlock(&FxHashMap::default()))
        }
    }

    /// `slot` is the thread that took the last step.
    pub(super) fn look_for_stall(&mut self, slot: Slot) -> Result<(), Fatal> {
        let (steps, limit) = (self.steps, self.options.step_limit);
        if steps - self.watch.last_finish > limit {
            let running = self.stuck(|_| true);
            return Err(Box::new(Fault::StepLimit { limit, running }));
        }
        if let Some((what, size, limit)) = self.checker.as_ref().and_then(Checker::outgrown) {
            return Err(Box::new(Fault::TooLarge { what, size, limit }));
        }
        let parked = (self.nappers.len() + self.waiters.len()) as u64;
        if steps - self.watch.last_rousing >= LOOK_EVERY + 16 * parked {
            self.rouse();
        }

        let resident = self.seats.len() as u64 * u64::from(self.block_threads);

        if steps - self.watch.last_start > LOOK_EVERY + PATIENCE * resident {
            self.open_seats(self.seats.len());
        }
        let watch = &mut self.watch;
        let quiet = steps - watch.last_change;
        watch.probe.take_if(|probe| watch.last_change > probe.began);
        let Some(probe) = &mut watch.probe else {
            watch.next_look = (steps + LOOK_EVERY).min(watch.last_finish.saturating_add(limit));
            let all_started = self.seats.len() == self.resident || self.started == self.blocks;
            if all_started && quiet >= (PROBE_STEPS.0 + 32 * resident).max(4 * watch.probed_quiet) {
                let ends = steps + quiet.min(PROBE_STEPS.1);
                let (seen, looping) = Default::default();
                (watch.probe, watch.next_look) =
                    (Some(Probe { began: steps, ends, seen, looping }), 0);
            }
            return Ok(());
        };

        self.give_way = true;
        if let Some(fiber) = &self.threads[slot as usize].fiber {
            let state = fiber.fingerprint(&self.contexts[slot as usize]);
            probe.looping.insert(slot, !probe.seen.insert((slot, state)));
        }
        let Some(Probe { looping, .. }) = watch.probe.take_if(|probe| steps >= probe.ends) else {
            return Ok(());
        };
        watch.probed_quiet = quiet;
        let hopeless =
            |slot: Slot| looping.get(&slot).copied().unwrap_or_else(|| self.blocked(slot));
        if (0..self.threads.len() as Slot).all(hopeless) {
            return Err(self.deadlock(&looping));
        }
        Ok(())
    }

    /// Whether only another thread can let this one go on.
    fn blocked(&self, slot: Slot) -> bool {
        match self.threads[slot as usize].state {
            State::Absent | State::Meeting => true,
            State::Answered(_) | State::Asking => false,
            State::Parked => matches!(
                self.request(slot).op,
                Op::Atomic { word, action: Atomic::Wait(until), .. } if !until.holds(word.get())
            ),
        }
    }

    fn deadlock(&self, looping: &FxHashMap<Slot, bool>) -> Fatal {
        if let Some(mismatch) = self.mask_mismatch().filter(|_| looping.is_empty()) {
            return mismatch;
        }
        let mut unstarted: Vec<u64> =
            (self.started..self.blocks).take(LISTED_BLOCKS).map(|n| self.order.block(n)).collect();
        unstarted.sort_unstable();
        Box::new(Fault::Deadlock {
            stuck: self.stuck(|slot| looping.contains_key(&slot)),
            unstarted_blocks: self.blocks - self.started,
            unstarted,
        })
    }

    /// Two lanes that wait at the same kind of collective, one for the other, under unlike masks.
    fn mask_mismatch(&self) -> Option<Fatal> {
        let meeting = |slot: Slot| match self.threads[slot as usize].state {
            State::Meeting => match self.request(slot).op {
                Op::Warp { mask, collective } => Some((mask, collective)),
                _ => None,
            },
            _ => None,
        };
        (0..self.threads.len() as Slot).find_map(|slot| {
            let (mask, collective) = meeting(slot)?;
            let awaited = lanes(self.warps[slot as usize / 32].awaited_by(slot % 32));
            awaited.map(|lane| slot & !31 | lane).find_map(|other| {
                let (other_mask, _) = meeting(other).filter(|m| m.1.same_kind(collective))?;
                Some(Box::new(Fault::MaskMismatch {
                    operation: collective.name(),
                    by: [slot, other].map(|s| self.thread_at(self.who(s), self.request(s).site)),
                    masks: [mask, other_mask],
                }))
            })
        })
    }

    /// The live threads, grouped by block, line and what they wait for.
    fn stuck(&self, ran: impl Fn(Slot) -> bool) -> Vec<Stuck> {
        let mut all = Vec::new();
        for seat in 0..self.seats.len() {
            let block = self.block_of(self.seats[seat].ordinal);
            let mut groups = FxHashMap::default();
            for slot in self.slots_of(seat) {
                let thread = &self.threads[slot as usize];
                let Some(request) = thread.request.filter(|_| thread.state != State::Absent) else {
                    continue;
                };
                // What tells this wait from others at the same line: an address or a warp.
                let polled = thread.poll.word.filter(|_| ran(slot) && thread.poll.repeats > 0);
                let (site, word, warp) = match (request.op, polled) {
                    (Op::Atomic { word, action: Atomic::Wait(_), .. }, _) => {
                        (request.site, Some(word.address()), 0)
                    }
                    (_, Some(word)) => {
                        (thread.poll.site.unwrap_or(request.site), Some(word.address()), 0)
                    }
                    (Op::Atomic { word, .. }, _) => (request.site, Some(word.address()), 0),
                    (Op::Plain { address, write: false, .. }, _) => {
                        (request.site, Some(address), 0)
                    }
                    (Op::Warp { mask, .. }, _) => {
                        (request.site, None, u64::from(slot / 32) << 32 | u64::from(mask))
                    }
                    _ => (request.site, None, 0),
                };
                let group = *groups.entry((site, word, warp)).or_insert_with(|| {
                    let awaited = word.map_or_else(
                        || self.awaited_threads(slot),
                        |at| self.awaited_word(slot, at),
                    );
                    all.push(Stuck { block, threads: Vec::new(), source: site.into(), awaited });
                    all.len() - 1
                });
                all[group].threads.push(slot % self.padded);
            }
        }
        all.sort_by_key(|stuck| [stuck.block[2], stuck.block[1], stuck.block[0]]);
        all
    }

    fn awaited_word(&self, slot: Slot, address: usize) -> Awaited {
        // A lock may name either half of its 8-byte word.
        let holders = self.holders.get(&address).or_else(|| {
            self.holders
                .get(&(address & !7))
                .filter(|_| self.space.place(address) == self.space.place(address & !7))
        });
        let holders = holders.into_iter().flatten();
        let checked = self.checker.as_ref().zip(self.space.locate(address, 1));
        let last_change =
            checked.and_then(|(checker, span)| checker.last_change(span.shadow.start));
        Awaited::Word {
            place: self.space.place(address),
            spinning: !self.blocked(slot) || self.threads[slot as usize].state == State::Meeting,
            holders: holders.map(|&(who, site)| self.thread_at(who, site)).collect(),
            last_writer: last_change.map(|event| self.author(&event)),
        }
    }

    fn awaited_threads(&self, slot: Slot) -> Awaited {
        let at_barrier = |slot: Slot| {
            self.threads[slot as usize].state == State::Meeting
                && matches!(self.request(slot).op, Op::BlockBarrier { .. })
        };
        match self.request(slot).op {
            _ if self.threads[slot as usize].state != State::Meeting => Awaited::Nothing,
            Op::Warp { collective, .. } => Awaited::Lanes {
                operation: collective.name(),
                warp: slot % self.padded / 32,
                lanes: self.warps[slot as usize / 32].awaited_by(slot % 32),
            },
            _ => {
                let live = |&slot: &Slot| self.threads[slot as usize].state != State::Absent;
                let others = self.slots_of(self.seat_of(slot)).filter(live);
                let missing = others.filter(|&slot| !at_barrier(slot));
                Awaited::Barrier { threads: missing.map(|slot| slot % self.padded).collect() }
            }
        }
    }
}
