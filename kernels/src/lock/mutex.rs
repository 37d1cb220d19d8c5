//! The data-owning, first-come-first-served mutex.

use core::cell::UnsafeCell;
use core::mem::ManuallyDrop;

use super::Lock;
use super::raw::{Guard, RawLock, lends, with_lock};
use super::ticket::TicketLock;
use crate::Plain;
use crate::arch;
use crate::conveniences::lends_a_value;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

/// The largest value that `with_lock` passes from lane to lane in registers.
const CARRIED_BYTES: usize = 64;

/// A first-come-first-served lock that owns data of any size. For a few bytes, a
/// [`CellLock`](crate::CellLock) is faster.
///
/// - **Callers:** any thread; any lanes of a warp may contend.
/// - **Orders:** locking acquires and unlocking releases, at scope `S`.
/// - **Fairness:** strict, by ticket.
/// - **Size:** 8 bytes, then `T`, padded to a multiple of 8.
/// - **Misuse:** locking twice deadlocks, as does holding it across a barrier that a waiter must
///   reach. There is no poisoning: a panic ends the launch.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn track(samples: Global<i32>, range: Global<Mutex<[i32; 2]>>) {
///     let sample = samples.read(grid().rank());
///     let mut range = range.at(0).lock();
///     *range = [range[0].min(sample), range[1].max(sample)];
/// }
/// # let device = warpsync::Device::simulator();
/// let samples = device.upload(&[4, -2, 9, 0])?;
/// let range = device.upload(&[Mutex::new([i32::MAX, i32::MIN])])?;
/// device.launch(track(&samples, &range)).grid(2).block(2).simulate()?;
/// assert_eq!(range.read(0)?.into_inner(), [-2, 9]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C)]
pub struct Mutex<T, S = Device> {
    raw: TicketLock<S>,
    value: UnsafeCell<T>,
}

sync_element!([T: Plain, S: Scope] Mutex<T, S>);
lends_a_value! {
    [T: Plain, S: Scope] Mutex<T, S>,
    cell = value,
    new = Self::new,
    free = |lock| lock.raw.looks_free(),
}

impl<T: Plain, S: Scope> Mutex<T, S> {
    /// An unlocked mutex, to upload to a buffer. Zeroed memory is one too.
    pub const fn new(value: T) -> Self {
        Self::starting_at(value, 0)
    }

    /// A mutex whose first ticket is `ticket`, to test what happens when the counters wrap.
    pub const fn starting_at(value: T, ticket: u32) -> Self {
        Self { raw: TicketLock::starting_at(ticket), value: UnsafeCell::new(value) }
    }

    /// The mutex at `address`: a `u64`, then `T`, laid out as in C.
    ///
    /// # Safety
    ///
    /// The address is aligned, in global or shared memory, and stays valid for `'a`. The `u64`
    /// started as zero, and only this lock's operations touch it or, while it is in use, the value.
    #[inline(always)]
    pub const unsafe fn from_ptr<'a>(address: *mut u64) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*address.cast() }
    }

    /// The value, on the host.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }

    /// Waits for this thread's turn, and holds the lock until the guard is dropped.
    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T, S> {
        arch::library(|| self.guard_for(self.raw.lock()))
    }

    /// Takes the lock if nobody holds it or waits for it. It never waits.
    #[inline(always)]
    #[track_caller]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T, S>> {
        arch::library(|| self.raw.try_lock().map(|ticket| self.guard_for(ticket)))
    }

    /// A guard for a lock whose guard was forgotten with [`core::mem::forget`].
    ///
    /// # Safety
    ///
    /// The caller holds the lock, and no other guard for it exists.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn adopt(&self) -> MutexGuard<'_, T, S> {
        arch::library(|| self.guard_for(self.raw.turn()))
    }

    /// Locks with no guard, as a C interface must, and returns what
    /// [`unlock_ticket`](Self::unlock_ticket) needs.
    #[inline(always)]
    #[track_caller]
    pub fn lock_ticket(&self) -> u32 {
        ManuallyDrop::new(self.lock()).held.token
    }

    /// Unlocks with no guard. Unlike dropping an [adopted](Self::adopt) one, it reads nothing.
    ///
    /// # Safety
    ///
    /// The caller holds the lock, and `lock_ticket` gave it `ticket`.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn unlock_ticket(&self, ticket: u32) {
        arch::library(|| drop(self.guard_for(ticket)));
    }

    /// Runs `f` under the lock. Lanes of a warp that arrive together for the same lock queue once
    /// and take turns, which is many times faster than each calling [`lock`](Self::lock).
    ///
    /// Any lanes may call it, for one lock or for different ones. `f` runs in the calling thread,
    /// and must not wait for other lanes of its warp. Its `&mut T` may point to a copy.
    ///
    /// It also keeps the warp together. Lanes that part at a contended `lock` stay apart until a
    /// [`warp().sync()`](crate::Group::sync), so a loop around `lock` can take nearly twice as long
    /// even when few lanes collide. Where none do, `lock` is up to 1.3 times as fast.
    ///
    /// ```
    /// # use warpsync_kernels::*;
    /// #[kernel]
    /// fn draw(next: Global<Mutex<u32>>, out: Global<u32>) {
    ///     let number = next.at(0).with_lock(|next| {
    ///         *next += 1;
    ///         *next
    ///     });
    ///     out.write(grid().rank(), number);
    /// }
    /// # let device = warpsync::Device::simulator();
    /// # let (next, out) = (device.zeroed(1)?, device.zeroed(80)?);
    /// device.launch(draw(&next, &out)).grid(2).block(40).simulate()?;
    /// let mut numbers = out.to_vec()?;
    /// numbers.sort();
    /// assert!(numbers.into_iter().eq(1..=80));
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn with_lock<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        if const { size_of::<T>() <= CARRIED_BYTES } {
            let turn = |value: &mut T| arch::callback(|| f(value));
            return with_lock(&self.raw, |ticket| self.guard_for(ticket), turn);
        }
        let turn = |_: &mut ()| {
            arch::note_write(self.value.get());
            // SAFETY: the lanes hold the lock with no guard for the value, and one has the turn.
            let result = arch::callback(|| f(unsafe { &mut *self.value.get() }));
            arch::note_write(self.value.get());
            result
        };
        with_lock(&self.raw, |ticket| Guard::bare(&self.raw, ticket), turn)
    }

    #[inline(always)]
    fn guard_for(&self, ticket: u32) -> MutexGuard<'_, T, S> {
        // SAFETY: every caller holds the lock by this ticket, and the value is the lock's own.
        MutexGuard { held: unsafe { Guard::new(&self.raw, ticket, self.value.get()) } }
    }
}

/// Lends a [`Mutex`]'s data, or a part of it, and unlocks when dropped.
///
/// It is not `Send`: the thread that locked must unlock.
#[must_use = "the lock is freed at once if the guard is not kept"]
pub struct MutexGuard<'a, T, S: Scope = Device> {
    held: Guard<'a, TicketLock<S>, T>,
}

lends!(mut [T, S: Scope] MutexGuard<'_, T, S>, |guard| *guard.held);

impl<'a, T, S: Scope> MutexGuard<'a, T, S> {
    /// Narrows the guard to a part of the data.
    ///
    /// ```
    /// # use warpsync_kernels::*;
    /// #[kernel]
    /// fn bump_second(pair: Global<Mutex<[u32; 2]>>) {
    ///     *MutexGuard::map(pair.at(0).lock(), |pair| &mut pair[1]) += 1;
    /// }
    /// # let device = warpsync::Device::simulator();
    /// # let pair = device.zeroed(1)?;
    /// device.launch(bump_second(&pair)).block(3).simulate()?;
    /// assert_eq!(pair.read(0)?.into_inner(), [0, 3]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    pub fn map<U>(guard: Self, part: impl FnOnce(&mut T) -> &mut U) -> MutexGuard<'a, U, S> {
        MutexGuard { held: guard.held.map(part) }
    }
}

impl<T: Plain, S: Scope> Lock for Mutex<T, S> {
    type Guard<'a> = MutexGuard<'a, T, S>;

    #[inline(always)]
    fn guard(&self) -> Self::Guard<'_> {
        self.lock()
    }

    #[inline(always)]
    fn try_guard(&self) -> Option<Self::Guard<'_>> {
        self.try_lock()
    }
}
