//! A team's scratch words: typed arrays, and the place where its threads agree on a combiner.

use crate::collective::{Needed, Team, meet};
use crate::{Group, Plain, Shared, View, arch};

pub(super) const MOST_WARPS: usize = 32;

/// The alignment of the widest access.
const VECTOR: usize = 16;

const fn alignment<T>() -> usize {
    if align_of::<T>() > VECTOR { align_of::<T>() } else { VECTOR }
}

/// The words that [`Scratch::take`] may use for `len` elements, wherever it starts.
pub(super) const fn words_for<T>(len: usize) -> usize {
    alignment::<T>() / 4 - 1 + (len * size_of::<T>()).div_ceil(4)
}

pub(super) struct Scratch<'a> {
    team: Team<'a>,
    used: usize,
}

impl<'a> Scratch<'a> {
    /// The words that [`meet_at`](Self::meet_at) uses.
    pub(super) const MEETING_WORDS: usize = words_for::<usize>(1);

    #[inline(always)]
    #[track_caller]
    pub(super) fn of(team: Team<'a>, needed: usize) -> Self {
        assert!(needed <= team.scratch.len(), "the scratch memory is too small for this combiner");
        Self { team, used: 0 }
    }

    /// A barrier, which panics unless all the team's threads are there and name one combiner.
    #[inline(always)]
    #[track_caller]
    pub(super) fn meet_at<C>(mut self, combiner: &C) {
        let (named, own) = (self.take(1), core::ptr::from_ref(combiner).addr());
        if self.team.rank() == 0 {
            arch::library(|| named.write(0, own));
        }
        meet(self.team.block, Needed::All);
        let is_same = arch::library(|| named.read(0)) == own;
        assert!(is_same, "the threads of a block name different combiners");
    }

    /// The next `len` elements, aligned to at least 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub(super) fn take<T: Plain>(&mut self, len: usize) -> Shared<'a, T> {
        let room = self.team.scratch.slice(self.used..self.used + words_for::<T>(len)).as_ptr();
        self.used += words_for::<T>(len);
        let padding = room.addr().wrapping_neg() % alignment::<T>();
        // SAFETY: the room has the elements after any padding, and any bytes are a valid `T`.
        unsafe { View::from_raw_parts(room.byte_add(padding).cast(), len) }
    }
}
