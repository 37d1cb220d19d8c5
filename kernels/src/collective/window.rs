//! The tiles that a warp of a look-back sees at once.

use crate::Plain;
use crate::group::Members;
use crate::items::unroll;
use crate::operator::{Operator, after};

/// What each lane saw of a run of tiles, the nearest in lane 0.
#[derive(Clone, Copy)]
pub(super) struct Window<T> {
    pub value: T,
    /// The lanes up to and including the first that saw a prefix; all of them if none did.
    pub count: u32,
    pub has_prefix: bool,
}

impl<T: Plain> Window<T> {
    /// The prefix through the nearest tile, given that of the tiles before the window.
    #[inline(always)]
    pub(super) fn fold_in_turn<O: Operator<T>>(
        self,
        warp: Members,
        earlier: Option<T>,
        op: &O,
    ) -> T {
        let farthest = self.count - 1;
        let first = warp.fetch(self.value, farthest);
        let mut prefix = after(earlier.filter(|_| !self.has_prefix), first, op);
        // Later tiles wait for this chain. Unrolled, its shuffles overlap; padded, it has no branch.
        let padding = O::IDENTITY.filter(|_| warp.is_full);
        let value = padding.filter(|_| warp.rank >= farthest).unwrap_or(self.value);
        unroll::<31>(|step| {
            let lane = 30 - step as u32;
            let next = warp.fetch(value, lane.min(warp.size - 1));
            if padding.is_some() || lane < farthest {
                prefix = op.apply(prefix, next);
            }
        });
        prefix
    }
}
