//! Merged requests with no server: a look-back over a ring that is never cleared.
//!
//! A block draws a ticket, and posts its request in that ticket's slot. It merges the requests before
//! its own back to the nearest slot that holds a state, and replaces its request by the state after it.
//! Each word of a slot has a tag in its high half, so a reader needs no order to know what it has.

use core::marker::PhantomData;

use bytemuck::Zeroable;

use super::merge::{after, in_block, merge, merged_words};
use super::{CacheLine, Merge};
use crate::Plain;
use crate::arch::{self, Until};
use crate::atomic::{Atomic, Relaxed};
use crate::collective::{AnyTeam, Room};
use crate::data::{set_word, sync_element, word_of, words_in};
use crate::group::{HasMembers, Members};

/// The most words of a request or a state.
const MOST_WORDS: usize = 16;

/// A state that whole blocks change by [merged](Merge) requests. It is faster than a
/// [`Combiner`](super::Combiner), and takes no other kind of request.
///
/// - **Callers:** any blocks of one device, any number of times. It waits only for calls that began
///   before its own, so blocks need not be resident together.
/// - **Orders:** the requests alone, and no other memory.
/// - **Fairness:** calls take effect in the order of their arrival.
/// - **Size:** 128 bytes for each of its `SLOTS`, a power of two from 64. More calls than that at once
///   wait for room. A request and the state each have at most 64 bytes.
///
/// ```
/// # use warpsync_kernels::*;
/// /// A level that never goes below zero.
/// #[plain]
/// struct Level(i32);
///
/// impl Combine for Level {
///     type Request = [i32; 2]; // Add the first, and keep at least the second.
///     type Reply = i32;
///
///     fn apply(&mut self, [change, least]: [i32; 2]) -> i32 {
///         self.0 = (self.0 + change).max(least);
///         self.0
///     }
/// }
///
/// impl Merge for Level {
///     fn merge(first: [i32; 2], second: [i32; 2]) -> [i32; 2] {
///         [first[0] + second[0], (first[1] + second[0]).max(second[1])]
///     }
/// }
///
/// #[kernel]
/// fn change(level: Global<Merger<Level>>, steps: Global<i32>, team: BlockTeam<70, u32, Merger<Level>>) {
///     let request = steps.get(grid().rank()).map(|step| [step, 0]);
///     if let Some(level) = level.at(0).apply(team, request) {
///         steps.write(grid().rank(), level);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (level, steps) = (device.zeroed(1)?, device.upload(&[2, -5, 4, -1])?);
/// device.launch(change(&level, &steps)).simulate()?;
/// assert_eq!(steps.to_vec()?, [2, 0, 4, 3]);
/// assert_eq!(level.to_vec()?[0].state().0, 3);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C)]
pub struct Merger<T: Merge, const SLOTS: usize = 2048> {
    tickets: CacheLine<Atomic<u32>>,
    /// Slots lie side by side from the front, each of as many words as it needs.
    words: [[Atomic<u64>; MOST_WORDS]; SLOTS],
    state: PhantomData<T>,
}

sync_element!([T: Merge, const SLOTS: usize] Merger<T, SLOTS>);

impl<T: Merge, const SLOTS: usize> Room for Merger<T, SLOTS> {
    const WORDS: [usize; 2] = [merged_words::<T>(), 0];
}

/// What one lane has read of a slot.
struct Look<T: Merge> {
    request: T::Request,
    state: T,
    /// The word that is furthest behind, and how far its tag is past that of the wanted request.
    last: usize,
    least: i32,
    /// The same for the word that is furthest ahead.
    most: i32,
}

impl<T: Merge, const SLOTS: usize> Merger<T, SLOTS> {
    /// The words of a slot.
    const WIDTH: usize = {
        assert!(
            SLOTS.is_power_of_two() && SLOTS >= 64 && SLOTS <= 1 << 20,
            "`SLOTS` is a power of two from 64 to 2^20"
        );
        let (request, state) = (words_in::<T::Request>(), words_in::<T>());
        let words = if request > state { request } else { state };
        assert!(
            words >= 1 && words <= MOST_WORDS,
            "a merger's request and state have at most 64 bytes"
        );
        words
    };

    /// An idle merger, to upload to a buffer. Zeroed memory is one too, with a zeroed state.
    pub fn new(state: T) -> Self {
        Self::starting_at(state, 0)
    }

    /// A merger whose first ticket is `ticket`, to test what happens when the counter wraps.
    pub fn starting_at(state: T, ticket: u32) -> Self {
        let word = |index: usize| {
            let slot = (index / Self::WIDTH) as u32;
            let last = ticket.wrapping_sub(1 + ticket.wrapping_sub(slot + 1) % SLOTS as u32);
            Atomic::new(Self::tagged(last, true, &state, index % Self::WIDTH))
        };
        let words =
            core::array::from_fn(|row| core::array::from_fn(|at| word(row * MOST_WORDS + at)));
        Self { tickets: CacheLine(Atomic::new(ticket)), words, state: PhantomData }
    }

    /// The state, on the host.
    pub fn state(&mut self) -> T {
        let (last, mut state) = (self.tickets.0.peek().wrapping_sub(1), T::zeroed());
        for word in 0..words_in::<T>() {
            set_word(&mut state, word, self.word(last, word).peek() as u32);
        }
        state
    }

    /// Applies each thread's request, if it has one, and gives the reply that it would have had alone.
    ///
    /// Every thread of the team must call it, and name the same merger. The requests take effect in
    /// rank order, with no other between them. A [`Team`](crate::collective::Team) needs the scratch of
    /// [`Combiner::merged_scratch`](super::Combiner::merged_scratch).
    #[inline(always)]
    #[track_caller]
    pub fn apply<'a>(
        &self,
        team: impl AnyTeam<'a>,
        request: Option<T::Request>,
    ) -> Option<T::Reply> {
        let team = team.holding::<Self>();
        let warp = team.block.warp().members();
        let draw = || if warp.rank == 0 { self.tickets.0.fetch_add(1, Relaxed) } else { 0 };
        in_block(team, self, request, draw, |drawn, total| {
            self.exchange(warp, warp.broadcast(drawn), total)
        })
    }

    /// Tags rise by one from a request to its state, and by `SLOTS` in a lap. So zeroes are the states
    /// of the lap before the first.
    #[inline(always)]
    fn tag(ticket: u32, is_state: bool) -> u32 {
        (ticket | (SLOTS as u32 - 1)).wrapping_add(is_state.into())
    }

    #[inline(always)]
    fn tagged<V: Plain>(ticket: u32, is_state: bool, value: &V, word: usize) -> u64 {
        u64::from(Self::tag(ticket, is_state)) << 32 | u64::from(word_of(value, word))
    }

    #[inline(always)]
    fn word(&self, ticket: u32, word: usize) -> &Atomic<u64> {
        &self.words.as_flattened()[ticket as usize % SLOTS * Self::WIDTH + word]
    }

    #[inline(always)]
    fn post<V: Plain>(&self, ticket: u32, is_state: bool, value: &V) {
        for word in 0..Self::WIDTH {
            self.word(ticket, word).store(Self::tagged(ticket, is_state, value, word), Relaxed);
        }
    }

    #[inline(always)]
    fn look(&self, ticket: u32) -> Look<T> {
        let (request, state) = (Zeroable::zeroed(), T::zeroed());
        let mut look = Look { request, state, last: 0, least: i32::MAX, most: i32::MIN };
        for word in 0..Self::WIDTH {
            let seen = self.word(ticket, word).load(Relaxed);
            set_word(&mut look.request, word, seen as u32);
            set_word(&mut look.state, word, seen as u32);
            let lead = ((seen >> 32) as u32).wrapping_sub(Self::tag(ticket, false)) as i32;
            if lead < look.least {
                (look.last, look.least) = (word, lead);
            }
            look.most = look.most.max(lead);
        }
        look
    }

    /// Passes the time until the slot that gave this `look` has changed.
    #[inline(always)]
    fn await_change(&self, ticket: u32, look: &Look<T>) {
        let seen = Self::tag(ticket, false).wrapping_add(look.least as u32);
        let until = Until::Differs { mask: !0 << 32, value: u64::from(seen) << 32 };
        arch::idle(|| (), || _ = self.word(ticket, look.last).wait(until, Relaxed, |_| 0));
    }

    /// The state that the warp's `total` meets.
    #[inline(always)]
    fn exchange(&self, warp: Members, ticket: u32, total: T::Request) -> T {
        let leads = warp.rank == 0;
        if leads {
            self.await_room(ticket);
            self.post(ticket, false, &total);
        }
        let met = self.look_back(warp, ticket);
        if leads {
            self.post(ticket, true, &after(met, total));
        }
        met
    }

    /// A slot is free once its last owner has a state, and so has the next, which needed that one.
    #[inline(always)]
    fn await_room(&self, ticket: u32) {
        let last = ticket.wrapping_sub(SLOTS as u32);
        loop {
            match (self.look(last), self.look(last.wrapping_add(1))) {
                (look, _) if look.least < 1 => self.await_change(last, &look),
                (_, look) if look.least < 1 => self.await_change(last.wrapping_add(1), &look),
                _ => return,
            }
        }
    }

    #[inline(always)]
    fn look_back(&self, warp: Members, ticket: u32) -> T {
        let (mut end, mut since) = (ticket, None);
        loop {
            let own = end.wrapping_sub(warp.rank + 1);
            let look = self.look(own);
            let states = warp.ballot(look.least == 1 && look.most == 1);
            let count = states.trailing_zeros().min(warp.size);
            let gaps = warp.ballot(warp.rank < count && (look.least != 0 || look.most != 0));
            if gaps != 0 {
                if warp.ballot(warp.rank < count && look.most > 1) != 0 {
                    // A later lap has that slot, so a nearer one has a state by now.
                    (end, since) = (ticket, None);
                } else if warp.rank == gaps.trailing_zeros() {
                    self.await_change(own, &look);
                }
                continue;
            }
            if count != 0 {
                let backwards = |later, earlier| merge::<T>(earlier, later);
                let found = warp.fold(look.request, Some(count), &backwards);
                since = Some(since.map_or(found, |since| merge::<T>(found, since)));
            }
            if states != 0 {
                let state = warp.fetch(look.state, count);
                return since.map_or(state, |since| after(state, since));
            }
            end = end.wrapping_sub(warp.size);
        }
    }
}

impl<T: Merge + Default, const SLOTS: usize> Default for Merger<T, SLOTS> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Merge, const SLOTS: usize> core::fmt::Debug for Merger<T, SLOTS> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Merger").finish_non_exhaustive()
    }
}
