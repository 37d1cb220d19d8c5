//! The threads that rest until a word of memory changes.

use super::crowds::Crowds;
use super::waiters::Waiters;
use crate::Until;
use crate::model::Word;
use crate::program::Slot;
use fastrand::Rng;

pub struct Parking {
    /// Threads in a wait, which only the right value ends.
    waiters: Waiters,
    /// Threads that seem to spin. They rest until their word is right, or for a while.
    spinners: Waiters,
    pub crowds: Crowds,
    rng: Rng,
}

impl Parking {
    pub fn new(seed: u64) -> Parking {
        let (waiters, spinners, crowds) = Default::default();
        Parking { waiters, spinners, crowds, rng: Rng::with_seed(seed) }
    }

    pub fn len(&self) -> usize {
        self.waiters.len() + self.spinners.len()
    }

    pub fn wait(&mut self, slot: Slot, word: Word, until: Until) {
        self.waiters.park(slot, word, until);
    }

    /// Parks a thread that is about to poll a word yet again, so that it costs nothing while
    /// another makes progress. It does not always, to let bounded loops run out too: half the
    /// time, or more often if it is `sure` that the thread waits.
    pub fn maybe_rest(&mut self, slot: Slot, word: Word, until: Until, sure: bool) -> bool {
        let rests = if sure { self.rng.u32(..16) != 0 } else { self.rng.bool() };
        if rests {
            self.spinners.park(slot, word, until);
        }
        rests
    }

    /// Wakes a waiter and a spinner for which the word at `address` has become right.
    #[inline]
    pub fn wake_one(&mut self, address: usize, mut wake: impl FnMut(Slot)) {
        for parked in [&mut self.waiters, &mut self.spinners] {
            parked.wake_one(address, &mut self.rng).map(&mut wake);
        }
    }

    /// Wakes the spinners, the crowds, and waiters whose word was changed by a plain write. Returns
    /// whether there were any.
    pub fn rouse(&mut self, mut wake: impl FnMut(Slot)) -> bool {
        let mut spinners: Vec<Slot> = self.spinners.drain().chain(self.crowds.drain()).collect();
        spinners.sort_unstable();
        let addresses = self.waiters.wakeable();
        spinners.iter().copied().for_each(&mut wake);
        addresses.iter().for_each(|&address| self.wake_one(address, &mut wake));
        !(spinners.is_empty() && addresses.is_empty())
    }
}
