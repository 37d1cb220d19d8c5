//! Named barriers. A warp's lanes first gather, as for any warp collective, and then count as 32.
//!
//! A round is made of the first warps to come. That must not depend on timing, so each arrival has
//! to be ordered after all those of the round before.

use super::Engine;
use crate::checker::{Left, Time};
use crate::model::lanes;
use crate::mutation::Strength;
use crate::program::{Collective, Fatal, Named, Op, Origin, Slot};
use crate::{BarrierError, Fault};
use rustc_hash::FxHashMap;

const BARRIERS: u32 = 16;

#[derive(Clone, Copy)]
struct Arrival {
    /// The slot of the warp's lane 0, and that of a lane that arrived.
    first: Slot,
    witness: Slot,
    lanes: u32,
    named: Named,
    site: Origin,
    time: Time,
    /// False only when a mutation test has weakened it.
    orders: bool,
}

#[derive(Default)]
struct Barrier {
    present: Vec<Arrival>,
    last_round: Vec<Arrival>,
    left: Left,
}

/// By block slot and number.
#[derive(Default)]
pub struct NamedBarriers(FxHashMap<(usize, u32), Barrier>);

impl NamedBarriers {
    #[inline]
    pub fn start_block(&mut self, block_slot: usize) {
        if !self.0.is_empty() {
            (0..BARRIERS).for_each(|id| _ = self.0.remove(&(block_slot, id)));
        }
    }

    /// How many threads the barrier has counted in this round.
    pub fn arrived(&self, block_slot: usize, id: u32) -> u32 {
        self.0.get(&(block_slot, id)).map_or(0, |barrier| 32 * barrier.present.len() as u32)
    }
}

impl Engine<'_> {
    /// `lanes` are all that are left of the warp whose lane 0 is `first`.
    #[inline(never)]
    pub(super) fn warp_arrives(
        &mut self,
        first: Slot,
        lanes: u32,
        named: Named,
    ) -> Result<(), Fatal> {
        let (witness, block_slot) =
            (first + lanes.trailing_zeros(), self.grid.shape.block_slot(first));
        let request = *self.threads.request(witness);
        let orders = self.keeps(witness, Strength::Barrier);
        let time = self.now();
        let arrival = Arrival { first, witness, lanes, named, site: request.site, time, orders };
        let mut barrier = self.named.0.remove(&(block_slot, named.id)).unwrap_or_default();
        self.check_aligned(&arrival)?;
        if let Some((error, other)) = self.misuse(&barrier, &arrival) {
            let scene = self.scene();
            let other = other.map(|it| scene.thread_at(self.grid.who(it.witness), it.site));
            let by = scene.asking(witness);
            return Err(Box::new(Fault::BarrierMisuse { error, place: None, by, other }));
        }

        let thread = self.actor(witness).thread - witness % 32;
        if let Some(checker) = self.checker.as_mut().filter(|_| orders) {
            checker.leave_at_barrier(first, thread, lanes, &mut barrier.left);
        }
        if !named.waits {
            self.let_go(&arrival);
        }
        barrier.present.push(arrival);
        if 32 * barrier.present.len() as u32 == named.threads {
            barrier.last_round = std::mem::take(&mut barrier.present);
            let (start, left) =
                (self.grid.shape.slots_of(block_slot).start, std::mem::take(&mut barrier.left));
            let mut masks = [0; 32];
            for waiter in barrier.last_round.iter().filter(|arrival| arrival.named.waits) {
                masks[(waiter.first - start) as usize / 32] =
                    if waiter.orders { waiter.lanes } else { 0 };
                self.let_go(waiter);
            }
            if let Some(checker) = &mut self.checker {
                checker.named_barrier(start, thread - (first - start), &masks, &left);
            }
        }
        self.named.0.insert((block_slot, named.id), barrier);
        Ok(())
    }

    fn let_go(&mut self, arrival: &Arrival) {
        lanes(arrival.lanes).for_each(|lane| self.answer(arrival.first + lane, 0));
    }

    fn check_aligned(&self, arrival: &Arrival) -> Result<(), Fatal> {
        let slots = || lanes(arrival.lanes).map(|lane| arrival.first + lane);
        let requests = || slots().map(|slot| self.threads.request(slot));
        let is_aligned =
            |op| matches!(op, Op::Warp { collective: Collective::Named(it), .. } if it.aligned);
        let own = self.threads.request(arrival.witness);
        if requests().any(|it| is_aligned(it.op)) && !requests().all(|it| it.same_call(own)) {
            let block_slot = self.grid.shape.block_slot(arrival.first);
            return Err(self.scene().divergent_barrier(block_slot, &Vec::from_iter(slots())));
        }
        Ok(())
    }

    /// What is wrong with `new`, and the arrival that it clashes with.
    fn misuse(&self, barrier: &Barrier, new: &Arrival) -> Option<(BarrierError, Option<Arrival>)> {
        let Named { id, threads, .. } = new.named;
        if id >= BARRIERS || threads == 0 || !threads.is_multiple_of(32) {
            return Some((BarrierError::Invalid { id, threads }, None));
        }
        let thread = self.actor(new.witness).thread.wrapping_sub(new.witness);
        let follows = |old: &&Arrival| {
            let (Some(checker), true) = (&self.checker, old.first != new.first) else {
                return true;
            };
            lanes(old.lanes).any(|theirs| {
                let theirs = thread.wrapping_add(old.first + theirs);
                lanes(new.lanes).any(|lane| checker.has_heard(new.first + lane, theirs, old.time))
            })
        };
        // Unless it follows the whole of the last round, it could have been counted in that.
        let overtaken = barrier.last_round.iter().find(|old| !follows(old));
        let last_round = if overtaken.is_some() { &barrier.last_round[..] } else { &[] };
        let mut rivals = barrier.present.iter().chain(last_round);
        if let Some(old) = rivals.clone().find(|old| old.named.threads != threads) {
            let counts = [threads, old.named.threads];
            return Some((BarrierError::CountsDiffer { counts }, Some(*old)));
        }
        match rivals.find(|old| old.first == new.first) {
            Some(old) => Some((BarrierError::ArrivedTwice, Some(*old))),
            None => Some((BarrierError::TooManyArrivals { expected: threads }, Some(*overtaken?))),
        }
    }
}
