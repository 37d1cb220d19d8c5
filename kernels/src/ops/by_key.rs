//! Reduction of each run of equal keys, once an earlier launch has marked the runs' heads.
//!
//! Each warp takes an equal stretch of the input. The head of a run writes its key, and the total of
//! the run before it. The place after the last element is marked too, so it writes the last total.
//!
//! A look-back could do this in one launch, but blocks would wait for the slowest load before theirs.

use warpsync_kernels::collective::{Sum, scratch_for};
use warpsync_kernels::{Collective, Global, Group, Lanes, Plain, Shared, block, grid, views};

use super::chunk::{Chunk, MOST_PLACES, chunks_bytes, lane, load_rows};
use super::elements::{Elements, write_rows};
use super::fold::{Fold, join};
use super::job::{Extent, THREADS, WARPS, carve, part, rolled, skip, typed};
use super::parts::{Part, Target, parts_bytes};

/// Where runs of keys start.
#[views]
pub struct Heads<'a> {
    /// Two are equal if their bytes are.
    pub keys: Elements<'a>,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// A bit for each place, and for the one after the last, padded to [`MOST_PLACES`].
    pub marks: Global<'a, u32>,
    /// How many are set in each stretch.
    pub counts: Global<'a, u32>,
}

impl Heads<'_> {
    /// The places of a stretch, given the number of keys. The host keeps that below 2^31.
    #[inline(always)]
    pub fn stretch(self, len: usize) -> usize {
        (len + 1).div_ceil(self.counts.len()).next_multiple_of(MOST_PLACES)
    }
}

/// Writes the key and the total of each run that fits, and counts them all.
#[views]
pub struct ByKey<'a> {
    /// With a stretch for each warp.
    pub heads: Heads<'a>,
    /// One for each key.
    pub values: Global<'a, u8>,
    /// Gets the keys.
    pub unique: Global<'a, u8>,
    /// Gets the totals. It has as many places.
    pub totals: Global<'a, u8>,
    /// Gets their number.
    pub count: Global<'a, u64>,
    /// Room for what each block leaves.
    pub partials: Global<'a, u8>,
    /// A zero.
    pub arrivals: Global<'a, u32>,
    /// For [`Fold::set`].
    pub setting: [u64; 2],
}

/// The static shared memory for values of type `T`.
pub const fn by_key_bytes<T>() -> usize {
    parts_bytes(WARPS, size_of::<T>()) + chunks_bytes(size_of::<T>()) + 4 * scratch_for::<u64>()
}

impl ByKey<'_> {
    /// The kernel's body. `places` has room for all those of the block's chunks.
    #[inline(always)]
    pub fn run<T: Plain, F: Fold<T>, const ITEMS: usize>(
        self,
        fold: F,
        mut memory: Shared<u8>,
        places: Shared<u16>,
    ) {
        let (fold, block, full) =
            (fold.set(self.setting), block().exactly::<THREADS>(), 32 * ITEMS);
        let (warp, Heads { keys, extent, marks, counts }) = (block.warp(), self.heads);
        let of_warps = carve(&mut memory, parts_bytes(WARPS, size_of::<T>()));
        let chunk = Chunk::<F::Total, ITEMS>::new(warp, &mut memory);
        let places = places.slice(warp.index() * full..).slice(..full);
        let (all, own) = (extent.get(), block.xyz()[0] as usize * WARPS + warp.index());
        let stretch = self.heads.stretch(all);
        let values = part(typed::<T>(self.values).slice(..all), own, stretch);
        let mut rows = load_rows::<T, ITEMS>(warp, values);

        let (earlier, beside) = counts.slice(..own).split_at(own - warp.index());
        let earlier: u64 = rolled(block.rank(), earlier.len(), THREADS)
            .map(|it| u64::from(earlier.read(it)))
            .sum();
        let beside = u64::from(beside.get(warp.rank()).unwrap_or(0));
        let first =
            (block.using(typed(memory)).reduce(earlier, Sum) + warp.reduce(beside, Sum)) as usize;

        let target = Target { output: typed(self.totals), first: 1, initial: None, fold };
        let (start, len) =
            (own * stretch, (all + 1).saturating_sub(own * stretch).min(stretch) as u32);
        let marks_at = |at: u32| {
            if at < len { marks.read((start + at as usize + lane(warp) * ITEMS) / 32) } else { 0 }
        };
        let (mut next, mut ended, mut head, mut tail) = (marks_at(0), 0, None, None);
        for at in rolled(0, len as usize, full).map(|at| at as u32) {
            let filled = (values.len() as u32 - at).min(full as u32);
            chunk.fill(rows, fold);
            let mut heads = next >> (lane(warp) * ITEMS % 32) & u32::MAX >> (32 - ITEMS);
            next = marks_at(at + full as u32);
            if at + (full as u32) < len {
                rows = load_rows(warp, values.slice(at as usize + full..));
            }
            let padded = heads | chunk.places_from(filled);
            let mut count = 0;
            if warp.any(heads != 0) {
                let mut rank;
                (rank, count) = warp.exclusive_scan_with_total(heads.count_ones(), 0, Sum);
                while heads != 0 {
                    places.write(
                        rank as usize % full,
                        (lane(warp) * ITEMS) as u16 + heads.trailing_zeros() as u16,
                    );
                    (rank, heads) = (rank + 1, heads & (heads - 1));
                }
            }
            let open = chunk.fold(padded, fold.op());

            let run = first + ended as usize;
            let room = target
                .output
                .len()
                .saturating_sub(run)
                .min((count - u32::from(filled < full as u32)) as usize);
            let from = |rank: usize| start + at as usize + usize::from(places.read(rank % full));
            keys.gather(warp, room, from, Elements { bytes: self.unique, ..keys }, run);
            let total_of = |rank: usize| chunk.before(places.read(rank % full).into());
            if count > 0 && warp.rank() == 0 {
                let total = join(tail, total_of(0), &fold.op());
                if ended == 0 { head = total } else { target.finish(run, total) }
            }
            // Each later head ends a run within the chunk.
            let totals = part(skip(target.output, run), 0, (count as usize).saturating_sub(1));
            let total = |index: usize| fold.lower(chunk.at(places.read((index + 1) % full).into()));
            write_rows::<T, 2>(warp, totals, total);
            (tail, ended) =
                (join(tail.filter(|_| count == 0), Some(open), &fold.op()), ended + count);
        }
        if own + 1 == grid().dim()[0] as usize * WARPS && warp.rank() == 0 {
            self.count.write(0, (first + ended as usize - 1) as u64);
        }
        let part = Part { segment: (ended > 0).then_some(first), head, tail };
        target.join_grid(part, self.partials, self.arrivals, of_warps);
    }
}
