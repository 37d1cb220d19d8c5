//! Carries out memory accesses and fences, and shows each to the checker.

use super::request::{Atomic, Op};
use super::{Engine, Slot, State};
use crate::checker::{Actor, AtomicAccess};
use crate::model::Word;
use crate::{Order, Scope, Site};

impl Engine<'_> {
    /// Carries out a thread's request. `None` when it has to wait.
    pub(super) fn carry_out(&mut self, slot: Slot) -> Option<u64> {
        let request = *self.request(slot);
        match request.op {
            Op::Plain { address, bytes, write } => {
                self.plain(slot, address, bytes, write);
                Some(0)
            }
            Op::Atomic { word, order, scope, action } => {
                let (order, scope) = self.options.mutation.apply(&request, order, scope);
                let woken = self.threads[slot as usize].state == State::Parked;
                let old = word.get();
                let reply = self.atomic(slot, word, order, scope, action);
                let changed = word.get() != old;
                if changed {
                    self.watch.memory_changed(self.steps);
                }
                self.threads[slot as usize].poll.note(word, old, changed, request.site);
                if changed || woken {
                    self.wake_one(word.address());
                }
                reply
            }
            Op::Fence { order, scope } => {
                let (order, scope) = self.options.mutation.apply(&request, order, scope);
                let actor = self.actor(slot);
                if let Some(checker) = &mut self.checker {
                    checker.fence(&actor, order, scope);
                }
                Some(0)
            }
            Op::ActiveMask => self.active_mask(slot),
            _ => unreachable!("answered on arrival"),
        }
    }

    #[inline]
    pub(super) fn actor(&self, slot: Slot) -> Actor {
        let who = self.who(slot);
        Actor {
            slot,
            seat: self.seat_of(slot) as u32,
            thread: (who.ordinal as u32).wrapping_mul(self.padded).wrapping_add(who.index),
            site: self.request(slot).site,
            races_allowed: self.contexts[slot as usize].races_allowed.get(),
        }
    }

    fn plain(&mut self, slot: Slot, address: usize, bytes: usize, write: bool) {
        if write {
            self.watch.memory_changed(self.steps);
        }
        let Some(span) = self.space.locate(address, bytes) else { return };
        if write {
            span.memory.mark_written(span.bytes.clone());
        } else {
            self.expect_written(slot, &span);
        }
        let actor = self.actor(slot);
        let conflict = self.checker.as_mut().and_then(|c| c.plain(&actor, span.shadow, write));
        if let Some(conflict) = conflict {
            self.report_race(&conflict);
        }
    }

    fn atomic(
        &mut self,
        slot: Slot,
        word: Word,
        order: Order,
        scope: Scope,
        action: Atomic,
    ) -> Option<u64> {
        let span = self.space.locate(word.address(), word.bytes());
        let (newest, reads) = (word.get(), !matches!(action, Atomic::Store(_)));
        if let Some(span) = span.as_ref().filter(|_| reads) {
            self.expect_written(slot, span);
        }
        let free = span.is_some() && self.checker.is_some() && !self.watch.probing();
        let (actor, mut place) = (self.actor(slot), None);
        let mut choices = free.then(|| self.choices(slot));
        let (writes, until) = match action {
            Atomic::Wait(until) if !until.holds(newest) => {
                self.threads[slot as usize].state = State::Parked;
                self.waiters.park(slot, word, until);
                return None;
            }
            Atomic::Wait(until) => (None, Some(until)),
            Atomic::Load => (None, None),
            Atomic::Store(value) => (Some(value), None),
            Atomic::Update(f) => {
                let mut old = newest;
                // It spends its choices here, since what it writes depends on what it reads.
                if let (Some(checker), Some(span), Some(mut choices)) =
                    (&mut self.checker, &span, choices.take())
                {
                    let chosen =
                        checker.place_update(&actor, word, span.shadow.start, &mut choices);
                    (place, old) = (Some(chosen.0), chosen.1);
                }
                (f.apply(old), None)
            }
        };
        let writes = writes.map(|value| word.truncate(value));
        if let Some(span) = span.as_ref().filter(|_| writes.is_some()) {
            span.memory.mark_written(span.bytes.clone());
        }

        // Stacks are reused, and a word on one must not order its thread after the last owner.
        let fiber = self.threads[slot as usize].fiber.as_ref();
        let private = fiber.is_some_and(|fiber| fiber.owns(word.address()));
        let Some(checker) = self.checker.as_mut().filter(|_| !private) else {
            word.set(writes.unwrap_or(newest));
            return Some(newest);
        };
        let offset = span.map(|span| span.shadow.start);
        let access =
            AtomicAccess { word, offset, order, scope, reads, writes, until, choices, place };
        let (value, conflict) = checker.atomic(&actor, access);
        if let Some(conflict) = conflict {
            self.report_race(&conflict);
        }
        Some(value)
    }

    /// Orders the lanes in `masks`, which has a mask for each warp from that of `witness`'s block
    /// or warp that starts at `first`. `witness` is one of them.
    pub(super) fn order_at_barrier(&mut self, witness: Slot, first: Slot, masks: &[u32]) {
        let ordering = self.options.mutation.keeps_barrier(self.request(witness));
        let thread = self.actor(witness).thread.wrapping_sub(witness - first);
        if let Some(checker) = self.checker.as_mut().filter(|_| ordering) {
            checker.barrier(first, thread, masks);
        }
    }

    /// Wakes a waiter and a napper for which the word at `address` has become right.
    pub(super) fn wake_one(&mut self, address: usize) {
        for parked in [&mut self.waiters, &mut self.nappers] {
            if let Some(slot) = parked.wake_one(address, &mut self.rng) {
                self.scheduler.push(slot);
            }
        }
    }

    pub(super) fn note_holder(&mut self, slot: Slot, address: usize, held: bool, site: Site) {
        let who = self.who(slot);
        let holders = self.holders.entry(address).or_default();
        if held {
            holders.push((who, site));
        } else if holders.len() > 1 {
            holders.swap_remove(holders.iter().position(|holder| holder.0 == who).unwrap_or(0));
        } else {
            self.holders.remove(&address);
        }
    }
}
