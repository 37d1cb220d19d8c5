//! Says who waits for what, in a launch that cannot go on.

use super::grid::Who;
use super::phases::Bytes;
use super::scene::Scene;
use super::threads::State;
use crate::model::lanes;
use crate::program::{Atomic, Collective, Fatal, Op, Slot};
use crate::{Awaited, Exited, Fault, Stuck};
use rustc_hash::FxHashMap;

/// How many of the blocks that never started, or have ended, a report lists.
const LISTED_BLOCKS: usize = 1024;

impl Scene<'_> {
    /// Whether only another thread can let this one go on.
    pub fn blocked(&self, slot: Slot) -> bool {
        match self.threads[slot].state {
            State::Absent | State::Meeting => true,
            State::Answered(_) | State::Asking => false,
            State::Parked => matches!(
                self.threads.request(slot).op,
                Op::Atomic { word, action: Atomic::Wait(until), .. } if !until.holds(word.get())
            ),
        }
    }

    /// `looping` has the threads that still run.
    pub fn deadlock(&self, looping: &FxHashMap<Slot, bool>) -> Fatal {
        if let Some(mismatch) = self.mismatch().filter(|_| looping.is_empty()) {
            return Box::new(mismatch);
        }
        let mut unstarted: Vec<u64> = self.grid.waiting_blocks().take(LISTED_BLOCKS).collect();
        unstarted.sort_unstable();
        let (mut exited, mut live) = (Vec::new(), Vec::new());
        for block_slot in 0..self.grid.opened() {
            let threads = self.exited_from(block_slot);
            if threads.len() < self.grid.shape.block_threads as usize {
                live.push(self.grid.who(self.grid.shape.slots_of(block_slot).start).ordinal);
                let block = self.grid.block_in(block_slot);
                exited.extend((!threads.is_empty()).then_some(Exited { block, threads }));
            }
        }
        live.sort_unstable();
        let ended = self.grid.started_blocks().filter(|(n, _)| live.binary_search(n).is_err());
        let mut ended: Vec<u64> = ended.map(|(_, block)| block).take(LISTED_BLOCKS).collect();
        ended.sort_unstable();
        Box::new(Fault::Deadlock {
            stuck: self.stuck(|slot| looping.contains_key(&slot)),
            unstarted_blocks: self.grid.unstarted(),
            unstarted,
            ended,
            exited,
        })
    }

    /// Two lanes that wait at the same kind of collective, one for the other, and do not meet.
    fn mismatch(&self) -> Option<Fault> {
        let meeting = |slot: Slot| match (self.threads[slot].state, self.threads[slot].request?.op)
        {
            (State::Meeting, Op::Warp { mask, collective }) => Some((mask, collective)),
            _ => None,
        };
        (0..self.grid.shape.slots()).find_map(|slot| {
            let (mask, ours) = meeting(slot)?;
            let operation = ours.name();
            lanes(self.meetings.awaited_by(slot)).map(|lane| slot & !31 | lane).find_map(|other| {
                let (other_mask, theirs) = meeting(other).filter(|m| m.1.name() == operation)?;
                let by = [slot, other].map(|slot| self.asking(slot));
                Some(if ours.meets(theirs) {
                    Fault::MaskMismatch { operation, by, masks: [mask, other_mask] }
                } else {
                    let qualifiers = [ours.qualifiers(), theirs.qualifiers()];
                    Fault::UnlikeCollectives { operation, by, qualifiers }
                })
            })
        })
    }

    /// The live threads, grouped by block, line and what they wait for.
    pub fn stuck(&self, ran: impl Fn(Slot) -> bool) -> Vec<Stuck> {
        let mut all = Vec::new();
        for block_slot in 0..self.grid.opened() {
            let block = self.grid.block_in(block_slot);
            let mut groups = FxHashMap::default();
            for slot in self.grid.shape.slots_of(block_slot) {
                let thread = &self.threads[slot];
                let Some(request) = thread.request.filter(|_| thread.state != State::Absent) else {
                    continue;
                };
                // What tells this wait from others at the same line: an address or a warp.
                let polled = thread.polling.spinning().filter(|_| ran(slot));
                let (site, word, warp) = match (request.op, polled) {
                    (Op::Atomic { word, action: Atomic::Wait(_), .. }, _) => {
                        (request.site, Some(word.address()), 0)
                    }
                    (Op::Split { word, .. }, _) => (request.site, Some(word.address()), 0),
                    (_, Some((word, site))) => (site, Some(word.address()), 0),
                    (Op::Atomic { word, .. }, _) => (request.site, Some(word.address()), 0),
                    (Op::Plain { address, write: false, .. }, _) => {
                        (request.site, Some(address), 0)
                    }
                    (Op::Warp { mask, .. }, _) if self.meetings.awaited_by(slot) != 0 => {
                        (request.site, None, u64::from(slot / 32) << 32 | u64::from(mask))
                    }
                    _ => (request.site, None, 0),
                };
                let source = (self.sources)(site);
                let group = *groups.entry((source.clone(), word, warp)).or_insert_with(|| {
                    let awaited = word.map_or_else(
                        || self.awaited_threads(slot),
                        |at| self.awaited_word(slot, at),
                    );
                    all.push(Stuck { block, threads: Vec::new(), source, awaited });
                    all.len() - 1
                });
                all[group].threads.push(self.grid.shape.index_of(slot));
            }
        }
        all.sort_by_key(|stuck| [stuck.block[2], stuck.block[1], stuck.block[0]]);
        all
    }

    fn awaited_word(&self, slot: Slot, address: usize) -> Awaited {
        let place = self.space.place(address);
        if let Some([expected, copied]) = self.phases.last_bytes(address).and_then(Bytes::lack) {
            return Awaited::Bytes { place, expected, copied };
        }
        if let Some(word) = self.phases.word(address) {
            let has_exited = |who: Who| {
                self.grid.find(who).is_none_or(|slot| self.threads[slot].state == State::Absent)
            };
            // One thread stands for the rest, and a large barrier is asked about by every block.
            let last = self.phases.last_arrivals(address).iter().take(LISTED_BLOCKS);
            let gone = last.copied().find(|&(who, _)| has_exited(who));
            let gone = gone.map(|(who, site)| self.thread_at(who, site));
            let (arrived, expected) = (word.arrived(), word.expected());
            return Awaited::Arrivals { place, arrived, expected, gone };
        }
        // A lock may name either half of its 8-byte word.
        let mut holders = self.holders.of(address);
        if holders.is_empty() && place == self.space.place(address & !7) {
            holders = self.holders.of(address & !7);
        }
        let checked = self.checker.zip(self.space.locate(address, 1));
        let last_change =
            checked.and_then(|(checker, span)| checker.last_change(span.shadow.start));
        Awaited::Word {
            place,
            spinning: !self.blocked(slot) || self.threads[slot].state == State::Meeting,
            holders: holders.iter().map(|holder| self.thread_at(holder.who, holder.site)).collect(),
            last_writer: last_change.map(|event| self.author(&event)),
        }
    }

    fn awaited_threads(&self, slot: Slot) -> Awaited {
        let shape = self.grid.shape;
        let at_barrier = |slot: Slot| {
            self.threads[slot].state == State::Meeting
                && matches!(self.threads.request(slot).op, Op::BlockBarrier { .. })
        };
        match self.threads.request(slot).op {
            _ if self.threads[slot].state != State::Meeting => Awaited::Nothing,
            Op::Warp { collective: Collective::Named(named), .. }
                if self.meetings.awaited_by(slot) == 0 =>
            {
                let arrived = self.named.arrived(shape.block_slot(slot), named.id);
                Awaited::Arrivals { place: None, arrived, expected: named.threads, gone: None }
            }
            Op::Warp { collective: Collective::Cluster(_), .. }
                if self.meetings.awaited_by(slot) == 0 =>
            {
                let is_missing = |slot: Slot| {
                    self.threads[slot].state != State::Absent && !self.clusters.has_arrived(slot)
                };
                let peers = shape.cluster_of(shape.block_slot(slot));
                let missing = peers.filter(|&peer| shape.slots_of(peer).any(is_missing));
                Awaited::Cluster { blocks: missing.map(|peer| self.grid.block_in(peer)).collect() }
            }
            Op::Warp { collective, .. } => Awaited::Lanes {
                operation: collective.name(),
                warp: shape.index_of(slot) / 32,
                lanes: self.meetings.awaited_by(slot),
            },
            _ => {
                let live = |&slot: &Slot| self.threads[slot].state != State::Absent;
                let others = shape.slots_of(shape.block_slot(slot)).filter(live);
                let missing = others.filter(|&slot| !at_barrier(slot));
                Awaited::Barrier { threads: missing.map(|slot| shape.index_of(slot)).collect() }
            }
        }
    }
}
