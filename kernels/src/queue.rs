//! A bounded queue: a ring of slots, and a ticket counter for each end.
//!
//! Push number `n` and pop number `n` meet in slot `n % CAPACITY`, whose tag goes from empty to full
//! to empty on the next lap. All zeroes are the empty slots of the first lap.

use core::cell::UnsafeCell;
use core::fmt;
use core::mem::MaybeUninit;

use crate::Plain;
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Atomic, Relaxed, Release};
use crate::backoff::{Backoff, in_line};
use crate::cohort::Cohort;
use crate::data::{set_word, sync_element, word_of};
use crate::scope::{Device, Scope};

const TAG: u64 = u32::MAX as u64;

/// A first-in-first-out queue of plain data, for any number of producers and consumers.
///
/// - **Callers:** any thread. Lanes of a warp that call together queue once, in lane order. The
///   waiting and the `try_` forms may be mixed.
/// - **Orders:** a push releases and the pop of that item acquires, at scope `S`. So an item may
///   name other memory that its producer wrote.
/// - **Fairness:** waiting pushes get room, and waiting pops get items, first come, first served.
/// - **Size:** 256 bytes, and `CAPACITY` slots of 4 bytes and a `T`, each padded to a multiple of 8;
///   all padded to 128. `CAPACITY` is a power of two, at most 2^30.
/// - **Misuse:** waiting for room or an item that no running thread will supply deadlocks. A block
///   that has not started may never start while others wait, unless the launch is cooperative.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn halve(work: Global<BoundedQueue<u32, 16>>, done: Global<Mutex<u32>>) {
///     while let Some(size) = work.at(0).try_pop() {
///         if size == 1 {
///             *done.at(0).lock() += 1;
///         } else {
///             work.at(0).push(size / 2);
///             work.at(0).push(size - size / 2);
///         }
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let mut work = BoundedQueue::new();
/// assert_eq!(work.push_mut(13), Ok(()));
/// let (work, done) = (device.upload(&[work])?, device.zeroed(1)?);
/// device.launch(halve(&work, &done)).grid(2).block(4).simulate()?;
/// assert_eq!(done.to_vec()?.remove(0).into_inner(), 13);
/// assert_eq!(work.to_vec()?[0].pop_mut(), None);
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// warpsync_kernels::BoundedQueue::<u32, 12>::new();
/// ```
#[repr(C)]
pub struct BoundedQueue<T, const CAPACITY: usize, S = Device> {
    pushes: Counter<S>,
    pops: Counter<S>,
    /// `MaybeUninit` keeps the padding, which is read with a small item.
    slots: UnsafeCell<MaybeUninit<[Slot<T>; CAPACITY]>>,
}

sync_element!([T: Plain, const CAPACITY: usize, S: Scope] BoundedQueue<T, CAPACITY, S>);

/// The next ticket of one end, in a cache line of its own.
#[repr(C, align(128))]
struct Counter<S>(Atomic<u32, S>);

/// An item of up to 4 bytes shares one atomic word with the tag, which saves a trip through memory.
#[repr(C, align(8))]
struct Slot<T> {
    tag: u32,
    item: T,
}

impl<S: Scope> Counter<S> {
    /// The caller's ticket, however far ahead of the other end it is.
    #[inline(always)]
    fn draw(&self) -> u32 {
        let cohort = Cohort::wanting(self);
        let first = cohort.update_for_all(|| self.0.fetch_add(cohort.size(), Relaxed));
        first.wrapping_add(cohort.place())
    }

    /// The caller's ticket, if that is less than `lead` ahead of the `other` end.
    #[inline(always)]
    fn try_draw(&self, other: &Self, lead: u32) -> Option<u32> {
        let cohort = Cohort::wanting(self);
        let [first, count] = cohort.look_for_all(|| {
            let mut first = self.0.load(Relaxed);
            loop {
                let limit = other.0.load(Relaxed).wrapping_add(lead);
                let count =
                    (limit.wrapping_sub(first) as i32).clamp(0, cohort.size() as i32) as u32;
                if count == 0 {
                    return [first, 0];
                }
                match self.0.compare_exchange(first, first.wrapping_add(count), Relaxed) {
                    Ok(_) => return [first, count],
                    Err(newer) => first = newer,
                }
            }
        });
        (cohort.place() < count).then(|| first.wrapping_add(cohort.place()))
    }
}

impl<T: Plain, const CAPACITY: usize, S: Scope> BoundedQueue<T, CAPACITY, S> {
    const LEN: u32 = {
        assert!(
            CAPACITY.is_power_of_two() && CAPACITY <= 1 << 30,
            "a queue's CAPACITY must be a power of two, at most 2^30"
        );
        CAPACITY as u32
    };
    const IS_ONE_WORD: bool = size_of::<Slot<T>>() == 8 && align_of::<T>() <= 4;

    /// An empty queue, to upload to a buffer. Zeroed memory is one too, and needs no stack.
    ///
    /// It does not compile for a queue of more than 4 MiB. For that, start from `Device::zeroed`.
    ///
    /// ```compile_fail,E0080
    /// warpsync_kernels::BoundedQueue::<u32, { 1 << 20 }>::new();
    /// ```
    pub fn new() -> Self {
        Self::starting_at(0)
    }

    /// An empty queue whose first ticket is `ticket`, to test what happens when the counters wrap.
    pub fn starting_at(ticket: u32) -> Self {
        const {
            assert!(
                size_of::<Self>() <= 4 << 20,
                "a queue of more than 4 MiB would overflow the host's stack: `device.zeroed(1)` \
                 makes an empty one, and its `to_vec()` gives one to fill and `upload`"
            );
        }
        let mut queue = Self {
            pushes: Counter(Atomic::new(ticket)),
            pops: Counter(Atomic::new(ticket)),
            slots: UnsafeCell::new(MaybeUninit::zeroed()),
        };
        for ticket in (0..Self::LEN).map(|offset| ticket.wrapping_add(offset)) {
            queue.slot_mut(ticket).tag = Self::empty(ticket);
        }
        queue
    }

    /// Adds `item` at the back, once there is room.
    #[inline(always)]
    #[track_caller]
    pub fn push(&self, item: T) {
        arch::library(|| self.put(self.pushes.draw(), item));
    }

    /// Takes the item at the front, once there is one.
    #[inline(always)]
    #[track_caller]
    pub fn pop(&self) -> T {
        arch::library(|| self.take(self.pops.draw()))
    }

    /// Adds `item` if there is room that no waiting push has claimed, and else gives it back.
    ///
    /// It sees the room made by every pop that is ordered before it, and may miss that of others.
    /// It waits only for a pop that is already under way. Calls from different warps succeed one at
    /// a time, so a busy queue is far faster with [`push`](Self::push).
    #[inline(always)]
    #[track_caller]
    pub fn try_push(&self, item: T) -> Result<(), T> {
        arch::library(|| {
            let ticket = self.pushes.try_draw(&self.pops, Self::LEN).ok_or(item)?;
            self.put(ticket, item);
            Ok(())
        })
    }

    /// Takes the first item that no waiting pop has claimed, if there is one.
    ///
    /// It sees every push that is ordered before it, and may miss others. It waits only for a push
    /// that is already under way. Calls from different warps succeed one at a time, so a busy
    /// queue is far faster with [`pop`](Self::pop).
    #[inline(always)]
    #[track_caller]
    pub fn try_pop(&self) -> Option<T> {
        arch::library(|| Some(self.take(self.pops.try_draw(&self.pushes, 0)?)))
    }

    /// Adds `item` on the host, or gives it back if the queue is full.
    pub fn push_mut(&mut self, item: T) -> Result<(), T> {
        let ticket = *self.pushes.0.get_mut();
        if self.slot_mut(ticket).tag != Self::empty(ticket) {
            return Err(item);
        }
        let slot = self.slot_mut(ticket);
        (slot.tag, slot.item) = (Self::full(ticket), item);
        *self.pushes.0.get_mut() = ticket.wrapping_add(1);
        Ok(())
    }

    /// Takes the item at the front, on the host.
    pub fn pop_mut(&mut self) -> Option<T> {
        let ticket = *self.pops.0.get_mut();
        if self.slot_mut(ticket).tag != Self::full(ticket) {
            return None;
        }
        *self.pops.0.get_mut() = ticket.wrapping_add(1);
        let slot = self.slot_mut(ticket);
        slot.tag = Self::empty(ticket.wrapping_add(Self::LEN));
        Some(slot.item)
    }

    #[inline(always)]
    fn put(&self, ticket: u32, item: T) {
        let (slot, empty, full) = (self.slot(ticket), Self::empty(ticket), Self::full(ticket));
        if const { Self::IS_ONE_WORD } {
            let (word, mut pause) = (Self::word(slot), Self::pause_for(empty));
            word.wait(has_tag(empty), Relaxed, |word| pause(word as u32));
            word.store(u64::from(word_of(&item, 0)) << 32 | u64::from(full), Release);
        } else {
            Self::tag(slot).wait(has_tag(empty), Acquire, Self::pause_for(empty));
            // SAFETY: until the tag changes, the item is this ticket's alone.
            unsafe { arch::write(&raw mut (*slot).item, item) };
            Self::tag(slot).store(full, Release);
        }
    }

    #[inline(always)]
    fn take(&self, ticket: u32) -> T {
        let (slot, full) = (self.slot(ticket), Self::full(ticket));
        let (empty, mut item) = (Self::empty(ticket.wrapping_add(Self::LEN)), T::zeroed());
        if const { Self::IS_ONE_WORD } {
            let (word, mut pause) = (Self::word(slot), Self::pause_for(full));
            let seen = word.wait(has_tag(full), Acquire, |word| pause(word as u32));
            set_word(&mut item, 0, (seen >> 32) as u32);
            word.store(empty.into(), Relaxed);
        } else {
            Self::tag(slot).wait(has_tag(full), Acquire, Self::pause_for(full));
            // SAFETY: as in `put`.
            item = unsafe { arch::read(&raw const (*slot).item) };
            Self::tag(slot).store(empty, Release);
        }
        item
    }

    /// Turns the tag that a slot has into a sleep: each lap before the `wanted` one is a hand-over.
    #[inline(always)]
    fn pause_for(wanted: u32) -> impl FnMut(u32) -> u32 {
        let mut backoff = Backoff::watching();
        move |tag| {
            let laps = (wanted.wrapping_sub(tag) >> 1) & (u32::MAX / Self::LEN);
            backoff.next().max(in_line::<S>(laps))
        }
    }

    #[inline(always)]
    fn empty(ticket: u32) -> u32 {
        (ticket / Self::LEN) << 1
    }

    #[inline(always)]
    fn full(ticket: u32) -> u32 {
        Self::empty(ticket) | 1
    }

    #[inline(always)]
    fn slot(&self, ticket: u32) -> *mut Slot<T> {
        // SAFETY: the ticket was reduced to the number of slots.
        unsafe { self.slots.get().cast::<Slot<T>>().add((ticket % Self::LEN) as usize) }
    }

    fn slot_mut(&mut self, ticket: u32) -> &mut Slot<T> {
        // SAFETY: the borrow is exclusive, and the slots started as zeroes, which are plain data.
        unsafe { &mut *self.slot(ticket) }
    }

    #[inline(always)]
    fn word<'a>(slot: *mut Slot<T>) -> &'a Atomic<u64, S> {
        // SAFETY: callers pass a slot of a queue that they borrow, and it is one aligned word.
        unsafe { Atomic::from_ptr(slot.cast()) }
    }

    #[inline(always)]
    fn tag<'a>(slot: *mut Slot<T>) -> &'a Atomic<u32, S> {
        // SAFETY: callers pass a slot of a queue that they borrow, and it starts with its tag.
        unsafe { Atomic::from_ptr(slot.cast()) }
    }
}

#[inline(always)]
fn has_tag(tag: u32) -> Until {
    Until::Equal { mask: TAG, value: tag.into() }
}

impl<T: Plain, const CAPACITY: usize, S: Scope> Default for BoundedQueue<T, CAPACITY, S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Plain, const CAPACITY: usize, S: Scope> fmt::Debug for BoundedQueue<T, CAPACITY, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Those who wait have their tickets already.
        let len = self.pushes.0.peek().wrapping_sub(self.pops.0.peek()) as i32;
        f.debug_struct("BoundedQueue")
            .field("len", &len.clamp(0, Self::LEN as i32))
            .field("capacity", &CAPACITY)
            .finish()
    }
}
