//! The warp (sub-group): its queries, its barrier and the indexed ballot.

use super::{Block, HasMembers, Members, Tile};
use crate::{Group, arch, block, lanes};

/// The caller's warp.
#[inline(always)]
pub fn warp() -> Warp {
    block().warp()
}

impl Block {
    /// The caller's warp.
    #[inline(always)]
    pub fn warp(self) -> Warp {
        Warp { block: self }
    }
}

/// Up to 32 consecutive threads of a block; a sub-group in SYCL and OpenCL.
///
/// [`sync`](Group::sync) waits for the lanes that have not exited, and orders shared and global
/// memory among them. Other warps need not reach it.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn reverse_lanes(out: Global<u32>, #[shared(35)] scratch: Shared<u32>) {
///     let (warp, first) = (warp(), warp().index() * group::Warp::MAX_SIZE);
///     scratch.write(first + warp.rank(), warp.lane());
///     warp.sync();
///     out.write(block().rank(), scratch.read(first + warp.size() - 1 - warp.rank()));
/// }
/// # let device = warpsync::Device::simulator();
/// # let out = device.zeroed(35)?;
/// device.launch(reverse_lanes(&out)).block(35).simulate()?;
/// assert_eq!(out.to_vec()?[30..], [1, 0, 2, 1, 0]); // The second warp has three lanes.
/// # Ok::<(), warpsync::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Warp {
    pub(super) block: Block,
}

impl Warp {
    /// The size of a full warp.
    pub const MAX_SIZE: usize = 32;

    /// The caller's lane: its linear index in the block, modulo 32.
    #[inline(always)]
    pub fn lane(self) -> u32 {
        arch::lane()
    }

    /// The warp's number in its block. [`Block::warps`](super::Block::warps) counts them.
    #[inline(always)]
    pub fn index(self) -> usize {
        let index = self.block.rank() / Self::MAX_SIZE;
        // SAFETY: a block, and so a team of its warps, has at most 32. LLVM can forget that of the
        // rank, and would then check the bounds of the scratch in each collective.
        unsafe { core::hint::assert_unchecked(index < 32) };
        index
    }

    /// The caller's tile of `N` lanes: 2, 4, 8, 16 or 32.
    #[inline(always)]
    pub fn tile<const N: usize>(self) -> Tile<N> {
        const { assert!(matches!(N, 2 | 4 | 8 | 16 | 32), "a tile has 2, 4, 8, 16 or 32 lanes") };
        Tile { block: self.block }
    }
}

impl HasMembers for Warp {
    #[inline(always)]
    fn members(self) -> Members {
        self.block.run(32)
    }
}

impl Group for Warp {
    #[inline(always)]
    fn rank(self) -> usize {
        self.lane() as usize
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.members().size as usize
    }

    #[inline(always)]
    fn sync(self) {
        arch::warp_barrier(lanes::ALL);
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        self.members().sync_expecting(count);
    }
}

/// Counts the warp's true votes, and those from lanes below the caller: `(total, index)`.
///
/// Every lane that has not exited must call it, and each gets both numbers, whichever way it
/// voted. True voters thus get the distinct indices `0..total`. It orders no memory.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn keep_even(input: Global<u32>, out: Global<u32>) {
///     let value = input.read(warp().rank());
///     let (_total, index) = warp_indexed_ballot_sync(value % 2 == 0);
///     if value % 2 == 0 {
///         out.write(index as usize, value);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (input, out) = (device.upload(&[7, 4, 9, 2, 6])?, device.zeroed(3)?);
/// device.launch(keep_even(&input, &out)).block(5).simulate()?;
/// assert_eq!(out.to_vec()?, [4, 2, 6]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[inline(always)]
#[track_caller]
pub fn warp_indexed_ballot_sync(predicate: bool) -> (u32, u32) {
    let votes = arch::ballot(lanes::ALL, predicate);
    (votes.count_ones(), (votes & arch::lanes_below()).count_ones())
}
