//! The back end for Rust-CUDA, which compiles with libnvvm.
//!
//! It calls `cuda_std` wherever that emits the right instruction, and says why where it does not.

mod entry;
mod library;
mod warp;
mod wide;

use core::arch::asm;

use cuda_std::thread;
pub(crate) use warp::*;

pub(crate) mod private {
    pub use cuda_std::address_space;

    pub use super::entry::{SharedArray, dynamic_shared};
}

#[inline(always)]
pub(crate) fn thread_index() -> [u32; 3] {
    [thread::thread_idx_x(), thread::thread_idx_y(), thread::thread_idx_z()]
}

#[inline(always)]
pub(crate) fn block_dim() -> [u32; 3] {
    [thread::block_dim_x(), thread::block_dim_y(), thread::block_dim_z()]
}

#[inline(always)]
pub(crate) fn block_index() -> [u32; 3] {
    [thread::block_idx_x(), thread::block_idx_y(), thread::block_idx_z()]
}

#[inline(always)]
pub(crate) fn grid_dim() -> [u32; 3] {
    [thread::grid_dim_x(), thread::grid_dim_y(), thread::grid_dim_z()]
}

/// Only sm_90 has them, and libnvvm has no intrinsics for them.
pub(crate) mod cluster_register {
    macro_rules! registers {
        ($($name:ident = $read:literal;)*) => {$(
            #[inline(always)]
            pub(crate) fn $name() -> u32 {
                let value;
                // SAFETY: it only reads a register.
                unsafe { core::arch::asm!($read, out(reg32) value, options(pure, nomem, nostack)) };
                value
            }
        )*};
    }

    registers! {
        blocks = "mov.u32 {}, %cluster_nctarank;";
        rank = "mov.u32 {}, %cluster_ctarank;";
    }
}

// The block barriers of `cuda_std` are aligned: they hang a warp that reaches them in two places.

#[inline(always)]
pub(crate) fn block_barrier() {
    unsafe extern "C" {
        #[link_name = "llvm.nvvm.barrier.sync"]
        safe fn barrier_sync(id: u32);
    }
    barrier_sync(0);
}

/// A barrier that reduces a predicate.
macro_rules! barrier_red {
    ($predicate:expr, $instructions:literal) => {{
        let result: u32;
        // SAFETY: it only waits for the block.
        unsafe {
            asm!(
                concat!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; ", $instructions, " }}"),
                lateout(reg32) result,
                in(reg32) u32::from($predicate),
                options(nostack),
            );
        }
        result
    }};
}

// Each vote has one copy in a kernel. From sm_90, ptxas gives lanes that meet at two copies of a
// `barrier.red` their result in the wrong register.

#[inline(never)]
pub(crate) fn block_all(predicate: bool) -> bool {
    barrier_red!(predicate, "barrier.red.and.pred p, 0, p; selp.u32 {0}, 1, 0, p;") != 0
}

#[inline(never)]
pub(crate) fn block_any(predicate: bool) -> bool {
    barrier_red!(predicate, "barrier.red.or.pred p, 0, p; selp.u32 {0}, 1, 0, p;") != 0
}

#[inline(never)]
pub(crate) fn block_count(predicate: bool) -> u32 {
    barrier_red!(predicate, "barrier.red.popc.u32 {0}, 0, p;")
}
