//! The slots through which requests and replies travel.
//!
//! Each 64-bit word of a slot holds 32 bits of a message under a 32-bit tag: the ring's lap and a
//! [`Stage`]. Every word goes from free to request to reply to free on the next lap, and a thread
//! acts only once all words show the stage it awaits. So a message needs no fence, only the
//! coherence of each word, and all zeroes are the free slots of the first lap.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::Combine;
use super::crew::Crew;
use super::registers::fits_registers;
use crate::Plain;
use crate::arch::{self, ScopeKind};
use crate::atomic::{Atomic, Relaxed};
use crate::data::{set_word, word_of};
use crate::items::unrolled;

/// The most words in a slot or a run of slots, which makes 64 bytes the largest message.
const MOST_WORDS: usize = 16;
pub(super) const TAG: u64 = !0 << 32;

/// A tag has its stage in the top bit and the two lowest, and its lap between them.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum Stage {
    Free = 0,
    Request = 1,
    Reply = 2,
    /// In the first word only: still as it was posted, and its sender is to serve from here on.
    Baton = 3,
    /// A request whose reply is the state that it meets. Only a merging server gives that.
    Merged = 1 << 31 | 1,
    /// No request: its sender wants the baton.
    Claim = 1 << 31 | 3,
}

/// The bits of a tag in which the stages that a caller posts differ.
pub(super) const KIND: u32 = Stage::Claim as u32 ^ Stage::Request as u32;

/// Has the size of a slot: one word for each 4 bytes of the larger message.
#[repr(C)]
union Storage<T: Combine> {
    request: [T::Request; 2],
    reply: [T::Reply; 2],
    word: u64,
}

#[repr(C, align(128))]
pub(super) struct Ring<T: Combine, const SLOTS: usize>(
    UnsafeCell<MaybeUninit<[Storage<T>; SLOTS]>>,
);

impl<T: Combine, const SLOTS: usize> Ring<T, SLOTS> {
    /// The number of words in a slot.
    pub(super) const WORDS: usize = {
        assert!(
            SLOTS.is_power_of_two() && SLOTS <= 1 << 24,
            "SLOTS must be a power of two, at most 2^24"
        );
        assert!(
            size_of::<Storage<T>>() <= 8 * MOST_WORDS,
            "a request or reply has at most 64 bytes"
        );
        size_of::<Storage<T>>() / 8
    };

    /// The slots in a run, a power of two. `apply` is inlined once for each, so a state too large
    /// for registers gets shorter runs.
    pub(super) const RUN: usize = {
        let words = if fits_registers::<T>() { MOST_WORDS } else { MOST_WORDS / 4 };
        let run = words / Self::WORDS.next_power_of_two();
        if run == 0 {
            1
        } else if run > SLOTS {
            SLOTS
        } else {
            run
        }
    };

    /// How many neighbouring runs are interleaved, two words at a time, so that a serving warp's
    /// loads and stores coalesce.
    const INTERLEAVED_RUNS: usize =
        if (Self::RUN * Self::WORDS).is_multiple_of(2) && SLOTS >= 32 * Self::RUN { 32 } else { 1 };

    pub(super) fn starting_at(first: u32) -> Self {
        let ring = Self(UnsafeCell::new(MaybeUninit::zeroed()));
        for offset in 0..SLOTS as u32 {
            let slot = ring.slot(first.wrapping_add(offset));
            for index in 0..Self::WORDS {
                // SAFETY: the word is in a ring that nobody else can reach yet.
                unsafe { slot.word(index).as_ptr().write(slot.tag(Stage::Free)) };
            }
        }
        ring
    }

    /// The first ticket of the run that the caller fetches, when its crew serves from `head`.
    #[inline(always)]
    pub(super) fn run_of(crew: impl Crew, head: u32) -> u32 {
        (head & !(Self::RUN as u32 - 1)).wrapping_add(crew.place() * Self::RUN as u32)
    }

    #[inline(always)]
    pub(super) fn slot(&self, ticket: u32) -> Slot<'_, T, SLOTS> {
        let (run, offset) = (ticket as usize % SLOTS / Self::RUN, ticket as usize % Self::RUN);
        let (group, place) = (run / Self::INTERLEAVED_RUNS, run % Self::INTERLEAVED_RUNS);
        let start = group * Self::INTERLEAVED_RUNS * Self::RUN * Self::WORDS + 2 * place;
        // SAFETY: the ticket was reduced to the ring's size.
        let run = unsafe { self.0.get().cast::<u64>().add(start) };
        Slot { ring: self, run, first_word: offset * Self::WORDS, ticket }
    }
}

/// The slot of one ticket.
pub(super) struct Slot<'a, T: Combine, const SLOTS: usize> {
    ring: &'a Ring<T, SLOTS>,
    /// The first word of its run, and how many of the run's words come before its own.
    run: *mut u64,
    first_word: usize,
    ticket: u32,
}

/// The words of one slot, or of a `WHOLE` run of slots, in registers.
pub(super) struct Messages<T, const SLOTS: usize, const WHOLE: bool> {
    /// The message half of each word.
    halves: [u32; MOST_WORDS],
    tags: [u32; MOST_WORDS],
    /// The tag of the free stage, on the lap of the tickets that it is for.
    lap: u32,
    messages: PhantomData<T>,
}

impl<T: Combine, const SLOTS: usize, const WHOLE: bool> Messages<T, SLOTS, WHOLE> {
    const WORDS: usize = Ring::<T, SLOTS>::WORDS;
    const LEN: usize = Self::WORDS * if WHOLE { Ring::<T, SLOTS>::RUN } else { 1 };

    #[inline(always)]
    pub(super) fn set_word(&mut self, index: usize, word: u64) {
        (self.tags[index], self.halves[index]) = ((word >> 32) as u32, word as u32);
    }

    /// Whether every word is at `stage`.
    #[inline(always)]
    pub(super) fn is(&self, stage: Stage) -> bool {
        let mut all = true;
        unrolled!(Self::LEN, |index| all &= self.word_is(index, stage));
        all
    }

    #[inline(always)]
    pub(super) fn slot_is(&self, offset: usize, stage: Stage) -> bool {
        let mut all = true;
        unrolled!(Self::WORDS, |index| all &= self.word_is(offset * Self::WORDS + index, stage));
        all
    }

    #[inline(always)]
    pub(super) fn word_is(&self, index: usize, stage: Stage) -> bool {
        self.tags[index] == self.lap | stage as u32
    }

    /// Whether a caller has posted here, and not at `stage`.
    #[inline(always)]
    pub(super) fn is_posted_other_than(&self, stage: Stage) -> bool {
        self.tags[0] & !KIND == self.lap | Stage::Request as u32 && !self.word_is(0, stage)
    }

    #[inline(always)]
    pub(super) fn value<V: Plain>(&self, offset: usize) -> V {
        let (mut value, first) = (V::zeroed(), offset * Self::WORDS);
        unrolled!(Self::WORDS, |index| set_word(&mut value, index, self.halves[first + index]));
        value
    }

    /// Replaces a slot's message.
    #[inline(always)]
    pub(super) fn set_value<V: Plain>(&mut self, offset: usize, value: &V) {
        let first = offset * Self::WORDS;
        unrolled!(Self::WORDS, |index| self.halves[first + index] = word_of(value, index));
    }
}

impl<T: Combine, const SLOTS: usize> Slot<'_, T, SLOTS> {
    const WORDS: usize = Ring::<T, SLOTS>::WORDS;

    #[inline(always)]
    fn lap(&self) -> u32 {
        (self.ticket / SLOTS as u32) << 2 & !KIND
    }

    #[inline(always)]
    pub(super) fn tag(&self, stage: Stage) -> u64 {
        u64::from(self.lap() | stage as u32) << 32
    }

    #[inline(always)]
    pub(super) fn word(&self, index: usize) -> &Atomic<u64> {
        let word = self.first_word + index;
        // SAFETY: callers stay within this slot's run, which is in the ring.
        unsafe {
            Atomic::from_ptr(
                self.run.add(word / 2 * 2 * Ring::<T, SLOTS>::INTERLEAVED_RUNS + word % 2),
            )
        }
    }

    #[inline(always)]
    pub(super) fn blank<const WHOLE: bool>(&self) -> Messages<T, SLOTS, WHOLE> {
        Messages {
            halves: [0; MOST_WORDS],
            tags: [0; MOST_WORDS],
            lap: self.lap(),
            messages: PhantomData,
        }
    }

    #[inline(always)]
    pub(super) fn read(&self) -> Messages<T, SLOTS, false> {
        // SAFETY: one slot is always aligned.
        unsafe { self.read_run() }
    }

    /// Reads this slot, or the run that starts at it.
    ///
    /// # Safety
    ///
    /// For a `WHOLE` run, the ticket is a multiple of [`Ring::RUN`].
    #[inline(always)]
    pub(super) unsafe fn read_run<const WHOLE: bool>(&self) -> Messages<T, SLOTS, WHOLE> {
        let mut run = self.blank();
        if const { Messages::<T, SLOTS, WHOLE>::LEN.is_multiple_of(2) } {
            unrolled!(Messages::<T, SLOTS, WHOLE>::LEN / 2, |pair| {
                // SAFETY: the run is inside the ring, and one of even length starts on an even word.
                let [first, second] =
                    unsafe { arch::load_pair(self.word(2 * pair).as_ptr(), ScopeKind::Device) };
                run.set_word(2 * pair, first);
                run.set_word(2 * pair + 1, second);
            });
        } else {
            unrolled!(Messages::<T, SLOTS, WHOLE>::LEN, |index| run
                .set_word(index, self.word(index).load(Relaxed)));
        }
        run
    }

    #[inline(always)]
    pub(super) fn write<V: Plain>(&self, stage: Stage, value: &V) {
        let mut run = self.blank::<false>();
        run.set_value(0, value);
        // SAFETY: one slot is always aligned.
        unsafe { self.write_run(stage, &run) }
    }

    /// Writes the run's messages to the slots from this one on.
    ///
    /// # Safety
    ///
    /// As for `read_run`.
    #[inline(always)]
    pub(super) unsafe fn write_run<const WHOLE: bool>(
        &self,
        stage: Stage,
        run: &Messages<T, SLOTS, WHOLE>,
    ) {
        let word = |index: usize| self.tag(stage) | u64::from(run.halves[index]);
        if const { Messages::<T, SLOTS, WHOLE>::LEN.is_multiple_of(2) } {
            unrolled!(Messages::<T, SLOTS, WHOLE>::LEN / 2, |pair| {
                let words = [word(2 * pair), word(2 * pair + 1)];
                // SAFETY: as in `read_run`.
                unsafe { arch::store_pair(self.word(2 * pair).as_ptr(), words, ScopeKind::Device) };
            });
        } else {
            unrolled!(Messages::<T, SLOTS, WHOLE>::LEN, |index| self
                .word(index)
                .store(word(index), Relaxed));
        }
    }

    /// The slot `offset` tickets on: cheaper than asking the ring.
    ///
    /// # Safety
    ///
    /// It is in the same run.
    #[inline(always)]
    pub(super) unsafe fn later(&self, offset: usize) -> Self {
        // Only the lap of a ticket matters, and that is the same.
        Self { first_word: self.first_word + offset * Self::WORDS, ..*self }
    }

    /// Passes the slot on to its ticket of the next lap.
    #[inline(always)]
    pub(super) fn free(&self) {
        self.ring.slot(self.ticket.wrapping_add(SLOTS as u32)).write(Stage::Free, &());
    }
}
