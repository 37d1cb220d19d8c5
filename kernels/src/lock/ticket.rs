//! The ticket algorithm under [`Mutex`](crate::Mutex) and its relatives.

use super::raw::RawLock;
use crate::arch::{self, Order, Until};
use crate::atomic::{Acquire, Atomic, Relaxed};
use crate::backoff;
use crate::cohort::Cohort;
use crate::scope::Scope;

const ONE_TICKET: u64 = 1 << 32;

/// The next ticket in the high half and the turn in the low half, so that one add takes a ticket
/// and shows whether it is being served. Every access is to the whole word: PTX promises nothing
/// for atomics of mixed sizes.
#[repr(transparent)]
pub(super) struct TicketLock<S> {
    word: Atomic<u64, S>,
}

#[inline(always)]
fn split(word: u64) -> (u32, u32) {
    ((word >> 32) as u32, word as u32)
}

impl<S: Scope> TicketLock<S> {
    pub(super) const fn starting_at(ticket: u32) -> Self {
        Self { word: Atomic::new(ticket as u64 * (ONE_TICKET + 1)) }
    }

    #[inline(always)]
    fn draw(&self) -> u64 {
        self.word.fetch_add(ONE_TICKET, Acquire)
    }

    #[inline(always)]
    fn await_turn(&self, drawn: u64) -> u32 {
        let (ticket, turn) = split(drawn);
        if turn != ticket {
            let served = Until::Equal { mask: u32::MAX.into(), value: ticket.into() };
            let pause = |word| backoff::in_line::<S>(ticket.wrapping_sub(split(word).1));
            self.word.wait(served, Acquire, pause);
        }
        ticket
    }

    /// Whether the word, as it lies in memory, shows no holder.
    pub(super) fn looks_free(&self) -> bool {
        let (ticket, turn) = split(self.word.peek());
        ticket == turn
    }

    /// The holder's ticket.
    #[inline(always)]
    pub(super) fn turn(&self) -> u32 {
        split(self.word.load(Relaxed)).1
    }
}

impl<S: Scope> RawLock for TicketLock<S> {
    /// The ticket.
    type Token = u32;

    #[inline(always)]
    fn lock(&self) -> u32 {
        let ticket = self.await_turn(self.draw());
        arch::note_holding(&self.word);
        ticket
    }

    #[inline(always)]
    fn lock_for(&self, cohort: Cohort) -> Option<u32> {
        // All lanes wait, since a warp whose leader waited alone stays apart through the turns.
        let ticket = self.await_turn(cohort.by_leader(|| self.draw()));
        cohort.leads().then(|| {
            arch::note_holding(&self.word);
            ticket
        })
    }

    #[inline(always)]
    fn try_lock(&self) -> Option<u32> {
        // This word is only ever added to, so adding zero, unlike a load, sees its newest value.
        let word = self.word.fetch_add(0, Relaxed);
        let (ticket, turn) = split(word);
        if ticket != turn {
            return None;
        }
        self.word.compare_exchange(word, word.wrapping_add(ONE_TICKET), Acquire).ok()?;
        arch::note_holding(&self.word);
        Some(ticket)
    }

    #[inline(always)]
    fn unlock(&self, ticket: u32) {
        arch::note_released(&self.word);
        // The difference between turns, so that a wrapping turn does not carry into the tickets.
        let step = u64::from(ticket.wrapping_add(1)).wrapping_sub(ticket.into());
        // SAFETY: the word is valid and aligned.
        unsafe { arch::add_unread(self.word.as_ptr(), step, Order::Release, S::KIND) };
    }
}
