//! Warp-scope instructions on the simulator.

pub(crate) use warpsync_sim::ops::{active_mask, ballot, lane, match_any, warp_barrier};
use warpsync_sim::{Operator, ShuffleMode, ops};

use crate::arch::{Redux, Source};

pub(crate) fn lanes_below() -> u32 {
    (1 << lane()) - 1
}

/// Whether a shuffle's source lane took part; if not, which lane it was.
#[derive(Clone, Copy, Default)]
pub(crate) struct Presence(Option<u32>);

impl Presence {
    #[track_caller]
    pub(crate) fn require(self) {
        if let Some(lane) = self.0 {
            ops::used_absent_lane(lane);
        }
    }
}

/// A shuffle inside each aligned run of `width` lanes, a power of two.
#[track_caller]
pub(crate) fn shuffle_within(mask: u32, value: u32, source: Source, width: u32) -> (u32, Presence) {
    let own = lane() % width;
    // As in PTX: five bits of the operand count, and a source off the run means the caller.
    let (mode, from) = match source {
        Source::Lane(lane) => (ShuffleMode::Index, Some(lane % width)),
        Source::Up(delta) => (ShuffleMode::Up, own.checked_sub(delta % 32)),
        Source::Down(delta) => (ShuffleMode::Down, Some(own + delta % 32)),
        Source::Xor(bits) => (ShuffleMode::Xor, Some(own ^ (bits % 32))),
    };
    let from = lane() - own + from.filter(|&from| from < width).unwrap_or(own);
    match ops::shuffle_by(mode, mask, value, from) {
        Some(value) => (value, Presence(None)),
        None => (0xDEAD_BEEF, Presence(Some(from))),
    }
}

/// The value `delta` lanes below, and whether that lane is in the caller's run of `width`.
#[track_caller]
pub(crate) fn shuffle_below(mask: u32, value: u32, delta: u32, width: u32) -> (u32, bool) {
    let (value, presence) = shuffle_within(mask, value, Source::Up(delta), width);
    presence.require();
    (value, lane() % width >= delta)
}

#[track_caller]
pub(crate) fn redux(mask: u32, value: u32, kind: Redux) -> u32 {
    let operator = match kind {
        Redux::Add => Operator::Add,
        Redux::And => Operator::And,
        Redux::Or => Operator::Or,
        Redux::Xor => Operator::Xor,
        Redux::Min => Operator::Min,
        Redux::Max => Operator::Max,
        Redux::SignedMin => Operator::SignedMin,
        Redux::SignedMax => Operator::SignedMax,
    };
    ops::reduce_by(operator, mask, value)
}

#[inline(always)]
#[track_caller]
pub(crate) fn any(mask: u32, predicate: bool) -> bool {
    ballot(mask, predicate) != 0
}
