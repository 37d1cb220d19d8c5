//! The algorithm of the queues: a ring of slots, and a ticket counter for each end.
//!
//! Push number `n` and pop number `n` meet in slot `n % capacity`, whose tag goes from empty to full
//! to empty on the next lap. All zeroes are the empty slots of the first lap. A *ticket* is twice
//! its number, which leaves bit 0 of the pushes' counter to say that the queue is closed.

use crate::Plain;
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release, sleep_together};
use crate::backoff::{Backoff, in_line};
use crate::cohort::Cohort;
use crate::data::{set_word, word_of};
use crate::scope::Scope;

const TAG: u64 = u32::MAX as u64;
const CLOSED: u32 = 1;
/// A difference of tickets from here on is negative. Below it lie the largest capacity and more.
const BEHIND: u32 = 3 << 30;

/// The next ticket of each end, in a cache line of its own.
#[repr(C, align(128))]
pub(super) struct Ends<S> {
    pushes: Atomic<u32, S>,
    apart: [u32; 31],
    pub(super) pops: Atomic<u32, S>,
    /// What `pushes` was closed at, or 0. Waiters poll this copy, so that they slow no push.
    end: Atomic<u32, S>,
    rest: [u32; 30],
}

/// An item of up to 4 bytes shares one atomic word with the tag, which saves a trip through memory.
#[repr(C, align(8))]
pub(super) struct Slot<T> {
    tag: u32,
    pub(super) item: T,
}

impl<S: Scope> Ends<S> {
    pub(super) fn starting_at(number: u32) -> Self {
        let [pushes, pops, end] = [number << 1, number << 1, 0].map(Atomic::new);
        Self { pushes, apart: [0; 31], pops, end, rest: [0; 30] }
    }
}

/// The caller's ticket, however far ahead of the other end it is.
#[inline(always)]
fn draw<S: Scope>(counter: &Atomic<u32, S>) -> u32 {
    let cohort = Cohort::wanting(counter);
    let first = cohort.update_for_all(|| counter.fetch_add(2 * cohort.size(), Relaxed));
    first.wrapping_add(2 * cohort.place())
}

/// The caller's ticket, if the counter is open and that is less than `lead` ahead of the `other`.
#[inline(always)]
fn try_draw<S: Scope>(counter: &Atomic<u32, S>, other: &Atomic<u32, S>, lead: u32) -> Option<u32> {
    let cohort = Cohort::wanting(counter);
    let [first, count] = cohort.look_for_all(|| {
        let mut first = counter.load(Relaxed);
        loop {
            let room = other.load(Relaxed).wrapping_add(lead).wrapping_sub(first);
            let count = cohort.size().min(room / 2);
            if count == 0 || room >= BEHIND || first & CLOSED != 0 {
                return [first, 0];
            }
            match counter.compare_exchange(first, first.wrapping_add(2 * count), Relaxed) {
                Ok(_) => return [first, count],
                Err(newer) => first = newer,
            }
        }
    });
    (cohort.place() < count).then(|| first.wrapping_add(2 * cohort.place()))
}

/// A queue's memory.
pub(super) struct Ring<'a, T, S> {
    ends: &'a Ends<S>,
    slots: *mut Slot<T>,
    /// The logarithm of the capacity, at most 30.
    shift: u32,
}

impl<T, S> Clone for Ring<'_, T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S> Copy for Ring<'_, T, S> {}

impl<'a, T: Plain, S: Scope> Ring<'a, T, S> {
    const IS_ONE_WORD: bool = size_of::<Slot<T>>() == 8 && align_of::<T>() <= 4;

    /// # Safety
    ///
    /// `slots` has `1 << shift` slots for `'a`, which belong with `ends` and which only a ring changes.
    #[inline(always)]
    pub(super) unsafe fn new(ends: &'a Ends<S>, slots: *mut Slot<T>, shift: u32) -> Self {
        Self { ends, slots, shift }
    }

    #[inline(always)]
    pub(super) fn capacity(self) -> usize {
        1 << self.shift
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn push(self, item: T) {
        let ticket = arch::library(|| draw(&self.ends.pushes));
        assert!(
            ticket & CLOSED == 0,
            "the queue is closed: `try_push` gives the item back instead"
        );
        arch::library(|| self.put(ticket, item));
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn pop(self) -> T {
        arch::library(|| self.take(draw(&self.ends.pops)))
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn try_push(self, item: T) -> Result<(), T> {
        arch::library(|| {
            self.put(try_draw(&self.ends.pushes, &self.ends.pops, self.lap()).ok_or(item)?, item);
            Ok(())
        })
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn try_pop(self) -> Option<T> {
        arch::library(|| Some(self.take(try_draw(&self.ends.pops, &self.ends.pushes, 0)?)))
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn close(self) {
        let Ends { pushes, end, .. } = self.ends;
        arch::library(|| end.store(pushes.fetch_or(CLOSED, Relaxed) | CLOSED, Relaxed));
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn recv(self) -> Option<T> {
        arch::library(|| {
            let ticket = draw(&self.ends.pops);
            let (slot, full) = (self.slot(ticket), self.full(ticket));
            let mut pause = self.pause_for(full);
            loop {
                let tag = match const { Self::IS_ONE_WORD } {
                    true => Self::word(slot).load(Relaxed) as u32,
                    false => Self::tag(slot).load(Relaxed),
                };
                if tag == full {
                    return Some(self.take(ticket));
                }
                let end = self.ends.end.load(Relaxed);
                if end & CLOSED != 0 && (ticket | CLOSED).wrapping_sub(end) < 1 << 30 {
                    return None;
                }
                arch::idle(|| sleep_together(pause(tag)), || ());
            }
        })
    }

    #[inline(always)]
    fn put(self, ticket: u32, item: T) {
        let (slot, empty, full) = (self.slot(ticket), self.empty(ticket), self.full(ticket));
        if const { Self::IS_ONE_WORD } {
            let (word, mut pause) = (Self::word(slot), self.pause_for(empty));
            word.wait(has_tag(empty), Relaxed, |word| pause(word as u32));
            word.store(u64::from(word_of(&item, 0)) << 32 | u64::from(full), Release);
        } else {
            Self::tag(slot).wait(has_tag(empty), Acquire, self.pause_for(empty));
            // SAFETY: until the tag changes, the item is this ticket's alone.
            unsafe { arch::write(&raw mut (*slot).item, item) };
            Self::tag(slot).store(full, Release);
        }
    }

    #[inline(always)]
    fn take(self, ticket: u32) -> T {
        let (slot, full) = (self.slot(ticket), self.full(ticket));
        let (empty, mut item) = (self.empty(ticket.wrapping_add(self.lap())), T::zeroed());
        if const { Self::IS_ONE_WORD } {
            let (word, mut pause) = (Self::word(slot), self.pause_for(full));
            let seen = word.wait(has_tag(full), Acquire, |word| pause(word as u32));
            set_word(&mut item, 0, (seen >> 32) as u32);
            word.store(empty.into(), Relaxed);
        } else {
            Self::tag(slot).wait(has_tag(full), Acquire, self.pause_for(full));
            // SAFETY: as in `put`.
            item = unsafe { arch::read(&raw const (*slot).item) };
            Self::tag(slot).store(empty, Release);
        }
        item
    }

    /// Turns the tag that a slot has into a sleep: each lap before the `wanted` one is a hand-over.
    #[inline(always)]
    fn pause_for(self, wanted: u32) -> impl FnMut(u32) -> u32 {
        let (mut backoff, mask) = (Backoff::watching(), u32::MAX >> (self.shift + 1));
        move |tag| backoff.next().max(in_line::<S>((wanted.wrapping_sub(tag) >> 1) & mask))
    }

    /// The difference between a slot's tickets on two laps.
    #[inline(always)]
    fn lap(self) -> u32 {
        2 << self.shift
    }

    #[inline(always)]
    fn empty(self, ticket: u32) -> u32 {
        ticket >> self.shift & !1
    }

    #[inline(always)]
    fn full(self, ticket: u32) -> u32 {
        self.empty(ticket) | 1
    }

    #[inline(always)]
    fn slot(self, ticket: u32) -> *mut Slot<T> {
        // SAFETY: the ticket was reduced to the number of slots.
        unsafe { self.slots.add((ticket >> 1 & ((1 << self.shift) - 1)) as usize) }
    }

    #[inline(always)]
    fn word(slot: *mut Slot<T>) -> &'a Atomic<u64, S> {
        // SAFETY: callers pass a slot of this ring, and it is one aligned word.
        unsafe { Atomic::from_ptr(slot.cast()) }
    }

    #[inline(always)]
    fn tag(slot: *mut Slot<T>) -> &'a Atomic<u32, S> {
        // SAFETY: callers pass a slot of this ring, and it starts with its tag.
        unsafe { Atomic::from_ptr(slot.cast()) }
    }

    pub(super) fn len(self) -> usize {
        between(self.ends.pops.peek(), self.ends.pushes.peek()).min(self.capacity())
    }

    /// Empties each slot for its next ticket.
    ///
    /// # Safety
    ///
    /// For this and the next two: nothing else uses the queue meanwhile.
    pub(super) unsafe fn empty_mut(self) {
        for offset in 0..1 << self.shift {
            let ticket = self.ends.pushes.peek().wrapping_add(2 * offset);
            // SAFETY: the caller's promise.
            unsafe { (*self.slot(ticket)).tag = self.empty(ticket) };
        }
    }

    pub(super) unsafe fn push_mut(self, item: T) -> Result<(), T> {
        // SAFETY: the caller's promise. The slots started as zeroes, which are plain data.
        let (ticket, slot) = unsafe { self.next_mut(&self.ends.pushes) };
        if *ticket & CLOSED != 0 || slot.tag != self.empty(*ticket) {
            return Err(item);
        }
        (slot.tag, slot.item) = (self.full(*ticket), item);
        *ticket = ticket.wrapping_add(2);
        Ok(())
    }

    pub(super) unsafe fn pop_mut(self) -> Option<T> {
        // SAFETY: as in `push_mut`.
        let (ticket, slot) = unsafe { self.next_mut(&self.ends.pops) };
        if slot.tag != self.full(*ticket) {
            return None;
        }
        (slot.tag, *ticket) = (self.empty(ticket.wrapping_add(self.lap())), ticket.wrapping_add(2));
        Some(slot.item)
    }

    #[allow(clippy::mut_from_ref, reason = "the caller has the queue to itself")]
    unsafe fn next_mut(self, counter: &'a Atomic<u32, S>) -> (&'a mut u32, &'a mut Slot<T>) {
        // SAFETY: the caller has the queue to itself.
        unsafe { (&mut *counter.as_ptr(), &mut *self.slot(*counter.as_ptr())) }
    }
}

/// How many more pushes than pops have drawn tickets, given the two counters.
pub(super) fn between(pops: u32, pushes: u32) -> usize {
    let ahead = pushes.wrapping_sub(pops);
    if ahead >= BEHIND { 0 } else { ahead as usize / 2 }
}

#[inline(always)]
fn has_tag(tag: u32) -> Until {
    Until::Equal { mask: TAG, value: tag.into() }
}

/// The methods that kernels call on both kinds of queue, each of which has a `ring`.
macro_rules! methods {
    () => {
        /// Adds `item` at the back, once there is room. It panics if the queue is closed.
        #[inline(always)]
        #[track_caller]
        pub fn push(&self, item: T) {
            self.ring().push(item);
        }

        /// Takes the item at the front, once there is one. It goes on waiting if the queue is closed.
        #[inline(always)]
        #[track_caller]
        pub fn pop(&self) -> T {
            self.ring().pop()
        }

        /// As [`pop`](Self::pop), but it gives `None` once the queue is closed and has no item left.
        #[inline(always)]
        #[track_caller]
        pub fn recv(&self) -> Option<T> {
            self.ring().recv()
        }

        /// Says that no more items will come, which ends every [`recv`](Self::recv) that gets none.
        ///
        /// A push that is ordered before it still delivers its item, as does one that is waiting for
        /// room. Closing twice does no harm, and closing orders no memory.
        #[inline(always)]
        #[track_caller]
        pub fn close(&self) {
            self.ring().close();
        }

        /// Adds `item` if the queue is open and has room that no waiting push has claimed, and else
        /// gives it back.
        ///
        /// It sees the room made by every pop that is ordered before it, and may miss that of others.
        /// It waits only for a pop that is already under way. Calls from different warps succeed one at
        /// a time, so a busy queue is far faster with [`push`](Self::push).
        #[inline(always)]
        #[track_caller]
        pub fn try_push(&self, item: T) -> Result<(), T> {
            self.ring().try_push(item)
        }

        /// Takes the first item that no waiting pop has claimed, if there is one.
        ///
        /// It sees every push that is ordered before it, and may miss others. It waits only for a push
        /// that is already under way. Calls from different warps succeed one at a time, so a busy
        /// queue is far faster with [`pop`](Self::pop).
        #[inline(always)]
        #[track_caller]
        pub fn try_pop(&self) -> Option<T> {
            self.ring().try_pop()
        }
    };
}
pub(super) use methods;
