//! Warp-level instructions on the simulator.

use warpsync_sim::ops;
pub(crate) use warpsync_sim::ops::{active_mask, ballot, lane, match_any, warp_barrier};

use crate::lanes::Source;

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

#[track_caller]
pub(crate) fn shuffle(mask: u32, value: u32, source: Source) -> (u32, Presence) {
    let own = lane();
    // As in PTX: five bits of the operand count, and a source off the warp means the caller.
    let from = match source {
        Source::Lane(lane) => lane % 32,
        Source::Up(delta) => own.checked_sub(delta % 32).unwrap_or(own),
        Source::Down(delta) => Some(own + delta % 32).filter(|&lane| lane < 32).unwrap_or(own),
        Source::Xor(bits) => own ^ (bits % 32),
    };
    match ops::shuffle(mask, value, from) {
        Some(value) => (value, Presence(None)),
        None => (0xDEAD_BEEF, Presence(Some(from))),
    }
}
