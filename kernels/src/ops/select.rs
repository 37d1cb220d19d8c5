//! Selection in one launch. Each warp packs its elements in shared memory, so that its stores to
//! the output are whole lines.
//!
//! That stage is all the shared memory that it takes. With more than 32 KiB, a multiprocessor of
//! sm_75, 86, 89 or 120 would hold one block fewer. So the collectives work in the end of the stage,
//! which only the last row can reach, and that row is packed after them.

use warpsync_kernels::collective::{Sum, Team, scratch_for};
use warpsync_kernels::items::{self, each, unroll};
use warpsync_kernels::{Collective, Global, Group, Plain, Shared, block, views, warp};

use super::job::{Chain, Extent, THREADS, rolled, typed};
use super::tile::{Tiling, run_len, tile_len};

/// The longest run of a selection's [`Tiling`]: a word has a byte for each of its elements.
pub const SELECT_RUN: usize = 4;
/// A row selects at most 128 elements, so one scan of a word's bytes serves this many rows.
const ROWS_IN_WORD: usize = 4;
const SCRATCH: usize = scratch_for::<u64>();

/// The elements of a selection's stage: a tile, and more if a row is too small for the collectives.
pub const fn select_stage(size: usize) -> usize {
    let is_roomy = 32 * run_len(size, SELECT_RUN) * size >= 4 * SCRATCH;
    tile_len(size, SELECT_RUN) + if is_roomy { 0 } else { (4 * SCRATCH + 4).div_ceil(size) }
}

/// Copies the chosen elements that fit to `output`, and counts them all.
#[views]
pub struct Select<'a> {
    /// The elements.
    pub input: Global<'a, u8>,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// Where they go.
    pub output: Global<'a, u8>,
    /// How many fit there.
    pub room: usize,
    /// Gets their number.
    pub count: Global<'a, u64>,
    /// For a `u64`.
    pub chain: Chain<'a>,
}

impl Select<'_> {
    /// The body of the kernel for a predicate.
    #[inline(always)]
    pub fn by_predicate<T: Plain, const ROWS: usize, const RUN: usize>(
        self,
        keeps: impl Fn(T) -> bool,
        stage: Shared<T>,
    ) {
        let (input, output) = (typed::<T>(self.input), typed::<T>(self.output));
        let load = |team: Team, index: usize, len: usize| {
            let tile = Tiling::<ROWS, RUN>::tile(input.slice(..len), index);
            let rows = Tiling::<ROWS, RUN>::load(team, tile, T::zeroed());
            let own = Tiling::<ROWS, RUN>::own(team, tile).len();
            let is_kept = |row: usize, item: usize| {
                Tiling::<ROWS, RUN>::distance(row, item) < own && keeps(rows[row][item])
            };
            (rows, each(|row| each(|item| u8::from(is_kept(row, item)))))
        };
        self.run::<T, ROWS, RUN>(stage, load, |_, start, packed| {
            copy_out(packed, output.slice(start..))
        });
    }

    /// Given a tile's number and the input's length, `load` gives the caller's runs and their flags.
    /// Each warp's `emit` gets the tile's number, a place in the output, and what goes there.
    #[inline(always)]
    pub fn run<T: Plain, const ROWS: usize, const RUN: usize>(
        self,
        stage: Shared<T>,
        load: impl FnOnce(Team, usize, usize) -> ([[T; RUN]; ROWS], [[u8; RUN]; ROWS]),
        emit: impl FnOnce(usize, usize, Shared<T>),
    ) {
        let words = stage.cast::<u32>().expect("shared memory is aligned");
        let team = block().exactly::<THREADS>().using(words.slice(words.len() - SCRATCH..));
        let (tile, warp, len) = (self.chain.claim(team), team.block().warp(), self.extent.get());
        let (index, last) = (tile.index(), len.saturating_sub(1) / Tiling::<ROWS, RUN>::LEN);
        if index > last {
            return;
        }
        let (rows, flags) = load(team, index, len);
        // A byte for each item, with a bit for each row.
        let mut chosen = 0;
        unroll::<ROWS>(|row| {
            chosen |= top_bits_of_nonzero_bytes(items::word_of(&flags[row], 0)) >> row;
        });
        let chosen = items::opaque(chosen);

        let share = 32 * ROWS * RUN;
        let stage = stage.slice(warp.index() * share..).slice(..share);
        let pack = |row: usize, mut place: u32| {
            unroll::<RUN>(|item| {
                if chosen & 0x80 << (8 * item) >> row != 0 {
                    stage.write(place as usize % share, rows[row][item]);
                    place += 1;
                }
            });
        };
        let (mut before, mut totals) = ([0; ROWS_IN_WORD], [0; ROWS_IN_WORD]);
        let (mut in_warp, mut place) = (0, 0);
        unroll::<ROWS>(|row| {
            if row.is_multiple_of(ROWS_IN_WORD) {
                let count = |next: usize| (chosen & 0x8080_8080 >> (row + next)).count_ones() as u8;
                let scanned =
                    warp.exclusive_scan_with_total(u32::from_le_bytes(each(count)), 0, Sum);
                (before, totals) = (scanned.0.to_le_bytes(), scanned.1.to_le_bytes());
            }
            place = in_warp + u32::from(before[row % ROWS_IN_WORD]);
            if row + 1 < ROWS {
                pack(row, place);
            }
            in_warp += u32::from(totals[row % ROWS_IN_WORD]);
        });
        let (before_warp, total) = team.scan_warps(in_warp, 0, Sum);
        let before_tile = tile.prefix(u64::from(total), Sum).unwrap_or(0);
        pack(ROWS - 1, place);
        warp.sync();
        if team.rank() == 0 && index == last {
            self.count.write(0, before_tile + u64::from(total));
        }

        let start = self.room.min((before_tile + u64::from(before_warp)) as usize);
        emit(index, start, stage.slice(..(self.room - start).min(share).min(in_warp as usize)));
    }
}

/// Copies a warp's packed elements to the front of `output`.
#[inline(always)]
pub fn copy_out<T: Plain>(packed: Shared<T>, output: Global<T>) {
    let (len, output) = (packed.len() as u32, output.slice(..packed.len()));
    // Lanes line up with the output's cache lines.
    let lead = (output.as_ptr().addr() / size_of::<T>()) as u32 % 32;
    let mut place = warp().lane().wrapping_sub(lead);
    for _ in rolled(0, (len + lead) as usize, 128) {
        unroll::<4>(|_| {
            if (place as usize) < packed.len() {
                output.write(place as usize, packed.read(place as usize));
            }
            place = place.wrapping_add(32);
        });
    }
}

#[inline(always)]
fn top_bits_of_nonzero_bytes(word: u32) -> u32 {
    (word | ((word & 0x7f7f_7f7f) + 0x7f7f_7f7f)) & 0x8080_8080
}
