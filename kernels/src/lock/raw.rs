//! What the locks share: an algorithm without data, the guard over it, and `with_lock`.

use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};

use bytemuck::Zeroable;

use crate::Plain;
use crate::arch::{self, Site};
use crate::cohort::Cohort;

/// A lock's algorithm, for one holder at a time or, if they only read, for any number of `READERS`.
///
/// Its methods run inside `arch::library`, and tell the checker who holds the lock.
pub(super) trait RawLock<const READERS: bool = false> {
    /// What a holder needs in order to unlock.
    type Token: Copy;

    /// Whether a holder sees all that earlier ones wrote.
    const ORDERS_MEMORY: bool = true;

    fn lock(&self) -> Self::Token;

    fn try_lock(&self) -> Option<Self::Token>;

    fn unlock(&self, token: Self::Token);

    /// Locks once for all the lanes. Their leader gets the token.
    #[inline(always)]
    fn lock_for(&self, cohort: Cohort) -> Option<Self::Token> {
        cohort.leads().then(|| self.lock())
    }
}

/// Holds a lock and lends a `T`. The checker cannot see through a reference, so it is told of an
/// access to the whole value at each end.
///
/// The pointer keeps it from being `Send`: the thread that locked must unlock.
pub(super) struct Guard<'a, L: RawLock<READERS>, T = (), const READERS: bool = false> {
    raw: &'a L,
    pub token: L::Token,
    value: *mut T,
    site: Site,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, L: RawLock> Guard<'a, L> {
    /// A guard with no data.
    #[inline(always)]
    pub(super) fn bare(raw: &'a L, token: L::Token) -> Self {
        // SAFETY: any aligned pointer is valid for a value of no size.
        unsafe { Self::new(raw, token, core::ptr::dangling_mut()) }
    }
}

impl<'a, L: RawLock<READERS>, T, const READERS: bool> Guard<'a, L, T, READERS> {
    /// # Safety
    ///
    /// The caller holds `raw` by `token`. `value` is valid for `'a`, and only holders reach it.
    #[inline(always)]
    pub(super) unsafe fn new(raw: &'a L, token: L::Token, value: *mut T) -> Self {
        let guard = Self { raw, token, value, site: Site::caller(), borrow: PhantomData };
        guard.note_access();
        guard
    }

    #[inline(always)]
    fn note_access(&self) {
        if READERS { arch::note_read(self.value) } else { arch::note_write(self.value) }
    }
}

impl<'a, L: RawLock, T> Guard<'a, L, T> {
    #[inline(always)]
    pub(super) fn map<U>(mut self, part: impl FnOnce(&mut T) -> &mut U) -> Guard<'a, L, U> {
        let value: *mut U = part(&mut self);
        let Self { raw, token, site, .. } = *ManuallyDrop::new(self);
        Guard { raw, token, value, site, borrow: PhantomData }
    }
}

impl<L: RawLock<READERS>, T, const READERS: bool> Deref for Guard<'_, L, T, READERS> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock, so nobody else writes.
        unsafe { &*self.value }
    }
}

impl<L: RawLock, T> DerefMut for Guard<'_, L, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock alone, and is borrowed exclusively.
        unsafe { &mut *self.value }
    }
}

impl<L: RawLock<READERS>, T, const READERS: bool> Drop for Guard<'_, L, T, READERS> {
    #[inline(always)]
    fn drop(&mut self) {
        self.site.enter(|| {
            self.note_access();
            self.raw.unlock(self.token);
        });
    }
}

/// `Deref` and `Debug` for a public guard, and with `mut` also `DerefMut`, to a place in its `Guard`.
macro_rules! lends {
    ([$($generics:tt)*] $guard:ty, |$this:ident| $place:expr) => {
        impl<$($generics)*> core::ops::Deref for $guard {
            type Target = T;

            #[inline(always)]
            fn deref(&self) -> &T {
                let $this = self;
                &$place
            }
        }

        impl<$($generics)*> core::fmt::Debug for $guard
        where
            T: $crate::Plain + core::fmt::Debug,
        {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                T::fmt(self, f)
            }
        }
    };
    (mut [$($generics:tt)*] $guard:ty, |$this:ident| $place:expr) => {
        lends!([$($generics)*] $guard, |$this| $place);

        impl<$($generics)*> core::ops::DerefMut for $guard {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut T {
                let $this = self;
                &mut $place
            }
        }
    };
}
pub(super) use lends;

/// Runs `f` under the lock. Lanes that are here together queue once and take turns, passing the
/// value of their leader's guard along in registers. `f` is library code, as `guard_for` is.
#[inline(always)]
#[track_caller]
pub(super) fn with_lock<L: RawLock, G: DerefMut<Target: Plain>, R>(
    raw: &L,
    guard_for: impl FnOnce(L::Token) -> G,
    f: impl FnOnce(&mut G::Target) -> R,
) -> R {
    arch::library(|| {
        let cohort = Cohort::wanting(raw);
        if cohort.is_alone() {
            return f(&mut guard_for(raw.lock()));
        }
        let mut guard = raw.lock_for(cohort).map(guard_for);
        let value = guard.as_deref().copied().unwrap_or(Zeroable::zeroed());
        let (value, result) = cohort.take_turns(value, L::ORDERS_MEMORY, f);
        if let Some(guard) = &mut guard {
            **guard = value;
        }
        result
    })
}
