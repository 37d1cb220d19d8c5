//! Bulk copies, which one thread hands to the hardware whole.

use super::copy::copy_share;
use crate::arch::{self, Memory};
use crate::{Global, Group, Plain, Shared, SplitBarrier, scope};

pub(super) type Barrier = SplitBarrier<scope::Block>;

/// The size of a copy between two views of one length.
#[inline(always)]
#[track_caller]
fn bytes_between<T: Plain>(shared: Shared<T>, global: Global<T>) -> u32 {
    let [here, there] = [shared, global].map(|view| arch::is_shared(view.as_ptr().cast()));
    let bytes = size_of::<T>() * shared.len();
    assert!(bytes == 0 || here && !there, "a bulk copy is between global and shared memory");
    bytes as u32
}

/// Whether the hardware can make this copy in one piece.
#[inline(always)]
fn is_whole<T: Plain>(shared: Shared<T>, global: Global<T>, bytes: u32) -> bool {
    let low_bits = arch::shared_address(shared.as_ptr().cast()) | global.as_ptr().addr() as u32;
    arch::HAS_BULK_COPIES && bytes > 0 && (low_bits | bytes).is_multiple_of(16)
}

/// Whether the hardware can make this copy in one piece, and have `barrier` count it.
#[inline(always)]
pub(super) fn loads_whole<T: Plain>(to: Shared<T>, from: Global<T>, barrier: &Barrier) -> bool {
    let [here, there] = [to, from].map(|view| arch::is_shared(view.as_ptr().cast()));
    let bytes = (size_of::<T>() * to.len()) as u32;
    is_whole(to, from, bytes) && here && !there && arch::is_shared(barrier.as_ptr().cast())
}

/// # Safety
///
/// The views have one length, and [`loads_whole`] holds.
#[inline(always)]
#[track_caller]
pub(super) unsafe fn load_whole<T: Plain>(to: Shared<T>, from: Global<T>, barrier: &Barrier) {
    let (bytes, word) = ((size_of::<T>() * to.len()) as u32, barrier.as_ptr());
    // SAFETY: both views hold these bytes until the launch ends, and the rest is the caller's promise.
    arch::library(|| unsafe {
        arch::proxy_fence(Memory::Shared);
        arch::proxy_fence(Memory::Global);
        arch::expect_bytes(word, bytes);
        arch::load_bulk(to.as_ptr().cast(), from.as_ptr().cast(), bytes, word);
    });
}

/// Begins to copy all of `from` to the front of `to`, and has `barrier` wait for those bytes.
///
/// - **Callers:** every thread of `group`, which is part of one block, with the same arguments. Each must
///   know that the barrier's last phase has ended, and must then arrive in this one.
/// - **Orders:** whoever has waited for the phase sees the data. Until then `to` may not be touched nor
///   `from` written. Earlier uses of either need a barrier before this, and no proxy fence.
/// - **Speed:** from sm_90 it is one instruction of one thread, if the barrier is in shared memory, and
///   both addresses and the size are multiples of 16. Otherwise it is [`copy_async`](super::copy_async).
/// - **Misuse:** as for that. Each caller must see the phase end before it exits.
///
/// ```
/// # use warpsync_kernels::{*, pipeline::*};
/// #[kernel]
/// fn double(
///     data: Global<u32>,
///     #[shared(4)] tile: Shared<u32>,
///     #[shared(1)] full: Shared<SplitBarrier<scope::Block>>,
/// ) {
///     let (rank, full) = (block().rank(), full.at(0));
///     if rank == 0 {
///         full.init(block().size());
///     }
///     block().sync();
///
///     load_bulk(block(), tile, data, full);
///     full.arrive_and_wait();
///     tile.write(rank, 2 * tile.read(rank));
///     store_bulk(block(), data, tile);
///     wait_stores::<0>(block());
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[1, 2, 3, 4])?;
/// device.launch(double(&data)).block(4).simulate()?;
/// assert_eq!(data.to_vec()?, [2, 4, 6, 8]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[inline(always)]
#[track_caller]
pub fn load_bulk<T: Plain>(
    group: impl Group,
    to: Shared<T>,
    from: Global<T>,
    barrier: &SplitBarrier<scope::Block>,
) {
    let (to, word) = (to.slice(..from.len()), barrier.as_ptr());
    bytes_between(to, from);
    // SAFETY: `word` is the barrier's, and the views have one length.
    arch::library(|| unsafe {
        if !loads_whole(to, from, barrier) {
            copy_share(to, from, group.rank(), group.size());
            arch::split_attach_copies(word);
        } else if group.rank() == 0 {
            load_whole(to, from, barrier);
        } else {
            arch::note_share(word);
        }
    });
}

/// Begins to copy all of `from` to the front of `to`.
///
/// - **Callers:** every thread of `group`, which is part of one block, with the same views.
/// - **Orders:** it is a barrier, so the copy has all that the group wrote. Until [`wait_stores`], `from`
///   may not be written nor `to` touched.
/// - **Speed:** from sm_90 it is one instruction of one thread, if both addresses and the size are
///   multiples of 16. Otherwise the group copies it at once.
/// - **Misuse:** a `to` that is too short is an out-of-bounds fault, and a view in the wrong kind of
///   memory panics. The checker reports a missing wait, and an exit with a copy in flight.
#[inline(always)]
#[track_caller]
pub fn store_bulk<T: Plain>(group: impl Group, to: Global<T>, from: Shared<T>) {
    let to = to.slice(..from.len());
    let bytes = bytes_between(from, to);
    arch::library(|| {
        arch::proxy_fence(Memory::Shared);
        group.sync();
        if !is_whole(from, to, bytes) {
            let share = (group.rank()..from.len()).step_by(group.size());
            share.for_each(|index| to.write(index, from.read(index)));
        } else if group.rank() == 0 {
            arch::proxy_fence(Memory::Global);
            // SAFETY: both views hold these bytes until the launch ends, and the rest was checked.
            unsafe { arch::store_bulk(to.as_ptr().cast(), from.as_ptr().cast(), bytes) };
        }
        if group.rank() == 0 {
            arch::commit_stores();
        }
    });
}

/// Waits for the group's [bulk stores](store_bulk), except the latest `PENDING`, which is at most 32.
///
/// It is a barrier of the group that began them.
#[inline(always)]
#[track_caller]
pub fn wait_stores<const PENDING: usize>(group: impl Group) {
    const { assert!(PENDING <= 32, "at most 32 stores can be left pending") };
    arch::library(|| {
        if group.rank() == 0 {
            arch::wait_stores::<PENDING>();
        }
        group.sync();
    });
}
