//! Lanes of one warp that want the same lock or counter: one queues for all, and they take turns.

use core::mem::{ManuallyDrop, MaybeUninit};

use crate::lanes::{self, Source};
use crate::{Plain, arch};

#[derive(Clone, Copy)]
pub(crate) struct Cohort {
    lanes: u32,
}

impl Cohort {
    /// The lanes that are here together for `lock`. Any subset will do: the rest queue apart.
    #[inline(always)]
    pub(crate) fn wanting<L>(lock: &L) -> Self {
        let active = Self { lanes: arch::active_mask() };
        if active.is_alone() {
            return active;
        }
        Self { lanes: arch::match_any(active.lanes, core::ptr::from_ref(lock).addr() as u64) }
    }

    #[inline(always)]
    pub(crate) fn is_alone(self) -> bool {
        self.lanes == arch::lanes_below() + 1
    }

    #[inline(always)]
    pub(crate) fn size(self) -> u32 {
        self.lanes.count_ones()
    }

    /// The number of lanes before the caller.
    #[inline(always)]
    pub(crate) fn place(self) -> u32 {
        (self.lanes & arch::lanes_below()).count_ones()
    }

    /// Whether the caller is the lowest lane, which locks before the turns and unlocks after them.
    #[inline(always)]
    pub(crate) fn leads(self) -> bool {
        self.lanes & arch::lanes_below() == 0
    }

    /// Runs `f` in the leader, and gives every lane the result.
    #[inline(always)]
    pub(crate) fn by_leader<T: Plain>(self, f: impl FnOnce() -> T) -> T {
        let value = if self.leads() { f() } else { T::zeroed() };
        lanes::shuffle(self.lanes, value, Source::Lane(self.lanes.trailing_zeros())).get()
    }

    /// As [`by_leader`](Self::by_leader), for an atomic update that each lane must know of afterwards,
    /// as if it had made it. A shuffle alone orders no memory.
    #[inline(always)]
    pub(crate) fn update_for_all<T: Plain>(self, f: impl FnOnce() -> T) -> T {
        let value = self.by_leader(f);
        arch::warp_barrier(self.lanes);
        value
    }

    /// The same for an `f` that also loads. An update acts on the newest value, but a load could miss
    /// what another lane has done or heard of.
    #[inline(always)]
    pub(crate) fn look_for_all<T: Plain>(self, f: impl FnOnce() -> T) -> T {
        arch::warp_barrier(self.lanes);
        self.update_for_all(f)
    }

    /// Runs `f` in each lane in turn, passing the leader's `value` along in registers. With
    /// `orders_memory`, each turn also sees what the earlier ones wrote elsewhere.
    ///
    /// Returns the last value, in the leader, and the caller's own result.
    #[inline(always)]
    pub(crate) fn take_turns<T: Plain, R>(
        self,
        value: T,
        orders_memory: bool,
        f: impl FnOnce(&mut T) -> R,
    ) -> (T, R) {
        // Under a mask that is known only at run time, ptxas tests for divergence in every turn.
        if self.lanes == lanes::ALL {
            // LLVM would else work out all 32 turns' conditions at the kernel's start.
            let place = arch::afresh(arch::lane());
            Self { lanes: lanes::ALL }.go_round(place, value, orders_memory, f)
        } else {
            self.go_round(self.place(), value, orders_memory, f)
        }
    }

    /// The lanes form a ring, so the value ends where it began.
    #[inline(always)]
    fn go_round<T: Plain, R>(
        self,
        place: u32,
        mut value: T,
        orders_memory: bool,
        f: impl FnOnce(&mut T) -> R,
    ) -> (T, R) {
        // An `Option` of the closure would be carried round the loop, and put its captures on the stack.
        let (f, mut result) = (ManuallyDrop::new(f), MaybeUninit::uninit());
        let before = self.lanes & arch::lanes_below();
        let previous = 31 - if before == 0 { self.lanes } else { before }.leading_zeros();
        for turn in 0..self.size() {
            if turn == place {
                // SAFETY: each lane has one turn, so the closure is taken once.
                result.write(unsafe { core::ptr::read(&raw const *f) }(&mut value));
            }
            if orders_memory {
                arch::warp_barrier(self.lanes);
            }
            value = lanes::shuffle(self.lanes, value, Source::Lane(previous)).get();
        }
        // SAFETY: a lane always matches itself, so it is in `self.lanes` and has had its turn.
        (value, unsafe { result.assume_init() })
    }
}
