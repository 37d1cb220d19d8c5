//! Carries out memory accesses and fences.

use super::request::{Atomic, Op};
use super::{Engine, Slot, State};
use crate::Site;
use crate::model::Word;

impl Engine<'_> {
    /// Carries out a thread's request. `None` when it has to wait.
    pub(super) fn carry_out(&mut self, slot: Slot) -> Option<u64> {
        let request = *self.request(slot);
        match request.op {
            Op::Plain { address, bytes, write } => {
                if write {
                    self.space.mark_written(address, bytes);
                    self.watch.memory_changed(self.steps);
                }
                Some(0)
            }
            Op::Atomic { word, order, scope, action } => {
                let _ = (order, scope);
                let woken = self.threads[slot as usize].state == State::Parked;
                let old = word.get();
                let reply = self.atomic(slot, word, action);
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
            Op::ActiveMask => self.active_mask(slot),
            Op::Fence { order, scope } => {
                let _ = (order, scope);
                Some(0)
            }
            _ => unreachable!("answered on arrival"),
        }
    }

    fn atomic(&mut self, slot: Slot, word: Word, action: Atomic) -> Option<u64> {
        let old = word.get();
        let new = match action {
            Atomic::Wait(until) if !until.holds(old) => {
                self.threads[slot as usize].state = State::Parked;
                self.waiters.park(slot, word, until);
                return None;
            }
            Atomic::Load | Atomic::Wait(_) => None,
            Atomic::Store(value) => Some(value),
            Atomic::Update(f) => f.apply(old),
        };
        if let Some(new) = new {
            word.set(word.truncate(new));
            self.space.mark_written(word.address(), word.bytes());
        }
        Some(old)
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
