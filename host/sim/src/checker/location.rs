//! One atomic word: its recent stores, what each of them released, and who accessed it.

use super::asynchronous::COPY;
use super::clock::{Clock, Time};
use super::event::{Event, is};
use super::past::{Home, Past, Unit, Viewpoint};
use super::summary::{LONG, Summary};
use super::{Scoped, tally};
use crate::Scope;
use fastrand::Rng;
use rustc_hash::FxHashMap;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

/// How many of a word's stores a load can choose from.
const STORES: usize = 8;
/// A store that this many accesses to its word have followed is no longer read in preference to
/// the newest.
const STALE_ACCESSES: usize = 64;
/// When a word has this many accesses on record, it forgets the older half.
const ACCESSES: usize = 1 << 20;

#[derive(Default)]
pub struct Store {
    pub value: u64,
    /// 0 for what the word held before its first atomic store, or after any other write.
    pub time: Time,
    pub home: Home,
    pub flags: u16,
    /// What this store itself releases to its own block, and to its cluster.
    pub to_home: [Past; 2],
    /// What it and the stores that it continues release to the device.
    pub to_device: Past,
    /// What its thread had heard of fences.
    pub news: Clock,
}

impl Store {
    /// Whether it is a read-modify-write that passes on what the store before it released.
    fn continues(&self) -> bool {
        self.flags & is::OBSERVING != 0
    }

    pub fn morally_strong_with(&self, access: &Event, home: Home) -> bool {
        let shares = |level: usize| self.home[level].number == home[level].number;
        let both = self.flags & access.flags;
        self.time != 0
            && (shares(0) || both & is::WIDE != 0 || (shares(1) && both & is::CLUSTER != 0))
    }
}

#[derive(Default)]
pub struct Location {
    /// Offsets in the shadow.
    pub bytes: Range<usize>,
    /// In coherence order.
    pub stores: VecDeque<Store>,
    /// By level and slot, the block or cluster there and what it released in the stores that
    /// `stores[0]` continues.
    dropped: FxHashMap<(u8, u32), (u32, Past)>,
    /// The atomic accesses since the last plain write, oldest first.
    accesses: Vec<Event>,
    /// The lowest and highest block among `accesses`, their narrowest scope, and whether any writes.
    blocks: (u32, u32),
    narrowest: Option<Scope>,
    any_write: bool,
    /// A past that is ordered after every write in `accesses`.
    after_writes: Past,
    /// Of `accesses`, by whether only the writes count, and whether only those below device scope do.
    summaries: Option<Box<[[Summary; 2]; 2]>>,
    /// What the threads that accessed it had heard of fences.
    news: Clock,
    pub last_change: Option<Event>,
}

impl Location {
    pub fn new(bytes: Range<usize>) -> Location {
        Location { bytes, ..Location::default() }
    }

    /// Roughly its memory, in accesses.
    pub fn weight(&self) -> usize {
        24 + self.accesses.len()
    }

    pub fn overlaps(&self, bytes: &Range<usize>) -> bool {
        self.bytes.start < bytes.end && bytes.start < self.bytes.end
    }

    /// Something other than an atomic store of the same size wrote to the word. If that
    /// `stands_for_accesses`, whatever races with those races with it too.
    pub fn overwritten(&mut self, stands_for_accesses: bool) {
        self.stores.clear();
        self.last_change = None;
        if stands_for_accesses {
            self.accesses.clear();
            self.summaries = None;
        }
    }

    /// Makes sure that the newest store is the one whose value the memory holds.
    pub fn settle(&mut self, value: u64) {
        if self.stores.back().is_none_or(|newest| newest.value != value) {
            self.stores.clear();
            self.dropped.clear();
            self.stores.push_back(Store { value, ..Store::default() });
        }
    }

    /// The oldest store that coherence lets this thread read: it may not go behind one that was
    /// written, or read, by an access that it is ordered after.
    fn floor(&self, view: &Viewpoint) -> usize {
        let newest = self.stores.len() - 1;
        let recent = &self.accesses[self.accesses.len().saturating_sub(STALE_ACCESSES)..];
        let horizon = recent.first().map_or(Time::MAX, |access| access.time);
        let binds = |store: &Store| {
            let touches =
                |access: &&Event| access.time == store.time || access.detail == store.time;
            let later = recent.iter().rev().take_while(|access| access.time >= store.time);
            store.time < horizon
                || later.filter(touches).any(|access| view.sees(access.thread, access.time))
        };
        (1..=newest).rev().find(|&index| binds(&self.stores[index])).unwrap_or(0)
    }

    /// Picks a store for a load to read, among those whose value is `acceptable`.
    pub fn pick_stale(
        &self,
        view: &Viewpoint,
        rng: &mut Rng,
        acceptable: impl Fn(u64) -> bool,
    ) -> usize {
        let newest = self.stores.len() - 1;
        if newest == 0 || rng.bool() {
            return newest;
        }
        let floor = self.floor(view);
        let index = rng.u32(floor as u32..=newest as u32) as usize;
        let index = if index == newest { floor } else { index };
        if acceptable(self.stores[index].value) { index } else { newest }
    }

    /// Picks the place in coherence order of a store or a read-modify-write. It may go
    /// before stores that its thread is not ordered after, and then it is overwritten at once.
    pub fn pick_place(&self, view: &Viewpoint, rng: &mut Rng) -> usize {
        let end = self.stores.len();
        if end == 1 || rng.u32(..4) != 0 {
            return end;
        }
        let floor = self.floor(view);
        let index = rng.u32(floor as u32 + 1..=(floor + 1).max(end - 1) as u32) as usize;
        // Nothing comes between a read-modify-write and the store that it read.
        (index..end).find(|&index| self.stores[index].flags & is::READ == 0).unwrap_or(end)
    }

    /// What a thread of `home` can acquire by observing the store at `index`.
    pub fn released(&self, index: usize, home: Home, has_clusters: bool) -> Scoped {
        let within = |level: usize| {
            let (mut released, Unit { number, slot }) = (Past::default(), home[level]);
            for store in self.stores.range(..=index).rev() {
                if store.home[level].number == number {
                    released.join(&store.to_home[level]);
                }
                if !store.continues() {
                    return released;
                }
            }
            let dropped = self.dropped.get(&(level as u8, slot)).filter(|it| it.0 == number);
            dropped.into_iter().for_each(|(_, past)| released.join(past));
            released
        };
        let cluster = if has_clusters { within(1) } else { Past::default() };
        Scoped { block: within(0), cluster, device: self.stores[index].to_device.clone() }
    }

    /// Passes news of fences on, for an access that comes after the store at `index`: a read
    /// follows that store, and a write the reads too.
    #[inline]
    pub fn share_news(&mut self, news: &mut Clock, index: usize, write: bool) {
        if self.news.is_empty() && news.is_empty() {
            return;
        }
        news.join(if write { &self.news } else { &self.stores[index].news });
        self.news.join(news);
    }

    pub fn insert(&mut self, index: usize, mut store: Store) {
        if store.continues() {
            store.to_device.gather(&self.stores[index - 1].to_device);
        }
        if self.stores.len() < STORES {
            return self.stores.insert(index, store);
        }
        let oldest = self.stores.pop_front().expect("there are stores");
        self.stores.insert(index - 1, store);
        if !self.stores[0].continues() {
            return self.dropped.clear();
        }
        let levels = (0..).zip(oldest.home).zip(oldest.to_home);
        for ((level, unit), released) in levels.filter(|(_, released)| !released.is_empty()) {
            let (number, past) = self.dropped.entry((level, unit.slot)).or_default();
            if *number == unit.number {
                past.join(&released);
            } else {
                (*number, *past) = (unit.number, released);
            }
        }
    }

    pub fn record(&mut self, access: Event, block: u32) {
        if self.accesses.is_empty() {
            (self.blocks, self.narrowest, self.any_write) = ((block, block), None, false);
        } else if self.accesses.len() == ACCESSES {
            self.accesses.drain(..ACCESSES / 2);
            self.summaries = None;
        }
        self.blocks = (self.blocks.0.min(block), self.blocks.1.max(block));
        self.narrowest = Some(self.narrowest.unwrap_or(Scope::Device).min(access.scope()));
        if access.is(is::WRITE) {
            (self.any_write, self.after_writes) = (true, Past::default());
        }
        self.accesses.push(access);
    }

    /// Whether the summaries show that nothing in a long record races with `access`.
    fn surely_precedes(&mut self, access: &Event, same_word: bool, view: &Viewpoint) -> bool {
        let (only_writes, only_narrow) = (!access.is(is::WRITE), same_word && access.is(is::WIDE));
        let could_race = |earlier: &Event| {
            let harmless = earlier.is(is::EXEMPT)
                || (only_writes && !earlier.is(is::WRITE))
                || (only_narrow && earlier.is(is::WIDE));
            (!harmless).then_some((earlier.thread, earlier.time))
        };
        let excused = if same_word {
            view.numbering.around(view.thread)
        } else {
            view.thread..view.thread + 1
        };
        let summaries = self.summaries.get_or_insert_default();
        let summary = &mut summaries[usize::from(only_writes)][usize::from(only_narrow)];
        summary.precedes(view, &self.accesses, could_race, excused)
    }

    /// An earlier access to this word that races with `access`. `same_word` says that it is an
    /// atomic access of this word's address and size.
    pub fn conflict(&mut self, access: &Event, same_word: bool, view: &Viewpoint) -> Option<Event> {
        let block = view.numbering.block_of(access.thread & !COPY);
        let all_strong = self.blocks == (block, block)
            || match self.narrowest.unwrap_or(Scope::Device).min(access.scope()) {
                Scope::Block => false,
                Scope::Cluster => {
                    let cluster = view.numbering.cluster_of(block);
                    cluster.start <= self.blocks.0 && self.blocks.1 < cluster.end
                }
                _ => true,
            };
        let no_write_in_the_way = !self.any_write || view.past.descends_from(&self.after_writes);
        if (same_word && all_strong) || (!access.is(is::WRITE) && no_write_in_the_way) {
            return None;
        }
        if self.accesses.len() >= LONG && self.surely_precedes(access, same_word, view) {
            return None;
        }

        // A write also precedes whatever a read that observed it precedes, directly or through
        // read-modify-writes. Going back in time, those reads turn up before the write does.
        let mut observed = BinaryHeap::new();
        let mut by_clock_alone = !same_word;
        for earlier in self.accesses.iter().rev() {
            tally(1);
            let mut was_observed = false;
            while observed.peek().is_some_and(|&time| time >= earlier.time) {
                was_observed |= observed.pop() == Some(earlier.time);
            }
            let mut ordered = was_observed || view.synchronized_with(earlier.thread, earlier.time);
            if !ordered && earlier.thread == access.thread {
                (ordered, by_clock_alone) = (true, false);
            }
            if ordered {
                if earlier.is(is::OBSERVING) && (was_observed || !earlier.is(is::REDUCTION)) {
                    observed.push(earlier.detail);
                }
                continue;
            }
            let strong = same_word
                && earlier.scope().min(access.scope())
                    >= view.numbering.scope_between(access.thread, earlier.thread);
            if access.is(is::ATOMIC)
                && (earlier.flags | access.flags) & is::WIDENED != 0
                && !same_word
            {
                by_clock_alone = false;
                continue;
            }
            if (earlier.flags | access.flags) & is::WRITE != 0 && !strong && !earlier.is(is::EXEMPT)
            {
                return Some(*earlier);
            }
        }
        if by_clock_alone {
            self.after_writes = view.past.clone();
        }
        None
    }
}
