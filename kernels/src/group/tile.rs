//! Equal parts of a warp.

use super::{Block, HasMembers, Members};
use crate::{Group, arch};

/// `N` consecutive lanes, from [`Warp::tile`](super::Warp::tile). A block's last tile may be short.
///
/// Tiles of one warp are independent: each may take its own branch.
///
/// ```
/// # use warpsync_kernels::{*, collective::Sum};
/// #[kernel]
/// fn sum_fours(data: Global<u32>) {
///     let rank = block().rank();
///     data.write(rank, warp().tile::<4>().reduce(data.read(rank), Sum));
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[1, 2, 3, 4, 10, 20])?;
/// device.launch(sum_fours(&data)).block(6).simulate()?;
/// assert_eq!(data.to_vec()?, [10, 10, 10, 10, 30, 30]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tile<const N: usize> {
    pub(super) block: Block,
}

impl<const N: usize> Tile<N> {
    /// The tile's number in its block.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.block.rank() / N
    }
}

impl<const N: usize> HasMembers for Tile<N> {
    #[inline(always)]
    fn members(self) -> Members {
        self.block.run(N as u32)
    }
}

impl<const N: usize> Group for Tile<N> {
    #[inline(always)]
    fn rank(self) -> usize {
        self.members().rank as usize
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.members().size as usize
    }

    #[inline(always)]
    fn sync(self) {
        arch::warp_barrier(self.members().mask);
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        self.members().sync_expecting(count);
    }
}
