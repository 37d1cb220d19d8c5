//! Selection by flags in one launch. Each warp packs its elements in shared memory, so that its
//! stores to the output are whole lines.

use super::Delay;
use super::tile::{Tiling, Vector};
use warpsync_kernels::collective::{LookBack, Sum, Team};
use warpsync_kernels::items::{each, unroll};
use warpsync_kernels::{Collective, Global, Group, Plain, Shared, grid};

/// A row selects at most 128 elements, so one scan of a word's bytes serves this many rows.
const ROWS_IN_WORD: usize = 4;

impl<const THREADS: usize, const ROWS: usize, const RUN: usize> Tiling<THREADS, ROWS, RUN> {
    /// `F` has a byte for each element of a run, and `stage` a place for each of a tile.
    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "they are the kernel's parameters")]
    pub fn select<T: Plain, F: Plain + Into<u32>>(
        team: Team,
        input: Global<T>,
        flags: Global<u8>,
        output: Global<T>,
        count: Global<u64>,
        state: Global<u64>,
        delay: Delay,
        stage: Shared<T>,
    ) {
        let (tile, warp) = (
            LookBack::claim(team, state).delay(delay.nanos, delay.first_wave),
            team.block().warp(),
        );
        let index = tile.index();
        let flags: [F; ROWS] = Self::load(team, Self::tile(flags, index), 0);
        let rows: [Vector; ROWS] = Self::load(team, Self::tile(input, index), T::zeroed());
        let flags: [u32; ROWS] = each(|row| top_bits_of_nonzero_bytes(flags[row].into()));

        let share = 32 * ROWS * RUN;
        let stage = stage.split_at(warp.index() * share).1.slice(0..share);
        let (mut in_warp, mut before, mut totals) = (0, [0; ROWS_IN_WORD], [0; ROWS_IN_WORD]);
        unroll::<ROWS>(|row| {
            if row.is_multiple_of(ROWS_IN_WORD) {
                let count =
                    |next: usize| flags.get(row + next).map_or(0, |flags| flags.count_ones() as u8);
                let scanned =
                    warp.exclusive_scan_with_total(u32::from_le_bytes(each(count)), 0, Sum);
                (before, totals) = (scanned.0.to_le_bytes(), scanned.1.to_le_bytes());
            }
            let mut place = in_warp + u32::from(before[row % ROWS_IN_WORD]);
            unroll::<RUN>(|item| {
                if flags[row] & 0x80 << (8 * item) != 0 {
                    stage.write(place as usize % share, Self::items(rows[row])[item]);
                    place += 1;
                }
            });
            in_warp += u32::from(totals[row % ROWS_IN_WORD]);
        });
        // Its barrier also publishes the stage.
        let (before_warp, total) = team.scan_warps(in_warp, 0, Sum);
        let before_tile = tile.prefix(u64::from(total), Sum).unwrap_or(0);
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
