//! Where a block serves its own requests: a copy of the state, and the messages, in shared memory.
//!
//! Each warp packs its requests at the front of its own 32 slots, and finds the replies there.

use core::mem::transmute_copy;

use super::registers::fits_registers;
use super::scratch::{MOST_WARPS, Scratch, words_for};
use super::{Combine, CombineByWarp};
use crate::arch::FourWords;
use crate::data::{set_word, word_of, words_in};
use crate::group::Block;
use crate::items::{self, unrolled};
use crate::{Group, Plain, Shared, arch, lanes};

/// The most words that the serving thread fetches at once.
const MOST_WORDS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Desk<'a, T> {
    block: Block,
    pub state: Shared<'a, T>,
    /// How many requests each warp has posted.
    counts: *mut u32,
    slots: *mut u32,
}

impl<'a, T: Combine> Desk<'a, T> {
    /// The words in a slot: one, two, or whole vectors.
    const WORDS: usize = {
        let (request, reply) = (words_in::<T::Request>(), words_in::<T::Reply>());
        match if request > reply { request } else { reply } {
            0 | 1 => 1,
            2 => 2,
            words => words.next_multiple_of(4),
        }
    };

    /// The slots that are fetched at once, if the state is in registers. `apply` is inlined for each.
    const RUN: usize = match MOST_WORDS / Self::WORDS.next_power_of_two() {
        0 => 1,
        run @ ..16 => run,
        _ => 16,
    };

    pub(super) const fn words(threads: usize) -> usize {
        words_for::<T>(1) + words_for::<u32>(MOST_WARPS) + words_for::<u32>(threads * Self::WORDS)
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn of(block: Block, scratch: &mut Scratch<'a>) -> Self {
        Self {
            block,
            state: scratch.take(1),
            counts: scratch.take(MOST_WARPS).as_ptr(),
            slots: scratch.take(block.size() * Self::WORDS).as_ptr(),
        }
    }

    /// Posts a warp's requests, and returns the slot of the caller's. Every thread calls it.
    #[inline(always)]
    pub(super) fn post(self, request: Option<T::Request>) -> Option<usize> {
        let (asking, warp) = (arch::ballot(lanes::ALL, request.is_some()), self.block.warp());
        if warp.rank() == 0 {
            // SAFETY: there is a count for each warp.
            unsafe { arch::write(self.counts.add(warp.index()), asking.count_ones()) };
        }
        let slot = 32 * warp.index() + (asking & arch::lanes_below()).count_ones() as usize;
        self.write(slot, &request?);
        Some(slot)
    }

    /// Thread 0 applies all requests. Every thread calls it.
    #[inline(always)]
    pub(super) fn serve_in_turn(self) {
        let warp = self.block.warp();
        if warp.index() != 0 {
            return;
        }
        let is_full = warp.rank() < self.block.warps() && self.count_of(warp.rank()) == 32;
        let full_warps = arch::ballot(lanes::ALL, is_full).trailing_ones();
        if warp.rank() != 0 {
            return;
        }
        let apply = |state: &mut T, request| arch::callback(|| state.apply(request));
        if const { !fits_registers::<T>() } {
            arch::note_write(self.state.as_ptr());
            // SAFETY: the other threads wait at a barrier, and touch neither state nor slots.
            let state = unsafe { &mut *self.state.as_ptr() };
            return self.each_warp(0, |slots| {
                slots.for_each(|slot| self.write(slot, &apply(state, self.read(slot))));
            });
        }
        let mut state = self.state.read(0);
        let mut first = 0;
        // With no branch in the way, ptxas fetches later requests while earlier ones are applied.
        while first < 32 * full_warps {
            unrolled!(32 / Self::RUN, |run| {
                self.serve_run(&mut state, first as usize + run * Self::RUN);
            });
            first = arch::opaque(first + 32);
        }
        self.each_warp(full_warps as usize, |mut slots| {
            while slots.start + Self::RUN <= slots.end {
                self.serve_run(&mut state, slots.start);
                slots.start += Self::RUN;
            }
            slots.for_each(|slot| self.write(slot, &apply(&mut state, self.read(slot))));
        });
        self.state.write(0, state);
    }

    /// Turns the run of requests from the `first` slot on into replies.
    #[inline(always)]
    fn serve_run(self, state: &mut T, first: usize) {
        let mut words = self.load::<true>(first);
        unrolled!(Self::RUN, |offset| {
            let reply = arch::callback(|| state.apply(Self::unpack(&words, offset)));
            Self::pack(&mut words, offset, &reply);
        });
        self.store::<true>(first, &words);
    }

    #[inline(always)]
    fn count_of(self, warp: usize) -> u32 {
        // SAFETY: there is a count for each warp.
        unsafe { arch::read(self.counts.add(warp.min(self.block.warps() - 1))) }
    }

    /// Calls `serve` with the slots that each warp has filled, from this `warp` on.
    #[inline(always)]
    fn each_warp(self, mut warp: usize, mut serve: impl FnMut(core::ops::Range<usize>)) {
        let mut count = self.count_of(warp);
        while warp < self.block.warps() {
            // The next count is on its way while these are served.
            let next = self.count_of(warp + 1);
            serve(32 * warp..32 * warp + count as usize);
            // It keeps the loop rolled.
            (warp, count) = (arch::opaque(warp as u32 + 1) as usize, next);
        }
    }

    #[inline(always)]
    pub(super) fn read<V: Plain>(self, slot: usize) -> V {
        Self::unpack(&self.load::<false>(slot), 0)
    }

    #[inline(always)]
    fn write<V: Plain>(self, slot: usize, message: &V) {
        let mut words = [0; MOST_WORDS];
        Self::pack(&mut words, 0, message);
        self.store::<false>(slot, &words);
    }

    const fn words_in_access(is_run: bool) -> usize {
        Self::WORDS * if is_run { Self::RUN } else { 1 }
    }

    /// The words of a slot, or of the run that starts there.
    #[inline(always)]
    fn load<const IS_RUN: bool>(self, slot: usize) -> [u32; MOST_WORDS] {
        let (at, mut words) = (self.slots.wrapping_add(slot * Self::WORDS), [0; MOST_WORDS]);
        unrolled!(Self::words_in_access(IS_RUN) / 4, |vector| {
            // SAFETY: callers name slots that were posted, and whole vectors of them are aligned.
            let four: [u32; 4] =
                unsafe { transmute_copy(&arch::read(at.cast::<FourWords>().add(vector))) };
            unrolled!(4, |word| words[4 * vector + word] = four[word]);
        });
        unrolled!(Self::words_in_access(IS_RUN) % 4, |word| {
            // SAFETY: as above.
            words[word] = unsafe { arch::read(at.add(word)) };
        });
        words
    }

    #[inline(always)]
    fn store<const IS_RUN: bool>(self, slot: usize, words: &[u32; MOST_WORDS]) {
        let at = self.slots.wrapping_add(slot * Self::WORDS);
        unrolled!(Self::words_in_access(IS_RUN) / 4, |vector| {
            let four = items::each::<u32, 4>(|word| words[4 * vector + word]);
            // SAFETY: there is a slot for each thread, and whole vectors of them are aligned.
            unsafe { arch::write(at.cast::<FourWords>().add(vector), transmute_copy(&four)) };
        });
        unrolled!(Self::words_in_access(IS_RUN) % 4, |word| {
            // SAFETY: as above.
            unsafe { arch::write(at.add(word), words[word]) };
        });
    }

    #[inline(always)]
    fn unpack<V: Plain>(words: &[u32; MOST_WORDS], offset: usize) -> V {
        let (mut message, first) = (V::zeroed(), offset * Self::WORDS);
        unrolled!(Self::WORDS, |word| set_word(&mut message, word, words[first + word]));
        message
    }

    #[inline(always)]
    fn pack<V: Plain>(words: &mut [u32; MOST_WORDS], offset: usize, message: &V) {
        let first = offset * Self::WORDS;
        unrolled!(Self::WORDS, |word| words[first + word] = word_of(message, word));
    }
}

impl<T: CombineByWarp> Desk<'_, T> {
    /// The first warp applies all requests. Every thread calls it.
    #[inline(always)]
    pub(super) fn serve_by_warp(self) {
        if self.block.warp().index() != 0 {
            return;
        }
        // The user's code knows a warp by its index in the whole block.
        let warp = self.block.with_part(None).warp();
        self.each_warp(0, |slots| {
            for slot in slots {
                let request = self.read(slot);
                let reply = arch::callback(|| T::apply_by_warp(self.state, request, warp));
                warp.sync();
                if warp.rank() == 0 {
                    self.write(slot, &reply);
                }
            }
        });
    }
}

/// The block copies a value, with all of each thread's loads under way at once.
///
/// # Safety
///
/// Both places hold a `T`, are aligned to 16 bytes, and are this block's alone. Every thread calls.
#[inline(always)]
pub(super) unsafe fn copy<T: Plain>(block: Block, from: *const T, to: *mut T) {
    const AT_ONCE: usize = 4;
    let (vectors, rank, size) = (size_of::<T>() / 16, block.rank(), block.size());
    let (from, to) = (from.cast::<FourWords>(), to.cast::<FourWords>());
    // What follows the last whole vector: its words, and then its bytes.
    let (mut words, mut bytes) = ([0u32; 3], [0u32; 3]);
    let (word_at, byte_at) = (|word| 4 * vectors + word, |byte| size_of::<T>() / 4 * 4 + byte);
    if rank == 0 {
        unrolled!(size_of::<T>() % 16 / 4, |word| {
            // SAFETY: the word is inside the value.
            words[word] = unsafe { arch::read(from.cast::<u32>().add(word_at(word))) };
        });
        unrolled!(size_of::<T>() % 4, |byte| {
            // SAFETY: the byte is inside the value.
            bytes[byte] = unsafe { arch::read(from.cast::<u8>().add(byte_at(byte))) }.into();
        });
    }
    let mut first = rank;
    while first < vectors {
        // SAFETY: zeroes are words.
        let mut batch: [FourWords; AT_ONCE] = unsafe { core::mem::zeroed() };
        unrolled!(AT_ONCE, |later| if first + later * size < vectors {
            // SAFETY: the vector is inside the value.
            batch[later] = unsafe { arch::read(from.add(first + later * size)) };
        });
        unrolled!(AT_ONCE, |later| if first + later * size < vectors {
            // SAFETY: as above.
            unsafe { arch::write(to.add(first + later * size), batch[later]) };
        });
        first += AT_ONCE * size;
    }
    if rank == 0 {
        unrolled!(size_of::<T>() % 16 / 4, |word| {
            // SAFETY: as for the read.
            unsafe { arch::write(to.cast::<u32>().add(word_at(word)), words[word]) };
        });
        unrolled!(size_of::<T>() % 4, |byte| {
            // SAFETY: as for the read.
            unsafe { arch::write(to.cast::<u8>().add(byte_at(byte)), bytes[byte] as u8) };
        });
    }
}
