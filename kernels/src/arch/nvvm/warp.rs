//! Warp instructions.
//!
//! `cuda_std` marks them `unsafe` for a wrong mask. That gives an undefined value or a hang and
//! harms no memory, as on the other back ends.

use core::arch::asm;

use cuda_std::warp::{self, WarpReductionOp};

use crate::arch::{Presence, Redux, Source};

#[inline(always)]
pub(crate) fn active_mask() -> u32 {
    warp::activemask()
}

#[inline(always)]
pub(crate) fn warp_barrier(mask: u32) {
    // SAFETY: see the module's note.
    unsafe { warp::sync_warp(mask) }
}

#[inline(always)]
pub(crate) fn ballot(mask: u32, predicate: bool) -> u32 {
    // SAFETY: see the module's note.
    unsafe { warp::warp_vote_ballot(mask, predicate) }
}

/// In a module with lines LLVM 7 refuses the intrinsic of `cuda_std`, for which it has another type.
#[inline(always)]
pub(crate) fn match_any(mask: u32, key: u64) -> u32 {
    let lanes;
    // SAFETY: see the module's note.
    unsafe {
        asm!("match.any.sync.b64 {}, {}, {};", lateout(reg32) lanes, in(reg64) key, in(reg32) mask,
            options(nostack));
    }
    lanes
}

/// A shuffle inside each aligned run of `width` lanes, a power of two.
///
/// libnvvm copies a loop that holds a shuffle of `cuda_std` for each outcome of a test of the lane.
/// The warp then splits, and takes 19 times as long. It does not do that to `asm!`.
#[inline(always)]
pub(crate) fn shuffle_within(mask: u32, value: u32, source: Source, width: u32) -> (u32, Presence) {
    macro_rules! shuffle {
        ($mode:literal, $operand:expr) => {{
            let result;
            // SAFETY: see the module's note.
            unsafe {
                asm!(concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, {}, {};"),
                    lateout(reg32) result, in(reg32) value, in(reg32) $operand,
                    in(reg32) (32 - width) << 8 | 31, in(reg32) mask, options(nostack));
            }
            result
        }};
    }
    let value = match source {
        Source::Lane(lane) => shuffle!("idx", lane),
        Source::Up(delta) => shuffle_below(mask, value, delta, width).0,
        Source::Down(delta) => shuffle!("down", delta),
        Source::Xor(bits) => shuffle!("bfly", bits),
    };
    (value, Presence::default())
}

/// The value `delta` lanes below, and whether that lane is in the caller's run of `width`.
///
/// `warp_shuffle_up` clamps at the last lane of the run and not the first, so it moves nothing.
#[inline(always)]
pub(crate) fn shuffle_below(mask: u32, value: u32, delta: u32, width: u32) -> (u32, bool) {
    let (below, inside): (u32, u32);
    // SAFETY: see the module's note.
    unsafe {
        asm!(
            "{{ .reg .pred p; shfl.sync.up.b32 {}|p, {value}, {delta}, {run}, {mask}; selp.u32 {}, 1, 0, p; }}",
            lateout(reg32) below,
            lateout(reg32) inside,
            value = in(reg32) value,
            delta = in(reg32) delta,
            run = in(reg32) (32 - width) << 8,
            mask = in(reg32) mask,
            options(nomem, nostack),
        );
    }
    (below, inside != 0)
}

/// The reduction over `mask`, on a target that has the instruction.
#[inline(always)]
pub(crate) fn redux(mask: u32, value: u32, kind: Redux) -> u32 {
    // SAFETY: see the module's note.
    let unsigned = |op| unsafe { warp::warp_reduce(mask, value, op) };
    // SAFETY: see the module's note.
    let signed = |op| unsafe { warp::warp_reduce(mask, value as i32, op) as u32 };
    match kind {
        Redux::Add => unsigned(WarpReductionOp::Add),
        Redux::And => unsigned(WarpReductionOp::And),
        Redux::Or => unsigned(WarpReductionOp::Or),
        Redux::Xor => unsigned(WarpReductionOp::Xor),
        Redux::Min => unsigned(WarpReductionOp::Min),
        Redux::Max => unsigned(WarpReductionOp::Max),
        Redux::SignedMin => signed(WarpReductionOp::Min),
        Redux::SignedMax => signed(WarpReductionOp::Max),
    }
}

#[inline(always)]
pub(crate) fn any(mask: u32, predicate: bool) -> bool {
    // SAFETY: see the module's note.
    unsafe { warp::warp_vote_any(mask, predicate) }
}
