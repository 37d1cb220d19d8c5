//! Waiting for an atomic to change.

use crate::arch::{self, Until};
use crate::atomic::{Atom, Atomic, LoadOrdering};
use crate::backoff::Backoff;
use crate::scope::Scope;

impl<T: Atom, S: Scope> Atomic<T, S> {
    /// Waits until the bits differ from those of `old`, and returns the new value.
    ///
    /// Each look is a [`load`](Self::load) with this order, and the sleeps between looks grow to
    /// about a microsecond. A plain `store` ends the wait: there is nothing to notify. A value that
    /// is soon replaced can be missed. Waiting for a block that has not started can deadlock,
    /// unless the launch is cooperative.
    ///
    /// ```
    /// # use warpsync_kernels::{*, atomic::{Acquire, Release}};
    /// #[kernel]
    /// fn hand_over(flag: Global<u32>, data: Global<u32>) {
    ///     if block().rank() == 0 {
    ///         let index = flag.atomic(0).wait_while(0, Acquire);
    ///         data.write(0, data.read(index as usize));
    ///     } else {
    ///         data.write(1, 42);
    ///         flag.atomic(0).store(1, Release);
    ///     }
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let (flag, data) = (device.zeroed(1)?, device.zeroed(2)?);
    /// device.launch(hand_over(&flag, &data)).block(2).simulate()?;
    /// assert_eq!(data.to_vec()?, [42, 42]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn wait_while<O: LoadOrdering>(&self, old: T, order: O) -> T {
        let mut backoff = Backoff::watching();
        self.wait(Until::is_not(old.to_word()), order, |_| backoff.next())
    }

    /// Waits until `is_done` holds of the value, and returns that value.
    ///
    /// It is asked about each new value that a look finds, and must depend on nothing else.
    /// Otherwise this is like [`wait_while`](Self::wait_while).
    #[inline(always)]
    #[track_caller]
    pub fn wait_until<O: LoadOrdering>(&self, mut is_done: impl FnMut(T) -> bool, order: O) -> T {
        let (mut backoff, mut seen) = (Backoff::watching(), self.load(order));
        while !arch::callback(|| is_done(seen)) {
            // Without this sleep, a word that changes all the time would be polled at full speed.
            arch::idle(|| arch::sleep(backoff.next()), || {});
            seen = self.wait(Until::is_not(seen.to_word()), order, |_| backoff.next());
        }
        seen
    }
}
