//! The spin lock over one word.

use super::Lock;
use super::raw::{Guard, RawLock, with_lock};
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Release};
use crate::backoff::Jitter;
use crate::conveniences::shows_a_state;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

const FREE: u32 = 0;
const HELD: u32 = 1;

/// A spin mutex over one `u32`, zero when free. It guards whatever its users agree on.
///
/// Prefer [`Mutex`](crate::Mutex), unless the lock must fit a word that you already have.
///
/// - **Callers:** any thread; any lanes of a warp may contend.
/// - **Orders:** locking acquires and unlocking releases, at scope `S`.
/// - **Fairness:** none. Waiters back off, and a newcomer may pass them.
/// - **Size:** 4 bytes.
/// - **Misuse:** locking twice deadlocks. Unlocking another thread's lock lets a third in.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn count(word: Global<u32>, total: Global<u32>) {
///     let lock = SpinLock::from_word(word.atomic(0));
///     lock.lock();
///     total.write(0, total.read(0) + 1);
///     lock.unlock();
///
///     let _guard = lock.guard();
///     total.write(0, total.read(0) + 1);
/// }
/// # let device = warpsync::Device::simulator();
/// # let (word, total) = (device.zeroed(1)?, device.zeroed(1)?);
/// device.launch(count(&word, &total)).grid(2).block(40).simulate()?;
/// assert_eq!(total.to_vec()?, [160]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(transparent)]
pub struct SpinLock<S = Device> {
    word: Atomic<u32, S>,
}

sync_element!([S: Scope] SpinLock<S>);
shows_a_state!(
    SpinLock,
    default = Self { word: Atomic::new(FREE) },
    locked = |lock| lock.word.peek() != FREE
);

impl<S: Scope> SpinLock<S> {
    /// The lock over a word that the caller owns.
    #[inline(always)]
    pub fn from_word(word: &Atomic<u32, S>) -> &Self {
        // SAFETY: the reference is valid, and the lock lends no data, so any contents are sound.
        unsafe { Self::from_ptr(word.as_ptr()) }
    }

    /// The lock over the word at `address`.
    ///
    /// # Safety
    ///
    /// The address is aligned, in global or shared memory, and stays valid for `'a`.
    #[inline(always)]
    pub const unsafe fn from_ptr<'a>(address: *mut u32) -> &'a Self {
        // SAFETY: the caller's promise, and the layout is that of `u32`.
        unsafe { &*address.cast() }
    }

    /// Waits for the lock and takes it.
    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) {
        arch::library(|| RawLock::lock(self));
    }

    /// Takes the lock if it is free, and says whether it did. It never waits.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn try_lock(&self) -> bool {
        arch::library(|| RawLock::try_lock(self).is_some())
    }

    /// Frees the lock.
    #[inline(always)]
    #[track_caller]
    pub fn unlock(&self) {
        arch::library(|| RawLock::unlock(self, ()));
    }

    /// Takes the lock until the guard is dropped.
    #[inline(always)]
    #[track_caller]
    pub fn guard(&self) -> SpinGuard<'_, S> {
        self.lock();
        // SAFETY: it was just taken.
        unsafe { self.adopt() }
    }

    /// Takes the lock until the guard is dropped, if it is free.
    #[inline(always)]
    #[track_caller]
    pub fn try_guard(&self) -> Option<SpinGuard<'_, S>> {
        // SAFETY: it was just taken.
        if self.try_lock() { Some(unsafe { self.adopt() }) } else { None }
    }

    /// A guard for a lock that is already held.
    ///
    /// # Safety
    ///
    /// The caller holds the lock, and has no other guard for it.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn adopt(&self) -> SpinGuard<'_, S> {
        arch::library(|| SpinGuard { _held: Guard::bare(self, ()) })
    }

    /// Runs `f` under the lock; see [`Mutex::with_lock`](crate::Mutex::with_lock).
    #[inline(always)]
    #[track_caller]
    pub fn with_lock<R>(&self, f: impl FnOnce() -> R) -> R {
        with_lock(self, |()| Guard::bare(self, ()), |()| arch::callback(f))
    }
}

impl<S: Scope> RawLock for SpinLock<S> {
    type Token = ();

    #[inline(always)]
    fn lock(&self) {
        let mut jitter = Jitter::new();
        while RawLock::try_lock(self).is_none() {
            jitter.before_retry(&self.word, Until::is(FREE.into()));
        }
    }

    #[inline(always)]
    fn try_lock(&self) -> Option<()> {
        (self.word.swap(HELD, Acquire) == FREE).then(|| arch::note_holding(&self.word))
    }

    #[inline(always)]
    fn unlock(&self, (): ()) {
        arch::note_released(&self.word);
        self.word.store(FREE, Release);
    }
}

/// Frees a [`SpinLock`] when dropped.
#[must_use = "the lock is freed at once if the guard is not kept"]
pub struct SpinGuard<'a, S: Scope = Device> {
    _held: Guard<'a, SpinLock<S>>,
}

impl<S: Scope> Lock for SpinLock<S> {
    type Guard<'a> = SpinGuard<'a, S>;

    #[inline(always)]
    fn guard(&self) -> SpinGuard<'_, S> {
        self.guard()
    }

    #[inline(always)]
    fn try_guard(&self) -> Option<SpinGuard<'_, S>> {
        self.try_guard()
    }
}
