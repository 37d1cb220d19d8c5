//! The back end for rustc's own GPU target, which `warpsync-build` drives.

mod entry;
mod warp;

pub(crate) use warp::*;

pub(crate) mod private {
    pub use super::entry::{dynamic_shared, shared_pointer};
}

// These barriers are not aligned: one call in the source can be compiled to several instructions,
// and an aligned barrier hangs a warp whose lanes reach different ones.
unsafe extern "C" {
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    safe fn barrier_sync(id: u32);
    #[link_name = "llvm.nvvm.barrier.cta.red.and.all"]
    safe fn barrier_and(id: u32, predicate: bool) -> bool;
    #[link_name = "llvm.nvvm.barrier.cta.red.or.all"]
    safe fn barrier_or(id: u32, predicate: bool) -> bool;
    #[link_name = "llvm.nvvm.barrier.cta.red.popc.all"]
    safe fn barrier_popc(id: u32, predicate: bool) -> u32;
}

macro_rules! registers {
    ($($name:ident = $x:literal $y:literal $z:literal;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name() -> [u32; 3] {
            unsafe extern "C" {
                #[link_name = $x]
                safe fn x() -> u32;
                #[link_name = $y]
                safe fn y() -> u32;
                #[link_name = $z]
                safe fn z() -> u32;
            }
            [x(), y(), z()]
        }
    )*};
}

registers! {
    thread_index = "llvm.nvvm.read.ptx.sreg.tid.x" "llvm.nvvm.read.ptx.sreg.tid.y" "llvm.nvvm.read.ptx.sreg.tid.z";
    block_dim = "llvm.nvvm.read.ptx.sreg.ntid.x" "llvm.nvvm.read.ptx.sreg.ntid.y" "llvm.nvvm.read.ptx.sreg.ntid.z";
    block_index = "llvm.nvvm.read.ptx.sreg.ctaid.x" "llvm.nvvm.read.ptx.sreg.ctaid.y" "llvm.nvvm.read.ptx.sreg.ctaid.z";
    grid_dim = "llvm.nvvm.read.ptx.sreg.nctaid.x" "llvm.nvvm.read.ptx.sreg.nctaid.y" "llvm.nvvm.read.ptx.sreg.nctaid.z";
}

/// Only sm_90 has them.
pub(crate) mod cluster_register {
    unsafe extern "C" {
        #[link_name = "llvm.nvvm.read.ptx.sreg.cluster.nctarank"]
        pub(crate) safe fn blocks() -> u32;
        #[link_name = "llvm.nvvm.read.ptx.sreg.cluster.ctarank"]
        pub(crate) safe fn rank() -> u32;
    }
}

#[inline(always)]
pub(crate) fn block_barrier() {
    barrier_sync(0);
}

// Each vote has one copy in a kernel. From sm_90, ptxas gives lanes that meet at two copies of a
// `barrier.red` their result in the wrong register.

#[inline(never)]
pub(crate) fn block_all(predicate: bool) -> bool {
    barrier_and(0, predicate)
}

#[inline(never)]
pub(crate) fn block_any(predicate: bool) -> bool {
    barrier_or(0, predicate)
}

#[inline(never)]
pub(crate) fn block_count(predicate: bool) -> u32 {
    barrier_popc(0, predicate)
}
