//! A launch that may start before the one ahead of it has ended.
//!
//! It runs after that one here, but is not ordered after it: each thread is, once it has waited.

use super::Engine;
use crate::mutation::Strength;
use crate::program::{Chain, Slot};

impl Engine<'_> {
    #[inline(never)]
    pub(super) fn chain(&mut self, slot: Slot, step: Chain) {
        match step {
            Chain::WaitForPrevious if self.keeps(slot, Strength::Previous) => {
                (self.threads[slot].follows_previous, self.chained.has_waited) = (true, true);
                if let Some((checker, seat)) = self.checker.as_mut().zip(self.stage.launch.seat) {
                    checker.follow(slot, &seat.previous);
                }
            }
            Chain::WaitForPrevious => {}
            Chain::LetNextStart => self.chained.let_early |= !self.threads[slot].follows_previous,
        }
    }
}
