//! Barriers among some of a block's warps.

use super::{Group, Warps, block};
use crate::arch;

/// One of the hardware barriers of a block, for some of its warps to meet at.
///
/// It is a kernel parameter, alone or in an array, for which the host passes nothing.
/// [`#[kernel]`](macro@crate::kernel) numbers them. A block has 16, and one is the block's own, so
/// a kernel that asks for more than 15 does not compile. One that picks among them at run time is
/// given all 16 by `ptxas`.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn hand_over(out: Global<u32>, #[shared(32)] tile: Shared<u32>, full: NamedBarrier) {
///     let Some(pair) = full.among([0, 2]) else { return };
///     let lane = warp().rank();
///     if warp().index() == 0 {
///         tile.write(lane, lane as u32);
///         pair.arrive();
///     } else {
///         pair.sync();
///         out.write(lane, tile.read(31 - lane));
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// # let out = device.zeroed(32)?;
/// device.launch(hand_over(&out)).block(128).simulate()?;
/// assert_eq!(out.to_vec()?[..2], [31, 30]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NamedBarrier {
    id: u32,
}

impl NamedBarrier {
    /// The warps with these indices in the block, meeting here; `None` if the caller's is not one.
    ///
    /// An index past the block's last warp panics.
    #[inline(always)]
    #[track_caller]
    pub fn among(self, warps: impl IntoIterator<Item = usize>) -> Option<Warps> {
        let (mut members, mut end) = (0_u32, 0);
        for warp in warps {
            (members, end) = (members | 1 << (warp % 32), end.max(warp.saturating_add(1)));
        }
        assert!(end <= block().warps(), "a named barrier is given a warp that the block lacks");
        let (own, threads) = (1 << block().warp().index(), 32 * members.count_ones());
        (members & own != 0).then(|| Warps {
            id: self.id,
            threads,
            rank: 32 * (members & (own - 1)).count_ones() + arch::lane(),
            // Only the block's last warp can be short.
            size: threads - (32 * end).saturating_sub(block().size()) as u32,
        })
    }
}

/// A parameter that is made of named barriers.
pub trait Numbered {
    /// How many it takes.
    const COUNT: usize;

    /// The one whose barriers are numbered from `first`.
    fn numbered(first: usize) -> Self;
}

impl Numbered for NamedBarrier {
    const COUNT: usize = 1;

    #[inline(always)]
    fn numbered(first: usize) -> Self {
        Self { id: first as u32 }
    }
}

impl<B: Numbered, const N: usize> Numbered for [B; N] {
    const COUNT: usize = N * B::COUNT;

    #[inline(always)]
    fn numbered(first: usize) -> Self {
        core::array::from_fn(|index| B::numbered(first + index * B::COUNT))
    }
}
