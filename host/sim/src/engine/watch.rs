//! Tells a launch that is slow from one that is stuck.
//!
//! With every thread parked, a deadlock is plain to see. A spin loop is not: it looks like a
//! bounded loop that has yet to end. So when memory has stood still for a while, a *probe*
//! fingerprints each thread after each step. If all that still run have come back to a state that
//! they were in before, none will ever leave its loop. What never repeats meets the step limit.

use super::polling::Looks;
use super::scene::Scene;
use crate::program::{Fatal, Request, Slot};
use rustc_hash::{FxHashMap, FxHashSet};

/// Steps between looks at a launch that is making progress.
const LOOK_EVERY: u64 = 1024;
/// Steps per running thread, with no block starting, after which more blocks become resident.
const PATIENCE: u64 = 64;
/// The fewest quiet steps before a probe, and the most steps in one; and more for each thread.
const PROBE_STEPS: [(u64, u64); 2] = [(4096, 32), (1 << 18, 128)];

struct Probe {
    began: u64,
    ends: u64,
    seen: FxHashSet<(Slot, u64)>,
    /// For each thread that ran, whether its latest state is one that it was in before.
    looping: FxHashMap<Slot, bool>,
}

#[derive(Default)]
pub struct Watch {
    pub steps: u64,
    pub next_look: u64,
    last_finish: u64,
    last_change: u64,
    last_rousing: u64,
    last_start: u64,
    /// The length of the quiet stretch at the end of the last probe, which proved nothing.
    probed_quiet: u64,
    probe: Option<Probe>,
    /// The digest of memory after a probe that found every thread looping. A thread can write
    /// through a guard unseen, so that is a deadlock only if the next probe ends on the same.
    suspected: Option<u64>,
    looks: Looks,
}

impl Watch {
    #[inline]
    pub fn memory_changed(&mut self) {
        (self.last_change, self.probed_quiet) = (self.steps, 0);
    }

    pub fn has_changed_since(&self, step: u64) -> bool {
        self.last_change > step
    }

    pub fn block_started(&mut self) {
        self.last_start = self.steps;
        self.memory_changed();
    }

    #[inline]
    pub fn thread_finished(&mut self) {
        self.last_finish = self.steps;
        self.memory_changed();
    }

    #[inline]
    pub fn probing(&self) -> bool {
        self.probe.is_some()
    }

    /// Whether memory has long stood still, and yet the threads do not repeat themselves. They are
    /// then likely to count their way to the step limit, which should not take long.
    #[inline]
    pub fn idling(&self) -> bool {
        self.probed_quiet > 0 && !self.probing()
    }

    /// Whether a probe has proved nothing since memory last changed. The next must see every thread.
    #[inline]
    pub fn has_probed(&self) -> bool {
        self.probed_quiet > 0
    }

    #[inline]
    pub fn carried_out(&mut self, slot: Slot, request: &Request, reply: u64) {
        if self.probed_quiet > 0 {
            self.looks.note(slot, request, reply, self.last_change);
        }
    }

    #[inline]
    pub fn at_barrier(&mut self, slot: Slot) {
        self.looks.forget(slot);
    }

    /// While [`idling`](Self::idling): the reply to a request that repeats one, as a step.
    #[inline]
    pub fn repeat(&mut self, slot: Slot, request: &Request) -> Option<u64> {
        let reply = self.looks.repeat(slot, request, self.last_change);
        reply.filter(|_| self.steps < self.next_look).inspect(|_| self.steps += 1)
    }

    pub fn past(&self, step_limit: u64) -> bool {
        self.steps - self.last_finish > step_limit
    }

    /// Whether it is time to wake the spinners, given how many threads are parked. While memory
    /// changes they are woken by their words, so this is rare then. It is always rare for those in
    /// crowds: while they all look, a queue moves so slowly that memory would seem to stand still.
    pub fn should_rouse(&self, parked: usize, in_crowds: usize) -> bool {
        let each = if self.steps - self.last_change < LOOK_EVERY { 512 } else { 16 };
        self.steps - self.last_rousing
            >= LOOK_EVERY + each * parked as u64 + 2048 * in_crowds as u64
    }

    pub fn roused(&mut self) {
        self.last_rousing = self.steps;
    }

    /// Whether the `resident` threads have run so long that more blocks should start.
    pub fn impatient(&self, resident: u64) -> bool {
        self.steps - self.last_start > LOOK_EVERY + PATIENCE * resident
    }

    /// Begins, continues or ends a probe, and sets the next look. `slot` took the last step.
    pub fn look(&mut self, scene: &Scene, slot: Slot, step_limit: u64) -> Result<(), Fatal> {
        let (steps, quiet) = (self.steps, self.steps - self.last_change);
        if self.probe.take_if(|probe| self.last_change > probe.began).is_some() {
            self.suspected = None;
        }
        let Some(probe) = &mut self.probe else {
            let resident = scene.grid.opened() as u64 * u64::from(scene.grid.shape.block_threads);
            let [fewest, most] = PROBE_STEPS.map(|(base, each)| base + each * resident);
            self.next_look = (steps + LOOK_EVERY).min(self.last_finish.saturating_add(step_limit));
            if !scene.grid.can_open() && quiet >= fewest.max(4 * self.probed_quiet) {
                self.begin_probe(quiet.min(most));
            }
            return Ok(());
        };
        if scene.threads[slot].state != super::threads::State::Absent {
            let state = scene.program.fingerprint(slot);
            probe.looping.insert(slot, !probe.seen.insert((slot, state)));
        }
        let Some(Probe { looping, began, .. }) = self.probe.take_if(|probe| steps >= probe.ends)
        else {
            return Ok(());
        };
        let hopeless =
            |slot: Slot| looping.get(&slot).copied().unwrap_or_else(|| scene.blocked(slot));
        let digest = (0..scene.grid.shape.slots()).all(hopeless).then(|| scene.space.digest());
        match (digest, self.suspected.take()) {
            (Some(digest), Some(before)) if digest == before => {
                return Err(scene.deadlock(&looping));
            }
            (Some(_), None) => {
                self.suspected = digest;
                self.begin_probe(steps - began);
            }
            _ => self.probed_quiet = quiet,
        }
        Ok(())
    }

    fn begin_probe(&mut self, steps: u64) {
        let (seen, looping) = Default::default();
        self.probe = Some(Probe { began: self.steps, ends: self.steps + steps, seen, looping });
        self.next_look = 0;
    }
}
