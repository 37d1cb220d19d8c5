//! What callers and servers wait for in a slot, and how the baton passes through one.

use super::Combine;
use super::crew::{Crew, WarpCrew};
use super::ring::{KIND, Messages, Ring, Slot, Stage, TAG};
use crate::arch::{self, Until};
use crate::atomic::{Acquire, Relaxed, Release};
use crate::backoff::Backoff;

impl<T: Combine, const SLOTS: usize> Slot<'_, T, SLOTS> {
    /// Waits until every word is at `stage`, with `ahead` requests known to come first.
    #[inline(always)]
    pub(super) fn expect(&self, stage: Stage, ahead: u32) -> Messages<T, SLOTS, false> {
        loop {
            let mut run = self.read();
            if run.is(stage) {
                return run;
            }
            run.set_word(0, self.wait(Until::Equal { mask: TAG, value: self.tag(stage) }, ahead));
            if Ring::<T, SLOTS>::WORDS == 1 {
                return run;
            }
            self.look_again();
        }
    }

    /// Ends a turn of a loop that waits for the first word, and may find the others behind it. A time
    /// limit can stop the loop here.
    #[inline(always)]
    pub(super) fn look_again(&self) {
        if Ring::<T, SLOTS>::WORDS > 1 {
            arch::idle(|| (), || ());
        }
    }

    #[inline(always)]
    pub(super) fn wait_while(&self, stage: Stage, ahead: u32) {
        self.wait(Until::Differs { mask: TAG, value: self.tag(stage) }, ahead);
    }

    #[inline(always)]
    fn wait(&self, until: Until, ahead: u32) -> u64 {
        let mut backoff = Backoff::behind_requests(ahead);
        self.word(0).wait(until, Relaxed, |_| backoff.next())
    }

    #[inline(always)]
    pub(super) fn await_free(&self, crew: WarpCrew, ahead: u32) {
        let free = Until::Equal { mask: TAG, value: self.tag(Stage::Free) };
        self.watch(crew, free, ahead, |contents| contents.is(Stage::Free));
    }

    /// Waits for a reply or the baton, and returns the leader's view of it.
    #[inline(always)]
    pub(super) fn await_answer(&self, crew: WarpCrew, ahead: u32) -> Messages<T, SLOTS, false> {
        let answered = Until::Differs { mask: TAG, value: self.tag(Stage::Merged) };
        self.watch(crew, answered, ahead, |it| it.is(Stage::Reply) || it.word_is(0, Stage::Baton))
    }

    /// The leader looks until it `is_done`, for which `until` must hold of the first word. All go
    /// round with it, since a warp whose leader waited alone stays apart afterwards.
    #[inline(always)]
    fn watch(
        &self,
        crew: WarpCrew,
        until: Until,
        ahead: u32,
        is_done: impl Fn(&Messages<T, SLOTS, false>) -> bool,
    ) -> Messages<T, SLOTS, false> {
        let mut backoff = Backoff::behind_requests(ahead);
        loop {
            let contents = if crew.leads() { self.read() } else { self.blank() };
            if crew.ballot(crew.leads() && is_done(&contents)) != 0 {
                return contents;
            }
            let park = || _ = crew.leads().then(|| self.wait(until, 0));
            arch::idle(|| arch::sleep(backoff.next()), park);
        }
    }

    /// The first word.
    #[inline(always)]
    pub(super) fn look(&self) -> u64 {
        self.word(0).load(Relaxed)
    }

    #[inline(always)]
    fn posted(&self) -> Until {
        Until::Equal { mask: u64::from(!KIND) << 32, value: self.tag(Stage::Request) }
    }

    /// Whether a first word shows that the slot's caller has posted, at any stage.
    #[inline(always)]
    pub(super) fn is_posted(&self, word: u64) -> bool {
        self.posted().holds(word)
    }

    /// Waits for that, and returns the word.
    #[inline(always)]
    pub(super) fn await_posted(&self) -> u64 {
        self.wait(self.posted(), 0)
    }

    /// Waits for that, and tells whether it is an ordinary request.
    #[inline(always)]
    pub(super) fn await_request(&self) -> bool {
        self.await_posted() & TAG == self.tag(Stage::Request)
    }

    /// Makes this slot's caller the server, once it has posted.
    #[inline(always)]
    pub(super) fn give_baton(&self) {
        self.put_baton(self.await_posted());
    }

    /// The same, given the first word that it `posted`.
    #[inline(always)]
    pub(super) fn put_baton(&self, posted: u64) {
        self.word(0).store(posted & !TAG | self.tag(Stage::Baton), Release);
    }

    /// Acquires the state from the last server, and returns the first word. It never sleeps: at
    /// most one thread of a block waits long here, on a word of its own, and all others wait for it.
    #[inline(always)]
    pub(super) fn await_baton(&self) -> u64 {
        let baton = Until::Equal { mask: TAG, value: self.tag(Stage::Baton) };
        self.word(0).wait(baton, Acquire, |_| 0)
    }

    /// The same, and makes the slot an ordinary request again.
    #[inline(always)]
    pub(super) fn take_baton(&self) {
        self.word(0).store(self.await_baton() & !TAG | self.tag(Stage::Request), Relaxed);
    }
}
