//! Joins up the segments, or runs of keys, that cross from one warp's share of the input to the next.

use warpsync_kernels::group::Warp;
use warpsync_kernels::{Global, Group, Lanes, Plain, Shared, View, block, grid, items};

use super::fold::{Fold, join};
use super::job::{THREADS, WARPS, carve, carved, is_last_block, rolled, total_bytes};

/// Where the results go.
#[derive(Clone, Copy)]
pub(super) struct Target<'a, T, F: Fold<T>> {
    pub output: Global<'a, T>,
    /// The number of the segment that goes in its first element. Those outside it are dropped.
    pub first: usize,
    pub initial: Option<F::Total>,
    pub fold: F,
}

/// What is unfinished in a stretch of the input.
#[derive(Clone, Copy)]
pub(super) struct Part<A> {
    /// The first segment that ends in it.
    pub segment: Option<usize>,
    /// Its elements before that end, combined.
    pub head: Option<A>,
    /// Those after the last end, or all of them if there is none.
    pub tail: Option<A>,
}

/// The room that this many parts take, for elements of this size.
pub const fn parts_bytes(parts: usize, size: usize) -> usize {
    carved(parts, 8) + carved(parts, 2 * total_bytes(size))
}

impl<A: Plain> Part<A> {
    const EMPTY: Self = Self { segment: None, head: None, tail: None };

    #[inline(always)]
    fn encode(self) -> (u64, [A; 2]) {
        let segment = self.segment.map_or(0, |segment| segment as u64 + 1);
        let present = u64::from(self.head.is_some()) | u64::from(self.tail.is_some()) << 1;
        (
            segment << 2 | present,
            [self.head.unwrap_or(A::zeroed()), self.tail.unwrap_or(A::zeroed())],
        )
    }

    #[inline(always)]
    fn decode(word: u64, [head, tail]: [A; 2]) -> Self {
        let segment = ((word >> 2) as usize).checked_sub(1);
        Self {
            segment,
            head: (word & 1 != 0).then_some(head),
            tail: (word & 2 != 0).then_some(tail),
        }
    }
}

#[derive(Clone, Copy)]
struct Parts<'a, A>(View<'a, u64>, View<'a, [A; 2]>);

impl<'a, A: Plain> Parts<'a, A> {
    #[inline(always)]
    fn new(mut bytes: View<'a, u8>, len: usize) -> Self {
        Self(carve(&mut bytes, len), carve(&mut bytes, len))
    }

    #[inline(always)]
    fn get(self, index: usize) -> Part<A> {
        self.0.get(index).map_or(Part::EMPTY, |word| Part::decode(word, self.1.read(index)))
    }

    #[inline(always)]
    fn set(self, index: usize, part: Part<A>) {
        let (word, values) = part.encode();
        self.0.write(index, word);
        self.1.write(index, values);
    }
}

impl<T: Plain, F: Fold<T>> Target<'_, T, F> {
    /// Writes the result of a segment whose elements have this `total`.
    #[inline(always)]
    pub(super) fn finish(self, segment: usize, total: Option<F::Total>) {
        let index = segment.wrapping_sub(self.first);
        if let Some(result) = join(self.initial, total, &self.fold.op())
            && index < self.output.len()
        {
            self.output.write(index, self.fold.lower(result));
        }
    }

    /// Two neighbours as one. It finishes a segment that starts in one and ends in the other.
    #[inline(always)]
    fn join(self, left: Part<F::Total>, right: Part<F::Total>) -> Part<F::Total> {
        let next = if right.segment.is_some() { right.head } else { right.tail };
        let between = join(left.tail, next, &self.fold.op());
        match (left.segment, right.segment) {
            (_, None) => Part { tail: between, ..left },
            (None, Some(_)) => Part { head: between, ..right },
            (Some(_), Some(segment)) => {
                self.finish(segment, between);
                Part { tail: right.tail, ..left }
            }
        }
    }

    /// The parts of the first `lanes` as one, in lane 0.
    #[inline(always)]
    fn join_lanes(self, warp: Warp, mut part: Part<F::Total>, lanes: usize) -> Part<F::Total> {
        let mut step = 1;
        while step < lanes {
            let (word, values) = part.encode();
            let next = Part::decode(warp.shuffle_down(word, step), warp.shuffle_down(values, step));
            step = items::opaque(2 * step as u32) as usize;
            if warp.rank() & (step - 1) == 0 {
                part = self.join(part, next);
            }
        }
        part
    }

    /// Joins the `part` of lane 0 of every warp of the grid, and finishes the first segment.
    #[inline(always)]
    pub(super) fn join_grid(
        self,
        mut part: Part<F::Total>,
        partials: Global<u8>,
        arrivals: Global<u32>,
        memory: Shared<u8>,
    ) {
        let (block, blocks) = (block().exactly::<THREADS>(), grid().dim()[0] as usize);
        let (warp, of_warps, of_blocks) =
            (block.warp(), Parts::new(memory, WARPS), Parts::new(partials, blocks));
        // The block that finishes last goes round again, with the parts of all the blocks.
        let mut is_whole = blocks == 1;
        loop {
            if warp.rank() == 0 {
                of_warps.set(warp.index(), part);
            }
            block.sync();
            if warp.index() == 0 {
                part = self.join_lanes(warp, of_warps.get(warp.rank()), WARPS);
            }
            match part.segment {
                _ if block.rank() != 0 => {}
                _ if !is_whole => of_blocks.set(block.xyz()[0] as usize, part),
                Some(segment) => self.finish(segment, part.head),
                None => {}
            }
            if is_whole || !is_last_block(arrivals) {
                return;
            }
            let share = blocks.div_ceil(THREADS);
            part = of_blocks.get(block.rank() * share);
            for next in rolled(1, share, 1) {
                part = self.join(part, of_blocks.get(block.rank() * share + next));
            }
            (part, is_whole) = (self.join_lanes(warp, part, 32), true);
        }
    }
}
