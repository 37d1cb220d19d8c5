//! The one description of a group of lanes that every warp-level algorithm works on.

use super::require_members;
use crate::data::map_words;
use crate::lanes::{self, Shuffled, Source};
use crate::{Group, Plain, arch, items};

/// A group inside one warp.
pub trait HasMembers: Group {
    /// Its description.
    fn members(self) -> Members;
}

/// Some lanes of a warp. After inlining, most fields are constants.
#[derive(Clone, Copy, Debug)]
pub struct Members {
    /// The lanes. A run may also name lanes past the end of the block.
    pub(crate) mask: u32,
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// A power of two that the size cannot exceed.
    pub(crate) width: u32,
    /// Whether the lanes are consecutive, from a multiple of `width`.
    pub(crate) is_run: bool,
    /// Whether every such group in the block has `width` lanes. All threads agree on it, which lets
    /// the compiler branch on it without fear of divergence.
    pub(crate) is_full: bool,
    /// Whether that is so, and the compiler knows it.
    pub(crate) is_known_full: bool,
}

impl Members {
    /// The aligned run of `width` lanes around `rank` of `threads`, a constant if it `is_exact`.
    #[inline(always)]
    pub(crate) fn run(rank: u32, threads: u32, is_exact: bool, width: u32) -> Self {
        let (start, is_full) = (rank & !(width - 1), threads.is_multiple_of(width));
        Self {
            mask: lanes::ALL >> (32 - width) << (start % 32),
            rank: arch::lane() % width,
            size: if is_full { width } else { width.min(threads - start) },
            width,
            is_run: true,
            is_full,
            is_known_full: is_exact && is_full,
        }
    }

    /// The lanes in `mask`, which all exist and include the caller.
    #[inline(always)]
    pub(crate) fn scattered(mask: u32) -> Self {
        let (rank, size) = ((mask & arch::lanes_below()).count_ones(), mask.count_ones());
        Self { mask, rank, size, width: 32, is_run: false, is_full: false, is_known_full: false }
    }

    /// The value of the member with this rank, which must be below the size.
    #[inline(always)]
    pub(crate) fn fetch<T: Plain>(self, value: T, rank: u32) -> T {
        let lane = if self.is_run { rank } else { nth_set_bit(self.mask, rank) };
        lanes::shuffle_within(self.mask, value, Source::Lane(lane), self.width).get()
    }

    /// The value of rank 0.
    #[inline(always)]
    pub(crate) fn broadcast<T: Plain>(self, value: T) -> T {
        let lane = if self.is_run { 0 } else { self.mask.trailing_zeros() };
        lanes::shuffle_within(self.mask, value, Source::Lane(lane), self.width).get()
    }

    /// The value of the member with this rank, or the caller's if there is none.
    #[inline(always)]
    pub(crate) fn fetch_or_own<T: Plain>(self, value: T, rank: usize) -> T {
        self.fetch(value, if rank < self.size as usize { rank as u32 } else { self.rank })
    }

    /// The value `delta` (under 32) ranks below the caller, or else its own; and whether it is that.
    #[inline(always)]
    pub(crate) fn below<T: Plain>(self, value: T, delta: u32) -> (T, bool) {
        let mut exists = self.rank >= delta;
        let value = if self.is_run {
            map_words(value, |word| {
                let received;
                (received, exists) = arch::shuffle_below(self.mask, word, delta, self.width);
                received
            })
        } else {
            self.fetch(value, if exists { self.rank - delta } else { self.rank })
        };
        (value, exists)
    }

    /// The value `delta` (under 32) ranks above the caller. It may be used only if there is one.
    #[inline(always)]
    pub(crate) fn above<T: Plain>(self, value: T, delta: u32) -> Shuffled<T> {
        let source = match self.is_run {
            true => Source::Down(delta),
            false => Source::Lane(nth_set_bit(self.mask, (self.rank + delta).min(self.size - 1))),
        };
        lanes::shuffle_within(self.mask, value, source, self.width)
    }

    /// Turns a set of lanes within the group into the set of their ranks.
    #[inline(always)]
    pub(crate) fn ranks(self, mut lanes: u32) -> u32 {
        if self.is_run {
            return lanes >> self.mask.trailing_zeros();
        }
        let mut ranks = 0;
        while lanes != 0 {
            let lower = !lanes & (lanes - 1);
            ranks |= 1 << (self.mask & lower).count_ones();
            lanes &= lanes - 1;
        }
        ranks
    }

    /// The ranks whose `predicate` is true.
    #[inline(always)]
    pub(crate) fn ballot(self, predicate: bool) -> u32 {
        self.ranks(arch::ballot(self.mask, predicate) & self.mask)
    }

    /// See [`Group::sync_expecting`].
    #[inline(always)]
    #[track_caller]
    pub(crate) fn sync_expecting(self, count: usize) {
        let count = count.min(self.size as usize) as u32;
        let present = arch::library(|| {
            arch::warp_barrier(self.mask);
            arch::ballot(self.mask, self.rank < count) & self.mask
        });
        require_members(present.count_ones() == count);
    }

    /// Calls `step` with 1, 2, 4 and so on, until the distance spans the group.
    #[inline(always)]
    pub(crate) fn doubling(self, mut step: impl FnMut(u32)) {
        if !self.is_run {
            // Finding a rank's lane takes too much code to unroll.
            let mut distance = 1;
            while distance < self.size {
                step(distance);
                distance *= 2;
            }
            return;
        }
        items::unroll::<5>(|level| {
            if 1 << level < self.width {
                step(1 << level);
            }
        });
    }

    /// A bitonic network in which every comparison puts the lesser key at the lower rank, so ranks
    /// that the group lacks act as the greatest keys. Ties go by the rank that a key came from.
    #[inline(always)]
    pub(super) fn sort<K: Plain, V: Plain>(
        self,
        mut key: K,
        value: V,
        less: impl Fn(K, K) -> bool,
    ) -> (K, V) {
        let mut origin = self.rank;
        let mut compare = |bits: u32| {
            let partner = (self.rank ^ bits) as usize;
            let (other, from) =
                (self.fetch_or_own(key, partner), self.fetch_or_own(origin, partner));
            let is_earlier = origin < from;
            let (earlier, later) = if is_earlier { (key, other) } else { (other, key) };
            let goes_first = is_earlier != less(later, earlier);
            if goes_first != ((self.rank as usize) < partner) {
                (key, origin) = (other, from);
            }
        };
        self.doubling(|half| {
            compare(2 * half - 1);
            items::unroll::<4>(|level| {
                if half >> level > 1 {
                    compare(half >> (level + 1));
                }
            });
        });
        (key, self.fetch(value, origin))
    }
}

/// The position of the set bit that has `n` set bits below it.
#[inline(always)]
fn nth_set_bit(mask: u32, n: u32) -> u32 {
    [16, 8, 4, 2, 1].into_iter().fold(0, |position, step| {
        let lower = mask & ((1 << (position + step)) - 1);
        if lower.count_ones() <= n { position + step } else { position }
    })
}
