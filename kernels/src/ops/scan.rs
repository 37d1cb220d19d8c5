//! Scan in one launch and one pass over the data.
//!
//! With an identity, that pads the last tile and every `Option` here is a `Some` to the compiler.
//! Without one, the operator is never given anything from past the end.

use warpsync_kernels::collective::{Operator, Team, scratch_for};
use warpsync_kernels::group::Warp;
use warpsync_kernels::items::{self, each, unroll};
use warpsync_kernels::{Collective, Global, Group, Lanes, Plain, Shared, block, views};

use super::fold::{Fold, after, choose, identity, join};
use super::job::{
    Bits, Chain, Extent, THREADS, WARPS, carve, carved, from_bits, total_bytes, typed,
};
use super::tile::{Tiling, prefetch, rows, run_len};

/// Scans a tile in each block. A warp writes only what it read, so it works in place.
#[views]
pub struct Scan<'a> {
    /// The elements.
    pub input: Global<'a, u8>,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// As many results.
    pub output: Global<'a, u8>,
    /// For totals.
    pub chain: Chain<'a>,
    /// For [`Fold::set`].
    pub setting: [u64; 2],
    /// Whether a result leaves out its own element, and starts from `initial`.
    pub is_exclusive: bool,
    /// Unused by an inclusive scan.
    pub initial: Bits,
}

/// The shared memory of a scan of `T`, besides its stage.
pub const fn scan_bytes<T>() -> usize {
    let size = size_of::<T>();
    let parked = rows(size, 16) / 2 * run_len(size, 16) * THREADS;
    carved(WARPS, total_bytes(size)) + carved(parked, total_bytes(size)) + 4 * scratch_for::<T>()
}

impl Scan<'_> {
    /// The kernel's body.
    #[inline(always)]
    pub fn run<T: Plain, F: Fold<T>, const ROWS: usize, const RUN: usize>(
        self,
        fold: F,
        stage: Shared<T>,
        mut memory: Shared<u8>,
    ) {
        let (fold, op, nothing) = (fold.set(self.setting), fold.op(), identity::<T, F>());
        let (totals, parked) =
            (carve(&mut memory, WARPS), carve(&mut memory, ROWS / 2 * RUN * THREADS));
        let team = block().exactly::<THREADS>().using(typed(memory));
        let (tile, warp) = (self.chain.claim(team), team.block().warp());
        let all = typed::<T>(self.input).slice(..self.extent.get());
        let (input, full) =
            (Tiling::<ROWS, RUN>::tile(all, tile.index()), Tiling::<ROWS, RUN>::LEN);
        if input.is_empty() {
            return;
        }
        let padding = nothing.map_or(T::zeroed(), |nothing| fold.lower(nothing));
        let rows = Tiling::<ROWS, RUN>::load(team, input, padding);
        if let Some(ahead) = self.chain.ahead() {
            prefetch::<1>(team, Tiling::<ROWS, RUN>::tile(all, ahead));
        }
        let own = Tiling::<ROWS, RUN>::own(team, input).len() as u32;
        let counts = |row, item| {
            nothing.is_some() || Tiling::<ROWS, RUN>::distance(row, item) < own as usize
        };

        // All that can be done before the look-back is: each element gets its prefix in its warp.
        let mut in_warp = nothing;
        let rows: [[F::Total; RUN]; ROWS] = each(|row| {
            let mut run: [F::Total; RUN] = each(|item| fold.lift(rows[row][item]));
            unroll::<RUN>(|item| match item.checked_sub(1) {
                Some(last) if counts(row, item) => run[item] = op.apply(run[last], run[item]),
                Some(last) => run[item] = run[last],
                None => {}
            });
            let (in_row, total) = scan_row(warp, run[RUN - 1], counts(row, 0), op);
            let prefix = if counts(row, 0) { join(in_warp, in_row, &op) } else { None };
            in_warp = join(in_warp, total, &op);
            let through: [F::Total; RUN] = each(|item| after(prefix, run[item], &op));
            each(|item| {
                let before = if item == 0 { prefix.unwrap_or(run[0]) } else { through[item - 1] };
                items::opaque(choose(self.is_exclusive, before, through[item]))
            })
        });
        let in_warp = in_warp.unwrap_or(rows[0][0]);
        // Half the rows wait in shared memory, since the look-back needs their registers.
        let place = |row: usize, item: usize| (row * RUN + item) * THREADS + team.rank();
        unroll::<ROWS>(|row| {
            if row < ROWS / 2 {
                unroll::<RUN>(|item| parked.write(place(row, item), rows[row][item]));
            }
        });
        let (before_warp, total) = match nothing {
            Some(nothing) => {
                let (before, total) = team.scan_warps(in_warp, nothing, op);
                (Some(before), total)
            }
            None => scan_warps(team, totals, in_warp, input.len().div_ceil(full / WARPS), &op),
        };
        let output = Tiling::<ROWS, RUN>::tile(typed(self.output).slice(..all.len()), tile.index());
        let before_tile = tile.prefix_by_groups(total, op).or(nothing);

        let first = self.is_exclusive.then(|| fold.lift(from_bits(&self.initial))).or(nothing);
        let start = join(join(first, before_tile, &op), before_warp, &op);
        let finish = |row: usize, item: usize| {
            let is_first = row + item == 0 && warp.lane() == 0;
            let is_absent = nothing.is_none() && self.is_exclusive && is_first;
            let held = if row < ROWS / 2 { parked.read(place(row, item)) } else { rows[row][item] };
            let own = (counts(row, item) && !is_absent).then_some(held);
            fold.lower(join(start, own, &op).unwrap_or(held))
        };
        Tiling::<ROWS, RUN>::store(team, output, stage, |row| each(|item| finish(row, item)));
    }
}

/// The values of lower lanes combined, and those of all. The lanes whose value `counts` come first.
#[inline(always)]
fn scan_row<A: Plain, O: Operator<A>>(
    warp: Warp,
    value: A,
    counts: bool,
    op: O,
) -> (Option<A>, Option<A>) {
    if let Some(nothing) = O::IDENTITY {
        let (before, total) = warp.exclusive_scan_with_total(value, nothing, op);
        return (Some(before), Some(total));
    }
    let lanes = warp.count(counts) as usize;
    let through = warp.segmented_inclusive_scan(value, !counts, op);
    let (before, total) = (warp.shuffle_up(through, 1), warp.shuffle(through, lanes.max(1) - 1));
    ((warp.rank() > 0).then_some(before), (lanes > 0).then_some(total))
}

/// Given a value in each of the first `warps`, those before the caller's combined, and all of them.
#[inline(always)]
fn scan_warps<A: Plain>(
    team: Team,
    totals: Shared<A>,
    value: A,
    warps: usize,
    op: &impl Operator<A>,
) -> (Option<A>, A) {
    let warp = team.block().warp();
    if warp.lane() == 0 {
        totals.write(warp.index(), value);
    }
    team.sync();
    let (mut before, mut total) = (None, totals.read(0));
    for other in 1..warps.min(totals.len()) {
        if other == warp.index() {
            before = Some(total);
        }
        total = op.apply(total, totals.read(other));
    }
    (before, total)
}
