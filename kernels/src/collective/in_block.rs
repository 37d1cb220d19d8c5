//! Reduce and scan across a block: each warp leaves its total in scratch, for all to combine.

use super::in_warp::LaneScan;
use super::leader::{Results, conclude, lead};
use super::meeting::{Needed, meet};
use super::rake::{Rake, rake_scratch};
use super::reduce_scan::{FoldAndScan, Scan, Scanned, starting};
use super::redux::low_words;
use super::scratch::{Slots, larger, take};
use super::{Operator, Team, steps};
use crate::data::words_in;
use crate::group::{Block, HasMembers, Members};
use crate::operator::{after, join};
use crate::{Group, Plain, Shared, arch};

const MAX_WARPS: usize = 32;

/// Up to this many words of totals, every thread reading them all is cheaper than shuffles.
const FEW_WORDS: usize = 8;

/// The words of scratch for reductions and scans of `T`, in a block of any size: 32 values and 32
/// words. [Raking](Team::raking) needs [`scan_scratch`].
pub const fn scratch_for<T>() -> usize {
    scan_scratch::<T>(0)
}

/// The words of scratch for reductions and scans of `T`, with room for [raking](Team::raking) in a
/// block of up to `threads`. It is never less than [`scratch_for`].
pub const fn scan_scratch<T>(threads: usize) -> usize {
    larger(totals_scratch(words_in::<T>()), rake_scratch::<T>(threads))
}

/// The words of scratch that [`Totals`] take, for values of so many `words`.
pub(super) const fn totals_scratch(words: usize) -> usize {
    MAX_WARPS * (words + 1)
}

/// The totals that the warps of a block leave for one another.
#[derive(Clone, Copy)]
pub(super) struct Totals<'a, T> {
    block: Block,
    values: Slots<'a, T>,
    /// For each warp, the lanes that start a segment.
    heads: Shared<'a, u32>,
}

impl<'a, T: Plain> Totals<'a, T> {
    #[inline(always)]
    #[track_caller]
    pub(super) fn take(block: Block, scratch: &mut Shared<'a, u32>) -> Self {
        Self { block, values: Slots::take(scratch, MAX_WARPS), heads: take(scratch, MAX_WARPS) }
    }

    /// Where warp 0 leaves its results for this team.
    #[inline(always)]
    #[track_caller]
    fn results(self, team: Team<'a>) -> Results<'a, T> {
        Results::of(team, self.block.warps(), self.values)
    }

    /// The caller's warp, its index, its share of `count`, and the number of warps with any share.
    #[inline(always)]
    fn place(self, count: Option<u32>) -> (Members, usize, Option<u32>, usize) {
        let (warp, index) = (self.block.warp().members(), self.block.warp().index());
        let share = count.map(|count| count.saturating_sub(32 * index as u32).min(32));
        let warps = count.map_or(self.block.warps(), |count| count.div_ceil(32) as usize);
        (warp, index, share, warps.min(MAX_WARPS))
    }

    /// Whether the totals are known to have at most so many `words`.
    #[inline(always)]
    fn are_few(self, words: usize) -> bool {
        self.block.is_exact() && self.block.warps() * words_in::<T>() <= words
    }

    /// A bound on the warps. For our own operators it is a constant, since a branch in each step would
    /// cost warp 0 more than the step.
    #[inline(always)]
    fn most_warps<O: Operator<T>>(self) -> u32 {
        (if self.block.is_exact() || O::IDENTITY.is_none() {
            self.block.warps()
        } else {
            MAX_WARPS
        }) as u32
    }

    /// The caller's lane's total, if it is among the first `warps`.
    #[inline(always)]
    fn of_lane(self, warp: Members, warps: usize) -> T {
        let lane = warp.rank as usize;
        if lane < warps { self.values.get(lane) } else { T::zeroed() }
    }

    /// The first `warps` totals combined by a full warp; meaningless for none.
    #[inline(always)]
    fn fold_by_lanes<O: Operator<T>>(self, warp: Members, warps: usize, op: &O) -> T {
        let limit = self.block.warps() as u32;
        warp.fold_within(self.of_lane(warp, warps), Some(warps as u32), limit, op)
    }

    #[inline(always)]
    fn fold_in_turn(self, warps: usize, op: &impl Operator<T>) -> T {
        steps(self.block, 1, warps)
            .fold(self.values.get(0), |total, warp| op.apply(total, self.values.get(warp)))
    }

    /// Leaves lane 0's `total` as that of its warp.
    #[inline(always)]
    fn leave(self, total: T) {
        if self.block.warp().lane() == 0 {
            self.values.set(self.block.warp().index(), total);
        }
    }

    /// A whole fold, with its barriers.
    #[inline(always)]
    #[track_caller]
    fn fold<O: Operator<T>>(
        self,
        value: T,
        count: Option<u32>,
        results: Option<Results<T>>,
        op: &O,
    ) -> T {
        let (block, (warp, _, _, warps)) = (self.block, self.place(count));
        let (for_all, needed) = (results.is_some(), Needed::of(count));
        let own = self.begin_fold(value, count, op);
        // Where it is cheap, each thread that wants the result works it out, and saves a barrier.
        let is_one_step = O::REDUX.is_some() && words_in::<T>() == 1 && warp.is_known_full;
        let in_turn = self.are_few(if for_all { FEW_WORDS } else { 2 * FEW_WORDS });
        if in_turn || for_all && is_one_step {
            meet(block, needed);
            return arch::library(|| {
                let total = match in_turn {
                    true if for_all || block.rank() == 0 => self.fold_in_turn(warps, op),
                    true => own,
                    false => self.fold_by_lanes(warp, warps, op),
                };
                block.sync();
                total
            });
        }
        conclude(block, needed, results, own, || self.end_fold(count, op))
    }

    /// The first half of a fold: leaves the total of the caller's warp, which its lane 0 gets.
    #[inline(always)]
    #[track_caller]
    fn begin_fold(self, value: T, count: Option<u32>, op: &impl Operator<T>) -> T {
        let (warp, _, share, _) = self.place(count);
        arch::reconverge();
        let own = arch::library(|| warp.fold_to_first(value, share, 32, op));
        arch::library(|| self.leave(own));
        own
    }

    /// The second half, by warp 0 after a barrier, for its lane 0.
    #[inline(always)]
    fn end_fold<O: Operator<T>>(self, count: Option<u32>, op: &O) -> T {
        let (warp, _, _, warps) = self.place(count);
        warp.fold_to_first(
            self.of_lane(warp, warps),
            Some(warps as u32),
            self.most_warps::<O>(),
            op,
        )
    }

    /// A whole scan of one segment, with its barriers. Warp 0 replaces each total by its prefix,
    /// which spares the others a second round of shuffles.
    #[inline(always)]
    #[track_caller]
    fn scan_with_leader<O: Operator<T>>(
        self,
        value: T,
        scan: Scan,
        results: Results<T>,
        op: &O,
    ) -> Scanned<T> {
        let (block, (warp, index, _, warps)) = (self.block, self.place(scan.count));
        let in_warp = arch::library(|| self.begin_scan(value, scan, op));
        let work = |present: u32| {
            let warps = warps.min(present.div_ceil(32) as usize);
            let (own, counts) = (self.of_lane(warp, warps), (warp.rank as usize) < warps);
            let through = warp.scan_lanes(own, counts, 32, self.most_warps::<O>(), op);
            if counts {
                results.slots.set(warp.rank as usize, through);
            }
        };
        let through = |warps: usize| results.slots.get(warps.wrapping_sub(1) % MAX_WARPS);
        let collect =
            || (through(index.min(warps).max(1)), scan.with_total.then(|| through(warps)));
        let (earlier, total) = lead(block, scan.needed(), results.are_apart, work, collect);
        let carry = if index == 0 { O::IDENTITY } else { Some(earlier) };
        Scanned { prefix: arch::library(|| join(carry, in_warp.prefix, op)), total, is_tail: false }
    }

    /// The first half of a scan: scans the caller's warp, and leaves its total.
    #[inline(always)]
    pub(super) fn begin_scan(self, value: T, scan: Scan, op: &impl Operator<T>) -> LaneScan<T> {
        let (warp, index, share, _) = self.place(scan.count);
        arch::reconverge();
        let in_warp = warp.scan(value, Scan { count: share, ..scan }, op);
        if warp.rank + 1 == share.unwrap_or(warp.size) {
            self.values.set(index, in_warp.inclusive);
            if scan.head.is_some() {
                self.heads.write(index, in_warp.heads);
            }
        }
        in_warp
    }

    /// The second half, after a barrier. Another must come before the scratch is reused.
    #[inline(always)]
    pub(super) fn end_scan(
        self,
        in_warp: LaneScan<T>,
        scan: Scan,
        op: &impl Operator<T>,
    ) -> Scanned<T> {
        let (warp, index, share, warps) = self.place(scan.count);
        let is_last = warp.rank + 1 == share.unwrap_or(warp.size);
        let (carry, total) = self.carry(scan, op);
        let next_starts = || index + 1 >= warps || self.heads.read(index + 1) & 1 != 0;
        Scanned {
            is_tail: scan.head.is_some()
                && (in_warp.is_before_head(warp) || is_last && next_starts()),
            prefix: join(carry.filter(|_| in_warp.heads_so_far(warp) == 0), in_warp.prefix, op),
            total,
        }
    }

    /// What earlier warps carry into the caller's, and the total if the scan asks for it.
    #[inline(always)]
    fn carry<O: Operator<T>>(self, scan: Scan, op: &O) -> (Option<T>, Option<T>) {
        let (warp, index, _, warps) = self.place(scan.count);
        let form = |by_lanes| {
            let (mut carry, mut total) = (O::IDENTITY, None);
            if by_lanes && scan.head.is_none() {
                let earlier = self.fold_by_lanes(warp, index.min(warps), op);
                if index != 0 || O::REDUX.is_some() {
                    carry = Some(earlier);
                }
                return (carry, scan.with_total.then(|| self.fold_by_lanes(warp, warps, op)));
            }
            // Later warps may have exited, unless the total is wanted.
            if scan.head.is_none() && self.block.is_exact() {
                let (mut through, mut earlier) = (self.values.get(0), self.values.get(0));
                for other in 1..self.block.warps() {
                    if other < if scan.with_total { warps } else { index.min(warps) } {
                        through = op.apply(through, self.values.get(other));
                    }
                    earlier = if other < index { through } else { earlier };
                }
                return (
                    if index == 0 { carry } else { Some(earlier) },
                    scan.with_total.then_some(through),
                );
            }
            for other in
                steps(self.block, 0, warps).filter(|&other| scan.with_total || other < index)
            {
                let restarts = scan.head.is_some() && self.heads.read(other) != 0;
                total = Some(after(total.filter(|_| !restarts), self.values.get(other), op));
                if other < index {
                    carry = total;
                }
            }
            (carry, total.filter(|_| scan.with_total))
        };
        // A short warp cannot give each total a lane.
        if O::REDUX.is_some() && warp.is_full && self.are_few(FEW_WORDS) {
            let words = |value: Option<T>| value.as_ref().map(low_words);
            return arch::by_target(form, |&(carry, total)| (words(carry), words(total)));
        }
        form(warp.is_full && !self.are_few(FEW_WORDS))
    }
}

impl<'a> Team<'a> {
    /// An [`exclusive_scan_with_total`](super::Collective::exclusive_scan_with_total) of one value
    /// from each warp: that of its lane 0. Every lane gets its warp's result.
    ///
    /// It joins up scans that each warp has made by itself. The scratch is that of a scan of `T`.
    ///
    /// ```
    /// # use warpsync_kernels::{*, collective::{Sum, scratch_for}};
    /// #[kernel]
    /// fn lanes(out: Global<[u32; 2]>, #[shared(scratch_for::<u32>())] scratch: Shared<u32>) {
    ///     let (before, all) = block().using(scratch).scan_warps(warp().size() as u32, 0, Sum);
    ///     out.write(block().rank(), [before, all]);
    /// }
    /// # let device = warpsync::Device::simulator();
    /// # let out = device.zeroed(70)?;
    /// device.launch(lanes(&out)).block(70).simulate()?;
    /// assert_eq!(out.to_vec()?[63..65], [[32, 70], [64, 70]]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn scan_warps<T: Plain>(self, value: T, initial: T, op: impl Operator<T>) -> (T, T) {
        let scan = Scan { with_total: true, ..Scan::EXCLUSIVE };
        let (carry, total) = self.with_totals(
            Needed::All,
            |totals| totals.leave(value),
            |totals, ()| totals.carry(scan, &op),
        );
        (starting(initial, carry, &op), starting(initial, total, &op))
    }

    /// A fold for every thread, whose total warp 0 first passes through `then`, while the others wait.
    /// Only its lane 0 has the total.
    #[inline(always)]
    #[track_caller]
    pub(super) fn fold_then<T: Plain>(
        self,
        value: T,
        op: &impl Operator<T>,
        then: impl FnOnce(T) -> T,
    ) -> T {
        if let Some(rake) = Rake::new(self, op, true) {
            return rake.fold(value, true, op, then);
        }
        let totals = Totals::take(self.block, &mut { self.scratch });
        let (own, results) = (totals.begin_fold(value, None, op), Some(totals.results(self)));
        conclude(self.block, Needed::All, results, own, || then(totals.end_fold(None, op)))
    }

    /// Runs the two halves of a collective, for which `needed` threads must [`meet`] in between.
    #[inline(always)]
    #[track_caller]
    pub(super) fn with_totals<T: Plain, A, R>(
        mut self,
        needed: Needed,
        begin: impl FnOnce(Totals<'a, T>) -> A,
        end: impl FnOnce(Totals<'a, T>, A) -> R,
    ) -> R {
        let totals = Totals::take(self.block, &mut self.scratch);
        let begun = arch::library(|| begin(totals));
        meet(self.block, needed);
        arch::library(|| {
            let result = end(totals, begun);
            self.sync();
            result
        })
    }
}

impl FoldAndScan for Team<'_> {
    #[inline(always)]
    fn fold<T: Plain>(
        self,
        value: T,
        count: Option<u32>,
        for_all: bool,
        op: &impl Operator<T>,
    ) -> T {
        if count.is_none()
            && let Some(rake) = Rake::new(self, op, true)
        {
            return rake.fold(value, for_all, op, |total| total);
        }
        let totals = Totals::take(self.block, &mut { self.scratch });
        totals.fold(value, count, for_all.then_some(totals.results(self)), op)
    }

    #[inline(always)]
    fn scan<T: Plain, O: Operator<T>>(self, value: T, scan: Scan, op: &O) -> Scanned<T> {
        let scan = Scan { needs_all: self.results.is_some(), ..scan };
        if scan.count.is_none()
            && scan.head.is_none()
            && let Some(rake) = Rake::new(self, op, false)
        {
            return rake.scan(value, scan, op);
        }
        let most_in_turn = if self.results.is_some() { 4 } else { 1 };
        let is_small = self.block.is_exact() && self.block.warps() <= most_in_turn;
        // Warp 0 would give a user's operator what lies in the place of a warp that has left.
        let sees_all = O::IDENTITY.is_some() || !matches!(scan.needed(), Needed::Earlier);
        if scan.head.is_none() && O::REDUX.is_none() && !is_small && sees_all {
            let totals = Totals::take(self.block, &mut { self.scratch });
            return totals.scan_with_leader(value, scan, totals.results(self), op);
        }
        self.with_totals(
            scan.needed(),
            |totals| totals.begin_scan(value, scan, op),
            |totals, in_warp| totals.end_scan(in_warp, scan, op),
        )
    }
}
