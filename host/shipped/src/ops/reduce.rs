//! Reduction in one launch: the block that finishes last combines the others' results.

use super::tile::{Tiling, flipped, from_bits, identity};
use warpsync_kernels::atomic::AcqRel;
use warpsync_kernels::collective::{Operator, Team};
use warpsync_kernels::items::{self, each};
use warpsync_kernels::{Collective, Global, Group, Plain, block, grid};

impl<const THREADS: usize, const ROWS: usize, const RUN: usize> Tiling<THREADS, ROWS, RUN> {
    /// `op` must commute. `arrivals[0]` is zero before and after.
    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "they are the kernel's parameters")]
    pub fn reduce<T: Plain, O: Operator<T> + Copy>(
        team: Team,
        input: Global<T>,
        output: Global<T>,
        partials: Global<T>,
        arrivals: Global<u32>,
        initial: u64,
        flip: u64,
        op: O,
    ) {
        let (own, blocks) = (block().xyz()[0] as usize, grid().dim()[0] as usize);
        let (mut total, mut index) = (identity::<T, O>(), own);
        while index * Self::LEN < input.len() {
            let rows = Self::load_flipped::<T, O>(team, Self::tile(input, index), flip);
            let runs: [T; ROWS] = each(|row| items::reduce(rows[row], &op));
            total = op.apply(total, items::reduce(runs, &op));
            index += blocks;
        }
        let mut result = team.reduce_to_first(total, op);
        if blocks > 1 {
            let is_last = result.is_some_and(|partial| {
                partials.write(own, partial);
                arrivals.atomic(0).fetch_add(1, AcqRel) as usize == blocks - 1
            });
            if !block().any(is_last) {
                return;
            }
            if is_last {
                arrivals.write(0, 0);
            }
            let others = (team.rank()..blocks).step_by(THREADS).map(|other| partials.read(other));
            let total = others.fold(identity::<T, O>(), |total, other| op.apply(total, other));
            result = team.reduce_to_first(total, op);
        }
        if let Some(total) = result {
            let initial = flipped::<T, O>(from_bits(initial), flip);
            output.write(0, flipped::<T, O>(op.apply(initial, total), flip));
        }
    }
}
