//! Finds data races by happens-before, under the PTX memory model.
//!
//! Two accesses race when they overlap, one writes, they are not *morally strong* (atomics of one
//! address and size, each with a scope that includes the other's thread), and neither precedes the
//! other in causality order. The checker also decides which store an atomic load reads.

mod asynchronous;
mod atomics;
mod backlog;
mod clock;
mod diagnose;
mod event;
mod fences;
mod launches;
mod location;
mod past;
mod proxies;
mod shadow;
mod shadows;
mod summary;
#[cfg(test)]
mod tests;

pub use asynchronous::{Begun, Heard, Left};
pub use atomics::AtomicAccess;
#[cfg(test)]
pub use clock::NODES_JOINED;
pub use clock::{ThreadId, Time};
pub use event::{Event, is};
pub use launches::Common;
pub use past::Numbering;

use crate::Cause;
use crate::model::{Word, lanes};
use crate::program::{Fatal, Origin};
use clock::Clock;
use event::Sites;
use location::Location;
use past::{Past, Viewpoint};
use rustc_hash::FxHashMap;
use shadows::Shadows;
use std::ops::Range;

/// The most threads, counted in whole warps, of a checked launch.
pub const MAX_THREADS: u64 = 1 << 28;
/// The most bytes that the buffers of a checked launch can have. The shadow takes seven times that.
pub const MAX_BYTES: u64 = 1 << 29;
/// The most unordered reads and atomic accesses that a launch can have on record.
const MAX_SPILLED: u64 = 1 << 27;
/// The most synchronizing operations of a launch, with room left for those between two looks.
const MAX_TIME: u64 = Time::MAX as u64 - (1 << 20);
/// How many synchronizing operations back the cause of a race can be traced.
const JOURNAL: usize = 1 << 19;

/// The thread that makes an operation.
#[derive(Clone, Copy)]
pub struct Actor {
    /// Its place among the resident threads.
    pub slot: u32,
    /// Its block's place among the resident blocks.
    pub block_slot: u32,
    pub thread: ThreadId,
    pub site: Origin,
    pub races_allowed: bool,
}

/// Two accesses that race.
pub struct Conflict {
    pub first: Event,
    pub second: Event,
    /// A byte that they share, as an offset in the shadow.
    pub offset: usize,
    /// What is wrong, if that needs no search.
    pub evident: Option<Cause>,
}

/// What is released to, or can be acquired by, operations of each scope.
#[derive(Clone, Default)]
pub struct Scoped {
    /// From the same block: an operation of any scope will do.
    block: Past,
    /// From the same cluster: both sides need at least cluster scope.
    cluster: Past,
    /// From any block: both sides need device scope.
    device: Past,
}

impl Scoped {
    fn is_empty(&self) -> bool {
        self.block.is_empty() && self.cluster.is_empty() && self.device.is_empty()
    }

    fn join(&mut self, other: &Scoped) {
        self.block.join(&other.block);
        self.cluster.join(&other.cluster);
        self.device.join(&other.device);
    }

    fn acquire_into(&self, past: &mut Past, operation: &Event) {
        if operation.is(is::WIDE) {
            past.join(&self.device);
        }
        if operation.is(is::CLUSTER) {
            past.join(&self.cluster);
        }
        past.join(&self.block);
    }

    /// `past` must hold all that was released here before.
    fn release(&mut self, past: &Past, operation: &Event) {
        self.block = past.clone();
        if operation.is(is::CLUSTER) {
            self.cluster = past.clone();
        }
        if operation.is(is::WIDE) {
            self.device = past.clone();
        }
    }
}

/// The halves of release and acquire patterns that a thread has begun.
#[derive(Default)]
struct Patterns {
    /// What its later atomic writes will release.
    released: Scoped,
    /// What its atomic reads have observed, for a later acquire to take.
    observed: Scoped,
}

#[derive(Default)]
struct Thread {
    past: Past,
    /// What came before the `fence.sc` operations that it may have heard of.
    news: Clock,
    /// The moment after its last synchronizing operation; 0 before the first.
    since: Time,
    /// The patterns that begin or end with a fence.
    fenced: Patterns,
    /// Those that begin or end with an operation on the same word.
    by_word: FxHashMap<Word, Patterns>,
}

/// The slots of the lanes in `masks`, which has a mask for each warp from the one at `first`.
fn slots_of(first: u32, masks: &[u32]) -> impl Iterator<Item = usize> {
    let warps = (first as usize..).step_by(32).zip(masks);
    warps.flat_map(|(warp, &mask)| lanes(mask).map(move |lane| warp + lane as usize))
}

/// Counts the records that searches look at, for the tests of how that grows.
#[inline]
fn tally(_records: usize) {
    #[cfg(test)]
    tests::LOOKED_AT.set(tests::LOOKED_AT.get() + _records);
}

pub struct Checker {
    numbering: Numbering,
    height: u32,
    threads: Vec<Thread>,
    /// By block slot, when its block started, and its fences.
    starts: Vec<Time>,
    blocks: Vec<fences::Block>,
    /// Among other launches: what its threads start with, and what those that have exited had.
    ends: Option<[Left; 2]>,
    proxies: proxies::Proxies,
    pub common: Common,
}

impl Checker {
    /// One for a launch that runs alone, with a shadow of this many `bytes`.
    pub fn new(
        numbering: Numbering,
        blocks: u64,
        block_slots: u32,
        bytes: usize,
    ) -> Result<Checker, Fatal> {
        let mut common = Common::default();
        common.shadows.add(bytes)?;
        common.numberings.push(numbering);
        let height = Clock::height(blocks * u64::from(numbering.padded / 32));
        Ok(Checker::with(common, numbering, height, block_slots))
    }

    fn with(common: Common, numbering: Numbering, height: u32, block_slots: u32) -> Checker {
        Checker {
            numbering,
            height,
            threads: (0..block_slots * numbering.padded).map(|_| Thread::default()).collect(),
            starts: vec![1; block_slots as usize],
            blocks: vec![fences::Block::default(); block_slots as usize],
            ends: None,
            proxies: Default::default(),
            common,
        }
    }

    /// `shared` is the block's shared memory, as offsets in the shadow.
    pub fn start_block(&mut self, block_slot: usize, shared: Range<usize>) {
        self.starts[block_slot] = self.common.now;
        self.blocks[block_slot] = fences::Block::default();
        self.proxies.start_block(block_slot);
        let (shadow, _, shared) = self.common.shadows.of(shared);
        shadow.clear(shared);
        if let Some([start, _]) = &self.ends {
            let padded = self.numbering.padded as usize;
            for thread in &mut self.threads[block_slot * padded..][..padded] {
                (thread.past, thread.news) = (start.past.clone(), start.news.clone());
            }
        }
    }

    #[inline]
    pub fn exit(&mut self, slot: u32) {
        let thread = &mut self.threads[slot as usize];
        if !thread.news.is_empty() {
            self.blocks[(slot / self.numbering.padded) as usize].leave(&thread.news);
        } else if thread.since == 0 {
            return;
        }
        if let Some([_, end]) = &mut self.ends {
            end.past.join(&thread.past);
            end.news.join(&thread.news);
        }
        *thread = Thread::default();
    }

    pub fn site(&self, event: &Event) -> Origin {
        self.common.sites.site(event.site)
    }

    /// What the launch has outgrown, if anything: its name, its size and the limit.
    pub fn outgrown(&self) -> Option<(&'static str, u64, u64)> {
        let sizes = [
            ("accesses on record", self.common.shadows.on_record() as u64, MAX_SPILLED),
            ("synchronizing operations", self.common.now.into(), MAX_TIME),
        ];
        sizes.into_iter().find(|(_, size, limit)| size > limit)
    }

    #[inline]
    fn event(&mut self, actor: &Actor, flags: u16) -> Event {
        let flags = if actor.races_allowed { flags | is::EXEMPT } else { flags };
        Event {
            thread: actor.thread,
            time: self.common.now,
            site: self.common.sites.id(actor.site),
            detail: 0,
            flags,
        }
    }

    fn journal(&mut self, event: Event) {
        if self.common.journal.len() == JOURNAL {
            self.common.journal.pop_front();
        }
        self.common.journal.push_back(event);
    }

    /// A plain access to these bytes of the shadow.
    pub fn plain(&mut self, actor: &Actor, bytes: Range<usize>, write: bool) -> Option<Conflict> {
        let mut access = self.event(actor, if write { is::WRITE } else { is::READ });
        let Thread { past, since, .. } = &self.threads[actor.slot as usize];
        // Any moment since then orders it alike, and the lanes of a warp mostly share this one.
        access.time = self.starts[actor.block_slot as usize].max(*since);
        let (numbering, height, pinned) = (self.numbering, self.height, &self.common.fences.pinned);
        let view = Viewpoint { thread: actor.thread, past, pinned, numbering, height };
        let (shadow, base, bytes) = self.common.shadows.of(bytes);
        let with_atomic = shadow.meet_words(&bytes, &access, &view);
        if actor.races_allowed {
            self.common.fences.pin_all();
            return None;
        }
        let earlier = shadow.plain_conflict(&bytes, write, &view).or(with_atomic);
        shadow.record(&bytes, &access, &view);
        earlier.map(|(first, offset)| Conflict {
            first,
            second: access,
            offset: base + offset,
            evident: None,
        })
    }

    /// A barrier among the lanes in `masks`, which has a mask for each warp from the one whose
    /// first lane is `slot` among the resident threads and `thread` in the launch.
    pub fn barrier(&mut self, slot: u32, thread: ThreadId, masks: &[u32]) {
        self.meet(slot, masks);
        let mut merged = Past::default();
        slots_of(slot, masks).for_each(|slot| merged.join(&self.threads[slot].past));
        for (warp, &mask) in (0..).zip(masks).filter(|(_, mask)| **mask != 0) {
            merged.advance(self.height, thread / 32 + warp, mask, self.common.now);
            let (thread, time) = (thread + warp * 32, self.common.now);
            self.journal(Event { thread, time, site: 0, detail: mask, flags: is::BARRIER });
        }
        self.common.now += 1;
        slots_of(slot, masks).for_each(|slot| {
            let thread = &mut self.threads[slot];
            (thread.past, thread.since) = (merged.clone(), self.common.now);
        });
    }

    /// The atomic operation that last changed the word at this offset in the shadow.
    pub fn last_change(&self, offset: usize) -> Option<Event> {
        let (shadow, offset) = self.common.shadows.at(offset)?;
        let words = shadow.words_if_any(offset).iter();
        words.filter(|word| word.bytes.contains(&offset)).find_map(|word| word.last_change)
    }
}
