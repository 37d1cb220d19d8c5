//! The counting semaphore.

use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release};
use crate::backoff::Pace;
use crate::conveniences::shows_a_state;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

/// A count of permits: [`acquire`](Self::acquire) waits for one, [`release`](Self::release) adds some.
///
/// - **Callers:** any thread; one may release what another acquired.
/// - **Orders:** acquiring sees what came before the releases up to its permit, at scope `S`.
/// - **Fairness:** first come, first served.
/// - **Size:** 8 bytes. Zeroed, it has no permits.
/// - **Misuse:** waiting for a permit from a block that has not started can deadlock. With 2^31 or
///   more permits free, the count wraps and there seem to be none.
///
/// ```
/// # use warpsync_kernels::*;
/// use warpsync_kernels::atomic::Relaxed;
///
/// #[kernel]
/// fn three_at_a_time(gate: Global<Semaphore>, inside: Global<u32>) {
///     gate.at(0).acquire();
///     assert!(inside.atomic(0).fetch_add(1, Relaxed) < 3);
///     inside.atomic(0).fetch_sub(1, Relaxed);
///     gate.at(0).release(1);
/// }
/// # let device = warpsync::Device::simulator();
/// let (gate, inside) = (device.upload(&[Semaphore::new(3)])?, device.zeroed(1)?);
/// device.launch(three_at_a_time(&gate, &inside)).grid(4).block(32).simulate()?;
/// assert_eq!(gate.read(0)?.into_inner(), 3);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C, align(8))]
pub struct Semaphore<S = Device> {
    /// Permits asked for. Each acquirer's place in this count is its ticket.
    asked: Atomic<u32, S>,
    /// Permits ever available. A ticket is served once this has passed it.
    granted: Atomic<u32, S>,
}

sync_element!([S: Scope] Semaphore<S>);
shows_a_state! {
    Semaphore,
    default = Self::new(0),
    // Below zero, it counts the waiters.
    permits = |this| this.granted.peek().wrapping_sub(this.asked.peek()).cast_signed()
}

impl<S: Scope> Semaphore<S> {
    /// A semaphore with `permits` free, to upload to a buffer.
    pub const fn new(permits: u32) -> Self {
        Self::starting_at(permits, 0)
    }

    /// A semaphore whose first ticket is `ticket`, to test what happens when the counters wrap.
    pub const fn starting_at(permits: u32, ticket: u32) -> Self {
        Self { asked: Atomic::new(ticket), granted: Atomic::new(ticket.wrapping_add(permits)) }
    }

    /// The semaphore at `address`: a zero `u32`, then a `u32` with the initial permits.
    ///
    /// # Safety
    ///
    /// The address is aligned to 8, in global or shared memory, and stays valid for `'a`.
    #[inline(always)]
    pub const unsafe fn from_ptr<'a>(address: *mut u32) -> &'a Self {
        // SAFETY: the caller's promise; the semaphore lends no data, so any contents are sound.
        unsafe { &*address.cast() }
    }

    /// The number of free permits, on the host.
    pub fn into_inner(self) -> u32 {
        self.granted.into_inner().wrapping_sub(self.asked.into_inner())
    }

    /// Waits for a permit and takes it.
    #[inline(always)]
    #[track_caller]
    pub fn acquire(&self) {
        arch::library(|| {
            let needed = self.asked.fetch_add(1, Relaxed).wrapping_add(1);
            let mut pace = Pace::new();
            let pause = |granted: u32| pace.next::<S>(needed.wrapping_sub(granted));
            self.granted.wait(Until::Reaches { value: needed }, Acquire, pause);
        });
    }

    /// Takes a permit if one is free, and says whether it did. It never waits for a permit.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn try_acquire(&self) -> bool {
        arch::library(|| {
            let mut ticket = self.asked.load(Relaxed);
            loop {
                let needed = ticket.wrapping_add(1);
                if !(Until::Reaches { value: needed }).holds(self.granted.load(Acquire).into()) {
                    return false;
                }
                match self.asked.compare_exchange(ticket, needed, Relaxed) {
                    Ok(_) => return true,
                    Err(newer) => ticket = newer,
                }
            }
        })
    }

    /// Adds `permits` permits.
    #[inline(always)]
    #[track_caller]
    pub fn release(&self, permits: u32) {
        arch::library(|| self.granted.fetch_add(permits, Release));
    }
}

impl<S: Scope> From<u32> for Semaphore<S> {
    fn from(permits: u32) -> Self {
        Self::new(permits)
    }
}
