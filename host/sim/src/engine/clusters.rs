//! A cluster's barrier, and the lifetimes of the memory that its blocks lend each other.
//!
//! A warp's lanes gather for each half of the barrier, as PTX says. A thread may use a peer's shared
//! memory once it has passed the barrier, and that use must be ordered before the peer's end.

use super::Engine;
use super::grid::{At, Shape};
use crate::checker::{Left, ThreadId, Time};
use crate::model::lanes;
use crate::mutation::Strength;
use crate::program::{ClusterStep, Fatal, Op, Slot};
use crate::{BarrierError, Fault};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default)]
struct Warp {
    /// Its arrival, until it has waited: the round, one of its threads, and whether it is its block's last.
    arrival: Option<(u64, At, bool)>,
    /// The lanes that wait now.
    waiting: u32,
    /// Whether it has passed the barrier, and so knows that every block has started.
    knows_peers: bool,
}

#[derive(Default)]
struct Block {
    /// Each peer's thread that has used its memory, with the latest use: when, by whom, and the address.
    visits: BTreeMap<ThreadId, (Time, At, usize)>,
    /// What its threads that have exited had heard of.
    heard: Left,
}

#[derive(Default)]
struct Barrier {
    round: u64,
    /// What the arrivals of this round have released, and those of the last.
    left: [Left; 2],
}

/// It is empty for a launch with no clusters.
pub struct Clusters {
    shape: Shape,
    warps: Vec<Warp>,
    blocks: Vec<Block>,
    barriers: Vec<Barrier>,
}

impl Clusters {
    pub fn new(shape: Shape) -> Clusters {
        let blocks = if shape.cluster > 1 { shape.block_slots } else { 0 };
        Clusters {
            shape,
            warps: vec![Warp::default(); (blocks * shape.padded / 32) as usize],
            blocks: (0..blocks).map(|_| Block::default()).collect(),
            barriers: (0..blocks / shape.cluster).map(|_| Barrier::default()).collect(),
        }
    }

    /// Readies the cluster around this slot for new blocks.
    pub fn start(&mut self, block_slot: usize) {
        if self.shape.cluster > 1 {
            let (blocks, each) =
                (self.shape.cluster_of(block_slot), self.shape.padded as usize / 32);
            self.warps[blocks.start * each..blocks.end * each].fill(Warp::default());
            self.blocks[blocks].fill_with(Block::default);
            *self.barrier(block_slot) = Barrier::default();
        }
    }

    fn barrier(&mut self, block_slot: usize) -> &mut Barrier {
        &mut self.barriers[block_slot / self.shape.cluster as usize]
    }

    /// Whether the warp of this thread has arrived in the current round.
    pub fn has_arrived(&self, slot: Slot) -> bool {
        let barrier = &self.barriers[self.shape.block_slot(slot) / self.shape.cluster as usize];
        self.warps[slot as usize / 32].arrival.is_some_and(|(round, ..)| round == barrier.round)
    }
}

impl Engine<'_> {
    /// `gathered` are all the lanes that are left of the warp whose lane 0 is `first`.
    #[inline(never)]
    pub(super) fn step_in_cluster(
        &mut self,
        first: Slot,
        gathered: u32,
        step: ClusterStep,
    ) -> Result<(), Fatal> {
        let (witness, block_slot) =
            (first + gathered.trailing_zeros(), self.grid.shape.block_slot(first));
        if self.grid.shape.cluster == 1 {
            let reason = "a kernel with no cluster uses a cluster's barrier".into();
            return Err(Box::new(Fault::CannotRun { reason }));
        }
        let earlier = self.clusters.warps[first as usize / 32].arrival;
        if earlier.is_some() != (step == ClusterStep::Wait) {
            let (error, scene) = (BarrierError::UnpairedInCluster, self.scene());
            let other = earlier.map(|(_, (who, site), _)| scene.thread_at(who, site));
            let by = scene.asking(witness);
            return Err(Box::new(Fault::BarrierMisuse { error, place: None, by, other }));
        }
        if step == ClusterStep::Wait {
            self.clusters.warps[first as usize / 32].waiting = gathered;
            if !self.clusters.has_arrived(first) {
                self.pass_cluster_barrier(first);
            }
            return Ok(());
        }
        let at = self.at(witness);
        let (thread, orders) =
            (self.actor(witness).thread - witness % 32, self.keeps(witness, Strength::Barrier));
        let Barrier { round, left } = self.clusters.barrier(block_slot);
        if let Some(checker) = self.checker.as_mut().filter(|_| orders) {
            checker.leave_at_barrier(first, thread, gathered, &mut left[0]);
        }
        let arrival = Some((*round, at, step == ClusterStep::ArriveLast));
        self.clusters.warps[first as usize / 32].arrival = arrival;
        lanes(gathered).for_each(|lane| self.answer(first + lane, 0));
        self.end_round_if_full(block_slot)
    }

    /// The first slot of each warp of the cluster that has a thread left.
    fn live_warps(&self, block_slot: usize) -> Vec<Slot> {
        let of_block = |block_slot| {
            let firsts = self.grid.shape.slots_of(block_slot).step_by(32);
            firsts.zip(self.meetings.live_lanes(block_slot)).filter(|it| it.1 != 0).map(|it| it.0)
        };
        self.grid.shape.cluster_of(block_slot).flat_map(of_block).collect()
    }

    fn end_round_if_full(&mut self, block_slot: usize) -> Result<(), Fatal> {
        let warps = self.live_warps(block_slot);
        if warps.is_empty() || !warps.iter().all(|&first| self.clusters.has_arrived(first)) {
            return Ok(());
        }
        let arrivals = warps.iter().filter_map(|&it| self.clusters.warps[it as usize / 32].arrival);
        let [going_on, ending] = [false, true].map(|last| arrivals.clone().find(|it| it.2 == last));
        if let Some(((_, (who, site), _), (_, (ended, at), _))) = going_on.zip(ending) {
            let (by, ended) =
                (self.scene().thread_at(who, site), self.scene().thread_at(ended, at));
            return Err(Box::new(Fault::UnequalMeetings { by, ended: ended.block }));
        }
        let Barrier { round, left } = self.clusters.barrier(block_slot);
        (*round, *left) = (*round + 1, [Left::default(), std::mem::take(&mut left[0])]);
        warps.into_iter().for_each(|first| self.pass_cluster_barrier(first));
        Ok(())
    }

    /// Lets the lanes of a warp go on, if they wait.
    fn pass_cluster_barrier(&mut self, first: Slot) {
        let waiting = self.clusters.warps[first as usize / 32].waiting;
        if waiting == 0 {
            return;
        }
        let orders = self.keeps(first + waiting.trailing_zeros(), Strength::Barrier);
        let warp = &mut self.clusters.warps[first as usize / 32];
        *warp = Warp { knows_peers: warp.knows_peers || orders, ..Warp::default() };
        let left = &self.clusters.barrier(self.grid.shape.block_slot(first)).left[1];
        if let Some(checker) = self.checker.as_mut().filter(|_| orders) {
            lanes(waiting).for_each(|lane| checker.follow(first + lane, left));
        }
        lanes(waiting).for_each(|lane| self.answer(first + lane, 0));
    }

    pub(super) fn visit_for_access(&mut self, slot: Slot) -> Result<(), Fatal> {
        match self.threads.request(slot).op {
            Op::Plain { address, .. } => self.visit(slot, address, true),
            Op::Atomic { word, .. } => self.visit(slot, word.address(), true),
            _ => Ok(()),
        }
    }

    /// Checks a use of `address`, if that is a peer's. Unless it is `kept`, the peer itself waits for it.
    pub(super) fn visit(&mut self, slot: Slot, address: usize, kept: bool) -> Result<(), Fatal> {
        let own = self.grid.shape.block_slot(slot);
        let Some(peer) = self.stage.space.owner(address).filter(|&owner| owner != own) else {
            return Ok(());
        };
        let at = self.at(slot);
        let has_ended = self.meetings.has_ended(peer);
        let is_early =
            self.checker.is_some() && !self.clusters.warps[slot as usize / 32].knows_peers;
        if is_early || has_ended {
            return Err(self.absent_peer(at, address, peer, !is_early));
        }
        if kept && self.checker.is_some() {
            let (thread, visit) = (self.actor(slot).thread, (self.now(), at, address));
            self.clusters.blocks[peer].visits.insert(thread, visit);
        }
        Ok(())
    }

    fn absent_peer(&self, (who, site): At, address: usize, peer: usize, has_ended: bool) -> Fatal {
        let (by, place) = (self.scene().thread_at(who, site), self.stage.space.place(address));
        Box::new(Fault::AbsentPeer { by, place, peer: self.grid.block_in(peer), has_ended })
    }

    /// The meetings know of the exit already, and the checker does not.
    pub(super) fn exit_in_cluster(&mut self, slot: Slot) -> Result<(), Fatal> {
        let block_slot = self.grid.shape.block_slot(slot);
        let Block { visits, heard } = &mut self.clusters.blocks[block_slot];
        self.checker.iter().for_each(|checker| checker.leave(slot, heard));
        if self.meetings.has_ended(block_slot)
            && let Some((_, &(_, at, address))) =
                visits.iter().find(|&(&thread, &(time, ..))| !heard.holds(thread, time))
        {
            return Err(self.absent_peer(at, address, block_slot, true));
        }
        let warp = self.grid.shape.index_of(slot) as usize / 32;
        match self.meetings.live_lanes(block_slot)[warp] {
            0 => self.end_round_if_full(block_slot),
            _ => Ok(()),
        }
    }
}
