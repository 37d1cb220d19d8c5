//! Which blocks are resident, and which thread of the launch each slot holds.

use super::scheduler::BlockOrder;
use crate::checker::Numbering;
use crate::launch::coordinates;
use crate::program::{Origin, Slot};
use crate::{Launch, Options, Source, ThreadAt};
use std::ops::Range;

/// How a launch's threads are laid out over the slots.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The checker's number for its first thread.
    pub first: u32,
    pub blocks: u64,
    /// How many blocks can be resident at once.
    pub block_slots: u32,
    pub block_threads: u32,
    /// `block_threads`, rounded up to whole warps.
    pub padded: u32,
    /// The blocks of a cluster. They start together, in neighbouring slots.
    pub cluster: u32,
}

impl Shape {
    pub fn slots(&self) -> Slot {
        self.block_slots * self.padded
    }

    #[inline]
    pub fn block_slot(&self, slot: Slot) -> usize {
        (slot / self.padded) as usize
    }

    /// The thread's linear index in its block.
    #[inline]
    pub fn index_of(&self, slot: Slot) -> u32 {
        slot % self.padded
    }

    /// The block slots of the cluster that has this one.
    #[inline]
    pub fn cluster_of(&self, block_slot: usize) -> Range<usize> {
        let first = block_slot - block_slot % self.cluster as usize;
        first..first + self.cluster as usize
    }

    pub fn numbering(&self) -> Numbering {
        Numbering { first: self.first, padded: self.padded, cluster: self.cluster }
    }

    /// The checker's numbers for its threads.
    pub fn threads(&self) -> Range<u32> {
        self.first..self.first.saturating_add((self.blocks as u32).saturating_mul(self.padded))
    }

    /// The thread that the checker knows by this number.
    pub fn who_is(&self, thread: u32) -> Who {
        let own = thread.wrapping_sub(self.first);
        Who { ordinal: (own / self.padded).into(), index: own % self.padded }
    }

    pub fn slots_of(&self, block_slot: usize) -> Range<Slot> {
        let first = block_slot as u32 * self.padded;
        first..first + self.block_threads
    }
}

/// A thread, named in a way that outlasts its block.
#[derive(Clone, Copy, PartialEq)]
pub struct Who {
    /// How many blocks started before its own.
    pub ordinal: u64,
    pub index: u32,
}

/// A thread, and the line of one of its requests.
pub type At = (Who, Origin);

#[derive(Clone)]
pub struct Grid {
    pub shape: Shape,
    dimensions: [[u32; 3]; 2],
    /// Of whole clusters.
    order: BlockOrder,
    /// The ordinal of the block in each block slot that has had one. A launch opens more slots only
    /// when its blocks wait or run long, so that most launches stay within the processor's caches.
    ordinals: Vec<u64>,
    started: u64,
    pub finished: u64,
}

impl Grid {
    pub fn new(launch: &Launch, shape: Shape, options: &Options) -> Grid {
        let clusters = shape.blocks / u64::from(shape.cluster);
        let order = BlockOrder::new(clusters, options.start_order(launch), options.replay.seed);
        let dimensions = [launch.grid, launch.block];
        Grid { shape, dimensions, order, ordinals: Vec::new(), started: 0, finished: 0 }
    }

    /// How many block slots have had a block.
    pub fn opened(&self) -> usize {
        self.ordinals.len()
    }

    /// Whether a block could start without another ending.
    pub fn can_open(&self) -> bool {
        self.opened() < self.shape.block_slots as usize && self.unstarted() > 0
    }

    pub fn unstarted(&self) -> u64 {
        self.shape.blocks - self.started
    }

    /// The linear indices of the blocks that have not started, in the order in which they would.
    pub fn waiting_blocks(&self) -> impl Iterator<Item = u64> {
        (self.started..self.shape.blocks).map(|ordinal| self.linear(ordinal))
    }

    /// The ordinal and the linear index of each block that has started.
    pub fn started_blocks(&self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.started).map(|ordinal| (ordinal, self.linear(ordinal)))
    }

    /// Puts the next block in a slot that is free, or the first unopened one. Returns its place.
    pub fn start_block(&mut self, block_slot: usize) -> [u32; 3] {
        self.ordinals.resize(self.opened().max(block_slot + 1), 0);
        self.ordinals[block_slot] = self.started;
        self.started += 1;
        self.block_in(block_slot)
    }

    pub fn block_in(&self, block_slot: usize) -> [u32; 3] {
        self.block_of(self.ordinals[block_slot])
    }

    fn block_of(&self, ordinal: u64) -> [u32; 3] {
        coordinates(self.linear(ordinal), self.dimensions[0])
    }

    fn linear(&self, ordinal: u64) -> u64 {
        let cluster = u64::from(self.shape.cluster);
        self.order.block(ordinal / cluster) * cluster + ordinal % cluster
    }

    #[inline]
    pub fn who(&self, slot: Slot) -> Who {
        let ordinal = self.ordinals[self.shape.block_slot(slot)];
        Who { ordinal, index: self.shape.index_of(slot) }
    }

    /// The slot that holds this thread, if it is resident.
    pub fn find(&self, who: Who) -> Option<Slot> {
        let block_slot = self.ordinals.iter().position(|&ordinal| ordinal == who.ordinal)?;
        self.shape.slots_of(block_slot).nth(who.index as usize)
    }

    pub fn thread_at(&self, who: Who, source: Source) -> ThreadAt {
        let thread = coordinates(who.index.into(), self.dimensions[1]);
        ThreadAt { block: self.block_of(who.ordinal), thread, source, launch: None }
    }
}
