//! The crew that holds the state and applies requests in ticket order.
//!
//! Each member fetches an aligned run of requests, and all fetch at once. They then take turns with
//! the state, and at last all post their replies at once. Only the turns are serial.

use core::ops::Range;

use super::crew::{Crew, WarpCrew};
use super::registers::{Registers, fits_registers};
use super::ring::{Messages, Ring, Stage};
use super::{Combine, Combiner};
use crate::items::unrolled;
use crate::{arch, lanes};

pub(super) struct Server<'a, T: Combine, const SLOTS: usize, M> {
    combiner: &'a Combiner<T, SLOTS>,
    crew: M,
    /// The state itself, or this member's copy of it.
    state: *mut T,
}

impl<'a, T: Combine, const SLOTS: usize, M: Crew> Server<'a, T, SLOTS, M> {
    const COPIED: bool = fits_registers::<T>();
    const RUN: usize = Ring::<T, SLOTS>::RUN;

    /// Serves from `head` on. The crew's own tickets, all posted, end at `own_end`; `collect` takes
    /// their replies, which frees their slots, before this waits for anybody else.
    ///
    /// Five tickets, in wrapping order, keep `settled <= head <= last` and `own_end <= taken`, with
    /// `own_end <= last` since a crew has at most `SLOTS` requests:
    /// - all before `head` are served, and this crew serves none from `last` on;
    /// - the combiner's pending count is of the tickets from `settled` on, so it stays above zero,
    ///   and nobody else serves, until this crew settles the last one that was drawn;
    /// - all before `taken` have been drawn, so waiting for `head` is safe if it precedes `taken`.
    ///   `head` may overtake `taken`, and then only settling tells whether there are more.
    #[inline(always)]
    pub(super) fn serve(
        combiner: &'a Combiner<T, SLOTS>,
        crew: M,
        mut head: u32,
        own_end: u32,
        mut collect: impl FnMut(),
    ) {
        let home = combiner.state.0.get();
        let mut copy = Registers([0; _]);
        let server = Self {
            combiner,
            crew,
            state: if Self::COPIED { (&raw mut copy).cast() } else { home },
        };
        if const { Self::COPIED } && crew.leads() {
            // SAFETY: the server alone may touch the state, and the copy has room for it.
            unsafe { server.state.write(arch::read(home)) };
        }

        let mut last = Combiner::<T, SLOTS>::end_of_share(head);
        let (mut taken, mut settled, mut collected) = (own_end, head, false);
        loop {
            let before = head;
            head = server.serve_posted(head, last);
            if !collected && !precedes(head, own_end) {
                collect();
                collected = true;
            }
            // Having served only its own, a crew is most likely alone, and should leave at once.
            if head != before && head != last && head != own_end {
                continue;
            }
            if head == last || !precedes(head, taken) {
                // SAFETY: the copy is this member's own, and nothing else borrows it now.
                let copy = Self::COPIED.then(|| unsafe { &*server.state });
                let pending = combiner.settle(crew, head.wrapping_sub(settled), copy);
                (taken, settled) = (head.wrapping_add(pending), head);
                if pending == 0 {
                    return;
                }
            }
            let slot = combiner.ring.slot(head);
            if head == last {
                if crew.leads() {
                    slot.give_baton();
                }
                return;
            }
            // A caller of another kind does its own serving.
            if crew.ballot(crew.leads() && !slot.await_request()) != 0 {
                last = head;
            }
            slot.look_again();
        }
    }

    /// Serves posted requests from `head`, stopping at a gap or at `last`, and returns the new head.
    /// It never waits.
    #[inline(always)]
    fn serve_posted(&self, head: u32, last: u32) -> u32 {
        let (crew, run_len) = (self.crew, Self::RUN as u32);
        let (place, start) = (crew.place(), Ring::<T, SLOTS>::run_of(crew, head));
        let slots = self.combiner.ring.slot(start);
        // SAFETY: `start` is a multiple of `RUN`.
        let mut run = unsafe { slots.read_run::<true>() };

        // With a constant mask and no test per request, a turn is little more than its applies.
        if const { !M::SOLO && Self::COPIED }
            && crew.members() == lanes::ALL
            && head.is_multiple_of(run_len)
        {
            let whole = WarpCrew::ALL
                .ballot(run.is(Stage::Request) && precedes(start, last))
                .trailing_ones();
            let whole = whole - whole % 4;
            if whole != 0 {
                // All ones, but the compiler cannot know that, and so keeps the steps of a turn
                // apart. Each is short enough to be predicated, where one branch would diverge.
                let all = WarpCrew::ALL.ballot(true);
                for first in (0..whole).step_by(4) {
                    unrolled!(4, |later| {
                        let member = first + later as u32;
                        self.apply_due::<8>(&mut run, if place == member { all } else { 0 });
                        self.pass_on(WarpCrew::ALL, member);
                    });
                }
                if place < whole {
                    // SAFETY: as for the read.
                    unsafe { slots.write_run(Stage::Reply, &run) };
                }
                return head.wrapping_add(whole * run_len);
            }
        }

        let due = Due::find(crew, &run, Stage::Request, start, head..last);
        let mut turns = crew.ballot(due.offsets != 0);
        while turns != 0 {
            let member = turns.trailing_zeros();
            if crew.is_in(1 << member) {
                self.note_access();
                self.apply_due::<1>(&mut run, due.offsets);
                self.note_access();
            }
            self.pass_on(crew, member);
            turns &= turns - 1;
        }
        unrolled!(Self::RUN, |offset| {
            if due.has(offset) {
                // SAFETY: the offset is within the run.
                unsafe { slots.later(offset) }.write(Stage::Reply, &run.value::<T::Reply>(offset));
            }
        });
        due.new_head(crew)
    }

    /// Turns requests into replies, `STEP` at a time from each offset in `due`. Only the member
    /// whose turn it is has any due.
    #[inline(always)]
    fn apply_due<const STEP: usize>(&self, run: &mut Messages<T, SLOTS, true>, due: u32) {
        unrolled!(Self::RUN.div_ceil(STEP), |step| {
            if due >> (step * STEP) & 1 != 0 {
                arch::keep_conditional();
                unrolled!(if STEP < Self::RUN { STEP } else { Self::RUN }, |later| {
                    // SAFETY: one member of the one server has the turn, and the reference ends here.
                    let (state, offset) = (unsafe { &mut *self.state }, step * STEP + later);
                    run.set_value(offset, &arch::callback(|| state.apply(run.value(offset))));
                });
            }
        });
    }

    /// Ends `member`'s turn.
    #[inline(always)]
    fn pass_on(&self, crew: impl Crew, member: u32) {
        if const { Self::COPIED } {
            // SAFETY: the copy is this member's own.
            unsafe { *self.state = crew.broadcast(*self.state, member) };
        } else {
            crew.sync();
        }
    }

    #[inline(always)]
    fn note_access(&self) {
        if !Self::COPIED {
            arch::note_write(self.state);
        }
    }
}

/// What a member may serve of its run: the requests before the crew's first gap.
pub(super) struct Due {
    offsets: u32,
    /// The ticket after the last that is posted in this run.
    end: u32,
    /// The members up to and including the first whose run has a gap.
    reached: u32,
}

impl Due {
    /// `run` holds the slots from `start`. Only those at `stage`, and within the `share`, count.
    #[inline(always)]
    pub(super) fn find<T: Combine, const SLOTS: usize>(
        crew: impl Crew,
        run: &Messages<T, SLOTS, true>,
        stage: Stage,
        start: u32,
        share: Range<u32>,
    ) -> Self {
        let run_len = Ring::<T, SLOTS>::RUN as u32;
        let served_before = if crew.leads() { (1 << (share.start % run_len)) - 1 } else { 0 };
        let mut posted = served_before;
        unrolled!(Ring::<T, SLOTS>::RUN, |offset| {
            posted |= u32::from(run.slot_is(offset, stage)) << offset
        });
        let end = if precedes(start, share.end) { posted.trailing_ones() } else { 0 };
        let short = crew.ballot(end < run_len);
        let reached = crew.members() & (short ^ short.wrapping_sub(1));
        let offsets = if crew.is_in(reached) { ((1 << end) - 1) & !served_before } else { 0 };
        Self { offsets, end: start.wrapping_add(end), reached }
    }

    #[inline(always)]
    pub(super) fn has(&self, offset: usize) -> bool {
        self.offsets >> offset & 1 != 0
    }

    /// The first ticket that is not due in any member.
    #[inline(always)]
    pub(super) fn new_head(&self, crew: impl Crew) -> u32 {
        crew.broadcast(self.end, self.reached.ilog2())
    }
}

/// Order among tickets, which wrap.
#[inline(always)]
pub(super) fn precedes(ticket: u32, other: u32) -> bool {
    (ticket.wrapping_sub(other) as i32) < 0
}
