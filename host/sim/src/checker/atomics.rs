//! Atomic operations: which store each reads, what it acquires and releases, and what it races with.

use super::event::{Event, flags_of, is};
use super::location::Store;
use super::past::Viewpoint;
use super::{Actor, Checker, Conflict, Scoped, Thread};
use crate::model::Word;
use crate::{Cause, Order, Scope, Until};
use fastrand::Rng;

pub struct AtomicAccess {
    pub word: Word,
    /// The word's offset in the shadow; `None` outside every buffer and shared array.
    pub offset: Option<usize>,
    pub order: Order,
    pub scope: Scope,
    pub reads: bool,
    /// Whether it is a `red`: it passes a release on like any read-modify-write, but is no read.
    pub reduction: bool,
    /// Whether its true size is not known.
    pub widened: bool,
    /// The value that it stores, if any.
    pub writes: Option<u64>,
    /// What the value that it reads must satisfy, as the newest does.
    pub until: Option<Until>,
    /// Its source of choices, if it may read a stale value or be overwritten at once.
    pub choices: Option<Rng>,
    /// For a read-modify-write, its place from [`Checker::place_update`]; by default the end.
    pub place: Option<usize>,
}

impl Thread {
    /// Takes in what a read observed: now if it acquires, and otherwise at a later acquire.
    fn observe(&mut self, word: Word, released: Scoped, read: &Event) {
        if read.is(is::ACQUIRE) {
            released.acquire_into(&mut self.past, read);
            if let Some(earlier) = self.by_word.get(&word) {
                earlier.observed.acquire_into(&mut self.past, read);
            }
        }
        if !read.is(is::ACQUIRE | is::WIDE) && !released.is_empty() {
            self.fenced.observed.join(&released);
            self.by_word.entry(word).or_default().observed.join(&released);
        }
    }

    /// What a write releases: by itself, after a fence, or after a release to the same word.
    fn publish(&mut self, word: Word, write: &Event, height: u32) -> Scoped {
        if write.is(is::RELEASE) {
            self.past.advance(height, write.thread / 32, 1 << (write.thread % 32), write.time);
            self.by_word.entry(word).or_default().released.release(&self.past, write);
        }
        let earlier = self.by_word.get(&word);
        let mut released = earlier.map(|earlier| earlier.released.clone()).unwrap_or_default();
        if !write.is(is::RELEASE | is::WIDE) {
            released.join(&self.fenced.released);
        }
        released
    }
}

impl Checker {
    /// Picks the place in coherence order of a read-modify-write, and gives the value before it.
    ///
    /// It never comes between another one and the store that it read, so locks still exclude.
    pub fn place_update(
        &mut self,
        actor: &Actor,
        word: Word,
        offset: usize,
        rng: &mut Rng,
    ) -> (usize, u64) {
        let (past, pinned) = (&self.threads[actor.slot as usize].past, &self.common.fences.pinned);
        let Checker { numbering, height, .. } = *self;
        let view = Viewpoint { thread: actor.thread, past, pinned, numbering, height };
        let (shadow, _, bytes) = self.common.shadows.of(offset..offset + word.bytes());
        let location = shadow.word(&bytes);
        location.settle(word.get());
        let place = location.pick_place(&view, rng);
        (place, location.stores[place - 1].value)
    }

    /// Carries out an atomic operation. Returns the value that it read, and a race if it has one.
    pub fn atomic(&mut self, actor: &Actor, mut op: AtomicAccess) -> (u64, Option<Conflict>) {
        let mut flags = is::ATOMIC | flags_of(op.order, op.scope, self.numbering.cluster);
        flags = if op.reads { flags | is::READ } else { flags & !is::ACQUIRE };
        flags = if op.writes.is_some() { flags | is::WRITE } else { flags & !is::RELEASE };
        if op.reduction {
            flags = flags & !is::ACQUIRE | is::REDUCTION;
        }
        if op.widened {
            flags |= is::WIDENED;
        }
        let mut access = self.event(actor, flags);
        let Checker { numbering, height, .. } = *self;
        let (address, home) = (op.word.address(), numbering.home(actor.thread, actor.block_slot));
        let mut shadowed = op.offset.map(|at| self.common.shadows.of(at..at + op.word.bytes()));

        let location = match &mut shadowed {
            None => self.common.foreign.entry(address).or_default(),
            Some((shadow, _, bytes)) => shadow.word(bytes),
        };
        let newest = op.word.get();
        location.settle(newest);
        let thread = &mut self.threads[actor.slot as usize];
        let (past, pinned) = (&thread.past, &self.common.fences.pinned);
        let view = Viewpoint { thread: actor.thread, past, pinned, numbering, height };
        let mut write_index = op.place.unwrap_or(location.stores.len());
        let mut read_index = write_index - 1;
        match &mut op.choices {
            Some(rng) if op.reads => {
                let acceptable = |value| op.until.is_none_or(|until| until.holds(value));
                read_index = location.pick_stale(&view, rng, acceptable);
            }
            Some(rng) => write_index = location.pick_place(&view, rng),
            None => {}
        }

        let follows = if op.reads { read_index } else { write_index - 1 };
        location.share_news(&mut thread.news, follows, op.writes.is_some());
        if actor.races_allowed {
            self.common.fences.pin_all();
        } else if follows + 1 < location.stores.len() {
            self.common.fences.pin(&thread.news);
        }

        let source = &location.stores[read_index];
        let value = source.value;
        if op.reads {
            access.detail = source.time;
            let mut released = Scoped::default();
            if source.morally_strong_with(&access, home) {
                access.flags |= is::OBSERVING;
                released = location.released(read_index, home, numbering.cluster > 1);
            }
            if !op.reduction {
                thread.observe(op.word, released, &access);
            }
        }
        if let Some(value) = op.writes {
            if write_index == location.stores.len() && value != newest {
                op.word.set(value);
                location.last_change = Some(access);
            }
            let Scoped { block, cluster, device: to_device } =
                thread.publish(op.word, &access, height);
            let (time, flags) = (access.time, access.flags);
            let (to_home, news) = ([block, cluster], thread.news.clone());
            location
                .insert(write_index, Store { value, time, home, flags, to_home, to_device, news });
        }

        let mut conflict = None;
        if let Some((shadow, base, bytes)) = shadowed {
            let (past, pinned) = (&thread.past, &self.common.fences.pinned);
            let view = Viewpoint { thread: actor.thread, past, pinned, numbering, height };
            let mut found = |earlier: Option<(Event, usize)>, mixed_sizes: bool| {
                if let (Some((first, offset)), None, false) =
                    (earlier, &conflict, actor.races_allowed)
                {
                    let (offset, evident) =
                        (base + offset, mixed_sizes.then_some(Cause::MixedSizes));
                    conflict = Some(Conflict { first, second: access, offset, evident });
                }
            };
            found(shadow.plain_conflict(&bytes, access.is(is::WRITE), &view), false);
            for word in shadow.words(bytes.start).iter_mut().filter(|w| w.overlaps(&bytes)) {
                let (same, offset) = (word.bytes == bytes, word.bytes.start.max(bytes.start));
                found(word.conflict(&access, same, &view).map(|first| (first, offset)), !same);
                if !same && access.is(is::WRITE) {
                    word.overwritten(false);
                }
            }
            shadow.record_atomic(&bytes, access, home[0].number);
        }
        self.common.now += 1;
        thread.since = self.common.now;
        self.journal(access);
        (value, conflict)
    }
}
