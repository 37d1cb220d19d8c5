//! The split barrier.
//!
//! Where it is not an `mbarrier`, it is one word. From the lowest bit, that has 24 bits of the
//! number expected, 24 of a count, and 16 of the phase. The checker reads this layout too.
//!
//! The count starts that number short of overflowing, so the last arrival's own addition ends the phase.
//! Its thread then *arms* the count again. Ending the phase by a second addition took a fifth longer.

use core::fmt;

use crate::arch::{self, Order, Phase, SplitEvent, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, sleep_together};
use crate::backoff::Backoff;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

const COUNT_SHIFT: u32 = 24;
const PHASE_SHIFT: u32 = 48;
const FIELD: u64 = (1 << COUNT_SHIFT) - 1;
/// The count's highest bit, which is set once it is armed.
const ARMED: u64 = 1 << (PHASE_SHIFT - 1);
/// A waiter looks this often before it sleeps, which covers a phase with no work in it.
const EAGER_LOOKS: u32 = 8;
const PHASE: u64 = !0 << PHASE_SHIFT;

/// A reusable barrier at which arriving and waiting are separate steps, like `cuda::barrier`.
///
/// A *phase* ends when the expected number of threads have arrived, and the next begins. Between
/// its arrival and its wait, a thread can do other work. In shared memory from sm_80 this is the
/// hardware's `mbarrier`; otherwise it is made of atomics.
///
/// - **Callers:** any threads in scope `S`. One may arrive and never wait, or
///   [wait](Self::wait_for_phase) and never arrive. A cluster's other blocks arrive through a
///   [`Peer`](crate::cluster::Peer).
/// - **Orders:** a waiter sees what came before every arrival of the phase.
/// - **Fairness:** all waiters go on together.
/// - **Size:** 16 bytes. Zeroed, it expects nobody; [`init`](Self::init) arms it.
/// - **Misuse:** each arrival must come after some thread's wait for the phase before, and each
///   wait must be over before the next phase can end. The checker reports both, and too many or
///   too few arrivals; a GPU may hang or let threads by. Waiting for blocks that have not started
///   can deadlock, unless the launch is cooperative.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn rotate(
///     data: Global<u32>,
///     #[shared(4)] tile: Shared<u32>,
///     #[shared(1)] written: Shared<SplitBarrier<scope::Block>>,
/// ) {
///     let (rank, written) = (block().rank(), written.at(0));
///     if rank == 0 {
///         written.init(4);
///     }
///     block().sync();
///
///     tile.write(rank, data.read(rank));
///     let arrival = written.arrive();
///     let hundreds = 100 * rank as u32; // Work that needs no other thread.
///     arrival.wait();
///     data.write(rank, hundreds + tile.read((rank + 1) % 4));
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[1, 2, 3, 4])?;
/// device.launch(rotate(&data)).block(4).simulate()?;
/// assert_eq!(data.to_vec()?, [2, 103, 204, 301]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C)]
pub struct SplitBarrier<S = Device> {
    word: Atomic<u64, S>,
    /// For `arch` to count the threads that an `mbarrier` expects, which that does not tell.
    _staying: Atomic<u64, S>,
}

sync_element!([S: Scope] SplitBarrier<S>);

/// The first state of a barrier.
#[inline(always)]
#[track_caller]
const fn expecting(count: usize) -> u64 {
    assert!(count >= 1 && count < 1 << 20, "a split barrier expects from 1 to 2^20 - 1 threads");
    count as u64 | arming(count as u64)
}

#[inline(always)]
const fn arming(expected: u64) -> u64 {
    (expected.wrapping_neg() & FIELD) << COUNT_SHIFT
}

impl<S: Scope> SplitBarrier<S> {
    /// A barrier that expects `count` arrivals in each phase, to upload to a buffer.
    ///
    /// A count of 0, or of 2^20 or more, panics.
    #[track_caller]
    pub const fn new(count: usize) -> Self {
        Self { word: Atomic::new(expecting(count)), _staying: Atomic::new(0) }
    }

    /// Begins phase 0, with a `count` as for [`new`](Self::new).
    ///
    /// One thread calls it, at most once in a launch. Another barrier must come between this and
    /// any use by the others.
    #[inline(always)]
    #[track_caller]
    pub fn init(&self, count: usize) {
        let (at, state) = (self.as_ptr(), expecting(count));
        // SAFETY: `at` is this barrier's word, to which there is no reference but through its cell.
        arch::library(|| unsafe {
            arch::split_init(at, count as u32, || {
                arch::write(at, state);
                arch::note_split(at, SplitEvent::Armed, 0);
            });
        });
    }

    /// Counts the caller in the current phase. It does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn arrive(&self) -> Arrival<'_, S> {
        Arrival { barrier: self, state: arch::library(|| self.count_in(false)) }
    }

    /// As [`arrive`](Self::arrive), and the phase also waits for every
    /// [asynchronous copy](crate::pipeline::copy_async) that the caller has begun.
    ///
    /// The caller must still see them end before it exits: by a wait for this phase, or for them.
    #[inline(always)]
    #[track_caller]
    pub fn arrive_with_copies(&self) -> Arrival<'_, S> {
        // SAFETY: this is the barrier's word.
        arch::library(|| unsafe { arch::split_attach_copies(self.as_ptr()) });
        self.arrive()
    }

    /// Counts the caller in the current phase, and has all later ones expect one thread less.
    /// Every thread may drop out.
    #[inline(always)]
    #[track_caller]
    pub fn arrive_and_drop(&self) {
        arch::library(|| self.count_in(true));
    }

    /// Arrives, and waits for the phase to end.
    #[inline(always)]
    #[track_caller]
    pub fn arrive_and_wait(&self) {
        self.arrive().wait();
    }

    /// Waits until the phase with this number has ended, without arriving. The first is 0.
    ///
    /// The caller must know that it has begun, as it does if it waited for the one before.
    #[inline(always)]
    #[track_caller]
    pub fn wait_for_phase(&self, phase: u32) {
        arch::library(|| {
            // SAFETY: this is the barrier's word.
            unsafe { arch::note_split(self.as_ptr(), SplitEvent::Awaiting, phase) };
            self.wait(Phase::Numbered(phase));
        });
    }

    /// The address of the word, from which the next may be reached too.
    #[inline(always)]
    pub(crate) fn as_ptr(&self) -> *mut u64 {
        core::ptr::from_ref(self).cast_mut().cast()
    }

    /// Returns the state that the arrival found.
    #[inline(always)]
    fn count_in(&self, drops: bool) -> u64 {
        let at = self.as_ptr();
        let (event, share) = match drops {
            true => (SplitEvent::Dropping, (1 << COUNT_SHIFT) - 1),
            false => (SplitEvent::Arriving, 1 << COUNT_SHIFT),
        };
        let by_atomics = || {
            // SAFETY: `at` is this barrier's word.
            unsafe { arch::note_split(at, event, 0) };
            if drops {
                // Arrivals may come before the count is armed. Their last knows itself by the number expected.
                self.word.wait(Until::Differs { mask: ARMED, value: 0 }, Relaxed, |_| 0);
            }
            // SAFETY: as above.
            let old = unsafe { arch::add_together(at, share, Order::Release, S::KIND) };
            let new = old.wrapping_add(share);
            if (old ^ new) & PHASE != 0 || (new >> COUNT_SHIFT ^ new) & FIELD == 0 {
                // A read-modify-write passes on what all the arrivals released.
                self.word.fetch_add(arming(new & FIELD), Relaxed);
            }
            old
        };
        // SAFETY: as above.
        unsafe { arch::split_arrive(at, drops, S::KIND, by_atomics) }
    }

    #[inline(always)]
    fn wait(&self, phase: Phase) {
        let by_atomics = || {
            let (mut backoff, mut looks) = (Backoff::watching(), 0);
            let pause = |_| match looks {
                EAGER_LOOKS => sleep_together(backoff.next()),
                _ => looks += 1,
            };
            // SAFETY: this is the barrier's word.
            unsafe {
                arch::wait(self.as_ptr().cast(), 8, Order::Acquire, S::KIND, ended(phase), pause)
            };
            self.note_passed(phase);
        };
        // SAFETY: this is the barrier's word.
        unsafe { arch::split_wait(self.as_ptr(), phase, S::KIND, by_atomics) }
    }

    #[inline(always)]
    fn note_passed(&self, phase: Phase) {
        // SAFETY: this is the barrier's word.
        unsafe { arch::note_split(self.as_ptr(), SplitEvent::Passed, number(phase)) }
    }
}

#[inline(always)]
fn number(phase: Phase) -> u32 {
    match phase {
        Phase::Found(state) => (state >> PHASE_SHIFT) as u32,
        Phase::Numbered(number) => number,
    }
}

#[inline(always)]
fn ended(phase: Phase) -> Until {
    Until::Differs { mask: PHASE, value: u64::from(number(phase)) << PHASE_SHIFT }
}

impl<S: Scope> Default for SplitBarrier<S> {
    /// A barrier that awaits its [`init`](Self::init).
    fn default() -> Self {
        Self { word: Atomic::new(0), _staying: Atomic::new(0) }
    }
}

impl<S> fmt::Debug for SplitBarrier<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SplitBarrier").finish_non_exhaustive()
    }
}

/// The token of one arrival at a [`SplitBarrier`], with which to wait for the end of that phase.
#[must_use = "nothing is ordered until you `wait`; a thread that need not can write `_ = `"]
pub struct Arrival<'a, S = Device> {
    barrier: &'a SplitBarrier<S>,
    state: u64,
}

impl<S: Scope> Arrival<'_, S> {
    /// Waits until the phase has ended.
    #[inline(always)]
    #[track_caller]
    pub fn wait(self) {
        arch::library(|| self.barrier.wait(Phase::Found(self.state)));
    }

    /// As [`wait`](Self::wait) if the phase has ended. If not, it gives the token back.
    #[inline(always)]
    #[track_caller]
    pub fn try_wait(self) -> Result<(), Self> {
        let (barrier, phase) = (self.barrier, Phase::Found(self.state));
        let by_atomics = || {
            let has_ended = ended(phase).holds(barrier.word.load(Acquire));
            has_ended.then(|| barrier.note_passed(phase)).is_some()
        };
        // SAFETY: this is the barrier's word.
        let test = || unsafe { arch::split_test(barrier.as_ptr(), phase, S::KIND, by_atomics) };
        if arch::library(test) { Ok(()) } else { Err(self) }
    }
}

impl<S> fmt::Debug for Arrival<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arrival").finish_non_exhaustive()
    }
}
