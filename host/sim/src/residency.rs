//! Runs with few resident blocks, in which a block that waits for another one is stuck.
//!
//! A GPU promises no progress to a block that has not started, unless the launch is cooperative.
//! But it has room for many, so such a wait ends in a test, and hangs in a larger launch.

use crate::launch::volume;
use crate::{Launch, Options};
use std::num::NonZeroU32;

/// A launch of this many blocks is left whole. Every supported GPU has room for it, so a test may
/// hand a value from one block to another without more ado.
const ALWAYS_RESIDENT: u64 = 4;
/// One seed in this many has few resident blocks. It is coprime with the number of strategies.
const EVERY: u64 = 3;

/// The order in which blocks start.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Descending,
    Ascending,
    Shuffled,
}

/// What those seeds try, in turn. The first two find any wait for a block of a lower, and of a
/// higher, number.
const TRIALS: [(u32, Start); 7] = [
    (1, Start::Descending),
    (1, Start::Ascending),
    (2, Start::Shuffled),
    (1, Start::Shuffled),
    (4, Start::Shuffled),
    (3, Start::Shuffled),
    (16, Start::Shuffled),
];

fn trial(seed: u64) -> (u32, Start) {
    TRIALS[(seed / EVERY % TRIALS.len() as u64) as usize]
}

impl Options {
    /// Cuts the resident blocks down if the seed says so, and the user has not set their number.
    pub(crate) fn vary_residency(mut self) -> Options {
        if self.resident_blocks.is_none() && self.replay.seed % EVERY == 1 {
            self.replay.resident = NonZeroU32::new(trial(self.replay.seed).0);
        }
        self
    }

    /// The number to which the resident blocks of this launch are cut down, if they are.
    pub(crate) fn few_resident(&self, launch: &Launch) -> Option<u32> {
        let applies = !launch.cooperative && volume(launch.grid) > ALWAYS_RESIDENT;
        self.replay.resident.filter(|_| applies).map(NonZeroU32::get)
    }

    /// If this seed runs the launches of different streams one at a time: in which order.
    pub(crate) fn launch_order(&self) -> Option<Start> {
        (self.replay.seed % EVERY == 1).then(|| trial(self.replay.seed).1)
    }

    pub(crate) fn start_order(&self, launch: &Launch) -> Start {
        self.few_resident(launch).map_or(Start::Shuffled, |_| trial(self.replay.seed).1)
    }
}
