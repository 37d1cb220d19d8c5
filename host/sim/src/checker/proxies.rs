//! What bulk copies and pushes are ordered after.
//!
//! A bulk copy reaches memory through the *async proxy*. It follows an ordinary access only if a proxy
//! fence of its block lies between them. The way back needs none: the copy's end stands for one.
//!
//! A *push* is a store to a peer that the peer's barrier counts. A GPU does not hold it back for the
//! earlier writes of its thread, so to see it arrive orders none of those. It only shows that its thread
//! had got that far, which lets a later push take the place of what that thread had read.

use super::clock::{ThreadId, Time};
use super::past::Past;
use super::{Actor, Begun, Checker};
use crate::program::Memories;
use rustc_hash::FxHashMap;

/// How many of a thread's fences a copy can follow.
const KEPT: usize = 8;

struct Fence {
    memories: Memories,
    time: Time,
    past: Past,
}

#[derive(Default)]
struct Block {
    /// By thread, the latest last.
    fences: FxHashMap<ThreadId, Vec<Fence>>,
    /// By thread, how far the senders had got of the pushes that it has seen arrive.
    senders: FxHashMap<ThreadId, Past>,
}

/// By slot, the blocks that have anything.
#[derive(Default)]
pub struct Proxies(FxHashMap<u32, Block>);

impl Proxies {
    #[inline]
    pub fn start_block(&mut self, block_slot: usize) {
        if !self.0.is_empty() {
            self.0.remove(&(block_slot as u32));
        }
    }
}

impl Checker {
    pub fn proxy_fence(&mut self, actor: &Actor, memories: Memories) {
        let Begun { past, time, .. } = self.begin_copy(actor);
        let block = self.proxies.0.entry(actor.block_slot).or_default();
        let fences = block.fences.entry(actor.thread).or_default();
        fences.drain(..fences.len().saturating_sub(KEPT - 1));
        fences.push(Fence { memories, time, past });
    }

    pub fn begin_bulk_copy(&mut self, actor: &Actor) -> Begun {
        let begun = self.begin_copy(actor);
        let start = self.ends.as_ref().map(|[start, _]| start.past.clone()).unwrap_or_default();
        let fenced = [false, true].map(|is_shared| {
            let mut fenced = start.clone();
            let block = self.proxies.0.get(&actor.block_slot);
            for (&thread, fences) in block.into_iter().flat_map(|block| &block.fences) {
                let counts =
                    |it: &&Fence| it.memories.has(is_shared) && begun.follows(thread, it.time);
                fences.iter().rfind(counts).into_iter().for_each(|fence| fenced.join(&fence.past));
            }
            fenced
        });
        Begun { fenced: Some(fenced), ..begun }
    }

    pub fn begin_push(&mut self, actor: &Actor) -> Begun {
        let mut begun = self.begin_copy(actor);
        let block = self.proxies.0.get(&actor.block_slot);
        let senders = block.and_then(|block| block.senders.get(&actor.thread));
        senders.into_iter().for_each(|senders| begun.past.join(senders));
        begun
    }

    /// The thread has seen this push arrive.
    pub fn receive_push(&mut self, actor: &Actor, push: &Begun) {
        let block = self.proxies.0.entry(actor.block_slot).or_default();
        block.senders.entry(actor.thread).or_default().join(&push.past);
    }
}
