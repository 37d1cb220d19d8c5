//! How raking divides a block's values into runs, and where in scratch it keeps them.
//!
//! A quad is one word from each of four consecutive threads, which one instruction can move. Neither
//! a warp that writes its own values, nor warp 0 at the same quad of each run, meets a bank twice.

use crate::arch;
use crate::group::Block;

#[derive(Clone, Copy)]
pub(super) struct Runs {
    block: Block,
    /// The words of a value.
    words: u32,
    /// A run has two to this power of quads: the fewest with which 32 runs cover the block.
    power: u32,
}

impl Runs {
    #[inline(always)]
    pub(super) fn new(block: Block, words: usize) -> Self {
        let above = |warps| u32::from(block.warps() > warps);
        Self { block, words: words as u32, power: above(4) + above(8) + above(16) }
    }

    /// The same, with one `run`. In a block of any size, all that is worked out from them for wide
    /// values would stay in registers from one call to the next, so they are hidden.
    #[inline(always)]
    pub(super) fn afresh(self, run: u32) -> (Self, u32) {
        if self.block.is_exact() || self.words == 1 {
            return (self, run);
        }
        (Self { power: arch::afresh(self.power), ..self }, arch::afresh(run))
    }

    /// The quads in a run.
    #[inline(always)]
    pub(super) fn quads(self) -> u32 {
        1 << self.power
    }

    /// The number of the run that holds the value of `rank`.
    #[inline(always)]
    pub(super) fn of(self, rank: u32) -> u32 {
        rank >> (self.power + 2)
    }

    /// The rank with which a `run` starts.
    #[inline(always)]
    pub(super) fn start(self, run: u32) -> u32 {
        run << (self.power + 2)
    }

    /// How many runs hold the values of the first `threads`.
    #[inline(always)]
    pub(super) fn covering(self, threads: u32) -> u32 {
        self.of(threads + self.start(1) - 1)
    }

    /// The words of scratch that the values take.
    #[inline(always)]
    pub(super) fn room(self) -> usize {
        32 * self.rows() as usize * self.words as usize
    }

    /// One for each warp. An exact block pads them to an odd number, which spreads them over the banks.
    #[inline(always)]
    fn rows(self) -> u32 {
        self.block.warps() as u32 | u32::from(self.block.is_exact())
    }

    /// From the place of one word of a value to that of the next.
    #[inline(always)]
    pub(super) fn word_step(self) -> usize {
        if self.block.is_exact() { 32 * self.rows() as usize } else { 32 }
    }

    /// Where quad number `quad` of a `run` starts, in words.
    ///
    /// An exact block has the first quads of all runs, then the second, so that warp 0 needs one
    /// address. For any other, that step would take a register; it permutes each warp's quads instead.
    #[inline(always)]
    pub(super) fn place(self, run: u32, quad: u32) -> usize {
        match self.block.is_exact() {
            // From a sum of 32 bits, libnvvm would keep each quad's address in a register of its own.
            true => (quad * self.rows() * (32 >> self.power)) as usize + (4 * run) as usize,
            false => (self.permuted(run << self.power) ^ (4 * quad)) as usize,
        }
    }

    /// Where the value of `rank` starts.
    #[inline(always)]
    pub(super) fn place_of(self, rank: u32) -> usize {
        let quad = match self.block.is_exact() {
            true => self.place(self.of(rank), rank / 4 % self.quads()),
            false => self.permuted(rank / 4) as usize,
        };
        quad + (rank % 4) as usize
    }

    #[inline(always)]
    fn permuted(self, quad: u32) -> u32 {
        let row = quad / 8;
        (row * 8 * self.words + (quad ^ row) % 8) * 4
    }
}
