//! Reduction of segments of any lengths, in one launch.
//!
//! Think of the elements and the segments' ends as one list, in order. Each warp takes an equal
//! stretch of it, so neither long segments nor many empty ones leave some warps with more work.
//! The host launches enough of them to keep a stretch below 2^31.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::group::{Block, Warp};
use warpsync_kernels::{Global, Group, Lanes, Plain, Shared, block, grid, scope};

use super::chunk::{Chunk, chunks_bytes, lane, load_rows};
use super::elements::Elements;
use super::fold::{Fold, join};
use super::job::{Extent, Refusal, THREADS, WARPS, carve, rolled, typed};
use super::parts::{Part, Target};

/// The shared memory for elements of this size.
pub(super) const fn segmented_bytes(size: usize) -> usize {
    chunks_bytes(size) + 4 * THREADS
}

/// Segment `i` goes from offset `i` to offset `i + 1`. Nothing here trusts the offsets.
#[derive(Clone, Copy)]
pub(super) struct Segments<'a> {
    offsets: Elements<'a>,
    extent: Extent<'a>,
    count: usize,
    /// The input's length.
    len: usize,
}

/// A place in the list: how many segments have ended, and the next element.
#[derive(Clone, Copy)]
struct Place {
    segment: usize,
    element: usize,
}

impl<'a> Segments<'a> {
    #[inline(always)]
    pub(super) fn new(offsets: Elements<'a>, extent: Extent<'a>, len: usize) -> Self {
        let count = if offsets.size == 0 { 1 } else { extent.get().saturating_sub(1) };
        Self { offsets, extent, count, len }
    }

    #[inline(always)]
    fn offset(self, index: usize) -> usize {
        match self.offsets.size {
            0 => index * self.len,
            4 => typed::<u32>(self.offsets.bytes).read(index) as usize,
            _ => typed::<u64>(self.offsets.bytes).read(index) as usize,
        }
    }

    /// Where the caller's warp starts and stops. Whatever the offsets, each segment goes to one warp.
    #[inline(always)]
    fn stretch(self, warp: Warp) -> [Place; 2] {
        let ends = (self.count > 0).then(|| [self.offset(0), self.offset(self.count)]);
        let [first, last] = ends
            .map_or([0; 2], |[first, last]| [first, last.max(first)].map(|it| it.min(self.len)));
        let (total, warps) = (last - first + self.count, grid().dim()[0] as usize * WARPS);
        let share = total.div_ceil(warps).next_multiple_of(32);
        let own = block().xyz()[0] as usize * WARPS + warp.index();
        let goals = [total.min(own * share), total.min((own + 1) * share)];
        // Two searches at once, in which each lane looks at one end.
        let mut ended = goals.map(|goal| if goal == total { self.count } else { 0 });
        let mut doubt = ended.map(|ended| self.count - ended);
        while doubt != [0, 0] {
            let steps = doubt.map(|doubt| doubt.div_ceil(32).max(1));
            let is_passed = [0, 1].map(|side| {
                let more = (warp.rank() + 1) * steps[side];
                let ends = ended[side] + more.min(doubt[side]);
                let elements = self.offset(ends).saturating_sub(first);
                (more <= doubt[side]) & (elements.saturating_add(ends) <= goals[side])
            });
            for side in 0..2 {
                let passed = warp.count(is_passed[side]) as usize * steps[side];
                ended[side] += passed;
                doubt[side] = (steps[side] - 1).min(doubt[side] - passed);
            }
        }
        let element = |side: usize| last.min(first + goals[side].saturating_sub(ended[side]));
        let start = Place { segment: ended[0], element: element(0) };
        [start, Place { segment: ended[1], element: element(1).max(start.element) }]
    }

    /// Finishes the segments within the warp's stretch, and gives lane 0 what is left of it.
    #[inline(always)]
    pub(super) fn reduce<T: Plain, F: Fold<T>, const ITEMS: usize>(
        self,
        block: Block,
        input: Global<T>,
        target: Target<T, F>,
        mut memory: Shared<u8>,
    ) -> Part<F::Total> {
        let warp = block.warp();
        let chunk = Chunk::<F::Total, ITEMS>::new(warp, &mut memory);
        let marks = carve::<u32>(&mut memory, THREADS).slice(warp.index() * 32..).slice(..32);
        let [start, stop] = self.stretch(warp);
        let input = input.slice(start.element..stop.element);
        let (len, segments) = (input.len() as u32, (stop.segment - start.segment) as u32);
        // From here on, places and segments count from the start of the stretch.
        let end_of = |segment: u32| {
            let end =
                (segment < segments).then(|| self.offset(start.segment + segment as usize + 1));
            end.map_or(u32::MAX, |end| end.saturating_sub(start.element).min(1 << 31) as u32)
        };
        let (mut at, mut ended, mut next_end) = (0, 0, end_of(0));
        let (mut head, mut tail, mut is_suspect) = (None, None, false);
        let mut rows = load_rows::<T, ITEMS>(warp, input);
        loop {
            let (lane, full, op) = (lane(warp) as u32, 32 * ITEMS as u32, target.fold.op());
            let filled = full.min(len - at);
            chunk.fill(rows, target.fold);
            if filled == full {
                rows = load_rows(warp, input.slice((at + full) as usize..));
            }

            // An end just after a full chunk belongs to the next.
            let (reach, mut ends, mut heads) = (at + full.min(filled + 1), 0, 0);
            if next_end < reach {
                marks.write(lane as usize, 0);
                warp.sync();
                while next_end < reach {
                    let end = end_of(ended + ends + lane);
                    if (at..reach).contains(&end) {
                        let head = ((end - at) % full) as usize;
                        let (owner, bit) = (head / ITEMS, 1 << (head % ITEMS));
                        marks.atomic_in::<scope::Block>(owner).fetch_or(bit, Relaxed);
                    }
                    let here = warp.ballot(end >= reach).trailing_zeros();
                    (ends, next_end) = (ends + here, warp.shuffle(end, here.min(31) as usize));
                }
                warp.sync();
                heads = marks.read(lane as usize);
            }
            let padding = chunk.places_from(filled);
            let open = chunk.fold(heads | padding, op);

            for own in rolled(lane as usize, ends as usize, 32) {
                let segment = start.segment + ended as usize + own;
                let (begin, end) = (self.offset(segment), self.offset(segment + 1));
                is_suspect |= end < begin;
                let end = if end > begin { end.wrapping_sub(start.element) as u32 } else { at };
                let mut total = chunk.before(end.wrapping_sub(at));
                if own == 0 {
                    total = join(tail, total, &op);
                }
                if segment == start.segment { head = total } else { target.finish(segment, total) }
            }
            (tail, ended) = (tail.filter(|_| ends == 0), ended + ends);
            let mut open = Some(open);
            if filled < full {
                open = chunk.before(if warp.any(heads & padding != 0) { 0 } else { filled });
            }
            (tail, at) = (join(tail, open, &op), at + filled);
            if filled < full {
                break;
            }
        }
        if warp.any(is_suspect) || ended != segments {
            self.refuse(warp, start.segment, segments);
        }
        Part { segment: (ended > 0).then_some(start.segment), head, tail }
    }

    /// Tells the host of a bad one among `count` segments from `first`. Another warp may have it.
    #[inline(always)]
    fn refuse(self, warp: Warp, first: usize, count: u32) {
        for segment in rolled(warp.rank(), count as usize, 32).map(|own| first + own) {
            let (begin, end) = (self.offset(segment), self.offset(segment + 1));
            if end < begin || end > self.len {
                return self.extent.refuse(Refusal::Segment, [segment, begin, end]);
            }
        }
    }
}
