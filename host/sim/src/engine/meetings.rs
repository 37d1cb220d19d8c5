//! Who has arrived at each block barrier and warp collective, and what each is told.

use super::grid::Shape;
use super::threads::{State, Threads};
use crate::model::lanes;
use crate::program::{ABSENT, Collective, Op, Slot};
use fastrand::Rng;

/// How many steps a lane may hold its active-mask request back while others catch up.
const PATIENCE: u8 = 8;

#[derive(Clone, Copy, Default)]
struct Block {
    live: u32,
    arrived: u32,
    votes: u32,
}

/// The lanes that have arrived at one warp collective.
pub struct Meeting {
    pub collective: Collective,
    mask: u32,
    pub arrived: u32,
}

#[derive(Default)]
struct Warp {
    live: u32,
    /// Those that still lack a lane.
    meetings: Vec<Meeting>,
}

pub struct Meetings {
    shape: Shape,
    /// By block slot.
    blocks: Vec<Block>,
    warps: Vec<Warp>,
}

impl Meetings {
    pub fn new(shape: Shape) -> Meetings {
        let warps = (0..shape.slots() / 32).map(|_| Warp::default()).collect();
        Meetings { shape, blocks: vec![Block::default(); shape.block_slots as usize], warps }
    }

    pub fn start_block(&mut self, block_slot: usize) {
        self.blocks[block_slot] = Block { live: self.shape.block_threads, ..Block::default() };
        let slots = self.shape.slots_of(block_slot);
        for first in slots.clone().step_by(32) {
            self.warps[first as usize / 32].live = u32::MAX >> (32 - (slots.end - first).min(32));
        }
    }

    /// Returns how many threads of its block are left.
    #[inline]
    pub fn exit(&mut self, slot: Slot, block_slot: usize) -> u32 {
        self.warps[slot as usize / 32].live &= !(1 << (slot % 32));
        self.blocks[block_slot].live -= 1;
        self.blocks[block_slot].live
    }

    pub fn has_ended(&self, block_slot: usize) -> bool {
        self.blocks[block_slot].live == 0
    }

    /// For each warp of a block, the lanes that have not exited.
    pub fn live_lanes(&self, block_slot: usize) -> Vec<u32> {
        let slots = self.shape.slots_of(block_slot).step_by(32);
        slots.map(|first| self.warps[first as usize / 32].live).collect()
    }

    #[inline]
    pub fn arrive_at_barrier(&mut self, block_slot: usize, predicate: bool) {
        self.blocks[block_slot].arrived += 1;
        self.blocks[block_slot].votes += u32::from(predicate);
    }

    /// Opens the block's barrier if nobody is missing. Returns the arrivals and their votes.
    #[inline]
    pub fn open_barrier(&mut self, block_slot: usize) -> Option<(u32, u32)> {
        let Block { live, arrived, votes } = &mut self.blocks[block_slot];
        (arrived >= live).then(|| (std::mem::take(arrived), std::mem::take(votes)))
    }

    #[inline]
    pub fn arrive_in_warp(&mut self, slot: Slot, mask: u32, collective: Collective) {
        let (meetings, arrived) = (&mut self.warps[slot as usize / 32].meetings, 1 << (slot % 32));
        match meetings.iter_mut().find(|m| m.mask == mask && m.collective.meets(collective)) {
            Some(meeting) => meeting.arrived |= arrived,
            None => meetings.push(Meeting { collective, mask, arrived }),
        }
    }

    /// Takes out a meeting of this thread's warp that lacks no lane.
    #[inline]
    pub fn take_full(&mut self, slot: Slot) -> Option<Meeting> {
        let Warp { live, meetings } = &mut self.warps[slot as usize / 32];
        let full = meetings.iter().position(|meeting| meeting.mask & *live == meeting.arrived)?;
        Some(meetings.swap_remove(full))
    }

    /// The lanes for which this thread's collective still waits.
    pub fn awaited_by(&self, slot: Slot) -> u32 {
        let Warp { live, meetings } = &self.warps[slot as usize / 32];
        let meeting = meetings.iter().find(|meeting| meeting.arrived >> (slot % 32) & 1 == 1);
        meeting.map_or(0, |meeting| meeting.mask & live & !meeting.arrived)
    }

    /// Picks the lanes that run this call together. `None` while the caller lingers for more.
    pub fn active_mask(&self, slot: Slot, threads: &mut Threads, mut choices: Rng) -> Option<u64> {
        let (first, request) = (slot & !31, threads.request(slot));
        let (mut here, mut coming) = (0u32, false);
        for lane in lanes(self.warps[slot as usize / 32].live) {
            let other = &threads[first + lane];
            match (other.state, &other.request) {
                (State::Asking, Some(theirs)) if matches!(theirs.op, Op::ActiveMask) => {
                    here |= u32::from(theirs.same_call(request)) << lane;
                }
                (state, _) => coming |= matches!(state, State::Asking | State::Answered(_)),
            }
        }
        let lingered = &mut threads[slot].lingered;
        if coming && *lingered < PATIENCE && choices.u32(..64) != 0 {
            *lingered += 1;
            return None;
        }
        if choices.u32(..4) == 0 {
            here &= choices.u32(..) | 1 << (slot % 32);
        }
        for lane in lanes(here) {
            // Each of them is among the ready threads already.
            let thread = &mut threads[first + lane];
            (thread.state, thread.lingered) = (State::Answered(here.into()), 0);
        }
        Some(here.into())
    }
}

impl Meeting {
    /// What each lane is told. `first` is the slot of the warp's lane 0.
    pub fn replies(&self, first: Slot, threads: &Threads) -> [u64; 32] {
        let arrived = self.arrived;
        let (mut given, mut sources) = ([0u64; 32], [0u32; 32]);
        for lane in lanes(arrived) {
            let Op::Warp { collective, .. } = threads.request(first + lane).op else { continue };
            (given[lane as usize], sources[lane as usize]) = match collective {
                Collective::Barrier | Collective::Named(_) | Collective::Cluster(_) => (0, 0),
                Collective::Vote(_, vote) => (vote.into(), 0),
                Collective::Match { key, .. } => (key, 0),
                Collective::Shuffle { value, source, .. } => (value, source),
                Collective::Reduce(value, _) => (value.into(), 0),
            };
        }
        let values = || lanes(arrived).map(|lane| given[lane as usize]);
        let giving = |value: u64| {
            let alike = lanes(arrived).filter(|&lane| given[lane as usize] == value);
            alike.fold(u64::from(arrived) << 32, |mask, lane| mask | 1 << lane)
        };
        let common = match self.collective {
            Collective::Vote(..) => Some(giving(1)),
            Collective::Reduce(_, op) => {
                values().reduce(|a, b| op.apply(a, b, 4, false) as u32 as u64)
            }
            _ => None,
        };
        let mut replies = [common.unwrap_or(0); 32];
        for lane in lanes(if common.is_none() { arrived } else { 0 }) {
            let source = sources[lane as usize];
            replies[lane as usize] = match self.collective {
                Collective::Match { .. } => giving(given[lane as usize]),
                Collective::Shuffle { .. } if source < 32 && arrived >> source & 1 == 1 => {
                    given[source as usize]
                }
                Collective::Shuffle { .. } => ABSENT,
                _ => 0,
            };
        }
        replies
    }
}
