//! Values of any plain type in scratch memory made of words.

use core::marker::PhantomData;

use crate::data::{set_word, word_of, words_in};
use crate::{Plain, Shared};

/// A job for which a [`BlockTeam`](super::BlockTeam) can hold room: a [`Sorting`](super::Sorting), a
/// [`Combiner`](crate::Combiner), a [`Merger`](crate::Merger), a pair of jobs, or `()`.
pub trait Room {
    /// Its words in any block, and those for each warp.
    #[doc(hidden)]
    const WORDS: [usize; 2];
}

impl Room for () {
    const WORDS: [usize; 2] = [0, 0];
}

impl<A: Room, B: Room> Room for (A, B) {
    const WORDS: [usize; 2] = [larger(A::WORDS[0], B::WORDS[0]), larger(A::WORDS[1], B::WORDS[1])];
}

pub(super) const fn words_of<Job: Room>(threads: usize) -> usize {
    Job::WORDS[0] + Job::WORDS[1] * threads.div_ceil(32)
}

pub(crate) const fn larger(one: usize, other: usize) -> usize {
    if one > other { one } else { other }
}

/// Takes `words` from the front of `scratch`.
#[inline(always)]
#[track_caller]
pub(super) fn take<'a>(scratch: &mut Shared<'a, u32>, words: usize) -> Shared<'a, u32> {
    assert!(words <= scratch.len(), "the scratch memory is too small for this collective");
    let taken;
    (taken, *scratch) = scratch.split_at(words);
    taken
}

/// An array of `T`, stored as one array for each of its words. Whatever the type, that needs no
/// alignment, and consecutive slots lie in different banks.
#[derive(Clone, Copy)]
pub(super) struct Slots<'a, T> {
    words: Shared<'a, u32>,
    len: usize,
    element: PhantomData<T>,
}

impl<'a, T: Plain> Slots<'a, T> {
    /// Takes `len` slots from the front of `scratch`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn take(scratch: &mut Shared<'a, u32>, len: usize) -> Self {
        Self { words: take(scratch, len * words_in::<T>()), len, element: PhantomData }
    }

    #[inline(always)]
    pub(super) fn get(self, slot: usize) -> T {
        let mut value = T::zeroed();
        for word in 0..words_in::<T>() {
            set_word(&mut value, word, self.words.read(word * self.len + slot));
        }
        value
    }

    #[inline(always)]
    pub(super) fn set(self, slot: usize, value: T) {
        for word in 0..words_in::<T>() {
            self.words.write(word * self.len + slot, word_of(&value, word));
        }
    }
}
