//! A lock that a whole block holds.

use core::cell::UnsafeCell;

use super::raw::RawLock;
use super::ticket::TicketLock;
use crate::arch::{self, Site};
use crate::conveniences::lends_a_value;
use crate::data::sync_element;
use crate::scope::Device;
use crate::{Group, Plain, View, block};

/// A lock that one thread takes for its whole block, so that all its threads can use the data.
///
/// The data is lent as a [`View`], never as `&mut`, since the block's threads share it. To guard
/// scratch memory of a size known only at run time, use `BlockMutex<()>` beside a plain buffer.
///
/// - **Callers:** every thread of the block that has not exited, thread 0 among them, naming the
///   same lock. All must drop the guard together too: locking and unlocking are block barriers.
/// - **Orders:** all that the last holder's threads wrote is seen by all of the next holder's.
/// - **Fairness:** first come, first served, among blocks.
/// - **Size:** as [`Mutex`](crate::Mutex).
/// - **Misuse:** locking after thread 0 has exited panics. Locking twice deadlocks.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn accumulate(sums: Global<BlockMutex<[u32; 4]>>) {
///     let guard = sums.at(0).lock();
///     let (sums, rank) = (guard.items(), block().rank());
///     sums.write(rank, sums.read(rank) + rank as u32);
/// }
/// # let device = warpsync::Device::simulator();
/// # let sums = device.zeroed(1)?;
/// device.launch(accumulate(&sums)).grid(10).block(4).simulate()?;
/// assert_eq!(sums.read(0)?.into_inner(), [0, 10, 20, 30]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C)]
pub struct BlockMutex<T> {
    raw: TicketLock<Device>,
    value: UnsafeCell<T>,
}

sync_element!([T: Plain] BlockMutex<T>);
lends_a_value! {
    [T: Plain] BlockMutex<T>,
    cell = value,
    new = Self::new,
    free = |lock| lock.raw.looks_free(),
}

impl<T: Plain> BlockMutex<T> {
    /// An unlocked lock, to upload to a buffer. Zeroed memory is one too.
    pub const fn new(value: T) -> Self {
        Self { raw: TicketLock::starting_at(0), value: UnsafeCell::new(value) }
    }

    /// The value, on the host.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }

    /// Waits for this block's turn, and holds the lock until the guards are dropped.
    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) -> BlockGuard<'_, T> {
        let (ticket, taken) = arch::library(|| {
            let ticket = (block().rank() == 0).then(|| self.raw.lock());
            (ticket, block().any(ticket.is_some()))
        });
        assert!(taken, "thread 0 takes a BlockMutex for its block, and has exited");
        BlockGuard { lock: self, ticket, site: Site::caller() }
    }
}

/// Holds a [`BlockMutex`]. Dropping it waits for the whole block, and then unlocks.
#[must_use = "the lock is freed at once if the guard is not kept"]
pub struct BlockGuard<'a, T> {
    lock: &'a BlockMutex<T>,
    /// Thread 0 has it.
    ticket: Option<u32>,
    site: Site,
}

impl<T: Plain> BlockGuard<'_, T> {
    /// The data, as a view of one element.
    #[inline(always)]
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the value is in device memory, and is only ever reached through views.
        unsafe { View::from_raw_parts(self.lock.value.get(), 1) }
    }
}

impl<T: Plain, const N: usize> BlockGuard<'_, [T; N]> {
    /// The items of the array.
    #[inline(always)]
    pub fn items(&self) -> View<'_, T> {
        // SAFETY: as in `view`.
        unsafe { View::from_raw_parts(self.lock.value.get().cast(), N) }
    }
}

impl<T> Drop for BlockGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.site.enter(|| {
            block().sync();
            if let Some(ticket) = self.ticket {
                self.lock.raw.unlock(ticket);
            }
        });
    }
}
