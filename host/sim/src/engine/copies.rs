//! Asynchronous copies. Each lands as late as it can: when something first waits for it.

use super::Engine;
use super::grid::Who;
use crate::checker::{Actor, Begun, Checker, Conflict, Time, is};
use crate::mutation::Strength;
use crate::program::{Copying, Fatal, Origin, Slot, Transfer};
use crate::{Fault, Policy};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

struct InFlight {
    transfer: Transfer,
    actor: Actor,
    begun: Option<Begun>,
    /// How many copies the launch, and how many groups the thread, had before it.
    number: u64,
    group: u64,
    /// When its thread first made a split barrier wait for it.
    attached: Option<Time>,
    short_wait: Option<ShortWait>,
}

/// A thread's latest wait that left one of its copies in flight.
#[derive(Clone, Copy)]
struct ShortWait {
    who: Who,
    site: Origin,
    time: Time,
}

/// A thread, and whether these are its bulk copies.
type Key = (Slot, bool);

#[derive(Default)]
struct Queue {
    copies: VecDeque<InFlight>,
    groups: u64,
}

#[derive(Default)]
pub struct Copies {
    /// For the threads that have any in flight.
    queues: FxHashMap<Key, Queue>,
    begun: u64,
    /// That of the copy that last landed, for each slot and line that began one.
    short_waits: FxHashMap<(Slot, Origin), ShortWait>,
}

impl Copies {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    /// Whether a copy is on its way to `address`. A read there is reported as a race with it.
    pub fn will_write(&self, address: usize) -> bool {
        let mut all = self.queues.values().flat_map(|queue| &queue.copies);
        all.any(|InFlight { transfer, actor, .. }| {
            !actor.races_allowed && address.wrapping_sub(transfer.to.addr()) < transfer.bytes
        })
    }

    /// Notes that a barrier waits for the thread's copies. Returns the number that they are below.
    pub fn attach(&mut self, slot: Slot, now: Time) -> u64 {
        let queue = self.queues.get_mut(&(slot, false));
        let copies = queue.into_iter().flat_map(|queue| &mut queue.copies);
        copies.for_each(|copy| _ = copy.attached.get_or_insert(now));
        self.begun
    }
}

impl Engine<'_> {
    /// The checker's time.
    pub(super) fn now(&self) -> Time {
        self.checker.as_ref().map_or(0, Checker::now)
    }

    #[inline(never)]
    pub(super) fn copy(&mut self, slot: Slot, action: Copying) -> Result<(), Fatal> {
        let actor = self.actor(slot);
        match action {
            Copying::Begin { transfer, bulk } => self.begin_copy((slot, bulk), transfer),
            Copying::Commit { bulk } => {
                self.copies.queues.entry((slot, bulk)).and_modify(|queue| queue.groups += 1);
            }
            Copying::Wait { pending, bulk } => self.wait_for_copies((slot, bulk), pending),
            Copying::Load(transfer, barrier) => {
                self.expect_source(slot, transfer);
                self.begin_counted(slot, (transfer, None), barrier)?;
            }
            Copying::Push { to, value, barrier } => {
                self.visit(slot, to.addr(), false)?;
                let transfer = Transfer { to, from: std::ptr::null(), bytes: 4 };
                self.begin_counted(slot, (transfer, Some(value)), barrier)?;
            }
            Copying::ProxyFence(memories) if self.keeps(slot, Strength::Proxy) => {
                self.checker.iter_mut().for_each(|checker| checker.proxy_fence(&actor, memories));
            }
            Copying::ProxyFence(_) => {}
        }
        Ok(())
    }

    fn wait_for_copies(&mut self, key @ (slot, _): Key, pending: u32) {
        let Some(queue) = self.copies.queues.get(&key) else { return };
        let ended = queue.groups.saturating_sub(pending.into());
        if self.keeps(slot, Strength::Copies) {
            self.land_while(key, |copy| copy.group < ended);
            let (actor, who) = (self.actor(slot), self.grid.who(slot));
            let wait = Some(ShortWait { who, site: actor.site, time: self.now() });
            if let Some(queue) = self.copies.queues.get_mut(&key) {
                queue.copies.iter_mut().for_each(|copy| copy.short_wait = wait);
            }
            self.checker.iter_mut().for_each(|checker| checker.tick(&actor));
        }
    }

    fn expect_source(&mut self, slot: Slot, transfer: Transfer) {
        if let Some(span) = self.stage.space.locate(transfer.from.addr(), transfer.bytes) {
            self.expect_written(slot, &span);
        }
    }

    fn begin_copy(&mut self, key @ (slot, bulk): Key, transfer: Transfer) {
        self.expect_source(slot, transfer);
        let actor = self.actor(slot);
        let begin = if bulk { Checker::begin_bulk_copy } else { Checker::begin_copy };
        let begun = self.checker.as_mut().map(|checker| begin(checker, &actor));
        let (number, queue) = (self.copies.begun, self.copies.queues.entry(key).or_default());
        let group = queue.groups;
        let (attached, short_wait) = (None, None);
        queue.copies.push_back(InFlight {
            transfer,
            actor,
            begun,
            number,
            group,
            attached,
            short_wait,
        });
        self.copies.begun += 1;
    }

    /// Lands the copies of which [`Copies::attach`] gave `below`.
    pub(super) fn land_attached(&mut self, slot: Slot, below: u64) {
        self.land_while((slot, false), |copy| copy.number < below);
    }

    fn land_while(&mut self, key: Key, is_due: impl Fn(&InFlight) -> bool) {
        let Some(mut queue) = self.copies.queues.remove(&key) else { return };
        while let Some(copy) = queue.copies.pop_front_if(|copy| is_due(copy)) {
            self.land(&copy);
        }
        if !queue.copies.is_empty() {
            self.copies.queues.insert(key, queue);
        }
    }

    fn land(&mut self, copy: &InFlight) {
        let (waits, key) = (&mut self.copies.short_waits, (copy.actor.slot, copy.actor.site));
        match copy.short_wait {
            Some(wait) => waits.insert(key, wait),
            None => waits.remove(&key),
        };
        self.land_transfer(copy.transfer, &copy.actor, copy.begun.as_ref(), copy.attached);
    }

    /// `actor` can tell of its end from `ended`, or else from now.
    pub(super) fn land_transfer(
        &mut self,
        Transfer { to, from, bytes }: Transfer,
        actor: &Actor,
        begun: Option<&Begun>,
        ended: Option<Time>,
    ) {
        // SAFETY: whoever began it promised both ranges until the launch ends. No thread is running.
        unsafe { to.copy_from(from, bytes) };
        self.watch.memory_changed();
        for (address, write) in [(from.addr(), false), (to.addr(), true)] {
            let Some(span) = self.stage.space.locate(address, bytes) else { continue };
            if write {
                span.memory.mark_written(span.bytes);
            }
            let Some((checker, begun)) = self.checker.as_mut().zip(begun) else { continue };
            let (ended, kind) =
                (ended.unwrap_or(checker.now()), [write, self.stage.space.is_shared(address)]);
            if let Some(race) = checker.land_copy((actor, begun), ended, span.shadow, kind) {
                self.report_race(&race);
            }
        }
    }

    /// The wait that came before the second access of a race, and left the first, a copy, in flight.
    pub(super) fn short_wait(
        &self,
        Conflict { first, second, .. }: &Conflict,
    ) -> Option<(Who, Origin)> {
        let checker = self.checker.as_ref().filter(|_| first.is(is::COPY))?;
        let who = self.grid.shape.who_is(first.thread);
        let wait = self.copies.short_waits.get(&(self.grid.find(who)?, checker.site(first)))?;
        (wait.who == who && wait.time < second.time).then_some((who, wait.site))
    }

    #[cold]
    pub(super) fn exit_with_copies(&mut self, slot: Slot) {
        for key in [(slot, false), (slot, true)] {
            let Some(queue) = self.copies.queues.get(&key) else { continue };
            let site = queue.copies[0].actor.site;
            let place = self.stage.space.place(queue.copies[0].transfer.to.addr());
            self.land_while(key, |_| true);
            if self.findings.is_new(site) {
                let by = self.scene().thread_at(self.grid.who(slot), site);
                self.findings.add(Fault::ExitedWithCopy { place, by }, Policy::Deny);
            }
        }
    }

    /// Shows the races of the copies in flight. One of them may be what ended the launch.
    #[cold]
    pub(super) fn land_all_copies(&mut self) {
        let mut keys: Vec<Key> = self.copies.queues.keys().copied().collect();
        keys.sort_unstable();
        keys.into_iter().for_each(|key| self.land_while(key, |_| true));
        self.land_all_bytes();
    }
}
