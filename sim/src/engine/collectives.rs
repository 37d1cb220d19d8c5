//! Block barriers, warp collectives and the active mask.

use super::request::{ABSENT, Collective, Op};
use super::{Engine, Fatal, Slot, State};
use crate::model::lanes;
use crate::{Arrivals, Fault, Policy};

/// How many steps a lane may hold its active-mask request back while others catch up.
const PATIENCE: u8 = 8;

#[derive(Default)]
pub struct Barrier {
    arrived: u32,
    votes: u32,
}

/// A warp collective that still lacks a lane.
struct Meeting {
    collective: Collective,
    mask: u32,
    arrived: u32,
}

#[derive(Default)]
pub struct Warp {
    pub live: u32,
    meetings: Vec<Meeting>,
}

impl Warp {
    /// The lanes for which this lane's collective still waits.
    pub fn awaited_by(&self, lane: u32) -> u32 {
        let meeting = self.meetings.iter().find(|meeting| meeting.arrived >> lane & 1 == 1);
        meeting.map_or(0, |meeting| meeting.mask & self.live & !meeting.arrived)
    }
}

impl Engine<'_> {
    pub(super) fn arrive_at_barrier(&mut self, slot: Slot, predicate: bool) -> Result<(), Fatal> {
        self.threads[slot as usize].state = State::Meeting;
        let seat = self.seat_of(slot);
        let barrier = &mut self.seats[seat].barrier;
        barrier.arrived += 1;
        barrier.votes += u32::from(predicate);
        self.open_barrier_if_full(seat)
    }

    pub(super) fn open_barrier_if_full(&mut self, seat: usize) -> Result<(), Fatal> {
        if self.seats[seat].barrier.arrived < self.seats[seat].live {
            return Ok(());
        }
        let Barrier { arrived, votes } = std::mem::take(&mut self.seats[seat].barrier);
        let present: Vec<Slot> = self
            .slots_of(seat)
            .filter(|&s| self.threads[s as usize].state == State::Meeting)
            .collect();
        let first = self.request(present[0]);
        if !present.iter().all(|&slot| self.request(slot).same_call(first)) {
            return Err(self.divergent_barrier(seat, &present));
        }
        if arrived < self.block_threads {
            self.exited_before_barrier(seat, present[0]);
        }
        let first = self.slots_of(seat).start;
        let warps = &self.warps[first as usize / 32..][..self.padded as usize / 32];
        let masks: Vec<u32> = warps.iter().map(|warp| warp.live).collect();
        self.order_at_barrier(present[0], first, &masks);
        for slot in present {
            self.answer(slot, u64::from(arrived) << 32 | u64::from(votes));
        }
        Ok(())
    }

    fn divergent_barrier(&self, seat: usize, present: &[Slot]) -> Fatal {
        let mut groups: Vec<(Slot, Arrivals)> = Vec::new();
        for &slot in present {
            let (request, index) = (self.request(slot), slot % self.padded);
            match groups.iter_mut().find(|(first, _)| self.request(*first).same_call(request)) {
                Some((_, group)) => group.threads.push(index),
                None => groups
                    .push((slot, Arrivals { source: request.site.into(), threads: vec![index] })),
            }
        }
        let block = self.block_of(self.seats[seat].ordinal);
        let sites = groups.into_iter().map(|(_, group)| group).collect();
        Box::new(Fault::DivergentBarrier { block, sites })
    }

    fn exited_before_barrier(&mut self, seat: usize, witness: Slot) {
        let (policy, site) = (self.options.exit_before_barrier, self.request(witness).site);
        if policy == Policy::Allow || !self.findings.exits.insert(site) {
            return;
        }
        let absent =
            self.slots_of(seat).filter(|&s| self.threads[s as usize].state == State::Absent);
        let fault = Fault::ExitedBeforeBarrier {
            block: self.block_of(self.seats[seat].ordinal),
            source: site.into(),
            exited: absent.map(|slot| slot % self.padded).collect(),
        };
        match policy {
            Policy::Deny => self.findings.faults.push(fault),
            _ => self.findings.warnings.push(fault),
        }
    }

    pub(super) fn arrive_in_warp(
        &mut self,
        slot: Slot,
        mask: u32,
        collective: Collective,
    ) -> Result<(), Fatal> {
        let lane = slot % 32;
        if mask >> lane & 1 == 0 {
            let by = self.thread_at(self.who(slot), self.request(slot).site);
            return Err(Box::new(Fault::NotInMask {
                by,
                operation: collective.name(),
                lane,
                mask,
            }));
        }
        self.threads[slot as usize].state = State::Meeting;
        let meetings = &mut self.warps[slot as usize / 32].meetings;
        match meetings.iter_mut().find(|m| m.mask == mask && m.collective.same_kind(collective)) {
            Some(meeting) => meeting.arrived |= 1 << lane,
            None => meetings.push(Meeting { collective, mask, arrived: 1 << lane }),
        }
        self.close_full_meetings(slot / 32);
        Ok(())
    }

    pub(super) fn leave_warp(&mut self, slot: Slot) {
        self.warps[slot as usize / 32].live &= !(1 << (slot % 32));
        self.close_full_meetings(slot / 32);
    }

    #[inline]
    fn close_full_meetings(&mut self, warp: u32) {
        loop {
            let Warp { live, meetings } = &mut self.warps[warp as usize];
            let Some(full) = meetings.iter().position(|m| m.mask & *live == m.arrived) else {
                return;
            };
            let meeting = meetings.swap_remove(full);
            self.close(warp * 32, meeting);
        }
    }

    fn close(&mut self, first: Slot, Meeting { collective, arrived, .. }: Meeting) {
        let (mut given, mut sources) = ([0u64; 32], [0u32; 32]);
        for lane in lanes(arrived) {
            let Op::Warp { collective, .. } = self.request(first + lane).op else {
                continue;
            };
            (given[lane as usize], sources[lane as usize]) = match collective {
                Collective::Barrier => (0, 0),
                Collective::Ballot(vote) => (vote.into(), 0),
                Collective::Match(key) => (key, 0),
                Collective::Shuffle { value, source } => (value.into(), source),
                Collective::Reduce(value, _) => (value.into(), 0),
            };
        }
        if let Collective::Barrier = collective {
            self.order_at_barrier(first + arrived.trailing_zeros(), first, &[arrived]);
        }
        let giving = |value: u64| -> u64 {
            lanes(arrived).filter(|&lane| given[lane as usize] == value).map(|lane| 1 << lane).sum()
        };
        let common = match collective {
            Collective::Ballot(_) => giving(1),
            Collective::Reduce(_, op) => lanes(arrived)
                .map(|lane| given[lane as usize] as u32)
                .reduce(op)
                .map_or(0, u64::from),
            _ => 0,
        };
        for lane in lanes(arrived) {
            let source = sources[lane as usize];
            let reply = match collective {
                Collective::Match(_) => giving(given[lane as usize]),
                Collective::Shuffle { .. } if source < 32 && arrived >> source & 1 == 1 => {
                    given[source as usize]
                }
                Collective::Shuffle { .. } => ABSENT,
                _ => common,
            };
            self.answer(first + lane, reply);
        }
    }

    /// Picks the lanes that run this call together. `None` while the caller lingers for more.
    pub(super) fn active_mask(&mut self, slot: Slot) -> Option<u64> {
        let (first, request) = (slot & !31, self.request(slot));
        let (mut here, mut coming) = (0u32, false);
        for lane in lanes(self.warps[slot as usize / 32].live) {
            let other = &self.threads[(first + lane) as usize];
            match (other.state, &other.request) {
                (State::Asking, Some(theirs)) if matches!(theirs.op, Op::ActiveMask) => {
                    here |= u32::from(theirs.same_call(request)) << lane;
                }
                (state, _) => coming |= matches!(state, State::Asking | State::Answered(_)),
            }
        }
        let mut choices = self.choices(slot);
        let lingered = &mut self.threads[slot as usize].lingered;
        if coming && *lingered < PATIENCE && choices.u32(..64) != 0 {
            *lingered += 1;
            return None;
        }
        if choices.u32(..4) == 0 {
            here &= choices.u32(..) | 1 << (slot % 32);
        }
        for lane in lanes(here) {
            // Each of them is among the ready threads already.
            let thread = &mut self.threads[(first + lane) as usize];
            (thread.state, thread.lingered) = (State::Answered(here.into()), 0);
        }
        Some(here.into())
    }
}
