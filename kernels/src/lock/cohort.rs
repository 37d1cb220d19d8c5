//! Lanes of one warp that want the same lock: one queues for all, and they take turns.

use crate::lanes::{self, Source};
use crate::{Plain, arch};

#[derive(Clone, Copy)]
pub(super) struct Cohort {
    lanes: u32,
}

impl Cohort {
    /// The lanes that are here together for `lock`. Any subset will do: the rest queue apart.
    #[inline(always)]
    pub(super) fn wanting<L>(lock: &L) -> Self {
        let address = core::ptr::from_ref(lock).addr() as u64;
        Self { lanes: arch::match_any(arch::active_mask(), address) }
    }

    /// Whether the caller is the lowest lane, which locks before the turns and unlocks after them.
    #[inline(always)]
    pub(super) fn leads(self) -> bool {
        self.lanes & arch::lanes_below() == 0
    }

    /// Runs `f` in each lane in turn, passing the leader's `value` along in registers.
    /// Returns the last value, and the caller's own result.
    #[inline(always)]
    pub(super) fn take_turns<T: Plain, R>(
        self,
        mut value: T,
        f: impl FnOnce(&mut T) -> R,
    ) -> (T, R) {
        let (mut f, mut result) = (Some(f), None);
        let mut waiting = self.lanes;
        while waiting != 0 {
            let lane = waiting.trailing_zeros();
            if lane == arch::lane() {
                result = f.take().map(|f| f(&mut value));
            }
            arch::warp_barrier(self.lanes);
            value = lanes::shuffle(self.lanes, value, Source::Lane(lane)).get();
            waiting &= waiting - 1;
        }
        // SAFETY: a lane always matches itself, so it is in `self.lanes` and has had its turn.
        (value, unsafe { result.unwrap_unchecked() })
    }
}
