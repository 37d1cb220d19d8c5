//! How a merged request gets through the ring, and the warp that serves such requests.
//!
//! Its answer is the state that it met. The server scans a run of requests in each lane, so nothing
//! but the passes is serial. It hands the role on when it meets a request of any other kind.

use super::Combiner;
use super::crew::{Crew, WarpCrew};
use super::merge::{Merge, Merged, after, merge};
use super::ring::{Ring, Stage};
use super::server::{Due, precedes};
use crate::arch;
use crate::atomic::Relaxed;
use crate::items::unrolled;

impl<T: Merge, const SLOTS: usize> Combiner<T, SLOTS> {
    /// Has the crew's one request applied, and returns the state that it met.
    #[inline(always)]
    pub(super) fn exchange_merged(&self, crew: WarpCrew, request: T::Request) -> T {
        let () = Self::STATE_FITS_A_SLOT;
        let (ticket, ahead) = self.draw(crew, 1);
        let slot = self.ring.slot(ticket);
        let mut state = T::zeroed();
        // SAFETY: it is called by the leader of the crew that serves, which alone may touch the state.
        let fetch = || unsafe { arch::read(self.state.0.get()) };
        if ahead == 0 && crew.leads() {
            state = fetch();
        }
        slot.await_free(crew, ahead);
        let mut serves = ahead == 0;
        if !serves {
            if crew.leads() {
                slot.write(Stage::Merged, &request);
            }
            let answer = slot.await_answer(crew, ahead / 8);
            serves = crew.ballot(crew.leads() && answer.word_is(0, Stage::Baton)) != 0;
            state = answer.value(0);
            if serves && crew.leads() {
                slot.await_baton();
                state = fetch();
            }
        }
        if crew.leads() {
            slot.free();
        }
        let state = crew.broadcast(state, crew.leader());
        if serves {
            self.serve_merged(crew, ticket, after(state, request));
        }
        state
    }

    /// Serves the tickets after the crew's `own`, which left `state`. The tickets keep the order
    /// that [`Server::serve`](super::server::Server::serve) describes.
    #[inline(always)]
    fn serve_merged(&self, crew: WarpCrew, own: u32, mut state: T) {
        let last = Self::end_of_share(own);
        let (mut head, mut settled) = (own.wrapping_add(1), own);
        loop {
            // These looks go out with the pass's own, and tell why it stopped.
            let (slot, mut drawn, mut is_foreign) = (self.ring.slot(head), 0, false);
            if crew.leads() {
                drawn = (self.line.0.load(Relaxed) >> 32) as u32;
                is_foreign = slot.read().is_posted_other_than(Stage::Merged);
            }
            let before = head;
            (head, state) = self.serve_merged_runs(crew, head, last, state);
            let must_stop = head == last || crew.ballot(is_foreign) != 0;
            if must_stop || crew.ballot(crew.leads() && !precedes(head, drawn)) != 0 {
                if self.settle(crew, head.wrapping_sub(settled), Some(&state)) == 0 {
                    return;
                }
                settled = head;
            }
            if must_stop {
                if crew.leads() {
                    self.ring.slot(head).give_baton();
                }
                return;
            }
            if head == before {
                // On a GPU the next pass is the next look.
                arch::idle(|| (), || _ = crew.leads().then(|| slot.await_posted()));
            }
        }
    }

    /// Answers posted requests from `head`, stopping at a gap or at `last`. Returns the new head and
    /// the new state, and never waits.
    #[inline(always)]
    fn serve_merged_runs(&self, crew: WarpCrew, head: u32, last: u32, state: T) -> (u32, T) {
        let start = Ring::<T, SLOTS>::run_of(crew, head);
        let slots = self.ring.slot(start);
        // SAFETY: `start` is a multiple of `RUN`.
        let run = unsafe { slots.read_run::<true>() };
        let due = Due::find(crew, &run, Stage::Merged, start, head..last);

        let mut total = None;
        unrolled!(Ring::<T, SLOTS>::RUN, |offset| {
            if due.has(offset) {
                let request = run.value(offset);
                total = Some(total.map_or(request, |total| merge::<T>(total, request)));
            }
        });
        let members = Merged::<T>::scan(crew, total);
        let mut met = members.advance(state);
        unrolled!(Ring::<T, SLOTS>::RUN, |offset| {
            if due.has(offset) {
                // SAFETY: the offset is within the run.
                unsafe { slots.later(offset) }.write(Stage::Reply, &met);
                met = after(met, run.value(offset));
            }
        });
        (due.new_head(crew), members.total.map_or(state, |total| after(state, total)))
    }
}
