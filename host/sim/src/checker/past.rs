//! What a thread is ordered after.

use super::clock::{Clock, ThreadId, Time};
use super::fences::Pinned;
use crate::Scope;
use std::ops::Range;

/// Two clocks, which differ only once a `fence.sc` is behind their owner: see [`super::fences`].
#[derive(Clone, Default)]
pub struct Past {
    /// With those fences ordered as they ran.
    as_run: Clock,
    /// With them ordered only where they have to be. Empty while it would be the same.
    forced: Clock,
}

impl From<Clock> for Past {
    fn from(as_run: Clock) -> Past {
        Past { as_run, forced: Clock::default() }
    }
}

impl Past {
    pub fn is_empty(&self) -> bool {
        self.as_run.is_empty()
    }

    pub fn as_run(&self) -> &Clock {
        &self.as_run
    }

    /// Whether, as run, it has all that `thread` did up to `time`.
    pub fn holds(&self, thread: ThreadId, time: Time) -> bool {
        self.as_run.get(thread) >= time
    }

    pub fn forced(&self) -> &Clock {
        if self.forced.is_empty() { &self.as_run } else { &self.forced }
    }

    /// The clocks that must both hold an access for it to be ordered: one, or two.
    pub fn clocks(&self) -> impl Iterator<Item = &Clock> {
        std::iter::once(&self.as_run).chain(Some(&self.forced).filter(|clock| !clock.is_empty()))
    }

    /// See [`Clock::advance`].
    pub fn advance(&mut self, height: u32, warp: u32, lanes: u32, now: Time) {
        self.as_run.advance(height, warp, lanes, now);
        if !self.forced.is_empty() {
            self.forced.advance(height, warp, lanes, now);
        }
    }

    /// See [`Clock::descends_from`].
    pub fn descends_from(&self, other: &Past) -> bool {
        self.as_run.descends_from(&other.as_run) && self.forced().descends_from(other.forced())
    }

    #[inline]
    pub fn join(&mut self, other: &Past) {
        // Most joins bring nothing new, and see that at a glance.
        if !(other.is_empty() || (self.as_run.is(&other.as_run) && self.forced.is(&other.forced))) {
            self.join_unlike(other);
        }
    }

    fn join_unlike(&mut self, other: &Past) {
        if !(self.forced.is_empty() && other.forced.is_empty()) {
            self.forced = self.forced().clone();
            self.forced.join(other.forced());
        }
        self.as_run.join(&other.as_run);
    }

    /// See [`Clock::gather`].
    #[inline]
    pub fn gather(&mut self, so_far: &Past) {
        if !(self.forced.is_empty() && so_far.forced.is_empty()) {
            self.forced = self.forced().clone();
            self.forced.gather(so_far.forced());
        }
        self.as_run.gather(&so_far.as_run);
    }

    /// Passes a `fence.sc`, which ran after those that released `ran` and has to follow those of
    /// `news`. `advance` adds the fence itself to a clock.
    pub fn fence(&mut self, ran: &Clock, news: &Clock, advance: impl Fn(&mut Clock)) {
        self.forced = self.forced().clone();
        for (clock, earlier) in [(&mut self.as_run, ran), (&mut self.forced, news)] {
            clock.join(earlier);
            advance(clock);
        }
    }
}

/// How a launch numbers its threads.
#[derive(Clone, Copy)]
pub struct Numbering {
    pub first: ThreadId,
    /// The threads of a block, rounded up to whole warps.
    pub padded: u32,
    /// The blocks of a cluster, which have neighbouring numbers and slots.
    pub cluster: u32,
}

/// A block or a cluster. No other launch has its number, nor its slot.
#[derive(Clone, Copy, Default)]
pub struct Unit {
    pub number: u32,
    pub slot: u32,
}

/// A thread's block, and its cluster.
pub type Home = [Unit; 2];

impl Numbering {
    /// A number that no other block has, if the thread is of this launch. If not, none of its blocks'.
    #[inline]
    pub fn block_of(self, thread: ThreadId) -> u32 {
        self.first.wrapping_add(thread.wrapping_sub(self.first) / self.padded)
    }

    /// The numbers of the blocks in the cluster of this one.
    #[inline]
    pub fn cluster_of(self, block: u32) -> Range<u32> {
        let start = block - self.rank(block - self.first);
        start..start + self.cluster
    }

    #[inline]
    fn rank(self, block: u32) -> u32 {
        if self.cluster == 1 { 0 } else { block % self.cluster }
    }

    /// A cluster goes by its first block.
    #[inline]
    pub fn home(self, thread: ThreadId, block_slot: u32) -> Home {
        let (number, slot) = (self.block_of(thread), self.first + block_slot);
        [0, self.rank(block_slot)].map(|rank| Unit { number: number - rank, slot: slot - rank })
    }

    /// The narrowest scope of `thread`, which is of this launch, that includes `other`.
    #[inline]
    pub fn scope_between(self, thread: ThreadId, other: ThreadId) -> Scope {
        match [thread, other].map(|thread| self.block_of(thread)) {
            [own, block] if own == block => Scope::Block,
            [own, block] if self.cluster_of(own).contains(&block) => Scope::Cluster,
            _ => Scope::Device,
        }
    }

    /// The threads of the block that has this one.
    pub fn around(self, thread: ThreadId) -> Range<ThreadId> {
        let start = thread - (thread - self.first) % self.padded;
        start..start + self.padded
    }
}

/// One thread's view of the accesses before its own.
pub struct Viewpoint<'a> {
    pub thread: ThreadId,
    pub past: &'a Past,
    pub pinned: &'a Pinned,
    pub numbering: Numbering,
    /// The height of the launch's clocks.
    pub height: u32,
}

impl Viewpoint<'_> {
    /// Whether an access is ordered before this thread's in this run, which decides what it reads.
    #[inline]
    pub fn sees(&self, thread: ThreadId, time: Time) -> bool {
        thread == self.thread || self.past.as_run.get(thread) >= time
    }

    /// Whether it is so in any order of the fences that fits the run, which decides races.
    #[inline]
    pub fn follows(&self, thread: ThreadId, time: Time) -> bool {
        thread == self.thread || self.synchronized_with(thread, time)
    }

    /// The same, leaving program order aside.
    #[inline]
    pub fn synchronized_with(&self, thread: ThreadId, time: Time) -> bool {
        let Past { as_run, forced } = self.past;
        as_run.get(thread) >= time
            && (forced.is_empty() || forced.get(thread) >= time || self.pinned.holds(thread, time))
    }
}
