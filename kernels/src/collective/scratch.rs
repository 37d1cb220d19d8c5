//! Values of any plain type in scratch memory made of words.

use core::marker::PhantomData;

use crate::data::{set_word, word_of, words_in};
use crate::{Plain, Shared};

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
