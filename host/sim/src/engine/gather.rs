//! Carries out block barriers and warp collectives.

use super::Engine;
use super::patience::Patience;
use super::threads::State;
use crate::model::lanes;
use crate::mutation::Strength;
use crate::program::{Barrier, Collective, Fatal, Op, Slot};
use crate::{Fault, Policy};

impl Engine<'_> {
    pub(super) fn arrive_at_barrier(&mut self, slot: Slot, predicate: bool) -> Result<(), Fatal> {
        let block_slot = self.grid.shape.block_slot(slot);
        self.threads[slot].state = State::Meeting;
        self.meetings.arrive_at_barrier(block_slot, predicate);
        self.open_barrier_if_full(block_slot)
    }

    #[inline]
    pub(super) fn open_barrier_if_full(&mut self, block_slot: usize) -> Result<(), Fatal> {
        match self.meetings.open_barrier(block_slot) {
            Some((arrived, votes)) => self.pass_barrier(block_slot, arrived, votes),
            None => Ok(()),
        }
    }

    fn pass_barrier(&mut self, block_slot: usize, arrived: u32, votes: u32) -> Result<(), Fatal> {
        let slots = self.grid.shape.slots_of(block_slot);
        let mut present: Vec<Slot> = slots.clone().collect();
        if arrived < self.grid.shape.block_threads {
            present.retain(|&slot| self.threads[slot].state == State::Meeting);
        }
        if !present.windows(2).all(|pair| self.may_meet(pair[0], pair[1])) {
            return Err(self.scene().divergent_barrier(block_slot, &present));
        }
        let (policy, site) =
            (self.stage.options.exit_before_barrier, self.threads.request(present[0]).site);
        if arrived < self.grid.shape.block_threads
            && policy != Policy::Allow
            && self.findings.is_new(site)
        {
            let fault = self.scene().exited_before_barrier(block_slot, site);
            self.findings.add(fault, policy);
        }
        self.order_at_barrier(present[0], slots.start, &self.meetings.live_lanes(block_slot));
        for slot in present {
            self.answer(slot, u64::from(arrived) << 32 | u64::from(votes));
        }
        Ok(())
    }

    /// Whether two threads that wait at a block barrier came to it in ways that go together.
    fn may_meet(&self, one: Slot, other: Slot) -> bool {
        use Barrier::Instruction;
        let (a, b) = (self.threads.request(one), self.threads.request(other));
        match (a.op, b.op) {
            (
                Op::BlockBarrier { barrier: kind @ Barrier::Source { .. }, .. },
                Op::BlockBarrier { barrier, .. },
            ) => kind == barrier && a.same_call(b),
            (
                Op::BlockBarrier { barrier: Instruction { id, vote, aligned }, .. },
                Op::BlockBarrier { barrier: Instruction { id: i, vote: v, aligned: also }, .. },
            ) => {
                let apart = one / 32 != other / 32 || !(aligned || also);
                (id, vote) == (i, v) && (apart || a.same_call(b))
            }
            _ => false,
        }
    }

    pub(super) fn arrive_in_warp(
        &mut self,
        slot: Slot,
        mask: u32,
        collective: Collective,
    ) -> Result<(), Fatal> {
        let lane = slot % 32;
        if mask >> lane & 1 == 0 {
            let (by, operation) = (self.scene().asking(slot), collective.name());
            return Err(Box::new(Fault::NotInMask { by, operation, lane, mask }));
        }
        self.threads[slot].state = State::Meeting;
        self.meetings.arrive_in_warp(slot, mask, collective);
        self.close_full_meetings(slot)
    }

    #[inline]
    pub(super) fn close_full_meetings(&mut self, slot: Slot) -> Result<(), Fatal> {
        while let Some(meeting) = self.meetings.take_full(slot) {
            let (first, arrived) = (slot & !31, meeting.arrived);
            if let Collective::Barrier = meeting.collective {
                self.order_at_barrier(first + arrived.trailing_zeros(), first, &[arrived]);
            } else if let Collective::Named(named) = meeting.collective {
                self.warp_arrives(first, arrived, named)?;
                continue;
            } else if let Collective::Cluster(step) = meeting.collective {
                self.step_in_cluster(first, arrived, step)?;
                continue;
            } else if let Some(checker) = &mut self.checker {
                checker.meet(first, &[arrived]);
            }
            let replies = meeting.replies(first, &self.threads);
            if let Collective::Shuffle { .. } = meeting.collective {
                self.share_ticket(first, arrived, &replies);
            }
            lanes(arrived).for_each(|lane| self.answer(first + lane, replies[lane as usize]));
        }
        Ok(())
    }

    /// Lanes that are handed the ticket which their first has drawn take its place in a crowd too.
    #[inline]
    fn share_ticket(&mut self, first: Slot, arrived: u32, replies: &[u64; 32]) {
        let Patience { place, ticket, .. } =
            self.threads[first + arrived.trailing_zeros()].patience;
        if place != 0 {
            let handed = lanes(arrived).filter(|&lane| replies[lane as usize] == ticket.into());
            handed.for_each(|lane| self.threads[first + lane].patience.place = place);
        }
    }

    /// Orders the lanes in `masks`, which has a mask for each warp from that of `witness`'s block
    /// or warp that starts at `first`. `witness` is one of them.
    fn order_at_barrier(&mut self, witness: Slot, first: Slot, masks: &[u32]) {
        let ordering = self.keeps(witness, Strength::Barrier);
        let thread = self.actor(witness).thread.wrapping_sub(witness - first);
        if let Some(checker) = self.checker.as_mut().filter(|_| ordering) {
            checker.barrier(first, thread, masks);
        }
    }

    /// Lets a thread that was held at a meeting go on.
    #[inline]
    pub(super) fn answer(&mut self, slot: Slot, reply: u64) {
        self.threads[slot].state = State::Answered(reply);
        self.turns.scheduler.push(slot);
    }
}
