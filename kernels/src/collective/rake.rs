//! Reduce and scan by raking: every thread leaves its value in scratch, and each lane of warp 0
//! goes through a run of them. Only that warp shuffles.

use super::leader::{Results, conclude, lead};
use super::meeting::Needed;
use super::reduce_scan::{Scan, Scanned};
use super::runs::Runs;
use super::scratch::{Slots, take};
use super::{Operator, Team};
use crate::data::{set_word, word_of, words_in};
use crate::group::{Block, HasMembers};
use crate::items::{self, each, unroll};
use crate::operator::{after, join};
use crate::{Group, Plain, Shared, View, arch};

/// Wider values would take too much scratch.
const MOST_WORDS: usize = 2;

/// The words before the values, for a total. They keep the values aligned for 16 bytes.
const TOTAL_WORDS: usize = 4;

/// The words of scratch that raking may use, for values of so many `words`. An exact block may pad
/// them by a row.
const fn room(threads: usize, words: usize) -> usize {
    (TOTAL_WORDS + 32 + threads.next_multiple_of(32)) * words
}

pub(super) const fn rake_scratch<T>(threads: usize) -> usize {
    if words_in::<T>() <= MOST_WORDS { room(threads, words_in::<T>()) } else { 0 }
}

/// The widest values that a `BlockTeam` reduces by raking.
///
/// In a large block, the long runs of wider ones would take too many registers.
const fn widest_own(threads: usize) -> usize {
    match threads {
        _ if threads < 64 || !threads.is_multiple_of(32) => 0,
        ..=512 => TOTAL_WORDS,
        _ => MOST_WORDS,
    }
}

/// What a `BlockTeam` needs for values of up to so many `words`.
pub(super) const fn own_rake_scratch(threads: usize, words: usize) -> usize {
    room(threads, if words < widest_own(threads) { words } else { widest_own(threads) })
}

/// The values of four consecutive threads.
type Quad<T> = [T; 4];

#[derive(Clone, Copy)]
pub(super) struct Rake<'a, T> {
    block: Block,
    total: Results<'a, T>,
    runs: Runs,
    values: Shared<'a, u32>,
}

impl<'a, T: Plain> Rake<'a, T> {
    /// `None` if the type is too wide, or if the team did not ask for it and it could change the
    /// result or be slower.
    #[inline(always)]
    #[track_caller]
    pub(super) fn new<O: Operator<T>>(team: Team<'a>, _: &O, is_fold: bool) -> Option<Self> {
        let Team { block, mut scratch, is_raking, results } = team;
        let (size, words) = (block.size(), words_in::<T>());
        let pays = block.is_exact() && size.is_multiple_of(32) && (2..=8).contains(&block.warps());
        let widest = match results {
            Some(_) if is_fold => widest_own(size),
            Some(_) if pays && block.warps() > 4 && (O::REDUX.is_none() || words > 1) => MOST_WORDS,
            None if is_raking => MOST_WORDS,
            None if O::EXACT && pays && rake_scratch::<T>(size) <= scratch.len() => MOST_WORDS,
            _ => 0,
        };
        if !(1..=widest).contains(&words) {
            return None;
        }
        let runs = Runs::new(block, words);
        let total = Results::of(team, 1, Slots::take(&mut take(&mut scratch, TOTAL_WORDS), 1));
        Some(Self { block, total, runs, values: take(&mut scratch, runs.room()) })
    }

    #[inline(always)]
    fn own_place(self) -> usize {
        self.runs.place_of(self.block.rank() as u32)
    }

    /// One word of each of the `N` values from `place`.
    #[inline(always)]
    fn words<const N: usize>(self, place: usize, word: usize) -> View<'a, [u32; N]> {
        let start = place + self.runs.word_step() * word;
        debug_assert!(start + N <= self.values.len());
        // SAFETY: every caller has the place of a thread of the block, or of a whole quad of them,
        // and `values` has the words of all those. A check would break up the wide accesses.
        unsafe { View::from_raw_parts(self.values.as_ptr().add(start).cast(), 1) }
    }

    #[inline(always)]
    fn get<const N: usize>(self, place: usize) -> [T; N] {
        let mut values = [T::zeroed(); N];
        for word in 0..words_in::<T>() {
            let words = self.words::<N>(place, word).read(0);
            unroll::<N>(|item| set_word(&mut values[item], word, words[item]));
        }
        values
    }

    #[inline(always)]
    fn set<const N: usize>(self, place: usize, values: [T; N]) {
        for word in 0..words_in::<T>() {
            self.words::<N>(place, word).write(0, each(|item| word_of(&values[item], word)));
        }
    }

    /// Folds the values of a `run` in order. Each step gets the result so far, a place, and what is
    /// there: `of_four` in a block of whole warps, and else `of_one`.
    #[inline(always)]
    fn through(
        self,
        run: u32,
        writes: bool,
        of_four: impl Fn(Option<T>, usize, Quad<T>) -> T,
        of_one: impl Fn(Option<T>, usize, T) -> T,
    ) -> T {
        let (runs, run) = self.runs.afresh(run);
        let (size, quads) = (self.block.size() as u32, runs.quads());
        if !size.is_multiple_of(32) {
            // Hidden, so that this rare case keeps little in registers between calls.
            let mut rank = runs.start(arch::opaque(run));
            let mut total = None;
            loop {
                let place = runs.place_of(rank);
                let through = of_one(total, place, self.get::<1>(place)[0]);
                (total, rank) = (Some(through), arch::opaque(rank + 1));
                if rank == size || runs.of(rank) != run {
                    return through;
                }
            }
        }
        // Loads are made together, as far as that costs the kernel few registers: with more than 32,
        // a multiprocessor holds fewer threads.
        let load = |quad| (runs.place(run, quad), self.get(runs.place(run, quad)));
        let step = |before, (place, quad)| of_four(before, place, quad);
        let words = quads * 4 * words_in::<T>() as u32;
        let unrolled = self.block.is_exact() && words <= if writes { 8 } else { 64 };
        if words_in::<T>() > MOST_WORDS && quads > 2 {
            return fold_steps(quads, false, |before, quad| step(before, load(quad)));
        }
        let burdens = [words_in::<T>() > 1, writes, !self.block.is_exact()];
        if quads == 1 || matches!(burdens, [true, true, _] | [true, _, true] | [_, true, true]) {
            return fold_steps(quads, unrolled, |before, quad| step(before, load(quad)));
        }
        fold_steps(quads / 2, unrolled, |before, pair| {
            let (first, second) = (load(2 * pair), load(2 * pair + 1));
            step(Some(step(before, first)), second)
        })
    }

    /// Warp 0 passes its total through `then`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn fold(
        self,
        value: T,
        for_all: bool,
        op: &impl Operator<T>,
        then: impl FnOnce(T) -> T,
    ) -> T {
        arch::library(|| self.set(self.own_place(), [value]));
        conclude(self.block, Needed::All, for_all.then_some(self.total), value, || {
            let warp = self.block.warp().members();
            let runs = self.runs.covering(self.block.size() as u32);
            // A tree has the shorter chain, but over the longest runs it takes too many registers.
            let is_long = self.block.is_exact() && self.runs.quads() * words_in::<T>() as u32 > 8;
            let run = self.through(
                warp.rank.min(runs - 1),
                false,
                |before, _, [a, b, c, d]| {
                    if is_long {
                        return op.apply(op.apply(op.apply(after(before, a, op), b), c), d);
                    }
                    after(before, op.apply(op.apply(a, b), op.apply(c, d)), op)
                },
                |before, _, value| after(before, value, op),
            );
            then(warp.fold_to_first(run, Some(runs), 32, op))
        })
    }

    /// A scan of all threads, in one segment.
    ///
    /// Warp 0 replaces each value by its prefix within its run. The first of a run has none, so
    /// its place gets the prefix through the whole run, for the threads of the next.
    #[inline(always)]
    #[track_caller]
    pub(super) fn scan<O: Operator<T>>(self, value: T, scan: Scan, op: &O) -> Scanned<T> {
        let (block, rank) = (self.block, self.block.rank() as u32);
        arch::library(|| self.set(self.own_place(), [value]));
        let (run, is_first) = (self.runs.of(rank), rank % self.runs.start(1) == 0);
        let through_run = |run| self.get::<1>(self.runs.place(run, 0))[0];
        let collect = || {
            let total =
                scan.with_total.then(|| through_run(self.runs.covering(block.size() as u32) - 1));
            (through_run(run.max(1) - 1), self.get(self.own_place()), total)
        };
        let work = |present| self.scan_runs(self.runs.covering(present), op);
        // A user's operator must not get what lies in the place of a warp that has left.
        let needed = match scan.needed() {
            Needed::Earlier if O::IDENTITY.is_none() => Needed::Counted(0),
            needed => needed,
        };
        let (earlier, [within], total) = lead(block, needed, false, work, collect);
        arch::library(|| {
            let earlier = if run == 0 { O::IDENTITY } else { Some(earlier) };
            let before = join(earlier, if is_first { O::IDENTITY } else { Some(within) }, op);
            let prefix = if scan.exclusive { before } else { Some(after(before, value, op)) };
            Scanned { prefix, total, is_tail: false }
        })
    }

    #[inline(always)]
    fn scan_runs(self, runs: u32, op: &impl Operator<T>) {
        let (warp, mut total) = (self.block.warp().members(), T::zeroed());
        if warp.rank < runs {
            let of_four = |before: Option<T>, place, quad| {
                let [a, b, c, d] = items::inclusive_scan(quad, before, op);
                self.set(place, [before.unwrap_or(a), a, b, c]);
                d
            };
            total = self.through(warp.rank, true, of_four, |before, place, value| {
                self.set(place, [before.unwrap_or(value)]);
                after(before, value, op)
            });
        }
        let through = warp.scan_lanes(total, warp.rank < runs, 32, 32, op);
        if warp.rank < runs {
            self.set(self.runs.place(warp.rank, 0), [through]);
        }
    }
}

/// Folds over `0..len`, for a `len` from 1 to 32.
#[inline(always)]
fn fold_steps<T>(len: u32, unrolled: bool, step: impl Fn(Option<T>, u32) -> T) -> T {
    // ptxas would unroll a loop that counts, so this one shifts.
    let (mut total, mut next, mut left) = (step(None, 0), 1, 1_u32 << (len - 1) >> 1);
    while left != 0 {
        total = step(Some(total), next);
        (next, left) = (next + 1, if unrolled { left >> 1 } else { arch::opaque(left >> 1) });
    }
    total
}
