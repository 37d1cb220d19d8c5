//! How long waiters sleep between looks. Polls slow the very word that the holder must write.
//!
//! `nanosleep` takes between 0 and twice the request.

use crate::arch::{self, ScopeKind, Until};
use crate::atomic::{Atom, Atomic, Relaxed};
use crate::scope::Scope;
use crate::warp;

/// The most that `nanosleep` accepts.
const LONGEST: u32 = 1_000_000;

/// A sleep of which twice is still shorter than one hand-over of a lock in this scope.
#[inline(always)]
fn hand_over<S: Scope>() -> u32 {
    if S::KIND == ScopeKind::Block { 32 } else { 200 }
}

/// The sleep of a waiter with `ahead` holders before it. It never sleeps through its turn.
#[inline(always)]
pub(crate) fn in_line<S: Scope>(ahead: u32) -> u32 {
    behind(ahead, hand_over::<S>())
}

/// The same for a cell lock, which changes hands sooner.
#[inline(always)]
pub(crate) fn in_cell_line<S: Scope>(ahead: u32, is_fenced: bool) -> u32 {
    behind(ahead, hand_over::<S>() * if is_fenced { 15 } else { 8 } / 20)
}

#[inline(always)]
fn behind(ahead: u32, hand_over: u32) -> u32 {
    const AWAKE: u32 = 2;
    ahead.saturating_sub(AWAKE).min(LONGEST / hand_over) * hand_over
}

/// A sleep that grows with each look, for waiters who cannot know their place.
pub(crate) struct Backoff {
    nanos: u32,
    limit: u32,
}

impl Backoff {
    const FIRST: u32 = 32;

    /// For an event that every waiter must notice.
    #[inline(always)]
    pub(crate) fn watching() -> Self {
        Self { nanos: Self::FIRST, limit: 1024 }
    }

    /// For a combiner's caller with `ahead` requests before its own, each a few nanoseconds' work.
    #[inline(always)]
    pub(crate) fn behind_requests(ahead: u32) -> Self {
        Self { nanos: Self::FIRST, limit: Self::FIRST + ahead.min(512) + ahead / 32 }
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> u32 {
        let nanos = self.nanos;
        self.nanos = (nanos + nanos / 2).min(self.limit);
        nanos
    }
}

/// A sleep for a waiter who knows its place but not how fast the line moves, and so measures it.
pub(crate) struct Pace {
    nanos: u32,
    place: u32,
}

impl Pace {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { nanos: 0, place: 0 }
    }

    /// Aims at a quarter of the remaining wait, and at most doubles from one sleep to the next.
    #[inline(always)]
    pub(crate) fn next<S: Scope>(&mut self, place: u32) -> u32 {
        /// About what a look at the word takes, sleep or no sleep.
        const LOOK: u32 = 256;
        let moved = self.place.saturating_sub(place).saturating_mul(4);
        let period = self.nanos + LOOK;
        // Shifting by the difference of logarithms is as good as dividing, and far cheaper.
        let aim = (2 * period)
            >> (place.leading_zeros() + 1).saturating_sub(moved.leading_zeros()).min(31);
        *self = Self { nanos: aim.saturating_sub(LOOK).min(in_line::<S>(place)), place };
        self.nanos
    }
}

/// The sleeps of a waiter for a lock that anyone may win: in proportion to how long it has waited,
/// and at a phase of its own, so that some waiter is always about to look and few look at once.
pub(crate) struct Jitter {
    nanos: u32,
    /// The lanes that slept together last time.
    lanes: u32,
}

impl Jitter {
    const FINEST: u32 = 64;
    const LIMIT: u32 = 256 * 1024;

    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { nanos: Self::FINEST, lanes: 0 }
    }

    /// Lets time pass after a failed try. The next can succeed only once `until` holds of `word`.
    #[inline(always)]
    pub(crate) fn before_retry<T: Atom, S: Scope>(&mut self, word: &Atomic<T, S>, until: Until) {
        arch::idle(|| self.sleep(), || _ = word.wait(until, Relaxed, |_| 0));
    }

    #[inline(always)]
    fn sleep(&mut self) {
        // A lane that has left has won, and a sleeping warp would hold it up with the lock in hand.
        let lanes = arch::active_mask();
        if lanes != self.lanes {
            *self = Self { nanos: (self.nanos / 2).max(Self::FINEST), lanes };
            return;
        }
        let warp = arch::block_index()[0].wrapping_mul(32).wrapping_add(warp().index() as u32);
        let random = (warp ^ self.nanos).wrapping_mul(0x9E37_79B9);
        let mut rest = self.nanos / 2 + ((u64::from(random) * u64::from(self.nanos)) >> 32) as u32;
        self.nanos = (self.nanos + self.nanos / 8).min(Self::LIMIT);
        // A sleep ends on a tick of a clock about as coarse as the request, so equal sleepers wake
        // together. Sleeping each power of two in turn ends at the time that was meant.
        while rest >= Self::FINEST {
            let piece = 1 << rest.ilog2();
            arch::sleep(piece);
            rest -= piece;
        }
    }
}
