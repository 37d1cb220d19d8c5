//! The thread block: its shape, its barrier and its votes.

use super::{Members, Warps, require_members};
use crate::{Group, arch};

/// The caller's block.
#[inline(always)]
pub fn block() -> Block {
    Block { exact: None, part: None }
}

/// The threads of one block, in one to three dimensions.
///
/// [`sync`](Group::sync), [`all`](Self::all), [`any`](Self::any) and [`count`](Self::count) are
/// barriers that order shared and global memory. Every thread that has not exited must reach the
/// same call; exited threads are neither awaited nor counted.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn votes(out: Global<u32>) {
///     let odd = block().rank() % 2 == 1;
///     let (all, any, count) = (block().all(odd), block().any(odd), block().count(odd));
///     if block().rank() == 0 {
///         out.write(0, all.into());
///         out.write(1, any.into());
///         out.write(2, count);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// # let out = device.zeroed(3)?;
/// device.launch(votes(&out)).block([5, 7, 3]).simulate()?;
/// assert_eq!(out.to_vec()?, [0, 1, 52]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// The size, if it is a compile-time constant. The block is then one-dimensional.
    exact: Option<u32>,
    /// The warps that stand in for the whole block, inside their `Team`. Ranks, sizes, warp indices
    /// and `sync` are then theirs, and there are no votes. Users never get such a value.
    pub(crate) part: Option<Warps>,
}

impl Block {
    /// This block, checked to be a row of exactly `THREADS` threads; any other shape panics.
    ///
    /// Collectives on the result, its [`warp`](Self::warp) and its tiles are compiled for that one
    /// size, as CUB's are: their loops unroll, and the code for short warps goes.
    #[inline(always)]
    #[track_caller]
    pub fn exactly<const THREADS: usize>(self) -> Self {
        const { assert!(THREADS >= 1 && THREADS <= 1024, "a block has from 1 to 1024 threads") };
        let [width, height, depth] = self.dim();
        assert!(
            width == THREADS as u32 && height * depth == 1,
            "the block is not the row of threads that `exactly` names"
        );
        Self { exact: Some(THREADS as u32), part: None }
    }

    /// In a kernel that is launched only as a row of `threads`.
    #[inline(always)]
    pub(crate) fn launched_as(self, threads: usize) -> Self {
        Self { exact: Some(threads as u32), ..self }
    }

    /// The caller's aligned run of `width` lanes.
    #[inline(always)]
    pub(super) fn run(self, width: u32) -> Members {
        Members::run(self.rank() as u32, self.size() as u32, self.is_exact(), width)
    }

    #[inline(always)]
    pub(crate) fn with_part(self, part: Option<Warps>) -> Self {
        Self { part, ..self }
    }

    /// Whether the size is a compile-time constant.
    #[inline(always)]
    pub(crate) fn is_exact(self) -> bool {
        self.exact.is_some()
    }

    /// The caller's x, y and z in the block (`threadIdx`).
    #[inline(always)]
    pub fn thread_xyz(self) -> [u32; 3] {
        arch::thread_index()
    }

    /// The block's x, y and z in the grid (`blockIdx`).
    #[inline(always)]
    pub fn xyz(self) -> [u32; 3] {
        arch::block_index()
    }

    /// The block's extent in threads (`blockDim`).
    #[inline(always)]
    pub fn dim(self) -> [u32; 3] {
        arch::block_dim()
    }

    /// The block's linear number in the grid.
    #[inline(always)]
    pub fn index(self) -> usize {
        let ([x, y, z], [width, height, _]) = (self.xyz(), arch::grid_dim());
        (z * height + y) as usize * width as usize + x as usize
    }

    /// The number of warps in the block, a short last one included.
    #[inline(always)]
    pub fn warps(self) -> usize {
        self.size().div_ceil(32)
    }

    /// Whether `predicate` is true in every thread.
    #[inline(always)]
    #[track_caller]
    pub fn all(self, predicate: bool) -> bool {
        arch::block_all(predicate)
    }

    /// Whether `predicate` is true in any thread.
    #[inline(always)]
    #[track_caller]
    pub fn any(self, predicate: bool) -> bool {
        arch::block_any(predicate)
    }

    /// The number of threads in which `predicate` is true.
    #[inline(always)]
    #[track_caller]
    pub fn count(self, predicate: bool) -> u32 {
        arch::block_count(predicate)
    }
}

impl Group for Block {
    #[inline(always)]
    fn rank(self) -> usize {
        if let Some(warps) = self.part {
            return warps.rank();
        }
        let ([x, y, z], [width, height, _]) = (self.thread_xyz(), self.dim());
        if let Some(threads) = self.exact {
            // It changes nothing, but lets the compiler drop bounds checks.
            return x.min(threads - 1) as usize;
        }
        let rank = (z * height + y) * width + x;
        // SAFETY: neither back end launches a block of more than 1024 threads.
        unsafe { core::hint::assert_unchecked(rank < 1024) };
        rank as usize
    }

    #[inline(always)]
    fn size(self) -> usize {
        if let Some(warps) = self.part {
            return warps.size();
        }
        let [width, height, depth] = self.dim();
        let size = self.exact.unwrap_or(width * height * depth);
        // SAFETY: as in `rank`.
        unsafe { core::hint::assert_unchecked(size <= 1024) };
        size as usize
    }

    #[inline(always)]
    fn sync(self) {
        if let Some(warps) = self.part { warps.sync() } else { arch::block_barrier() }
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        if let Some(warps) = self.part {
            return warps.sync_expecting(count);
        }
        let present = arch::library(|| self.count(self.rank() < count));
        require_members(present as usize == count.min(self.size()));
    }
}
