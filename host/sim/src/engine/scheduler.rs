//! Picks the thread that takes the next step.

use crate::program::Slot;
use crate::residency::Start;
use crate::{Options, Strategy};
use fastrand::Rng;
use std::collections::BinaryHeap;

/// The threads that can run.
enum Ready {
    /// `Random` and `LanesApart`.
    Pool(Vec<Slot>),
    Ranked {
        heap: BinaryHeap<(u64, Slot)>,
        priority: Vec<u64>,
        lowest: u64,
    },
    /// `lanes` has a mask per warp, `warps` those with a lane in it, and `turn` the lanes of
    /// `warp` that have yet to take their step.
    Warps {
        lanes: Vec<u32>,
        warps: Vec<u32>,
        warp: u32,
        turn: u32,
    },
}

pub struct Scheduler {
    ready: Ready,
    rng: Rng,
    /// The mean number of steps that a thread keeps the processor for.
    stretch: u32,
}

impl Scheduler {
    pub fn new(options: &Options, slots: usize) -> Scheduler {
        use Strategy::*;
        let seed = options.replay.seed;
        let mut rng = Rng::with_seed(seed).fork();
        let strategy = match options.strategy {
            Mixed => [Random, Priority, WarpsInStep, LanesApart][(seed % 4) as usize],
            chosen => chosen,
        };
        let (ready, stretch) = match strategy {
            // Past a written schedule, threads are preempted only so that none starves.
            _ if options.replay.turns.is_some() => (Ready::Pool(Vec::new()), 1 << 12),
            Mixed | Random => (Ready::Pool(Vec::new()), 1),
            LanesApart => (Ready::Pool(Vec::new()), 8 << rng.u32(..6)),
            Priority => {
                let (heap, priority) = (BinaryHeap::new(), vec![0; slots]);
                (Ready::Ranked { heap, priority, lowest: 1 << 63 }, 4 << rng.u32(..6))
            }
            WarpsInStep => {
                let lanes = vec![0; slots / 32];
                (Ready::Warps { lanes, warps: Vec::new(), warp: 0, turn: 0 }, 1 << rng.u32(..4))
            }
        };
        Scheduler { ready, rng, stretch }
    }

    /// Adds a thread that has not run yet.
    pub fn admit(&mut self, slot: Slot) {
        if let Ready::Ranked { priority, .. } = &mut self.ready {
            priority[slot as usize] = self.rng.u64(1 << 63..);
        }
        self.push(slot);
    }

    #[inline(always)]
    pub fn push(&mut self, slot: Slot) {
        match &mut self.ready {
            Ready::Pool(pool) => pool.push(slot),
            Ready::Ranked { heap, priority, .. } => heap.push((priority[slot as usize], slot)),
            Ready::Warps { lanes, warps, .. } => {
                let mask = &mut lanes[slot as usize / 32];
                if *mask == 0 {
                    warps.push(slot / 32);
                }
                *mask |= 1 << (slot % 32);
            }
        }
    }

    /// Takes the next thread out of the ready ones. `running` is the thread that took the last
    /// step, if it can take another; it goes back among them unless it is the one chosen.
    #[inline]
    pub fn next(&mut self, running: Option<Slot>, give_way: bool) -> Option<Slot> {
        let switch = give_way || self.stretch == 1 || self.rng.u32(..) & (self.stretch - 1) == 0;
        if let Some(slot) = running {
            if !switch && matches!(self.ready, Ready::Pool(_)) {
                return running;
            }
            self.push_after_step(slot, switch);
        }
        match &mut self.ready {
            Ready::Pool(pool) if pool.is_empty() => None,
            Ready::Pool(pool) => Some(pool.swap_remove(self.rng.u32(..pool.len() as u32) as usize)),
            Ready::Ranked { heap, priority, lowest } => {
                let (_, slot) = heap.pop()?;
                // Threads that wake one another never count as running, and must sink too.
                if switch && running.is_none() {
                    *lowest -= 1;
                    priority[slot as usize] = *lowest;
                }
                Some(slot)
            }
            Ready::Warps { lanes, warps, warp, turn } => {
                if *turn == 0 {
                    let last = warps.len().checked_sub(1)?;
                    let index = if switch { self.rng.u32(..=last as u32) as usize } else { last };
                    *warp = warps.swap_remove(index);
                    *turn = std::mem::take(&mut lanes[*warp as usize]);
                }
                let lane = turn.trailing_zeros();
                *turn &= *turn - 1;
                Some(*warp * 32 + lane)
            }
        }
    }

    /// Takes `slot` out of the ready threads in place of `running`, if it is among them.
    pub fn switch_to(&mut self, slot: Slot, running: Option<Slot>) -> bool {
        let Ready::Pool(pool) = &mut self.ready else {
            unreachable!("written schedules use a pool")
        };
        if running != Some(slot) {
            let Some(index) = pool.iter().position(|&ready| ready == slot) else { return false };
            pool.swap_remove(index);
            pool.extend(running);
        }
        true
    }

    #[inline(always)]
    fn push_after_step(&mut self, slot: Slot, demote: bool) {
        if let (true, Ready::Ranked { priority, lowest, .. }) = (demote, &mut self.ready) {
            *lowest -= 1;
            priority[slot as usize] = *lowest;
        }
        self.push(slot);
    }
}

/// The order in which blocks start.
#[derive(Clone)]
pub enum BlockOrder {
    Shuffled(Vec<u32>),
    /// Block `(start + n * stride) % blocks` is the `n`th; the stride is coprime with `blocks`.
    Strided {
        start: u64,
        stride: u64,
        blocks: u64,
    },
}

impl BlockOrder {
    pub fn new(blocks: u64, order: Start, seed: u64) -> BlockOrder {
        match order {
            Start::Ascending => BlockOrder::Strided { start: 0, stride: 1, blocks },
            Start::Descending => {
                BlockOrder::Strided { start: blocks - 1, stride: blocks - 1, blocks }
            }
            Start::Shuffled => BlockOrder::shuffled(blocks, seed),
        }
    }

    fn shuffled(blocks: u64, seed: u64) -> BlockOrder {
        let mut rng = Rng::with_seed(!seed).fork();
        if blocks <= 4096 {
            let mut order: Vec<u32> = (0..blocks as u32).collect();
            rng.shuffle(&mut order);
            return BlockOrder::Shuffled(order);
        }
        loop {
            let stride = rng.u64(1..blocks);
            let (mut a, mut b) = (blocks, stride);
            while b != 0 {
                (a, b) = (b, a % b);
            }
            if a == 1 {
                return BlockOrder::Strided { start: rng.u64(..blocks), stride, blocks };
            }
        }
    }

    /// The linear index of the block that starts `ordinal`th.
    pub fn block(&self, ordinal: u64) -> u64 {
        match *self {
            BlockOrder::Shuffled(ref order) => order[ordinal as usize].into(),
            BlockOrder::Strided { start, stride, blocks } => {
                let place = u128::from(start) + u128::from(ordinal) * u128::from(stride);
                (place % u128::from(blocks)) as u64
            }
        }
    }
}
