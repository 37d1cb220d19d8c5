//! Reduction in one launch: the block that finishes last combines the others' results.

use warpsync_kernels::collective::{Operator, Team, scratch_for};
use warpsync_kernels::items::{self, each};
use warpsync_kernels::{Collective, Global, Group, Plain, Shared, block, grid, views};

use super::elements::Elements;
use super::fold::{Fold, identity};
use super::job::{Bits, Extent, THREADS, WARPS, carve, from_bits, is_last_block, rolled, typed};
use super::parts::{Target, parts_bytes};
use super::segmented::{Segments, segmented_bytes};
use super::tile::Tiling;

/// Sets each element of `output` to `initial` combined with a segment of `input`.
#[views]
pub struct Reduce<'a> {
    /// The elements.
    pub input: Global<'a, u8>,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// Where the segments start and end. With a size of 0 there is one, of all the input.
    pub offsets: Elements<'a>,
    /// How many of those count.
    pub offsets_extent: Extent<'a>,
    /// A result for each segment.
    pub output: Global<'a, u8>,
    /// Room for what each block leaves.
    pub partials: Global<'a, u8>,
    /// A zero.
    pub arrivals: Global<'a, u32>,
    /// For [`Fold::set`].
    pub setting: [u64; 2],
    /// What each result starts from.
    pub initial: Bits,
}

/// The shared memory for elements of type `T`.
pub const fn reduce_bytes<T>() -> usize {
    parts_bytes(WARPS, size_of::<T>()) + segmented_bytes(size_of::<T>())
}

impl Reduce<'_> {
    /// The kernel's body.
    #[inline(always)]
    pub fn run<T: Plain, F: Fold<T>, const ROWS: usize, const RUN: usize, const ITEMS: usize>(
        self,
        fold: F,
        mut memory: Shared<u8>,
    ) {
        let (fold, len, block) =
            (fold.set(self.setting), self.extent.get(), block().exactly::<THREADS>());
        let initial = Some(fold.lift(from_bits(&self.initial)));
        let target = Target { output: typed(self.output), first: 0, initial, fold };
        if let Some(nothing) = identity::<T, F>().filter(|_| F::COMMUTES && self.offsets.size == 0)
        {
            // Too little for raking, which pays only when collectives follow one another closely.
            let team = block.using(typed(memory).slice(..scratch_for::<T>()));
            return self.in_any_order::<T, F, ROWS, RUN>(
                team,
                typed(self.input).slice(..len),
                target,
                nothing,
            );
        }
        let of_warps = carve(&mut memory, parts_bytes(WARPS, size_of::<T>()));
        let segments = Segments::new(self.offsets, self.offsets_extent, len);
        let part = segments.reduce::<T, F, ITEMS>(block, typed(self.input), target, memory);
        target.join_grid(part, self.partials, self.arrivals, of_warps);
    }

    #[inline(always)]
    fn in_any_order<T: Plain, F: Fold<T>, const ROWS: usize, const RUN: usize>(
        self,
        team: Team,
        input: Global<T>,
        target: Target<T, F>,
        nothing: F::Total,
    ) {
        let (own, blocks) = (block().xyz()[0] as usize, grid().dim()[0] as usize);
        let (fold, op, mut total, mut index) = (target.fold, target.fold.op(), nothing, own);
        while index * Tiling::<ROWS, RUN>::LEN < input.len() {
            let tile = Tiling::<ROWS, RUN>::tile(input, index);
            let rows = Tiling::<ROWS, RUN>::load(team, tile, fold.lower(nothing));
            let run = |row: usize| each::<_, RUN>(|item| fold.lift(rows[row][item]));
            let runs: [_; ROWS] = each(|row| items::reduce(run(row), &op));
            total = op.apply(total, items::reduce(runs, &op));
            index += blocks;
        }
        let mut result = team.reduce_to_first(total, op);
        if blocks > 1 {
            let partials = typed(self.partials);
            result.inspect(|&partial| partials.write(own, partial));
            if !is_last_block(self.arrivals) {
                return;
            }
            let others = rolled(team.rank(), blocks, THREADS).map(|other| partials.read(other));
            result = team.reduce_to_first(others.fold(nothing, |sum, it| op.apply(sum, it)), op);
        }
        if result.is_some() {
            target.finish(0, result);
        }
    }
}
