//! A queue whose capacity is part of its type.

use core::cell::UnsafeCell;
use core::fmt;
use core::mem::MaybeUninit;

use super::ring::{Ends, Ring, Slot, methods};
use crate::Plain;
use crate::data::sync_element;
use crate::scope::{Device, Scope};

/// A first-in-first-out queue of plain data, for any number of producers and consumers. For one
/// that is sized at run time, see [`GlobalQueue`](crate::GlobalQueue).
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
///   A `push` to a [closed](Self::close) queue panics; zeroing its memory opens it again.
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
    ends: Ends<S>,
    /// `MaybeUninit` keeps the padding, which is read with a small item.
    slots: UnsafeCell<MaybeUninit<[Slot<T>; CAPACITY]>>,
}

sync_element!([T: Plain, const CAPACITY: usize, S: Scope] BoundedQueue<T, CAPACITY, S>);

impl<T: Plain, const CAPACITY: usize, S: Scope> BoundedQueue<T, CAPACITY, S> {
    const SHIFT: u32 = {
        assert!(
            CAPACITY.is_power_of_two() && CAPACITY <= 1 << 30,
            "a queue's CAPACITY must be a power of two, at most 2^30"
        );
        CAPACITY.ilog2()
    };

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
        let queue =
            Self { ends: Ends::starting_at(ticket), slots: UnsafeCell::new(MaybeUninit::zeroed()) };
        // SAFETY: the queue is a local.
        unsafe { queue.ring().empty_mut() };
        queue
    }

    methods!();

    /// Adds `item` on the host, or gives it back if the queue is full or closed.
    pub fn push_mut(&mut self, item: T) -> Result<(), T> {
        // SAFETY: the borrow is exclusive.
        unsafe { self.ring().push_mut(item) }
    }

    /// Takes the item at the front, on the host.
    pub fn pop_mut(&mut self) -> Option<T> {
        // SAFETY: the borrow is exclusive.
        unsafe { self.ring().pop_mut() }
    }

    #[inline(always)]
    fn ring(&self) -> Ring<'_, T, S> {
        // SAFETY: these are the queue's own slots, which it lends to nothing else.
        unsafe { Ring::new(&self.ends, self.slots.get().cast(), Self::SHIFT) }
    }
}

impl<T: Plain, const CAPACITY: usize, S: Scope> Default for BoundedQueue<T, CAPACITY, S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Plain, const CAPACITY: usize, S: Scope> fmt::Debug for BoundedQueue<T, CAPACITY, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoundedQueue")
            .field("len", &self.ring().len())
            .field("capacity", &CAPACITY)
            .finish()
    }
}
