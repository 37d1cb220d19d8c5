//! A view of a launch that changes nothing, from which faults are described.

use super::clusters::Clusters;
use super::grid::{Grid, Who};
use super::holders::Holders;
use super::meetings::Meetings;
use super::named::NamedBarriers;
use super::phases::Phases;
use super::space::Space;
use super::threads::{State, Threads};
use crate::checker::{Checker, Conflict, Event, is};
use crate::program::{Fatal, Op, Origin, Program, Slot};
use crate::{Access, Arrivals, Cause, Fault, Repair, Seat, Source, ThreadAt};

pub struct Scene<'a> {
    pub program: &'a dyn Program,
    pub sources: &'a dyn Fn(Origin) -> Source,
    pub seat: Option<&'a Seat>,
    pub space: &'a Space<'a>,
    pub grid: &'a Grid,
    pub threads: &'a Threads,
    pub meetings: &'a Meetings,
    pub named: &'a NamedBarriers,
    pub clusters: &'a Clusters,
    pub phases: &'a Phases,
    pub holders: &'a Holders,
    pub checker: Option<&'a Checker>,
}

impl Scene<'_> {
    pub fn thread_at(&self, who: Who, site: Origin) -> ThreadAt {
        self.grid.thread_at(who, (self.sources)(site))
    }

    /// A thread at its latest request.
    pub fn asking(&self, slot: Slot) -> ThreadAt {
        self.thread_at(self.grid.who(slot), self.threads.request(slot).site)
    }

    pub fn author(&self, event: &Event) -> ThreadAt {
        let site = self.checker.expect("events come from it").site(event);
        match self.seat.filter(|_| !self.grid.shape.threads().contains(&event.thread)) {
            None => self.thread_at(self.grid.shape.who_is(event.thread), site),
            Some(seat) => {
                let house = seat.house.borrow();
                let other = house.member_with(event.thread);
                let launch = Some(other.ticket.enqueued().into());
                ThreadAt { launch, ..(other.thread_at)(event.thread, site) }
            }
        }
    }

    /// `short_wait` is a wait that left a copy of the race in flight.
    pub fn race(
        &self,
        conflict: &Conflict,
        mut cause: Cause,
        repairs: &[(Cause, Event)],
        short_wait: Option<(Who, Origin)>,
    ) -> Fault {
        let access = |event: &Event| {
            let scope = event.is(is::ATOMIC).then_some(event.scope());
            Access {
                by: self.author(event),
                write: event.is(is::WRITE),
                scope,
                copy: event.is(is::COPY),
            }
        };
        let repair = |(cause, at): &(Cause, Event)| Repair { cause: *cause, by: self.author(at) };
        let short_wait = short_wait.map(|(who, site)| Repair {
            cause: Cause::UnawaitedCopy,
            by: self.thread_at(who, site),
        });
        let mut aliases = self.space.places_in_shadow(conflict.offset);
        let (mut place, first, mut second) =
            (aliases.remove(0), access(&conflict.first), access(&conflict.second));
        let mut repairs = Vec::from_iter(repairs.iter().map(repair).chain(short_wait));
        if let Some(seat) = self.seat.filter(|_| first.by.launch.is_some()) {
            let house = seat.house.borrow();
            let (own, other) = (&seat.ticket, house.member_with(conflict.first.thread));
            second.by.launch = Some(own.enqueued().into());
            // A copy has no name for its memory.
            let address = self.space.address_of(conflict.offset).filter(|_| own.is_copy);
            place = address.and_then(|address| other.place(address)).unwrap_or(place);
            let is_chained = own.stream == other.ticket.stream;
            let event = own.failed_wait(&other.ticket).or_else(|| other.ticket.failed_wait(own));
            let event = event.filter(|_| !is_chained);
            if matches!(cause, Cause::NoSynchronization | Cause::Unknown | Cause::UnawaitedCopy) {
                let unordered =
                    if is_chained { Cause::EarlyStart } else { Cause::UnorderedStreams };
                cause = event.as_ref().map_or(unordered, |event| event.cause);
            }
            repairs.extend(event);
        }
        Fault::Race { place, aliases, first, second, cause, repairs, count: 1 }
    }

    pub fn out_of_bounds(&self, slot: Slot, view: usize, index: usize, len: usize) -> Fatal {
        let ThreadAt { block, thread, source, .. } = self.asking(slot);
        let buffer = self.space.view_name(view, len);
        let (index, len, file, line) = (index as u64, len as u64, source.file, source.line);
        Box::new(Fault::OutOfBounds { index, len, buffer, file, line, block, thread })
    }

    pub fn divergent_barrier(&self, block_slot: usize, present: &[Slot]) -> Fatal {
        let kind = |op| match op {
            Op::BlockBarrier { barrier, .. } => Some(barrier),
            _ => None,
        };
        let mut groups: Vec<(Slot, Arrivals)> = Vec::new();
        for &slot in present {
            let (request, index) = (self.threads.request(slot), self.grid.shape.index_of(slot));
            let same = |first: Slot| {
                let first = self.threads.request(first);
                first.same_call(request) && kind(first.op) == kind(request.op)
            };
            match groups.iter_mut().find(|(first, _)| same(*first)) {
                Some((_, group)) => group.threads.push(index),
                None => {
                    let source = (self.sources)(request.site);
                    groups.push((slot, Arrivals { source, threads: vec![index] }));
                }
            }
        }
        let sites = groups.into_iter().map(|(_, group)| group).collect();
        Box::new(Fault::DivergentBarrier { block: self.grid.block_in(block_slot), sites })
    }

    pub fn exited_before_barrier(&self, block_slot: usize, barrier: Origin) -> Fault {
        Fault::ExitedBeforeBarrier {
            block: self.grid.block_in(block_slot),
            source: (self.sources)(barrier),
            exited: self.exited_from(block_slot),
        }
    }

    /// The threads of a block that have exited.
    pub fn exited_from(&self, block_slot: usize) -> Vec<u32> {
        let slots = self.grid.shape.slots_of(block_slot);
        let absent = slots.filter(|&slot| self.threads[slot].state == State::Absent);
        absent.map(|slot| self.grid.shape.index_of(slot)).collect()
    }
}
