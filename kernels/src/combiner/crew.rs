//! The threads that go through a combiner together: one alone, or lanes of a warp.

use crate::group::Block;
use crate::lanes::{self, Source};
use crate::{Group, Plain, arch};

/// Sets of members are bit masks. The leader takes the tickets, and acquires and releases the state.
pub(super) trait Crew: Copy {
    const SOLO: bool;

    fn members(self) -> u32;
    /// The members before the caller.
    fn below(self) -> u32;
    fn ballot(self, predicate: bool) -> u32;
    fn broadcast<T: Plain>(self, value: T, member: u32) -> T;
    /// A barrier that orders memory.
    fn sync(self);

    /// Waits for the members, ordering no memory.
    #[inline(always)]
    fn reconverge(self) {
        self.ballot(true);
    }

    #[inline(always)]
    fn is_in(self, set: u32) -> bool {
        set & (self.below() + 1) != 0
    }

    /// The number of members before the caller.
    #[inline(always)]
    fn place(self) -> u32 {
        (self.members() & self.below()).count_ones()
    }

    #[inline(always)]
    fn leader(self) -> u32 {
        self.members().trailing_zeros()
    }

    #[inline(always)]
    fn leads(self) -> bool {
        self.members() & self.below() == 0
    }
}

#[derive(Clone, Copy)]
pub(super) struct Solo;

impl Crew for Solo {
    const SOLO: bool = true;

    #[inline(always)]
    fn members(self) -> u32 {
        1
    }

    #[inline(always)]
    fn sync(self) {}

    #[inline(always)]
    fn below(self) -> u32 {
        0
    }

    #[inline(always)]
    fn ballot(self, predicate: bool) -> u32 {
        predicate.into()
    }

    #[inline(always)]
    fn broadcast<T: Plain>(self, value: T, _: u32) -> T {
        value
    }
}

#[derive(Clone, Copy)]
pub(super) struct WarpCrew(u32);

impl WarpCrew {
    pub(super) const ALL: Self = Self(lanes::ALL);

    /// All lanes of the caller's warp, in a block of which no thread has exited.
    #[inline(always)]
    pub(super) fn whole(block: Block) -> Self {
        Self(lanes::ALL >> (32 - block.warp().size()))
    }

    /// The live lanes of the warp that name the same combiner.
    #[inline(always)]
    pub(super) fn sharing<C>(combiner: &C) -> Self {
        Self(arch::match_any(lanes::ALL, core::ptr::from_ref(combiner).addr() as u64))
    }
}

impl Crew for WarpCrew {
    const SOLO: bool = false;

    #[inline(always)]
    fn members(self) -> u32 {
        self.0
    }

    #[inline(always)]
    fn sync(self) {
        arch::warp_barrier(self.0);
    }

    #[inline(always)]
    fn below(self) -> u32 {
        arch::lanes_below()
    }

    #[inline(always)]
    fn ballot(self, predicate: bool) -> u32 {
        arch::ballot(self.0, predicate)
    }

    #[inline(always)]
    fn broadcast<T: Plain>(self, value: T, member: u32) -> T {
        lanes::shuffle(self.0, value, Source::Lane(member)).get()
    }
}
