//! The reader-writer lock.

use core::cell::UnsafeCell;

use super::raw::{Guard, RawLock, lends};
use crate::Plain;
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release};
use crate::backoff;
use crate::conveniences::lends_a_value;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

// Both words count writers in the low half and readers in the high half. A wrapping count of
// writers carries into the readers of both words alike, so the comparisons still hold.
const WRITER: u64 = 1;
const READER: u64 = 1 << 32;
const WRITERS: u64 = READER - 1;

/// A lock that lends its data to many readers at once, or to one writer.
///
/// - **Callers:** any thread.
/// - **Orders:** locking acquires and unlocking releases, at scope `S`.
/// - **Fairness:** first come, first served. Readers next to each other in line go in together.
/// - **Size:** 16 bytes, then `T`, padded to a multiple of 8.
/// - **Misuse:** locking again while holding it, even to read, can deadlock behind a waiting writer.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn observe(pair: Global<RwLock<[u32; 2]>>) {
///     if grid().rank() % 8 == 0 {
///         let mut pair = pair.at(0).write();
///         *pair = [pair[0] + 1, pair[1] + 2];
///     } else {
///         let pair = pair.at(0).read();
///         assert!(pair[1] == 2 * pair[0]);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// # let pair = device.zeroed(1)?;
/// device.launch(observe(&pair)).grid(2).block(32).simulate()?;
/// assert_eq!(pair.read(0)?.into_inner(), [8, 16]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C)]
pub struct RwLock<T, S = Device> {
    line: Line<S>,
    value: UnsafeCell<T>,
}

sync_element!([T: Plain, S: Scope] RwLock<T, S>);
lends_a_value! {
    [T: Plain, S: Scope] RwLock<T, S>,
    cell = value,
    new = Self::new,
    free = |lock| (lock.line.arrived.peek() ^ lock.line.departed.peek()) & WRITERS == 0,
}

impl<T: Plain, S: Scope> RwLock<T, S> {
    /// An unlocked lock, to upload to a buffer. Zeroed memory is one too.
    pub const fn new(value: T) -> Self {
        Self::starting_at(value, 0)
    }

    /// A lock that has seen `count` readers and as many writers, to test what happens when the counters wrap.
    pub const fn starting_at(value: T, count: u32) -> Self {
        let word = count as u64 * (READER + WRITER);
        Self {
            line: Line { arrived: Atomic::new(word), departed: Atomic::new(word) },
            value: UnsafeCell::new(value),
        }
    }

    /// The value, on the host.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }

    /// Waits for the writers that came earlier, and shares the data until the guard is dropped.
    #[inline(always)]
    #[track_caller]
    pub fn read(&self) -> ReadGuard<'_, T, S> {
        arch::library(|| ReadGuard(self.enter()))
    }

    /// Waits for everyone who came earlier, and holds the lock until the guard is dropped.
    #[inline(always)]
    #[track_caller]
    pub fn write(&self) -> WriteGuard<'_, T, S> {
        arch::library(|| WriteGuard(self.enter()))
    }

    /// As [`read`](Self::read), but `None` if a writer holds the lock, waits for it or is just leaving.
    #[inline(always)]
    #[track_caller]
    pub fn try_read(&self) -> Option<ReadGuard<'_, T, S>> {
        arch::library(|| self.try_enter().map(ReadGuard))
    }

    /// As [`write`](Self::write), but `None` if anyone holds the lock, waits for it or is just leaving.
    #[inline(always)]
    #[track_caller]
    pub fn try_write(&self) -> Option<WriteGuard<'_, T, S>> {
        arch::library(|| self.try_enter().map(WriteGuard))
    }

    /// Ends a read with no guard, as a C interface must.
    ///
    /// # Safety
    ///
    /// The caller is a reader, and has forgotten its guard.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn force_unlock_read(&self) {
        arch::library(|| drop(self.guard::<true>()));
    }

    /// Ends a write with no guard, as a C interface must.
    ///
    /// # Safety
    ///
    /// The caller is the writer, and has forgotten its guard.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn force_unlock_write(&self) {
        arch::library(|| drop(self.guard::<false>()));
    }

    #[inline(always)]
    fn enter<const READERS: bool>(&self) -> Guard<'_, Line<S>, T, READERS> {
        RawLock::<READERS>::lock(&self.line);
        self.guard()
    }

    #[inline(always)]
    fn try_enter<const READERS: bool>(&self) -> Option<Guard<'_, Line<S>, T, READERS>> {
        RawLock::<READERS>::try_lock(&self.line).map(|()| self.guard())
    }

    #[inline(always)]
    fn guard<const READERS: bool>(&self) -> Guard<'_, Line<S>, T, READERS> {
        // SAFETY: a reference is aligned. Told so, LLVM moves the value 8 bytes at a time.
        unsafe { core::hint::assert_unchecked(core::ptr::from_ref(self).is_aligned()) };
        // SAFETY: every caller holds the lock in this role, and the value is the lock's own.
        unsafe { Guard::new(&self.line, (), self.value.get()) }
    }
}

#[repr(C)]
struct Line<S> {
    arrived: Atomic<u64, S>,
    departed: Atomic<u64, S>,
}

impl<S: Scope, const READERS: bool> RawLock<READERS> for Line<S> {
    type Token = ();

    #[inline(always)]
    fn lock(&self) {
        let earlier = self.arrived.fetch_add(role(READERS), Relaxed);
        let pause = |departed: u64| backoff::in_line::<S>(earlier.wrapping_sub(departed) as u32);
        self.departed.wait(admitted(READERS, earlier), Acquire, pause);
        arch::note_holding(&self.departed);
    }

    #[inline(always)]
    fn try_lock(&self) -> Option<()> {
        let mut earlier = self.arrived.load(Relaxed);
        while admitted(READERS, earlier).holds(self.departed.load(Acquire)) {
            let joined = earlier.wrapping_add(role(READERS));
            match self.arrived.compare_exchange(earlier, joined, Relaxed) {
                Ok(_) => {
                    arch::note_holding(&self.departed);
                    return Some(());
                }
                Err(newer) => earlier = newer,
            }
        }
        None
    }

    #[inline(always)]
    fn unlock(&self, (): ()) {
        arch::note_released(&self.departed);
        self.departed.fetch_add(role(READERS), Release);
    }
}

#[inline(always)]
fn role(reads: bool) -> u64 {
    if reads { READER } else { WRITER }
}

/// What `departed` must show before one who found `earlier` in `arrived` may go in.
#[inline(always)]
fn admitted(reads: bool, earlier: u64) -> Until {
    let mask = if reads { WRITERS } else { !0 };
    Until::Equal { mask, value: earlier & mask }
}

/// Shares an [`RwLock`]'s data, and unlocks when dropped.
#[must_use = "the lock is freed at once if the guard is not kept"]
pub struct ReadGuard<'a, T, S: Scope = Device>(Guard<'a, Line<S>, T, true>);

/// Lends an [`RwLock`]'s data exclusively, and unlocks when dropped.
#[must_use = "the lock is freed at once if the guard is not kept"]
pub struct WriteGuard<'a, T, S: Scope = Device>(Guard<'a, Line<S>, T>);

lends!([T, S: Scope] ReadGuard<'_, T, S>, |guard| *guard.0);
lends!(mut [T, S: Scope] WriteGuard<'_, T, S>, |guard| *guard.0);
