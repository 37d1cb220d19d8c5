//! Run-once.

use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release};
use crate::backoff::Backoff;
use crate::conveniences::shows_a_state;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

const NEW: u32 = 0;
const RUNNING: u32 = 1;
const DONE: u32 = 2;

/// Runs a closure in the first thread that asks, and holds the others until it has finished.
///
/// - **Callers:** any thread.
/// - **Orders:** every caller sees what the closure wrote, at scope `S`.
/// - **Fairness:** all waiters go on together.
/// - **Size:** 4 bytes. Zeroed, it has not run; it stays done across launches until cleared.
/// - **Misuse:** calling it from its own closure deadlocks.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn lazily(once: Global<Once>, runs: Global<u32>) {
///     once.at(0).call_once(|| runs.write(0, runs.read(0) + 1));
///     assert!(runs.read(0) == 1);
/// }
/// # let device = warpsync::Device::simulator();
/// # let (once, runs) = (device.zeroed(1)?, device.zeroed(1)?);
/// device.launch(lazily(&once, &runs)).grid(3).block(50).simulate()?;
/// assert_eq!(runs.to_vec()?, [1]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(transparent)]
pub struct Once<S = Device> {
    state: Atomic<u32, S>,
}

sync_element!([S: Scope] Once<S>);
shows_a_state!(
    Once,
    default = Self { state: Atomic::new(NEW) },
    completed = |once| once.state.peek() == DONE
);

impl<S: Scope> Once<S> {
    /// Runs `f` if no thread has yet, and returns once some thread's closure has finished.
    #[inline(always)]
    #[track_caller]
    pub fn call_once(&self, f: impl FnOnce()) {
        arch::library(|| {
            let state = self.state.load(Acquire);
            if state == NEW && self.state.compare_exchange(NEW, RUNNING, Relaxed).is_ok() {
                arch::note_holding(&self.state);
                arch::callback(f);
                arch::note_released(&self.state);
                self.state.store(DONE, Release);
            } else if state != DONE {
                let mut backoff = Backoff::watching();
                self.state.wait(Until::is(DONE.into()), Acquire, |_| backoff.next());
            }
        });
    }

    /// Whether a closure has finished. If so, the caller sees what it wrote.
    #[inline(always)]
    #[track_caller]
    pub fn is_completed(&self) -> bool {
        arch::library(|| self.state.load(Acquire) == DONE)
    }
}
