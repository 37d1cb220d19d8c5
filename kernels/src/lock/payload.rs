//! A lock whose word also carries a summary of its data.

use core::cell::UnsafeCell;

use super::Lock;
use super::raw::{Guard, RawLock, lends};
use crate::Plain;
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, LoadOrdering, Relaxed, Release};
use crate::backoff::Jitter;
use crate::conveniences::lends_a_value;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

const HELD: u64 = 1 << 63;

/// A mutex whose 64-bit word holds a 63-bit payload: readable without locking, published on unlock.
///
/// A best-k list keeps its threshold there, so that most candidates never take the lock.
///
/// - **Callers:** any thread.
/// - **Orders:** locking acquires and unlocking releases, at scope `S`.
/// - **Fairness:** none. Waiters back off, and a newcomer may pass them.
/// - **Size:** 8 bytes, then `T`, padded to a multiple of 8.
/// - **Misuse:** locking twice deadlocks. A payload of 2^63 or more panics.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn best_two(scores: Global<u32>, best: Global<PayloadMutex<[u32; 2]>>) {
///     let score = scores.read(grid().rank());
///     if let Some(mut best) = best.at(0).lock_if(|lowest| u64::from(score) > lowest) {
///         *best = [best[0].max(score), best[0].min(score)];
///         let lowest = best[1].into();
///         PayloadGuard::set_payload(&mut best, lowest);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (scores, best) = (device.upload(&[5, 9, 1, 7, 3, 8])?, device.zeroed(1)?);
/// device.launch(best_two(&scores, &best)).grid(3).block(2).simulate()?;
/// assert_eq!(best.read(0)?.into_inner(), ([9, 8], 8));
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C)]
pub struct PayloadMutex<T, S = Device> {
    word: Word<S>,
    value: UnsafeCell<T>,
}

sync_element!([T: Plain, S: Scope] PayloadMutex<T, S>);
lends_a_value! {
    [T: Plain, S: Scope] PayloadMutex<T, S>,
    cell = value,
    new = |value| Self { word: Word(Atomic::new(0)), value: UnsafeCell::new(value) },
    free = |lock| lock.word.0.peek() & HELD == 0,
}

impl<T: Plain, S: Scope> PayloadMutex<T, S> {
    /// An unlocked mutex, to upload to a buffer; `None` if the payload needs all 64 bits.
    /// Zeroed memory is one too.
    pub const fn new(value: T, payload: u64) -> Option<Self> {
        if payload < HELD {
            Some(Self { word: Word(Atomic::new(payload)), value: UnsafeCell::new(value) })
        } else {
            None
        }
    }

    /// The value and the payload, on the host.
    pub fn into_inner(self) -> (T, u64) {
        (self.value.into_inner(), self.word.0.into_inner() & !HELD)
    }

    /// A payload that an unlock published, without locking. It may be out of date already.
    #[inline(always)]
    #[track_caller]
    pub fn payload(&self, order: impl LoadOrdering) -> u64 {
        self.word.0.load(order) & !HELD
    }

    /// Waits for the lock, and holds it until the guard is dropped.
    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) -> PayloadGuard<'_, T, S> {
        arch::library(|| self.guard_for(self.word.lock()))
    }

    /// Takes the lock if it is free. It never waits.
    #[inline(always)]
    #[track_caller]
    pub fn try_lock(&self) -> Option<PayloadGuard<'_, T, S>> {
        arch::library(|| self.word.try_lock().map(|payload| self.guard_for(payload)))
    }

    /// Waits for the lock for as long as the payload is `wanted`, and gives up once it is not.
    ///
    /// A guard's payload is one that `wanted` accepted. A refusal may rest on an earlier payload,
    /// so use it for thresholds that move one way.
    #[inline(always)]
    #[track_caller]
    pub fn lock_if(&self, mut wanted: impl FnMut(u64) -> bool) -> Option<PayloadGuard<'_, T, S>> {
        arch::library(|| {
            let mut jitter = Jitter::new();
            let mut word = self.word.0.load(Relaxed);
            while arch::callback(|| wanted(word & !HELD)) {
                if word < HELD {
                    match self.word.0.compare_exchange(word, word | HELD, Acquire) {
                        Ok(payload) => return Some(self.guard_for(self.word.taken(payload))),
                        Err(newer) => word = newer,
                    }
                } else {
                    jitter.before_retry(&self.word.0, Until::is_not(word));
                    word = self.word.0.load(Relaxed);
                }
            }
            None
        })
    }

    #[inline(always)]
    fn guard_for(&self, payload: u64) -> PayloadGuard<'_, T, S> {
        // SAFETY: every caller has just locked, and the value is the lock's own.
        PayloadGuard { held: unsafe { Guard::new(&self.word, payload, self.value.get()) } }
    }
}

/// The payload, under the bit [`HELD`].
#[repr(transparent)]
struct Word<S>(Atomic<u64, S>);

impl<S: Scope> Word<S> {
    #[inline(always)]
    fn taken(&self, payload: u64) -> u64 {
        arch::note_holding(&self.0);
        payload
    }
}

impl<S: Scope> RawLock for Word<S> {
    /// The payload.
    type Token = u64;

    #[inline(always)]
    fn lock(&self) -> u64 {
        let mut jitter = Jitter::new();
        loop {
            if let Some(payload) = self.try_lock() {
                return payload;
            }
            jitter.before_retry(&self.0, Until::Equal { mask: HELD, value: 0 });
        }
    }

    #[inline(always)]
    fn try_lock(&self) -> Option<u64> {
        let payload = self.0.fetch_or(HELD, Acquire);
        (payload < HELD).then(|| self.taken(payload))
    }

    #[inline(always)]
    fn unlock(&self, payload: u64) {
        arch::note_released(&self.0);
        self.0.store(payload, Release);
    }
}

/// Lends a [`PayloadMutex`]'s data. Dropping it unlocks, and publishes the payload.
#[must_use = "the lock is freed at once if the guard is not kept"]
pub struct PayloadGuard<'a, T, S: Scope = Device> {
    held: Guard<'a, Word<S>, T>,
}

lends!(mut [T, S: Scope] PayloadGuard<'_, T, S>, |guard| *guard.held);

impl<T, S: Scope> PayloadGuard<'_, T, S> {
    /// The payload that unlocking will publish.
    #[inline(always)]
    pub fn payload(guard: &Self) -> u64 {
        guard.held.token
    }

    /// Sets the payload that unlocking will publish. It must be below 2^63.
    #[inline(always)]
    #[track_caller]
    pub fn set_payload(guard: &mut Self, payload: u64) {
        assert!(payload < HELD, "a payload has 63 bits");
        guard.held.token = payload;
    }
}

impl<T: Plain, S: Scope> Lock for PayloadMutex<T, S> {
    type Guard<'a> = PayloadGuard<'a, T, S>;

    #[inline(always)]
    fn guard(&self) -> Self::Guard<'_> {
        self.lock()
    }

    #[inline(always)]
    fn try_guard(&self) -> Option<Self::Guard<'_>> {
        self.try_lock()
    }
}
