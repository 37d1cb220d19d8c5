//! A ticket lock whose value travels in its turn word.
//!
//! Each 64-bit word holds 32 bits of the value under the turn. A holder has seen its ticket in every
//! word, and unlocks by storing the next one in each. So the value needs no fence, only the
//! coherence of each word.

use core::cell::UnsafeCell;
use core::fmt;
use core::mem::MaybeUninit;

use super::Lock;
use super::raw::{Guard, RawLock, lends, with_lock};
use crate::Plain;
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release, sleep_together};
use crate::backoff;
use crate::cohort::Cohort;
use crate::data::{set_word, sync_element, word_of};
use crate::items::unrolled;
use crate::scope::{Device, Scope};

const MOST_WORDS: usize = 8;
const TURN: u64 = !0 << 32;

/// A first-come-first-served lock for a value of up to 32 bytes, which guards that value alone.
///
/// The look that grants the lock brings the value with it, and unlocking is a store. That is one
/// trip through memory where a [`Mutex`](crate::Mutex) takes three. It gains most on 4 bytes.
///
/// - **Callers:** any thread; any lanes of a warp may contend.
/// - **Orders:** the value only, at scope `S`: each holder gets what the last one left. It orders
///   no other memory, even between lanes, and the checker reports accesses that rely on it as a
///   race. A [`FencedCellLock`] orders all memory, as a mutex does.
/// - **Fairness:** strict, by ticket.
/// - **Size:** 8 bytes for each 4 of `T`, and 4 more, padded to a multiple of 16.
/// - **Misuse:** locking twice deadlocks, as does holding it across a barrier that a waiter must
///   reach. A value of more than 32 bytes does not compile.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn smooth(samples: Global<f32>, average: Global<CellLock<f32>>) {
///     let sample = samples.read(grid().rank());
///     let mut average = average.at(0).lock();
///     *average += (sample - *average) / 2.0;
/// }
/// # let device = warpsync::Device::simulator();
/// let (samples, average) = (device.upload(&[8.0; 4])?, device.upload(&[CellLock::new(24.0)])?);
/// device.launch(smooth(&samples, &average)).grid(2).block(2).simulate()?;
/// assert_eq!(average.to_vec()?.remove(0).into_inner(), 9.0);
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// warpsync_kernels::CellLock::<[u8; 33]>::new([0; 33]);
/// ```
#[repr(C, align(16))]
pub struct CellLock<T: Plain, S = Device, const FENCED: bool = false> {
    words: UnsafeCell<MaybeUninit<Storage<T>>>,
    next_ticket: Atomic<u32, S>,
}

/// A [`CellLock`] that orders all memory: locking acquires and unlocking releases, at scope `S`.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn add_up(len: Global<FencedCellLock<u32>>, sums: Global<u32>) {
///     let mut len = len.at(0).lock();
///     *len += 1;
///     // The last holder wrote this sum. Under a plain `CellLock`, reading it would be a race.
///     sums.write(*len as usize, sums.read(*len as usize - 1) + *len);
/// }
/// # let device = warpsync::Device::simulator();
/// # let (len, sums) = (device.zeroed(1)?, device.zeroed(5)?);
/// device.launch(add_up(&len, &sums)).grid(2).block(2).simulate()?;
/// assert_eq!(sums.to_vec()?, [0, 1, 3, 6, 10]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub type FencedCellLock<T, S = Device> = CellLock<T, S, true>;

/// Has the size of one word for each 4 bytes of `T`.
#[repr(C)]
union Storage<T: Plain> {
    value: [T; 2],
    word: u64,
}

sync_element!([T: Plain, S: Scope, const FENCED: bool] CellLock<T, S, FENCED>);

type Words = [u64; MOST_WORDS];

#[inline(always)]
fn turn_of(word: u64) -> u32 {
    (word >> 32) as u32
}

impl<T: Plain, S: Scope, const FENCED: bool> CellLock<T, S, FENCED> {
    const WORDS: usize = {
        assert!(size_of::<T>() <= 4 * MOST_WORDS, "a CellLock holds at most 32 bytes: use a Mutex");
        size_of::<Storage<T>>() / 8
    };

    /// The words that are accessed two at a time. An odd one, and any that orders memory, is alone.
    const PAIRED: usize = (Self::WORDS - FENCED as usize) / 2 * 2;
    const LAST: usize = Self::WORDS - 1;

    /// An unlocked lock, to upload to a buffer. Zeroed memory is one too.
    pub fn new(value: T) -> Self {
        Self::starting_at(value, 0)
    }

    /// A lock whose first ticket is `ticket`, to test what happens when the counters wrap.
    pub fn starting_at(value: T, ticket: u32) -> Self {
        let words = UnsafeCell::new(MaybeUninit::zeroed());
        let lock = Self { words, next_ticket: Atomic::new(ticket) };
        for (index, word) in Self::packed(value, ticket).into_iter().take(Self::WORDS).enumerate() {
            // SAFETY: the word is in a lock that nobody else can reach yet.
            unsafe { lock.word(index).as_ptr().write(word) };
        }
        lock
    }

    /// The value, on the host. There is no `get_mut`, since its bytes do not lie side by side.
    pub fn into_inner(self) -> T {
        Self::unpacked(&self.peek())
    }

    /// Waits for this thread's turn, and holds the lock until the guard is dropped.
    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) -> CellGuard<'_, T, S, FENCED> {
        arch::library(|| self.guard_for(RawLock::lock(self)))
    }

    /// Takes the lock if nobody holds it or waits for it. It never waits.
    #[inline(always)]
    #[track_caller]
    pub fn try_lock(&self) -> Option<CellGuard<'_, T, S, FENCED>> {
        arch::library(|| RawLock::try_lock(self).map(|turn| self.guard_for(turn)))
    }

    /// Runs `f` under the lock. Lanes of a warp that arrive together for the same lock queue once
    /// and take turns, which is many times faster than each calling [`lock`](Self::lock).
    ///
    /// Any lanes may call it, for one lock or for different ones. `f` runs in the calling thread,
    /// and must not wait for other lanes of its warp.
    ///
    /// ```
    /// # use warpsync_kernels::*;
    /// #[kernel]
    /// fn draw(seed: Global<CellLock<u32>>, out: Global<u32>) {
    ///     let number = seed.at(0).with_lock(|seed| {
    ///         *seed = (*seed * 5 + 1) % 8;
    ///         *seed
    ///     });
    ///     out.write(grid().rank(), number);
    /// }
    /// # let device = warpsync::Device::simulator();
    /// # let (seed, out) = (device.zeroed(1)?, device.zeroed(8)?);
    /// device.launch(draw(&seed, &out)).grid(2).block(4).simulate()?;
    /// let mut numbers = out.to_vec()?;
    /// numbers.sort();
    /// assert!(numbers.into_iter().eq(0..8));
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn with_lock<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        with_lock(self, |turn| self.guard_for(turn), |value| arch::callback(|| f(value)))
    }

    #[inline(always)]
    fn draw(&self) -> u32 {
        self.next_ticket.fetch_add(1, Relaxed)
    }

    #[inline(always)]
    fn await_turn(&self, ticket: u32, mut words: Words) -> T {
        loop {
            let ahead = Self::holders_before(ticket, &words);
            if ahead == 0 {
                return Self::unpacked(&words);
            }
            let served = Until::Equal { mask: TURN, value: u64::from(ticket) << 32 };
            arch::idle(
                || sleep_together(backoff::in_cell_line::<S>(ahead, FENCED)),
                || _ = self.word(Self::LAST).wait(served, Relaxed, |_| 0),
            );
            words = self.look();
        }
    }

    /// How far the word that lags most is from `ticket`.
    #[inline(always)]
    fn holders_before(ticket: u32, words: &Words) -> u32 {
        let mut most = 0;
        unrolled!(Self::WORDS, |index| most = most.max(ticket.wrapping_sub(turn_of(words[index]))));
        most
    }

    /// An acquire holds up the loads after it, so it comes last.
    #[inline(always)]
    fn look(&self) -> Words {
        let mut words = Words::default();
        unrolled!(Self::PAIRED / 2, |pair| {
            // SAFETY: both words are in the lock, which is aligned to 16 bytes.
            let both = unsafe { arch::load_pair(self.word(2 * pair).as_ptr(), S::KIND) };
            [words[2 * pair], words[2 * pair + 1]] = both;
        });
        unrolled!(Self::WORDS - Self::PAIRED, |later| {
            let index = Self::PAIRED + later;
            words[index] = if FENCED && index == Self::LAST {
                self.word(index).load(Acquire)
            } else {
                self.word(index).load(Relaxed)
            };
        });
        words
    }

    #[inline(always)]
    fn taken(&self, ticket: u32, value: T) -> (u32, T) {
        arch::note_holding(self.word(Self::LAST));
        (ticket, value)
    }

    #[inline(always)]
    fn guard_for(&self, turn: (u32, T)) -> CellGuard<'_, T, S, FENCED> {
        CellGuard { held: Guard::bare(self, turn) }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> &Atomic<u64, S> {
        // SAFETY: callers stay below `WORDS`, and the storage is that many aligned words.
        unsafe { Atomic::from_ptr(self.words.get().cast::<u64>().add(index)) }
    }

    fn peek(&self) -> Words {
        core::array::from_fn(|index| if index < Self::WORDS { self.word(index).peek() } else { 0 })
    }

    #[inline(always)]
    fn packed(value: T, turn: u32) -> Words {
        let mut words = Words::default();
        unrolled!(Self::WORDS, |index| {
            words[index] = u64::from(turn) << 32 | u64::from(word_of(&value, index));
        });
        words
    }

    #[inline(always)]
    fn unpacked(words: &Words) -> T {
        let mut value = T::zeroed();
        unrolled!(Self::WORDS, |index| set_word(&mut value, index, words[index] as u32));
        value
    }
}

impl<T: Plain, S: Scope, const FENCED: bool> RawLock for CellLock<T, S, FENCED> {
    /// The ticket, and the value.
    type Token = (u32, T);

    const ORDERS_MEMORY: bool = FENCED;

    #[inline(always)]
    fn lock(&self) -> (u32, T) {
        let ticket = self.draw();
        self.taken(ticket, self.await_turn(ticket, self.look()))
    }

    #[inline(always)]
    fn lock_for(&self, cohort: Cohort) -> Option<(u32, T)> {
        let (first_look, ticket) = (self.look(), cohort.by_leader(|| self.draw()));
        // All lanes wait, since a warp whose leader waited alone stays apart through the turns.
        let value = self.await_turn(ticket, first_look);
        cohort.leads().then(|| self.taken(ticket, value))
    }

    #[inline(always)]
    fn try_lock(&self) -> Option<(u32, T)> {
        // An update, unlike a load, sees the newest value.
        let mut words = Words::default();
        unrolled!(Self::WORDS, |index| {
            words[index] = if FENCED && index == Self::LAST {
                self.word(index).fetch_or(0, Acquire)
            } else {
                self.word(index).fetch_or(0, Relaxed)
            };
        });
        let ticket = turn_of(words[0]);
        if Self::holders_before(ticket, &words) != 0 {
            return None;
        }
        self.next_ticket.compare_exchange(ticket, ticket.wrapping_add(1), Relaxed).ok()?;
        Some(self.taken(ticket, Self::unpacked(&words)))
    }

    /// A release waits for the stores before it, so it comes first.
    #[inline(always)]
    fn unlock(&self, (ticket, value): (u32, T)) {
        arch::note_released(self.word(Self::LAST));
        // LLVM would else add in 64 bits, which takes two instructions.
        let words = Self::packed(value, arch::opaque(ticket.wrapping_add(1)));
        unrolled!(Self::WORDS - Self::PAIRED, |earlier| {
            let index = Self::LAST - earlier;
            if FENCED && index == Self::LAST {
                self.word(index).store(words[index], Release);
            } else {
                self.word(index).store(words[index], Relaxed);
            }
        });
        unrolled!(Self::PAIRED / 2, |pair| {
            let both = [words[2 * pair], words[2 * pair + 1]];
            // SAFETY: as in `look`.
            unsafe { arch::store_pair(self.word(2 * pair).as_ptr(), both, S::KIND) };
        });
    }
}

impl<T: Plain, S: Scope, const FENCED: bool> From<T> for CellLock<T, S, FENCED> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Plain + Default, S: Scope, const FENCED: bool> Default for CellLock<T, S, FENCED> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Plain + fmt::Debug, S: Scope, const FENCED: bool> fmt::Debug for CellLock<T, S, FENCED> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (words, mut fields) = (self.peek(), f.debug_struct("CellLock"));
        match Self::holders_before(self.next_ticket.peek(), &words) {
            0 => fields.field("data", &Self::unpacked(&words)),
            _ => fields.field("data", &format_args!("<locked>")),
        };
        fields.finish_non_exhaustive()
    }
}

/// Holds a [`CellLock`] and its value. Dropping it puts the value back, which unlocks.
///
/// It is not `Send`: the thread that locked must unlock.
#[must_use = "the lock is freed at once if the guard is not kept"]
pub struct CellGuard<'a, T: Plain, S: Scope = Device, const FENCED: bool = false> {
    held: Guard<'a, CellLock<T, S, FENCED>>,
}

lends! {
    mut [T: Plain, S: Scope, const FENCED: bool] CellGuard<'_, T, S, FENCED>,
    |guard| guard.held.token.1
}

impl<T: Plain, S: Scope, const FENCED: bool> Lock for CellLock<T, S, FENCED> {
    type Guard<'a> = CellGuard<'a, T, S, FENCED>;

    #[inline(always)]
    fn guard(&self) -> Self::Guard<'_> {
        self.lock()
    }

    #[inline(always)]
    fn try_guard(&self) -> Option<Self::Guard<'_>> {
        self.try_lock()
    }
}
