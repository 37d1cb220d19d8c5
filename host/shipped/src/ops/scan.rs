//! Scan in one launch and one pass over the data.

use super::Delay;
use super::tile::{Tiling, Vector, flipped, from_bits, identity};
use warpsync_kernels::collective::{LookBack, Operator, Team};
use warpsync_kernels::items::{self, each};
use warpsync_kernels::{Collective, Global, Plain, Shared, block};

impl<const THREADS: usize, const ROWS: usize, const RUN: usize> Tiling<THREADS, ROWS, RUN> {
    /// Exclusive if there is an `initial`. A thread writes only what it read, so it works in place.
    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "they are the kernel's parameters")]
    pub fn scan<T: Plain, O: Operator<T> + Copy>(
        team: Team,
        input: Global<T>,
        output: Global<T>,
        state: Global<u64>,
        initial: Option<u64>,
        flip: u64,
        delay: Delay,
        stage: Shared<Vector>,
        op: O,
    ) {
        let (tile, nothing) =
            (LookBack::claim(team, state).delay(delay.nanos, delay.first_wave), identity::<T, O>());
        let index = tile.index();
        let rows = Self::load_flipped::<T, O>(team, Self::tile(input, index), flip);
        // Later tiles wait for the slowest load of all before them, so have it come from the cache. A
        // whole wave ahead, lines are evicted before their use. The first wave is loading already.
        let ahead = block().xyz()[0] + delay.first_wave / 4;
        if ahead >= delay.first_wave {
            Self::prefetch(team, input, ahead as usize);
        }

        // All that can be done before the look-back is: each element gets its prefix in its warp.
        let mut in_warp = nothing;
        let rows: [[T; RUN]; ROWS] = each(|row| {
            let run = items::reduce(rows[row], &op);
            let (in_row, total) = team.block().warp().exclusive_scan_with_total(run, nothing, op);
            let prefix = op.apply(in_warp, in_row);
            in_warp = op.apply(in_warp, total);
            match initial {
                Some(_) => items::exclusive_scan(rows[row], prefix, &op),
                None => items::inclusive_scan(rows[row], Some(prefix), &op),
            }
            .map(items::opaque)
        });
        let (before_warp, total) = team.scan_warps(in_warp, nothing, op);
        let before_tile = tile.prefix_by_groups(total, op).unwrap_or(nothing);

        let first = initial.map_or(nothing, |bits| flipped::<T, O>(from_bits(bits), flip));
        let start = op.apply(op.apply(first, before_tile), before_warp);
        let finish = |item| flipped::<T, O>(op.apply(start, item), flip);
        Self::store(team, Self::tile(output, index), stage, |row| rows[row].map(finish));
    }
}
