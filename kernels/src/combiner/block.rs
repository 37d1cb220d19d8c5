//! A whole block takes the server's role with one ticket, and serves its own requests at a [`Desk`].

use super::crew::Solo;
use super::desk::{Desk, copy};
use super::merge::merged_words;
use super::ring::Stage;
use super::scratch::Scratch;
use super::{Combine, CombineByWarp, Combiner};
use crate::atomic::Relaxed;
use crate::collective::{AnyTeam, Room, Team, larger};
use crate::{Group, arch};

impl<T: Combine, const SLOTS: usize> Room for Combiner<T, SLOTS> {
    const WORDS: [usize; 2] = {
        // Merged requests need a state that fits in a slot.
        let merged = if size_of::<T>() <= 64 { merged_words::<T>() } else { 0 };
        [larger(Self::block_scratch(0), merged), Self::block_scratch(32) - Self::block_scratch(0)]
    };
}

impl<T: Combine, const SLOTS: usize> Combiner<T, SLOTS> {
    /// The words of scratch that [`apply_block`](Self::apply_block) needs in a team of up to
    /// `threads`: room for the state, and for a message from each thread.
    pub const fn block_scratch(threads: usize) -> usize {
        Scratch::MEETING_WORDS + Desk::<T>::words(threads)
    }

    /// As [`apply_warp`](Self::apply_warp), for a whole block: it queues once, copies the state to
    /// shared memory, and serves its own requests there. That is faster for large messages or
    /// states, if most threads have a request.
    ///
    /// Every thread of the [`Team`], a block or some of its warps, must call it, with or without a
    /// request, and name the same combiner. Requests that are [turned away](Combine::turn_away) take
    /// effect first, and the others in rank order, with no other between them. The team needs
    /// [`block_scratch`](Self::block_scratch).
    ///
    /// ```
    /// # use warpsync_kernels::*;
    /// #[plain]
    /// struct Classes([u32; 16]);
    ///
    /// impl Combine for Classes {
    ///     type Request = u32; // A class.
    ///     type Reply = u32; // How many have asked for it.
    ///
    ///     fn apply(&mut self, class: u32) -> u32 {
    ///         self.0[class as usize] += 1;
    ///         self.0[class as usize]
    ///     }
    /// }
    ///
    /// #[kernel]
    /// fn number(
    ///     classes: Global<Combiner<Classes>>,
    ///     items: Global<u32>,
    ///     team: BlockTeam<64, u32, Combiner<Classes>>,
    /// ) {
    ///     let request = items.get(grid().rank());
    ///     if let Some(number) = classes.at(0).apply_block(team, request) {
    ///         items.write(grid().rank(), number);
    ///     }
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let (classes, items) = (device.zeroed(1)?, device.upload(&[7, 2, 7, 7, 2])?);
    /// device.launch(number(&classes, &items)).simulate()?;
    /// assert_eq!(items.to_vec()?, [1, 1, 2, 3, 2]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn apply_block<'a>(
        &self,
        team: impl AnyTeam<'a>,
        request: Option<T::Request>,
    ) -> Option<T::Reply> {
        self.serve_own(team.holding::<Self>(), request, Desk::serve_in_turn)
    }

    /// As [`apply_block`](Self::apply_block), but a whole warp applies each request: see
    /// [`CombineByWarp`].
    #[inline(always)]
    #[track_caller]
    pub fn apply_block_by_warp<'a>(
        &self,
        team: impl AnyTeam<'a>,
        request: Option<T::Request>,
    ) -> Option<T::Reply>
    where
        T: CombineByWarp,
    {
        self.serve_own(team.holding::<Self>(), request, Desk::serve_by_warp)
    }

    #[inline(always)]
    #[track_caller]
    fn serve_own<'a>(
        &self,
        team: Team<'a>,
        request: Option<T::Request>,
        serve: impl FnOnce(Desk<'a, T>),
    ) -> Option<T::Reply> {
        let mut scratch = Scratch::of(team, Self::block_scratch(team.size()));
        let (desk, leads) = (Desk::<T>::of(team.block, &mut scratch), team.rank() == 0);
        let (home, state) = (self.state.0.get(), desk.state.as_ptr());
        // Only then may the block queue, or it could hold up one of its own threads' requests.
        scratch.meet_at(self);
        arch::library(|| {
            let ticket = if leads { self.claim() } else { 0 };
            team.sync();
            // This look at the next caller goes out with the state's loads.
            let next = leads.then(|| self.ring.slot(ticket.wrapping_add(1)).look());
            // SAFETY: the block has the server's role, and both places are aligned to 16 bytes.
            unsafe { copy(team.block, home, state) };
            team.sync();
            if arch::lane() == 0 {
                arch::note_read(state);
            }
            // SAFETY: nobody writes the copy before the next barrier.
            let turn_away = |request| arch::callback(|| unsafe { &*state }.turn_away(request));
            let early = request.and_then(turn_away);
            let slot = desk.post(request.filter(|_| early.is_none()));
            team.sync();
            serve(desk);
            team.sync();
            // SAFETY: as for the first copy.
            unsafe { copy(team.block, state, home) };
            let reply = slot.map(|slot| desk.read(slot)).or(early);
            team.sync();
            if let Some(next) = next {
                self.step_down(ticket, next);
            }
            reply
        })
    }

    /// Waits for the server's role, and returns the ticket that got it.
    #[inline(always)]
    fn claim(&self) -> u32 {
        let (ticket, ahead) = self.draw(Solo, 1);
        let slot = self.ring.slot(ticket);
        slot.expect(Stage::Free, ahead);
        if ahead != 0 {
            slot.write(Stage::Claim, &());
            slot.await_baton();
        }
        slot.free();
        ticket
    }

    /// Gives up the role that `ticket` got. `next` is the first word of the next ticket's slot, as
    /// it was some time ago.
    #[inline(always)]
    fn step_down(&self, ticket: u32, next: u64) {
        let slot = self.ring.slot(ticket.wrapping_add(1));
        if slot.is_posted(next) {
            // The count cannot reach zero, so nobody need wait for it, and one release serves.
            self.line.0.fetch_sub(1, Relaxed);
            slot.put_baton(next);
        } else if self.settle(Solo, 1, None) != 0 {
            slot.give_baton();
        }
    }
}
