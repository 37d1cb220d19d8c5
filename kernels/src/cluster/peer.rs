//! The view of another block's shared memory.

use crate::atomic::{Atom, Atomic};
use crate::{Element, Plain, Shared, SplitBarrier, arch, scope};

/// A shared array of another block of the cluster, from [`Cluster::peer`](super::Cluster::peer).
///
/// It is no [`Shared`], since locks, copies and collectives work only on a block's own memory.
pub struct Peer<'a, T> {
    /// The same elements in the caller's block.
    own: Shared<'a, T>,
    rank: u32,
}

impl<T> Clone for Peer<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Peer<'_, T> {}

impl<'a, T: Element> Peer<'a, T> {
    /// # Safety
    ///
    /// The view is of shared memory, and the kernel's cluster has a block of this rank.
    #[inline(always)]
    pub(super) unsafe fn new(own: Shared<'a, T>, rank: u32) -> Self {
        Self { own, rank }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.own.len()
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.own.is_empty()
    }

    #[inline(always)]
    #[track_caller]
    fn element(self, index: usize) -> *mut T {
        // SAFETY: the promise to `new`. The peer runs for as long as any thread is in the kernel's body.
        unsafe { arch::peer_pointer(self.own.element(index).cast(), self.rank) }.cast()
    }
}

impl<T: Plain> Peer<'_, T> {
    /// The element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn read(self, index: usize) -> T {
        // SAFETY: `element` checks the bounds, and any bytes are a valid `T`.
        unsafe { arch::read(self.element(index)) }
    }

    /// Stores `value` at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn write(self, index: usize, value: T) {
        // SAFETY: `element` checks the bounds, and views lend no reference to plain data.
        unsafe { arch::write(self.element(index), value) }
    }
}

impl<'a, T: Atom> Peer<'a, T> {
    /// The element at `index` as an atomic with cluster scope.
    #[inline(always)]
    #[track_caller]
    pub fn atomic(self, index: usize) -> &'a Atomic<T, scope::Cluster> {
        // SAFETY: the element is in bounds and aligned, and atomics of this scope reach a peer's memory.
        unsafe { Atomic::from_ptr(self.element(index)) }
    }
}

impl Peer<'_, SplitBarrier<scope::Cluster>> {
    /// Counts the caller in the current phase of the barrier at `index`. Only its own block can wait.
    ///
    /// A barrier of the cluster must come between its `init` and this.
    #[inline(always)]
    #[track_caller]
    pub fn arrive(self, index: usize) {
        let word = self.own.at(index).as_ptr();
        // SAFETY: the promise to `new`, and that block has a barrier in the same place.
        arch::library(|| unsafe {
            arch::split_arrive_at(word, self.rank, |word| {
                _ = (*word.cast::<SplitBarrier<scope::Cluster>>()).arrive();
            });
        });
    }
}
