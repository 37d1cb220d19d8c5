//! The warps that meet at a named barrier.

use super::{Group, Members};
use crate::arch;

/// Some warps of a block, with their barrier, from [`among`](super::NamedBarrier::among).
///
/// - **Callers:** in each round, every one of the warps calls [`sync`](Group::sync) or
///   [`arrive`](Self::arrive) once, with all its lanes that have not exited. Warps may do so at
///   different places. Ranks follow the order of the warps in the block.
/// - **Orders:** after `sync`, a thread sees what came before every call of the round.
/// - **Misuse:** a round must be known to be over before any warp comes for the next, and all must
///   name as many warps. Unlike the block's barrier, this one need not open when a missing warp
///   exits. The checker reports each of these; a GPU may hang or let threads by.
#[derive(Clone, Copy, Debug)]
pub struct Warps {
    pub(super) id: u32,
    /// The barrier's count, in which a short warp is 32.
    pub(super) threads: u32,
    pub(super) rank: u32,
    pub(super) size: u32,
}

impl Warps {
    /// Counts the caller's warp in this round, and goes on without waiting for the others.
    #[inline(always)]
    #[track_caller]
    pub fn arrive(self) {
        arch::named_barrier(self.id, self.threads, false);
    }
}

impl Group for Warps {
    #[inline(always)]
    fn rank(self) -> usize {
        self.rank as usize
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.size as usize
    }

    #[inline(always)]
    fn sync(self) {
        arch::named_barrier(self.id, self.threads, true);
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        let warp = Members::run(self.rank, self.size, false, 32);
        warp.sync_expecting(count.saturating_sub(self.rank() & !31));
        self.sync();
    }
}
