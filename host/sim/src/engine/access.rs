//! Carries out memory accesses and fences, and shows each to the checker.

use super::Engine;
use super::space::Span;
use super::threads::State;
use crate::checker::{Actor, AtomicAccess, Conflict};
use crate::model::Word;
use crate::program::{Atomic, Op, Slot, Update};
use crate::{Order, Scope};

impl Engine<'_> {
    /// Carries out a thread's request. `None` when it has to wait.
    pub(super) fn carry_out(&mut self, slot: Slot) -> Option<u64> {
        let request = self.threads.request(slot);
        let mutation = &self.stage.options.mutation;
        let reply = match request.op {
            Op::Plain { address, bytes, write, eager } => {
                self.plain(slot, address, bytes, write, eager);
                0
            }
            Op::Atomic { word, order, scope, action } => {
                let (order, scope) = mutation.apply(request, order, scope);
                let site = request.site;
                let woken = self.threads[slot].state == State::Parked;
                let old = word.get();
                let reply = self.atomic(slot, word, order, scope, action);
                let changed = word.get() != old;
                if changed {
                    self.watch.memory_changed();
                    self.tell_others(word.address());
                }
                self.threads[slot].polling.note(word, old, changed, site);
                if changed || woken {
                    self.parking.wake_one(word.address(), |slot| self.turns.scheduler.push(slot));
                }
                if changed && self.parking.crowds.len() > 0 {
                    let wake = &mut |slot| self.turns.scheduler.push(slot);
                    self.parking.crowds.changed(word.address(), wake);
                }
                self.threads[slot].patience.note(word, action, reply?, self.watch.steps);
                reply?
            }
            Op::Fence { order, scope } => {
                let (order, scope) = mutation.apply(request, order, scope);
                let actor = self.actor(slot);
                if let Some(checker) = &mut self.checker {
                    checker.fence(&actor, order, scope);
                }
                0
            }
            // Lanes that poll in ever new company would never be seen to repeat themselves.
            Op::ActiveMask if self.watch.probing() => return Some(1 << (slot % 32)),
            Op::ActiveMask => {
                let choices = self.choices(slot);
                return self.meetings.active_mask(slot, &mut self.threads, choices);
            }
            _ => unreachable!("answered on arrival"),
        };
        self.watch.carried_out(slot, self.threads.request(slot), reply);
        Some(reply)
    }

    #[inline]
    pub(super) fn actor(&self, slot: Slot) -> Actor {
        let (who, request) = (self.grid.who(slot), self.threads.request(slot));
        Actor {
            slot,
            block_slot: self.grid.shape.block_slot(slot) as u32,
            thread: (who.ordinal as u32)
                .wrapping_mul(self.grid.shape.padded)
                .wrapping_add(who.index + self.grid.shape.first),
            site: request.site,
            races_allowed: request.races_allowed,
        }
    }

    fn plain(&mut self, slot: Slot, address: usize, bytes: usize, write: bool, eager: bool) {
        if write {
            self.watch.memory_changed();
            self.threads[slot].patience.wrote();
        }
        let Some(span) = self.stage.space.locate(address, bytes) else { return };
        if write && !self.stage.launch.seat.is_some_and(|seat| seat.ticket.is_stand_in) {
            span.memory.mark_written(span.bytes.clone());
        } else if eager {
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
        let space = &self.stage.space;
        let span = space.locate(word.address(), word.bytes());
        let (newest, reads) = (word.get(), !matches!(action, Atomic::Store(_)));
        if let Some(span) = span.as_ref().filter(|_| reads) {
            self.expect_written(slot, span);
        }
        let free = span.is_some() && self.checker.is_some() && !self.watch.probing();
        let (actor, mut place) = (self.actor(slot), None);
        let mut choices = free.then(|| self.choices(slot));
        let (writes, until) = match action {
            Atomic::Wait(until) if !until.holds(newest) => {
                self.threads[slot].state = State::Parked;
                self.parking.wait(slot, word, until);
                return None;
            }
            Atomic::Wait(until) => (None, Some(until)),
            Atomic::Load | Atomic::Poll(_) => (None, None),
            Atomic::Store(value) => (Some(value), None),
            Atomic::Update(update) | Atomic::Reduce(update) => {
                let mut old = newest;
                // It spends its choices here, since what it writes depends on what it reads.
                if let (Some(checker), Some(span), Some(mut choices)) =
                    (&mut self.checker, &span, choices.take())
                {
                    let chosen =
                        checker.place_update(&actor, word, span.shadow.start, &mut choices);
                    (place, old) = (Some(chosen.0), chosen.1);
                }
                let global = !space.is_shared(word.address());
                (update.stores(word, old, global, |old| self.program.compute(slot, old)), None)
            }
        };
        let writes = writes.map(|value| word.truncate(value));
        if let Some(span) = span.as_ref().filter(|_| writes.is_some()) {
            span.memory.mark_written(span.bytes.clone());
        }

        let Some(checker) = &mut self.checker else {
            word.set(writes.unwrap_or(newest));
            return Some(newest);
        };
        let offset = span.map(|span| span.shadow.start);
        let reduction = matches!(action, Atomic::Reduce(_));
        let widened = matches!(
            action,
            Atomic::Update(Update::Widened(..)) | Atomic::Reduce(Update::Widened(..))
        );
        let access = AtomicAccess {
            word,
            offset,
            order,
            scope,
            reads,
            reduction,
            widened,
            writes,
            until,
            choices,
            place,
        };
        let (value, conflict) = checker.atomic(&actor, access);
        if let Some(conflict) = conflict {
            self.report_race(&conflict);
        }
        Some(value)
    }

    #[inline]
    pub(super) fn expect_written(&mut self, slot: Slot, span: &Span) {
        if let Some(offset) = span.memory.first_unwritten(span.bytes.clone()) {
            self.report_unwritten(slot, span.memory.as_ptr().addr() + offset);
        }
    }

    #[cold]
    pub(super) fn report_unwritten(&mut self, slot: Slot, address: usize) {
        let is_coming = self.copies.will_write(address) || self.phases.will_write(address);
        let is_reported = self.checker.is_some() && !is_coming;
        if let Some(place) = self.stage.space.place(address).filter(|_| is_reported) {
            let (scene, findings, _) = self.split();
            findings.unwritten_read(&scene, slot, place);
        }
    }

    #[cold]
    pub(super) fn report_race(&mut self, conflict: &Conflict) {
        let conflict = &conflict.with_copies_flagged();
        let Some(checker) = &mut self.checker else { return };
        if let Some((cause, repairs)) = self.findings.new_race(checker, conflict) {
            let fault = self.scene().race(conflict, cause, &repairs, self.short_wait(conflict));
            self.findings.faults.push(fault);
        }
    }
}
