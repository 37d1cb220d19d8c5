//! Selection by flags in one launch. Each warp packs its elements in shared memory, so that its
//! stores to the output are whole lines.
//!
//! That stage is all the shared memory that it takes. With more than 32 KiB, a multiprocessor of
//! sm_75, 86, 89 or 120 would hold one block fewer. So the collectives work in the end of the stage,
//! which only the last row can reach, and that row is packed after them.

use super::tile::{Tiling, Vector};
use super::{Delay, SCRATCH};
use warpsync_kernels::collective::{LookBack, Sum};
use warpsync_kernels::items::{self, each, unroll};
use warpsync_kernels::{Collective, Global, Group, Plain, Shared, block, grid};

/// A row selects at most 128 elements, so one scan of a word's bytes serves this many rows.
const ROWS_IN_WORD: usize = 4;

impl<const THREADS: usize, const ROWS: usize, const RUN: usize> Tiling<THREADS, ROWS, RUN> {
    /// `F` has a byte for each element of a run, and `stage` a place for each of a tile.
    #[inline(always)]
    pub fn select<T: Plain, F: Plain + Into<u32>>(
        input: Global<T>,
        flags: Global<u8>,
        output: Global<T>,
        count: Global<u64>,
        state: Global<u64>,
        delay: Delay,
        stage: Shared<T>,
    ) {
        const { assert!(SCRATCH * 4 <= 32 * size_of::<Vector>() && ROWS <= 8) };
        let words = stage.cast::<u32>().expect("the elements are words");
        let team = block().exactly::<THREADS>().using(words.split_at(words.len() - SCRATCH).1);
        let (tile, warp) = (
            LookBack::claim(team, state).delay(delay.nanos, delay.first_wave),
            team.block().warp(),
        );
        let index = tile.index();
        let flags: [F; ROWS] = Self::load(team, Self::tile(flags, index), 0);
        let rows: [Vector; ROWS] = Self::load(team, Self::tile(input, index), T::zeroed());
        // A byte for each item, with a bit for each row.
        let mut chosen = 0;
        unroll::<ROWS>(|row| chosen |= top_bits_of_nonzero_bytes(flags[row].into()) >> row);
        let chosen = items::opaque(chosen);

        let share = 32 * ROWS * RUN;
        let stage = stage.split_at(warp.index() * share).1.slice(0..share);
        let pack = |row: usize, mut place: u32| {
            unroll::<RUN>(|item| {
                if chosen & 0x80 << (8 * item) >> row != 0 {
                    stage.write(place as usize % share, Self::items(rows[row])[item]);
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
        if team.rank() == 0 && index + 1 == grid().blocks() {
            count.write(0, before_tile + u64::from(total));
        }

        let start = output.len().min((before_tile + u64::from(before_warp)) as usize);
        let room = output.split_at(start).1;
        let len = room.len().min(share).min(in_warp as usize) as u32;
        // Lanes line up with the output's cache lines.
        let mut place = warp.lane().wrapping_sub(start as u32 % 32);
        for _ in 0..(len + start as u32 % 32).div_ceil(128) {
            unroll::<4>(|_| {
                if place < len {
                    room.write(place as usize, stage.read(place as usize));
                }
                place = place.wrapping_add(32);
            });
        }
    }
}

#[inline(always)]
fn top_bits_of_nonzero_bytes(word: u32) -> u32 {
    (word | ((word & 0x7f7f_7f7f) + 0x7f7f_7f7f)) & 0x8080_8080
}
