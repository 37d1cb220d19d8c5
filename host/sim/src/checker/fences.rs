//! Fences, and the order of those that are `fence.sc`.
//!
//! The model puts these in some order, and each synchronizes with those after it. The order in
//! which they ran is one, and decides what loads can read. But it hides races: whoever fences late
//! would be ordered after everyone, by luck. So for races a fence follows another only if *news* of
//! that one can have reached its thread: through an atomic word, a barrier or a warp collective,
//! however weak. Otherwise the two could change places, with every read giving the same value.
//!
//! Where news cannot be followed, what came before the fence is [`Pinned`] to the order of the run.

use super::clock::{Clock, ThreadId, Time};
use super::event::{flags_of, is};
use super::{Actor, Checker, Thread, slots_of};
use crate::{Order, Scope};

/// The accesses for which fences count in the order in which they ran.
#[derive(Default)]
pub struct Pinned {
    clock: Clock,
    until: Time,
}

impl Pinned {
    pub fn holds(&self, thread: ThreadId, time: Time) -> bool {
        time <= self.until || self.clock.get(thread) >= time
    }
}

#[derive(Clone, Default)]
pub struct Block {
    /// What the block's `fence.sc` operations have released.
    released: Clock,
    /// In the first block of a cluster, the same for those that reach the whole cluster.
    released_in_cluster: Clock,
    /// The news that its exited threads had. A meeting that goes on without them learns it.
    left_behind: Clock,
}

impl Block {
    pub fn leave(&mut self, news: &Clock) {
        self.left_behind.join(news);
    }
}

/// What the `fence.sc` operations of the whole device have done.
#[derive(Default)]
pub struct Fences {
    /// What they have released.
    released: Clock,
    /// The time of the latest; 0 before the first.
    latest: Time,
    pub pinned: Pinned,
}

impl Fences {
    /// For an access that goes behind a store which ran earlier: that store's thread is gone, and
    /// the news cannot catch up with it.
    pub fn pin(&mut self, news: &Clock) {
        self.pinned.clock.join(news);
    }

    /// For an access that is allowed to race: it may carry any news, and leaves no record.
    pub fn pin_all(&mut self) {
        self.pinned.until = self.latest;
    }
}

impl Checker {
    pub fn fence(&mut self, actor: &Actor, order: Order, scope: Scope) {
        let fence = self.event(actor, is::FENCE | flags_of(order, scope, self.numbering.cluster));
        let Thread { past, news, fenced, since, .. } = &mut self.threads[actor.slot as usize];
        let (warp, lane) = (actor.thread / 32, 1 << (actor.thread % 32));
        if fence.is(is::ACQUIRE) {
            fenced.observed.acquire_into(past, &fence);
        }
        if fence.is(is::SEQ_CST) {
            let first = (actor.block_slot - actor.block_slot % self.numbering.cluster) as usize;
            let in_cluster = self.blocks[first].released_in_cluster.clone();
            let (in_block, on_device) = (
                &mut self.blocks[actor.block_slot as usize].released,
                &mut self.common.fences.released,
            );
            if fence.is(is::CLUSTER) {
                in_block.join(&in_cluster);
            }
            if fence.is(is::WIDE) {
                in_block.join(on_device);
            }
            past.fence(in_block, news, |clock| {
                clock.advance(self.height, warp, lane, self.common.now)
            });
            (*in_block, *news) = (past.as_run().clone(), past.forced().clone());
            if fence.is(is::WIDE) {
                *on_device = in_block.clone();
            }
            if fence.is(is::CLUSTER) {
                self.blocks[first].released_in_cluster = past.as_run().clone();
            }
            self.common.fences.latest = self.common.now;
        } else if fence.is(is::RELEASE) {
            past.advance(self.height, warp, lane, self.common.now);
        }
        if fence.is(is::RELEASE) {
            fenced.released.release(past, &fence);
        }
        self.common.now += 1;
        *since = self.common.now;
        self.journal(fence);
    }

    /// A meeting of the lanes in `masks`, which has a mask for each warp from the one whose first
    /// lane is `slot`. It orders no memory, but each of them learns what the others know.
    #[inline]
    pub fn meet(&mut self, slot: u32, masks: &[u32]) {
        if self.common.fences.latest == 0 {
            return;
        }
        let mut news = self.blocks[(slot / self.numbering.padded) as usize].left_behind.clone();
        slots_of(slot, masks).for_each(|slot| news.join(&self.threads[slot].news));
        slots_of(slot, masks).for_each(|slot| self.threads[slot].news = news.clone());
    }
}
