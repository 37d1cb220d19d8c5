//! The bytes that a split barrier counts: those of bulk copies to its block, and of pushes from peers.
//!
//! The word of the barrier knows only arrivals. So a thread that has seen a phase end there is held
//! here, until as many bytes are on their way as the phase expects. They land when the first goes on.

use super::{At, Barrier, Misuse, Phase};
use crate::checker::{Actor, Begun, Time};
use crate::engine::Engine;
use crate::engine::threads::State;
use crate::model::Word;
use crate::mutation::Strength;
use crate::program::{Fatal, Slot, Transfer};
use crate::{BarrierError, Fault, Policy};

struct Counted {
    at: At,
    actor: Actor,
    begun: Option<Begun>,
    transfer: Transfer,
    /// What a push stores. Its transfer then has no source.
    pushed: Option<u32>,
}

/// One phase's bytes.
#[derive(Default)]
pub struct Bytes {
    expected: u64,
    copied: u64,
    /// Who has said to expect some, and when. Each must be ordered before the phase's end.
    expecters: Vec<(At, Actor, Time)>,
    copies: Vec<Counted>,
    have_landed: bool,
    /// The threads that wait for them.
    held: Vec<Slot>,
}

impl Bytes {
    /// How many it expects and how many are on their way, if some are missing.
    pub fn lack(&self) -> Option<[u64; 2]> {
        (self.copied < self.expected).then_some([self.expected, self.copied])
    }

    pub fn will_write(&self, address: usize) -> bool {
        let is_aim = |it: &Counted| address.wrapping_sub(it.transfer.to.addr()) < it.transfer.bytes;
        !self.have_landed && self.copies.iter().any(is_aim)
    }

    fn excess(&self) -> Result<(), Misuse> {
        let Self { expected, copied, .. } = *self;
        let Some(last) = self.copies.last().filter(|_| copied > expected) else { return Ok(()) };
        let expecter = self.expecters.last().map(|it| it.0);
        Err((BarrierError::TooManyBytes { expected, copied }, last.at, expecter))
    }
}

impl Phase {
    /// To be called when the last thread has arrived.
    pub fn close_bytes(&self) -> Result<(), Misuse> {
        let is_heard = |(_, actor, time): &&(At, Actor, Time)| {
            self.heard.is_empty() || self.heard.iter().rev().any(|it| it.holds(actor.thread, *time))
        };
        match self.bytes.expecters.iter().find(|it| !is_heard(it)) {
            Some(&(at, ..)) => Err((BarrierError::LateCopy, at, self.arrivals.last().copied())),
            None => self.bytes.excess(),
        }
    }
}

impl Engine<'_> {
    #[inline(never)]
    pub fn expect_bytes(&mut self, slot: Slot, word: Word, bytes: u32) -> Result<(), Fatal> {
        let (mut bytes, actor, now) = (u64::from(bytes), self.actor(slot), self.now());
        if bytes > 0 {
            bytes += if self.keeps(slot, Strength::MoreBytes) { 0 } else { 4 };
            bytes -= if self.keeps(slot, Strength::FewerBytes) { 0 } else { 4 };
        }
        self.with_barrier(slot, word, |engine, at, barrier| {
            let [current, last, _] = &mut barrier.phases;
            if !engine.knows_of_end(slot, last) {
                return Err((BarrierError::LateCopy, at, last.arrivals.last().copied()));
            }
            current.bytes.expected += bytes;
            current.bytes.expecters.push((at, actor, now));
            Ok(())
        })
    }

    /// Begins a bulk copy, or else a push of this value.
    pub fn begin_counted(
        &mut self,
        slot: Slot,
        (transfer, pushed): (Transfer, Option<u32>),
        word: Word,
    ) -> Result<(), Fatal> {
        let actor = self.actor(slot);
        self.phases.has_counted = true;
        let begun = self.checker.as_mut().map(|checker| match pushed {
            Some(_) => checker.begin_push(&actor),
            None => checker.begin_bulk_copy(&actor),
        });
        self.with_barrier(slot, word, |engine, at, Barrier { phases, .. }| {
            // It counts in the first phase that it does not know to have ended.
            let follows = |thread, time| begun.as_ref().is_none_or(|it| it.follows(thread, time));
            let Some(age) = (0..2).find(|&age| phases[age + 1].is_known_ended(follows)) else {
                return Err((BarrierError::RanAhead, at, phases[1].arrivals.last().copied()));
            };
            let bytes = &mut phases[age].bytes;
            bytes.copied += transfer.bytes as u64;
            bytes.copies.push(Counted { at, actor, begun, transfer, pushed });
            if age == 1 && bytes.lack().is_none() {
                bytes.excess()?;
                for slot in std::mem::take(&mut bytes.held) {
                    engine.end_wait(slot, &mut phases[1]);
                    engine.answer(slot, 0);
                }
            }
            Ok(())
        })
    }

    /// Holds a thread that has seen the phase's last arrival, if bytes are missing. Says whether it has.
    pub fn hold_for_bytes(&mut self, slot: Slot, bytes: &mut Bytes) -> bool {
        if bytes.lack().is_some() {
            self.threads[slot].state = State::Meeting;
            bytes.held.push(slot);
        }
        bytes.lack().is_some()
    }

    /// The thread's wait for them is over.
    pub fn receive_bytes(&mut self, slot: Slot, bytes: &mut Bytes) {
        self.land_bytes(bytes);
        let pushes = bytes.copies.iter().filter(|copy| copy.pushed.is_some());
        for push in pushes.filter_map(|push| push.begun.as_ref()) {
            let actor = self.actor(slot);
            self.checker.iter_mut().for_each(|checker| checker.receive_push(&actor, push));
        }
    }

    /// The accesses count as those of a thread that expected them, since every waiter follows that.
    pub fn land_bytes(&mut self, bytes: &mut Bytes) {
        if std::mem::replace(&mut bytes.have_landed, true) {
            return;
        }
        for Counted { actor, begun, transfer, pushed, .. } in &bytes.copies {
            let own = bytes.expecters.iter().rfind(|it| it.1.thread == actor.thread);
            let expecter = own.or(bytes.expecters.first());
            let actor = Actor { thread: expecter.map_or(actor, |it| &it.1).thread, ..*actor };
            let value = pushed.map(u32::to_ne_bytes);
            let from = value.as_ref().map_or(transfer.from, |value| value.as_ptr());
            let transfer = Transfer { from, ..*transfer };
            self.land_transfer(transfer, &actor, begun.as_ref(), expecter.map(|it| it.2));
        }
    }

    /// Reports the copies to a block that has ended, for which it did not wait.
    #[inline]
    pub fn end_counted_copies(&mut self, block_slot: usize) {
        if !self.phases.has_counted {
            return;
        }
        let space = &self.stage.space;
        let phases =
            self.phases.all().filter(|(address, _)| space.owner(*address) == Some(block_slot));
        let copies =
            phases.filter(|(_, it)| !it.bytes.have_landed).flat_map(|(_, it)| &it.bytes.copies);
        if let Some(copy) = copies.min_by_key(|copy| (copy.actor.thread, copy.transfer.to))
            && self.findings.is_new(copy.at.1)
        {
            let place = space.place(copy.transfer.to.addr());
            let by = self.scene().thread_at(copy.at.0, copy.at.1);
            self.findings.add(Fault::ExitedWithCopy { place, by }, Policy::Deny);
        }
    }
}
