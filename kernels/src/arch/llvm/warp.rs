//! Warp-scope instructions. They are intrinsics so that LLVM never duplicates them.

use crate::arch::{Presence, Redux, Source};

unsafe extern "C" {
    #[link_name = "llvm.nvvm.activemask"]
    pub(crate) safe fn active_mask() -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    pub(crate) safe fn warp_barrier(mask: u32);
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    pub(crate) safe fn ballot(mask: u32, predicate: bool) -> u32;
    #[link_name = "llvm.nvvm.vote.any.sync"]
    pub(crate) safe fn any(mask: u32, predicate: bool) -> bool;
    #[link_name = "llvm.nvvm.match.any.sync.i64"]
    pub(crate) safe fn match_any(mask: u32, key: u64) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn shuffle_index(mask: u32, value: u32, lane: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    safe fn shuffle_down(mask: u32, value: u32, delta: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    safe fn shuffle_xor(mask: u32, value: u32, bits: u32, clamp: u32) -> u32;
}

// This ABI returns the tuple as LLVM's own pair. Were that to change, LLVM would refuse the call.
unsafe extern "Rust" {
    #[link_name = "llvm.nvvm.shfl.sync.up.i32p"]
    safe fn shuffle_up(mask: u32, value: u32, delta: u32, clamp: u32) -> (u32, bool);
}

/// A shuffle inside each aligned run of `width` lanes, a power of two.
#[inline(always)]
pub(crate) fn shuffle_within(mask: u32, value: u32, source: Source, width: u32) -> (u32, Presence) {
    let run = (32 - width) << 8;
    let value = match source {
        Source::Lane(lane) => shuffle_index(mask, value, lane, run | 31),
        Source::Up(delta) => shuffle_up(mask, value, delta, run).0,
        Source::Down(delta) => shuffle_down(mask, value, delta, run | 31),
        Source::Xor(bits) => shuffle_xor(mask, value, bits, run | 31),
    };
    (value, Presence::default())
}

/// The value `delta` lanes below, and whether that lane is in the caller's run of `width`.
#[inline(always)]
pub(crate) fn shuffle_below(mask: u32, value: u32, delta: u32, width: u32) -> (u32, bool) {
    shuffle_up(mask, value, delta, (32 - width) << 8)
}

/// The reduction over `mask`, on a target that has the instruction.
#[inline(always)]
pub(crate) fn redux(mask: u32, value: u32, kind: Redux) -> u32 {
    macro_rules! instruction {
        ($name:literal) => {{
            unsafe extern "C" {
                #[link_name = $name]
                safe fn instruction(value: u32, mask: u32) -> u32;
            }
            instruction(value, mask)
        }};
    }
    match kind {
        Redux::Add => instruction!("llvm.nvvm.redux.sync.add"),
        Redux::And => instruction!("llvm.nvvm.redux.sync.and"),
        Redux::Or => instruction!("llvm.nvvm.redux.sync.or"),
        Redux::Xor => instruction!("llvm.nvvm.redux.sync.xor"),
        Redux::Min => instruction!("llvm.nvvm.redux.sync.umin"),
        Redux::Max => instruction!("llvm.nvvm.redux.sync.umax"),
        Redux::SignedMin => instruction!("llvm.nvvm.redux.sync.min"),
        Redux::SignedMax => instruction!("llvm.nvvm.redux.sync.max"),
    }
}
