//! Reductions, scans, sorts and compaction, for tiles, warps and blocks of any size.
//!
//! Warps, tiles and partitions have the [`Collective`] methods as they are. A block needs scratch
//! memory, and has them as a [`Team`].
//!
//! ```
//! # use warpsync_kernels::*;
//! use warpsync_kernels::collective::{Max, Sum, scan_scratch};
//!
//! #[kernel]
//! fn totals(out: Global<u32>, #[shared(scan_scratch::<u32>(64))] scratch: Shared<u32>) {
//!     let (team, value) = (block().using(scratch), block().rank() as u32);
//!     let (max, sum) = (team.reduce(value, Max), team.reduce(value, Sum));
//!     if team.rank() == 0 {
//!         out.write(0, max);
//!         out.write(1, sum);
//!     }
//! }
//! # let device = warpsync::Device::simulator();
//! # let out = device.zeroed(2)?;
//! device.launch(totals(&out)).block(64).simulate()?;
//! assert_eq!(out.to_vec()?, [63, 2016]);
//! # Ok::<(), warpsync::Error>(())
//! ```

mod append;
mod forms;
mod in_block;
mod in_warp;
mod look_back;
mod network;
mod operator;
mod radix;
mod rake;
mod scratch;
mod team;

pub use append::{Full, GlobalVec};
pub use forms::{Collective, First};
#[cfg_attr(
    not(feature = "ops"),
    allow(unused_imports, reason = "only the `ops` kernels use them")
)]
pub(crate) use forms::{exclusive_items, fold_items, inclusive_items};
pub use in_block::scan_scratch;
pub use look_back::{LookBack, look_back_state};
pub use network::{sort_by, sort_pairs_by};
pub use operator::{And, Max, Min, Operator, Or, Sum, Xor};
pub use radix::{RadixKey, radix_sort_scratch};
pub use team::Team;

/// Calls `f` with `0..N`, written out. An array that a rolled loop indexes cannot live in registers.
#[inline(always)]
pub(crate) fn unroll<const N: usize>(mut f: impl FnMut(usize)) {
    crate::unroll::unroll!(if N < 32 { N } else { 32 }, |index| f(index));
    if const { N > 32 } {
        (32..N).for_each(f);
    }
}

/// `core::array::from_fn`, [unrolled](unroll).
#[inline(always)]
pub(crate) fn each<T: crate::Plain, const N: usize>(mut f: impl FnMut(usize) -> T) -> [T; N] {
    let mut items = [T::zeroed(); N];
    unroll::<N>(|item| items[item] = f(item));
    items
}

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
