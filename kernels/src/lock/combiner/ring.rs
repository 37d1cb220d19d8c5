//! The slots through which requests and replies travel.
//!
//! Each 64-bit word of a slot holds 32 bits of a message under a 32-bit tag: the ring's lap and a
//! [`Stage`]. Every word goes from free to request to reply to free on the next lap, and a thread
//! acts only once all words show the stage it awaits. So a message needs no fence, only the
//! coherence of each word, and all zeroes are the free slots of the first lap.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use super::Combine;
use crate::Plain;
use crate::arch::{self, Level, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release};
use crate::data::{set_word, word_of};
use crate::lock::pause::Backoff;
use crate::unroll::unroll;

/// The most words in a slot, which makes 64 bytes the largest message.
pub(super) const MOST_WORDS: usize = 16;
const TAG: u64 = !0 << 32;

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Free,
    Request,
    Reply,
    /// In the first word only: still a request, and its sender is to serve from here on.
    Baton,
}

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

    #[inline(always)]
    pub(super) fn slot(&self, ticket: u32) -> Slot<'_, T, SLOTS> {
        // SAFETY: the index is reduced to the ring's size.
        let words =
            unsafe { self.0.get().cast::<u64>().add(ticket as usize % SLOTS * Self::WORDS) };
        Slot { ring: self, words, ticket }
    }
}

/// The slot of one ticket.
pub(super) struct Slot<'a, T: Combine, const SLOTS: usize> {
    ring: &'a Ring<T, SLOTS>,
    words: *mut u64,
    ticket: u32,
}

/// What a slot held when it was read.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    words: [u64; MOST_WORDS],
    len: usize,
    /// The tag of the free stage, on the lap of the ticket that it was read for.
    lap: u64,
}

impl Contents {
    pub(super) const NONE: Self = Self { words: [0; MOST_WORDS], len: 0, lap: 0 };

    #[inline(always)]
    pub(super) fn is(&self, stage: Stage) -> bool {
        let mut difference = 0;
        unroll(self.len, |index| difference |= self.words[index] ^ tagged(self.lap, stage));
        difference & TAG == 0
    }

    #[inline(always)]
    pub(super) fn begins(&self, stage: Stage) -> bool {
        self.words[0] & TAG == tagged(self.lap, stage)
    }

    #[inline(always)]
    pub(super) fn value<V: Plain>(&self) -> V {
        let mut value = V::zeroed();
        unroll(self.len, |index| set_word(&mut value, index, self.words[index] as u32));
        value
    }
}

#[inline(always)]
fn tagged(lap: u64, stage: Stage) -> u64 {
    lap | (stage as u64) << 32
}

impl<T: Combine, const SLOTS: usize> Slot<'_, T, SLOTS> {
    const WORDS: usize = Ring::<T, SLOTS>::WORDS;

    #[inline(always)]
    fn tag(&self, stage: Stage) -> u64 {
        tagged(u64::from((self.ticket / SLOTS as u32) << 2) << 32, stage)
    }

    #[inline(always)]
    fn word(&self, index: usize) -> &Atomic<u64> {
        // SAFETY: callers stay within the slots that they were promised, which are in the ring.
        unsafe { Atomic::from_ptr(self.words.add(index)) }
    }

    #[inline(always)]
    fn contents(&self, mut word: impl FnMut(usize) -> u64) -> Contents {
        let mut words = [0; MOST_WORDS];
        unroll(Self::WORDS, |index| words[index] = word(index));
        Contents { words, len: Self::WORDS, lap: self.tag(Stage::Free) }
    }

    #[inline(always)]
    pub(super) fn read(&self) -> Contents {
        // SAFETY: a run of one is always aligned.
        unsafe { self.read_run(1)(0) }
    }

    /// Reads `count` slots from this one on, and returns a function that gives each by its offset.
    ///
    /// # Safety
    ///
    /// `count` is a power of two that divides both the ticket and `SLOTS`.
    #[inline(always)]
    pub(super) unsafe fn read_run(&self, count: usize) -> impl Fn(usize) -> Contents {
        let mut words = [0; 2 * MOST_WORDS];
        let len = count * Self::WORDS;
        if len.is_multiple_of(2) {
            unroll(len / 2, |pair| {
                // SAFETY: the run is inside the ring, and one of even length starts on an even word.
                [words[2 * pair], words[2 * pair + 1]] =
                    unsafe { arch::load_pair(self.words.add(2 * pair), Level::Device) };
            });
        } else {
            unroll(len, |index| words[index] = self.word(index).load(Relaxed));
        }
        move |offset| self.contents(|index| words[offset * Self::WORDS + index])
    }

    #[inline(always)]
    pub(super) fn write<V: Plain>(&self, stage: Stage, value: &V) {
        // SAFETY: a run of one is always aligned.
        unsafe { self.write_run(stage, &[*value]) }
    }

    /// Writes `N` slots from this one on.
    ///
    /// # Safety
    ///
    /// `N` is a power of two that divides both the ticket and `SLOTS`.
    #[inline(always)]
    pub(super) unsafe fn write_run<V: Plain, const N: usize>(&self, stage: Stage, values: &[V; N]) {
        let word = |index: usize| {
            self.tag(stage) | u64::from(word_of(&values[index / Self::WORDS], index % Self::WORDS))
        };
        let len = N * Self::WORDS;
        if len.is_multiple_of(2) {
            unroll(len / 2, |pair| {
                let words = [word(2 * pair), word(2 * pair + 1)];
                // SAFETY: as in `read_run`.
                unsafe { arch::store_pair(self.words.add(2 * pair), words, Level::Device) };
            });
        } else {
            unroll(len, |index| self.word(index).store(word(index), Relaxed));
        }
    }

    /// The slot `offset` tickets on, in the same aligned run: cheaper than asking the ring.
    ///
    /// # Safety
    ///
    /// The ring does not wrap within `offset`.
    #[inline(always)]
    pub(super) unsafe fn later(&self, offset: usize) -> Self {
        // SAFETY: the caller's promise. Only the lap of a ticket matters, and that is the same.
        Self { words: unsafe { self.words.add(offset * Self::WORDS) }, ..*self }
    }

    /// Passes the slot on to its ticket of the next lap.
    #[inline(always)]
    pub(super) fn free(&self) {
        self.ring.slot(self.ticket.wrapping_add(SLOTS as u32)).write(Stage::Free, &());
    }

    /// Waits until every word is at `stage`, with `ahead` requests known to come first.
    #[inline(always)]
    pub(super) fn expect(&self, stage: Stage, ahead: u32) -> Contents {
        loop {
            let contents = self.read();
            if contents.is(stage) {
                return contents;
            }
            let first = self.wait(Until::Equal { mask: TAG, value: self.tag(stage) }, ahead);
            if Self::WORDS == 1 {
                return self.contents(|_| first);
            }
        }
    }

    #[inline(always)]
    pub(super) fn wait_while(&self, stage: Stage, ahead: u32) {
        self.wait(Until::Differs { mask: TAG, value: self.tag(stage) }, ahead);
    }

    #[inline(always)]
    fn wait(&self, until: Until, ahead: u32) -> u64 {
        let mut backoff = Backoff::behind_requests(ahead);
        self.word(0).wait(until, Relaxed, |_| backoff.next())
    }

    /// Makes the sender of this slot's request the server, once it has posted.
    #[inline(always)]
    pub(super) fn give_baton(&self) {
        let request = self.wait(Until::Equal { mask: TAG, value: self.tag(Stage::Request) }, 0);
        self.word(0).store(request & !TAG | self.tag(Stage::Baton), Release);
    }

    /// Acquires the state from the last server, and makes the slot an ordinary request again.
    #[inline(always)]
    pub(super) fn take_baton(&self) {
        let baton = Until::Equal { mask: TAG, value: self.tag(Stage::Baton) };
        let request = self.word(0).wait(baton, Acquire, |_| 0);
        self.word(0).store(request & !TAG | self.tag(Stage::Request), Relaxed);
    }
}
