//! Reductions, scans, sorts and compaction, for tiles, warps and blocks of any size.
//!
//! Warps, tiles and partitions have the [`Collective`] methods as they are. A block needs shared
//! memory for them, which a [`BlockTeam`] brings. If its size is chosen at run time, use a [`Team`].
//!
//! ```
//! # use warpsync_kernels::*;
//! use warpsync_kernels::collective::{Max, Sum};
//!
//! #[kernel]
//! fn totals(out: Global<u32>, team: BlockTeam<64>) {
//!     let value = team.rank() as u32;
//!     let (max, sum) = (team.reduce(value, Max), team.reduce(value, Sum));
//!     if team.rank() == 0 {
//!         out.write(0, max);
//!         out.write(1, sum);
//!     }
//! }
//! # let device = warpsync::Device::simulator();
//! # let out = device.zeroed(2)?;
//! device.launch(totals(&out)).simulate()?;
//! assert_eq!(out.to_vec()?, [63, 2016]);
//! # Ok::<(), warpsync::Error>(())
//! ```

mod append;
mod bitonic;
pub(crate) mod block_team;
mod in_block;
mod in_warp;
mod leader;
mod look_back;
mod meeting;
mod needs_scratch;
mod network;
mod radix;
mod rake;
mod reduce_scan;
mod redux;
mod runs;
mod scratch;
mod team;
mod window;

pub use append::{Full, GlobalVec};
pub use bitonic::{sort_by, sort_pairs_by};
pub use block_team::{AnyTeam, BlockTeam};
pub use in_block::{scan_scratch, scratch_for};
pub use look_back::{LOOK_BACK_DELAY, LookBack, look_back_state};
pub(crate) use meeting::{Needed, meet};
pub use radix::{RadixKey, Sorting, radix_sort_scratch};
pub use reduce_scan::{Collective, First};
pub use scratch::Room;
pub(crate) use scratch::larger;
pub use team::Team;

pub use crate::operator::{And, Max, Min, Operator, Or, Sum, Xor};

/// `start..end`, for a loop that runs as often as the block's size says. Unless that is a constant
/// the loop stays rolled: unrolled, it would cost the whole kernel dozens of registers.
#[inline(always)]
fn steps(block: crate::group::Block, start: usize, end: usize) -> impl Iterator<Item = usize> {
    let mut next = start as u32;
    core::iter::from_fn(move || {
        let step = next;
        next = if block.is_exact() { step + 1 } else { crate::arch::opaque(step + 1) };
        (step < end as u32).then_some(step as usize)
    })
}
