//! The runs in a warp's chunk of a buffer, folded in shared memory.
//!
//! Each lane has `ITEMS` consecutive *places*. A *head* is a place where a run starts. Folding leaves
//! at each head the total of the run before it. It needs no identity, and keeps the elements' order.

use warpsync_kernels::collective::Operator;
use warpsync_kernels::group::Warp;
use warpsync_kernels::items::{afresh, each, unroll};
use warpsync_kernels::{Collective, Global, Group, Lanes, Plain, Shared};

use super::fold::Fold;
use super::job::{WARPS, carve, carved, skip, total_bytes};

/// The most places of a chunk.
pub const MOST_PLACES: usize = 32 * 32;

/// A chunk's `ITEMS` for elements of this size: as many as fill 32 registers.
pub const fn chunk_items(size: usize) -> usize {
    1 << (128 / total_bytes(size)).ilog2()
}

/// A lane's places are followed by an unused one, which keeps the lanes in different banks.
const fn pitch(items: usize) -> usize {
    if items >= 4 { items + 1 } else { items }
}

/// The shared memory of a block's chunks, for elements of this size.
pub(super) const fn chunks_bytes(size: usize) -> usize {
    carved(WARPS * 32 * pitch(chunk_items(size)), total_bytes(size))
}

#[derive(Clone, Copy)]
pub(super) struct Chunk<'a, A, const ITEMS: usize> {
    warp: Warp,
    slots: Shared<'a, A>,
}

impl<'a, A: Plain, const ITEMS: usize> Chunk<'a, A, ITEMS> {
    pub(super) const LEN: usize = 32 * ITEMS;

    #[inline(always)]
    pub(super) fn new(warp: Warp, memory: &mut Shared<'a, u8>) -> Self {
        let len = 32 * pitch(ITEMS);
        Self { warp, slots: carve(memory, WARPS * len).slice(warp.index() * len..).slice(..len) }
    }

    #[inline(always)]
    fn slot(place: usize) -> usize {
        place + place / ITEMS * (pitch(ITEMS) - ITEMS)
    }

    /// Fills the chunk with what [`load_rows`] gave. The next can then be loaded while this is folded.
    #[inline(always)]
    pub(super) fn fill<T: Plain>(self, rows: [T; ITEMS], fold: impl Fold<T, Total = A>) {
        let first = Self::slot(lane(self.warp));
        self.warp.sync();
        unroll::<ITEMS>(|row| self.slots.write(Self::slot(32 * row) + first, fold.lift(rows[row])));
        self.warp.sync();
    }

    /// The caller's places from `place` on, as bits.
    #[inline(always)]
    pub(super) fn places_from(self, place: u32) -> u32 {
        let first = place.saturating_sub((lane(self.warp) * ITEMS) as u32);
        u32::MAX.unbounded_shl(first) & u32::MAX >> (32 - ITEMS)
    }

    /// Folds the runs, given the caller's `heads` as bits, and returns the total of the last.
    ///
    /// Every place past the input's end must be a head, which keeps it from the operator.
    #[inline(always)]
    pub(super) fn fold(self, heads: u32, op: impl Operator<A> + Copy) -> A {
        let own = self.slots.slice(lane(self.warp) * pitch(ITEMS)..).slice(..ITEMS);
        let mut running = own.read(0);
        unroll::<ITEMS>(|item| match item {
            0 => {}
            _ => {
                let mut next = own.read(item);
                if heads & 1 << item == 0 {
                    next = op.apply(running, next);
                } else {
                    own.write(item, running);
                }
                running = next;
            }
        });
        let through = self.warp.segmented_inclusive_scan(running, heads != 0, op);
        let (mut carry, first) =
            (self.warp.shuffle_up(through, 1), heads.trailing_zeros() as usize);
        if first < ITEMS && self.warp.rank() > 0 {
            if first > 0 {
                carry = op.apply(carry, own.read(first));
            }
            own.write(first, carry);
        }
        self.warp.sync();
        self.warp.shuffle(through, 31)
    }

    /// The total of the run that ends at this head, as far as it lies in the chunk.
    #[inline(always)]
    pub(super) fn before(self, head: u32) -> Option<A> {
        (head > 0).then(|| self.at(head))
    }

    /// The same, for a head that is not the first place.
    #[inline(always)]
    pub(super) fn at(self, head: u32) -> A {
        self.slots.read(Self::slot(head as usize % Self::LEN))
    }
}

/// The caller's lane. What depends on it is worked out again in each turn of a loop.
#[inline(always)]
pub(super) fn lane(warp: Warp) -> usize {
    afresh(warp.lane()) as usize % 32
}

/// The caller's element of each row of 32 at the front of `input`, or zero past its end.
#[inline(always)]
pub fn load_rows<T: Plain, const ROWS: usize>(warp: Warp, input: Global<T>) -> [T; ROWS] {
    let lane = lane(warp);
    if input.len() >= 32 * ROWS {
        let whole = input.slice(..32 * ROWS);
        // A struct is loaded in as few pieces as its address allows.
        if size_of::<T>() <= 8 && size_of::<T>() == align_of::<T>() {
            return each(|row| whole.read(32 * row + lane));
        } else if let Some(whole) = whole.vectors::<1>() {
            return each(|row| whole.read(32 * row + lane)[0]);
        }
    }
    let own = skip(input, lane);
    each(|row| own.get(32 * row).unwrap_or(T::zeroed()))
}
