//! Locks, barriers and collectives for CUDA kernels written in Rust.
//!
//! A [`#[kernel]`](macro@kernel) function has two fates: `warpsync-build` compiles it to PTX, or
//! the `warpsync` crate runs it on a CPU simulator that checks it.
//!
//! ```
//! use warpsync_kernels::{Global, Mutex, grid, kernel};
//!
//! #[kernel]
//! fn tally(words: Global<u32>, table: Global<Mutex<u32>>) {
//!     let Some(word) = words.get(grid().rank()) else { return };
//!     *table.at(word as usize % table.len()).lock() += 1;
//! }
//!
//! let device = warpsync::Device::simulator();
//! let words = device.upload(&[3, 1, 4, 1, 5])?;
//! let table = device.zeroed(2)?;
//! device.launch(tally(&words, &table)).grid(2).block(4).simulate()?;
//! let counts: Vec<u32> = table.to_vec()?.into_iter().map(Mutex::into_inner).collect();
//! assert_eq!(counts, [1, 4]);
//! # Ok::<(), warpsync::Error>(())
//! ```
//!
//! Everything here that waits, votes or touches memory must be called from inside a kernel.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(
        abi_ptx,
        allow_internal_unstable,
        asm_experimental_arch,
        core_float_math,
        link_llvm_intrinsics,
        repr_simd,
        rustc_attrs
    ),
    allow(internal_features, unused_features, reason = "the GPU target has no stable interface")
)]

// For the macros, and for `ops`, which is written as a user's crate would be.
extern crate self as warpsync_kernels;

mod arch;
pub mod atomic;
mod backoff;
mod barrier;
#[cfg(not(target_arch = "nvptx64"))]
mod call;
pub mod cluster;
mod cohort;
pub mod collective;
mod combiner;
mod conveniences;
mod data;
pub mod group;
pub mod items;
pub mod lanes;
mod layout;
mod lock;
pub mod maths;
mod operator;
pub mod ops;
mod parameter;
pub mod pipeline;
pub mod printing;
mod queue;
pub mod scope;
mod shared;
mod view;

pub use barrier::{Arrival, Latch, Once, SplitBarrier};
#[cfg(not(target_arch = "nvptx64"))]
pub use call::{Argument, Call};
pub use cluster::{ClusterTeam, cluster};
pub use collective::{BlockTeam, Collective};
pub use combiner::{Combine, CombineByWarp, Combiner, Merge, Merger};
pub use data::{Element, Plain, SyncElement};
pub use group::{
    Group, Lanes, NamedBarrier, SyncGrid, block, grid, warp, warp_indexed_ballot_sync,
};
pub use lock::*;
pub use ops::private::GlobalMap;
pub use queue::{BoundedQueue, GlobalQueue};
pub use shared::DynamicShared;
pub use view::{Global, Shared, View};
pub use warpsync_macros::{kernel, operation, plain, sync_element, views};

/// Runs `f` with the checker's race reports switched off for the accesses that it makes.
///
/// For a race that is intended; `reason` documents why. On the GPU those accesses are
/// volatile: each is really made, so a loop can poll a flag. They order no other memory.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn raise(flag: Global<u32>) {
///     allow_race("every thread stores the same value", || flag.write(0, 1));
/// }
/// # let device = warpsync::Device::simulator();
/// # let flag = device.zeroed(1)?;
/// device.launch(raise(&flag)).block(64).simulate()?;
/// assert_eq!(flag.to_vec()?, [1]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[inline(always)]
pub fn allow_race<R>(reason: &'static str, f: impl FnOnce() -> R) -> R {
    let _ = reason;
    arch::allowing_races(f)
}

/// Suspends this thread for between 0 and twice `nanos` nanoseconds, and at most 1 ms.
#[inline(always)]
#[track_caller]
pub fn sleep(nanos: u32) {
    arch::sleep(nanos);
}

/// What macro output and the host crate use. No stability is promised.
#[doc(hidden)]
pub mod __private {
    pub use crate::arch::fault_record::*;
    pub use crate::arch::private::*;
    #[cfg(all(target_arch = "nvptx64", not(nvvm)))]
    pub use crate::arch::report_panic;
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::call::{
        Descriptor, Identity, Lend, Packer, Parameter, SharedLayout, Span, Unlisted, Value, listed,
        parameter,
    };
    pub use crate::cluster::entry::*;
    pub use crate::collective::block_team::TeamParameter;
    pub use crate::data::{SyncField, plain_size};
    pub use crate::group::named::Numbered;
    pub use crate::layout::{Described, Layout, Undescribed, layout_of};
    pub use crate::parameter::{Flag, Optional, Passed, Viewing, WordOf};
    pub use crate::printing::private::*;
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::queue::image as queue_image;
    pub use crate::shared::{
        bind_dynamic, bind_shared, bind_sized, bind_view, block_limit, padded, publish_zeroes,
        team_limit,
    };
    pub use bytemuck;
    pub use warpsync_macros::{CheckedPod, Described};
    pub use warpsync_module::name;

    /// The kernels of the device-wide operations.
    pub mod ops {
        pub use crate::ops::private::*;
    }
}
