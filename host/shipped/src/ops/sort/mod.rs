//! A stable radix sort, from the lowest digit up, with one pass over the data for each.
//!
//! The first launch counts every digit, and plans the passes: it leaves out those in which all keys
//! agree. In a pass, each block sorts a tile in shared memory, and finds where each digit's keys go
//! by a look-back, as in Adinets and Merrill's Onesweep (2022).

mod count;
mod pass;

use warpsync_kernels::__private::ops::{Elements, Extent};
use warpsync_kernels::items::{afresh, each};
use warpsync_kernels::{Global, Plain, grid, kernel, plain};

pub use count::*;
pub use pass::*;

/// The threads of a block.
pub const THREADS: usize = 256;
const WARPS: usize = THREADS / 32;
/// The values of a digit.
pub const DIGITS: usize = 256;
const MOST_PASSES: usize = 8;

/// The words that the first launch leaves for the passes: where each digit of each starts, and then
/// a counter of tiles and a [`Step`] for each.
pub const PLAN_WORDS: usize = STEPS + MOST_PASSES;
const TICKETS: usize = MOST_PASSES * DIGITS;
const STEPS: usize = TICKETS + MOST_PASSES;

/// What a pass does, as bits. With none, it is left out.
struct Step;

impl Step {
    const RUNS: u32 = 1;
    const FROM_INPUT: u32 = 2;
    /// Else it writes the spare copy. Unless it reads the input, it reads the other of the two.
    const TO_OUTPUT: u32 = 4;
    /// It uses the second half of the look-back's words, and zeroes the first for the next pass.
    const IS_ODD: u32 = 8;
}

/// The bits of a key.
pub trait Word: Plain + Into<u64> {}

impl<W: Plain + Into<u64>> Word for W {}

/// How keys are ordered.
#[plain]
pub struct Digits {
    /// The bits to flip in a key whose top bit is 0, and in one whose top bit is 1. Keys then order
    /// as unsigned numbers.
    pub flips: [u64; 2],
    /// A key that comes last.
    pub last: u64,
    /// The first bit that counts, and how many do.
    pub bits: [u32; 2],
}

/// Finds one digit of a key.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    /// For any key, and on top of that for a negative one.
    flips: [u32; 2],
    mask: u32,
}

impl Digits {
    #[inline(always)]
    fn of_pass(self, pass: u32) -> Digit {
        let shift = (self.bits[0] + 8 * pass) % 64;
        let mask = ((1 << self.bits[1].saturating_sub(8 * pass).min(8)) - 1) & 0xff;
        let flips = [self.flips[0], self.flips[0] ^ self.flips[1]];
        Digit { shift, flips: flips.map(|flip| afresh((flip >> shift) as u32 & mask)), mask }
    }
}

impl Digit {
    /// Only floats have a flip for negative keys, so the others skip it.
    #[inline(always)]
    fn of<K: Word, const N: usize>(self, keys: [K; N]) -> [u32; N] {
        let mut digits =
            each(|item| (keys[item].into() >> self.shift) as u32 & self.mask ^ self.flips[0]);
        if self.flips[1] != 0 {
            digits = each(|item| digits[item] ^ afresh(signs(keys[item])) & self.flips[1]);
        }
        digits
    }
}

/// The key's top bit, in every bit.
#[inline(always)]
fn signs<K: Word>(key: K) -> u32 {
    let top = (key.into() << (64 - 8 * size_of::<K>()) >> 32) as u32;
    (top.cast_signed() >> 31).cast_unsigned()
}

/// Sets each element of `output` to the one of `input` that `places` names, or else to the same one.
#[kernel]
pub fn gather(input: Elements, places: Option<Global<u32>>, output: Global<u8>, extent: Extent) {
    let index = grid().rank();
    if index < extent.get() {
        let from = places.map_or(index, |places| places.read(index) as usize);
        input.copy(from, Elements { bytes: output, ..input }, index);
    }
}
