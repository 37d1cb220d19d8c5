//! The count-down latch.

use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release};
use crate::backoff::Backoff;
use crate::conveniences::shows_a_state;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

/// A count that threads lower, and that others wait to see at zero.
///
/// - **Callers:** any thread may count down, wait, or both.
/// - **Orders:** a waiter sees what came before every `count_down`, at scope `S`.
/// - **Fairness:** all waiters go on together.
/// - **Size:** 4 bytes. Zeroed, it is open; [`add`](Self::add) arms it.
/// - **Misuse:** counting below zero panics. Waiting for blocks that have not started can deadlock,
///   unless the launch is cooperative.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn gather(done: Global<Latch>, parts: Global<u32>) {
///     parts.write(block().rank(), 2);
///     done.at(0).count_down(1);
///     if block().rank() == 0 {
///         done.at(0).wait();
///         parts.write(0, (0..parts.len()).map(|index| parts.read(index)).sum());
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (done, parts) = (device.upload(&[Latch::new(40)])?, device.zeroed(40)?);
/// device.launch(gather(&done, &parts)).block(40).simulate()?;
/// assert_eq!(parts.to_vec()?[0], 80);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(transparent)]
pub struct Latch<S = Device> {
    count: Atomic<u32, S>,
}

sync_element!([S: Scope] Latch<S>);
shows_a_state!(Latch, default = Self::new(0), count = |latch| latch.count.peek());

impl<S: Scope> Latch<S> {
    /// A latch that opens after `count` arrivals, to upload to a buffer.
    pub const fn new(count: u32) -> Self {
        Self { count: Atomic::new(count) }
    }

    /// The count that remains, on the host.
    pub fn into_inner(self) -> u32 {
        self.count.into_inner()
    }

    /// Raises the count. A barrier must separate this from the count-downs and waits that it is for.
    #[inline(always)]
    #[track_caller]
    pub fn add(&self, count: u32) {
        let before = arch::library(|| self.count.fetch_add(count, Relaxed));
        assert!(before.checked_add(count).is_some(), "a latch counts to 2^32 - 1");
    }

    /// Lowers the count. It does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn count_down(&self, count: u32) {
        let before = arch::library(|| self.count.fetch_sub(count, Release));
        assert!(before >= count, "a latch was counted down past zero");
    }

    /// Waits until the count is zero.
    #[inline(always)]
    #[track_caller]
    pub fn wait(&self) {
        let mut backoff = Backoff::watching();
        arch::library(|| self.count.wait(Until::is(0), Acquire, |_| backoff.next()));
    }

    /// Whether the count is zero. If so, it orders as [`wait`](Self::wait) does.
    #[inline(always)]
    #[track_caller]
    pub fn try_wait(&self) -> bool {
        arch::library(|| self.count.load(Acquire) == 0)
    }
}

impl<S: Scope> From<u32> for Latch<S> {
    fn from(count: u32) -> Self {
        Self::new(count)
    }
}
