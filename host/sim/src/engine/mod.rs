//! Runs a launch: starts blocks, steps the threads of a [`Program`], and collects faults.
//!
//! Each part owns its state. The engine joins them, here, in `access` and `gather`, and beside
//! the state of `chain`, `clusters`, `company`, `copies`, `named` and `phases`.

mod access;
mod chain;
mod clusters;
mod company;
mod copies;
mod crowds;
mod findings;
mod gather;
mod grid;
mod holders;
mod meetings;
mod named;
mod parking;
mod patience;
mod phases;
mod polling;
mod scene;
mod scheduler;
mod space;
mod stage;
mod stuck;
mod threads;
mod turns;
mod waiters;
mod watch;

pub use stage::{Stage, refusal, run};

use crate::checker::Checker;
use crate::mutation::Strength;
use crate::program::{Collective, Fatal, Op, Program, Slot, Sources};
use crate::seat::{Chained, Why};
use crate::{Fault, Policy, Report};
use clusters::Clusters;
use company::Company;
use copies::Copies;
use fastrand::Rng;
use findings::Findings;
use grid::{At, Grid, Who};
use holders::{Holder, Holders};
use meetings::Meetings;
use named::NamedBarriers;
use parking::Parking;
use patience::Advice;
use phases::Phases;
use scene::Scene;
use stage::Played;
use threads::{State, Threads};
use turns::Turns;
use watch::Watch;

/// With no more resident threads than this, each change wakes all who look for it.
const UNCROWDED: usize = 64;

struct Engine<'a> {
    stage: &'a Stage<'a>,
    program: &'a mut dyn Program,
    sources: Sources,
    company: Company,
    grid: Grid,
    threads: Threads,
    turns: Turns,
    meetings: Meetings,
    named: NamedBarriers,
    clusters: Clusters,
    chained: Chained,
    phases: Phases,
    copies: Copies,
    parking: Parking,
    holders: Holders,
    watch: Watch,
    checker: Option<Checker>,
    findings: Findings,
}

/// It borrows only those parts of the engine that are in it.
macro_rules! scene {
    ($engine:ident) => {
        Scene {
            program: &*$engine.program,
            sources: &*$engine.sources,
            seat: $engine.stage.launch.seat,
            space: &$engine.stage.space,
            grid: &$engine.grid,
            threads: &$engine.threads,
            meetings: &$engine.meetings,
            named: &$engine.named,
            clusters: &$engine.clusters,
            phases: &$engine.phases,
            holders: &$engine.holders,
            checker: $engine.checker.as_ref(),
        }
    };
}

impl Stage<'_> {
    /// Runs `program` to its end or its first fatal fault. `progress` hears of finished blocks.
    pub fn play(&self, program: &mut dyn Program, progress: &mut dyn FnMut(u64)) -> Played {
        let Stage { launch, options, shape, space } = self;
        let seed = options.replay.seed;
        let checker = || {
            Checker::new(shape.numbering(), shape.blocks, shape.block_slots, space.shadow_bytes())
        };
        let checker = match (options.checked && launch.seat.is_none()).then(checker).transpose() {
            Ok(checker) => checker,
            Err(fault) => return Played(*refusal(*fault, launch, options), 0),
        };
        let mut engine = Engine {
            stage: self,
            sources: program.sources(),
            program,
            company: Company::default(),
            grid: Grid::new(launch, *shape, options),
            threads: Threads::new(shape.slots()),
            turns: Turns::new(options, shape.slots()),
            meetings: Meetings::new(*shape),
            named: NamedBarriers::default(),
            clusters: Clusters::new(*shape),
            chained: Chained::default(),
            phases: Phases::default(),
            copies: Copies::default(),
            parking: Parking::new(seed),
            holders: Holders::new(shape.slots()),
            watch: Watch::default(),
            checker,
            findings: Findings::default(),
        };
        engine.take_seat();
        if let Err(fault) = engine.run(progress) {
            engine.land_all_copies();
            engine.findings.faults.push(*fault);
        }
        engine.pause(Why::Ended, None);
        let preempted = engine.turns.preempted.iter();
        let preempted = preempted.map(|&(who, site)| engine.scene().thread_at(who, site)).collect();
        let Engine { findings: Findings { faults, warnings, .. }, turns, watch, .. } = engine;
        if let Some((recorder, recorded)) = options.recorder.as_ref().zip(turns.recorded)
            && launch.seat.is_none()
        {
            recorder.launch_ended(recorded, watch.steps);
        }
        let (preemptions, blank) = (turns.preemptions, stage::blank_report(launch, options));
        Played(Report { faults, warnings, preemptions, preempted, ..blank }, watch.steps)
    }
}

impl Engine<'_> {
    fn run(&mut self, progress: &mut dyn FnMut(u64)) -> Result<(), Fatal> {
        self.open_block_slots(self.stage.options.first_wave(self.grid.shape.block_threads));
        let (mut running, mut reported) = (None, 0);
        while reported < self.grid.shape.blocks {
            let faulted = !self.findings.faults.is_empty();
            let Some(slot) = self.turns.next(running, &self.grid, &self.threads, faulted) else {
                if self.turns.allowance == 0 {
                    self.pause(Why::TurnOver, running);
                } else if !self.open_block_slots(self.grid.opened())
                    && !self.parking.crowds.wake_more(&mut |slot| self.turns.scheduler.push(slot))
                    && !self.pause(Why::Idle, None)
                    && !self.rouse()
                    && !self.pause(Why::Stuck, None)
                {
                    return Err(self.scene().deadlock(&Default::default()));
                }
                continue;
            };
            self.watch.steps += 1;
            running = self.step(slot)?.then_some(slot);
            if reported < self.grid.finished {
                reported = self.grid.finished;
                progress(reported);
            }
            if self.watch.steps >= self.watch.next_look {
                self.look_for_stall(slot)?;
            }
        }
        Ok(())
    }

    /// Starts blocks in up to `count` slots that have had none. Returns whether there were any.
    fn open_block_slots(&mut self, count: usize) -> bool {
        let before = self.grid.opened();
        while self.grid.opened() - before < count && self.grid.can_open() {
            self.start_cluster(self.grid.opened());
        }
        self.grid.opened() > before
    }

    /// In the slots around this one. A block that is in no cluster starts alone.
    fn start_cluster(&mut self, block_slot: usize) {
        self.clusters.start(block_slot);
        self.grid.shape.cluster_of(block_slot).for_each(|block_slot| self.start_block(block_slot));
    }

    fn start_block(&mut self, block_slot: usize) {
        let (space, slots) = (&self.stage.space, self.grid.shape.slots_of(block_slot));
        self.program.start_block(slots.clone(), self.grid.start_block(block_slot));
        self.meetings.start_block(block_slot);
        self.named.start_block(block_slot);
        self.phases.start_block(|| {
            space.shared_start(block_slot).addr()..space.shared_start(block_slot + 1).addr()
        });
        self.watch.block_started();
        space.reset_shared(block_slot);
        if let Some(checker) = &mut self.checker {
            checker.start_block(block_slot, space.shadow_of_block(block_slot));
        }
        for slot in slots {
            self.threads.start(slot);
            self.turns.scheduler.admit(slot);
        }
    }

    /// Carries out a thread's request and runs it to its next. Returns whether it can go on.
    fn step(&mut self, slot: Slot) -> Result<bool, Fatal> {
        let thread = &mut self.threads[slot];
        thread.steps = thread.steps.wrapping_add(1);
        let mut reply = match thread.state {
            State::Answered(reply) => reply,
            _ => {
                if self.grid.shape.cluster > 1 {
                    self.visit_for_access(slot)?;
                }
                match self.carry_out(slot) {
                    Some(reply) => reply,
                    None => return Ok(self.threads[slot].state == State::Asking),
                }
            }
        };
        loop {
            if !self.program.resume(slot, reply, &mut self.threads[slot].request)? {
                return self.exit(slot).map(|()| false);
            }
            if self.watch.idling()
                && let Some(again) = self.watch.repeat(slot, self.threads.request(slot))
            {
                reply = again;
                continue;
            }
            if let Some(goes_on) = self.receive(slot)? {
                return Ok(goes_on);
            }
            reply = 0;
        }
    }

    /// Takes a request in. `None` if it was only a note; otherwise, whether the thread can go on.
    #[inline]
    fn receive(&mut self, slot: Slot) -> Result<Option<bool>, Fatal> {
        let thread = &mut self.threads[slot];
        thread.state = State::Asking;
        let request = thread.request.as_ref().expect("it has just made one");
        match request.op {
            Op::Plain { .. } | Op::Fence { .. } | Op::ActiveMask => Ok(Some(true)),
            Op::Atomic { word, .. } if self.program.is_local(slot, word.address()) => {
                Err(Box::new(Fault::LocalAtomic { by: self.scene().asking(slot) }))
            }
            Op::Atomic { word, action, .. } => {
                let resident = self.grid.opened() * self.grid.shape.block_threads as usize;
                let is_crowded = resident > UNCROWDED && !self.watch.has_probed();
                let rests = match thread.patience.advice(word, action).filter(|_| is_crowded) {
                    Some(Advice::Look) => false,
                    Some(Advice::JoinCrowd) => {
                        self.parking.crowds.join(slot, word.address(), thread.patience.place);
                        true
                    }
                    None => thread.polling.awaits(word, action, request.site).is_some_and(
                        |(until, sure)| {
                            !self.watch.idling() && self.parking.maybe_rest(slot, word, until, sure)
                        },
                    ),
                };
                if rests {
                    thread.state = State::Parked;
                }
                Ok(Some(thread.state == State::Asking))
            }
            Op::Sleep { steps } => {
                (thread.state, self.turns.give_way) = (State::Answered(0), true);
                // A probe needs each thread to be seen again and again, however long it runs.
                self.watch.steps += if self.watch.probing() { 0 } else { steps.into() };
                Ok(Some(true))
            }
            // The order of arrivals makes no difference, so they need no step of their own.
            Op::BlockBarrier { predicate, .. } => {
                self.watch.at_barrier(slot);
                self.arrive_at_barrier(slot, predicate).map(|()| Some(false))
            }
            Op::Warp { mask, collective } => {
                if let Collective::Barrier | Collective::Named(_) | Collective::Cluster(_) =
                    collective
                {
                    self.watch.at_barrier(slot);
                }
                self.arrive_in_warp(slot, mask, collective).map(|()| Some(false))
            }
            Op::Holding { address, held } => {
                let by = Holder { who: self.grid.who(slot), slot, site: request.site };
                self.holders.note(address, by, held);
                Ok(None)
            }
            Op::Copy(action) => {
                thread.state = State::Answered(0);
                self.copy(slot, action).map(|()| Some(true))
            }
            Op::Split { word, event, phase } => {
                self.split_event(slot, word, event, phase)?;
                Ok((self.threads[slot].state == State::Meeting).then_some(false))
            }
            Op::Expect { word, bytes } => self.expect_bytes(slot, word, bytes).map(|()| None),
            Op::Chain(step) => {
                self.chain(slot, step);
                Ok(None)
            }
            Op::UsedUnwritten { address } => {
                self.report_unwritten(slot, address);
                Ok(None)
            }
            Op::AbsentLane { source } => {
                let by = self.scene().asking(slot);
                Err(Box::new(Fault::AbsentLane { by, source_lane: source }))
            }
            Op::OutOfBounds { view, index, len } => {
                Err(self.scene().out_of_bounds(slot, view, index, len))
            }
        }
    }

    fn exit(&mut self, slot: Slot) -> Result<(), Fatal> {
        self.threads[slot].state = State::Absent;
        self.watch.thread_finished();
        if let Some(address) = self.holders.exit(slot) {
            self.exited_holding(slot, address);
        }
        if !self.copies.is_empty() {
            self.exit_with_copies(slot);
        }
        let block_slot = self.grid.shape.block_slot(slot);
        let left = self.meetings.exit(slot, block_slot);
        if self.grid.shape.cluster > 1 {
            self.exit_in_cluster(slot)?;
        }
        if let Some(checker) = &mut self.checker {
            checker.exit(slot);
        }
        self.close_full_meetings(slot)?;
        if left > 0 {
            return self.open_barrier_if_full(block_slot);
        }
        self.end_counted_copies(block_slot);
        self.grid.finished += 1;
        let mut cluster = self.grid.shape.cluster_of(block_slot);
        if self.grid.unstarted() > 0 && cluster.all(|peer| self.meetings.has_ended(peer)) {
            self.start_cluster(block_slot);
        }
        Ok(())
    }

    #[cold]
    fn exited_holding(&mut self, slot: Slot, address: usize) {
        let who = self.grid.who(slot);
        let holder = self.holders.of(address).iter().rfind(|holder| holder.who == who);
        if let Some(&Holder { site, .. }) =
            holder.filter(|holder| self.findings.is_new(holder.site))
        {
            let (place, by) = (self.stage.space.place(address), self.scene().thread_at(who, site));
            self.findings.add(Fault::ExitedHoldingLock { place, by }, Policy::Warn);
        }
    }

    fn rouse(&mut self) -> bool {
        self.watch.roused();
        self.parking.rouse(|slot| self.turns.scheduler.push(slot))
    }

    /// `slot` is the thread that took the last step.
    fn look_for_stall(&mut self, slot: Slot) -> Result<(), Fatal> {
        let limit = self.stage.options.step_limit;
        if self.watch.past(limit) {
            return Err(Box::new(Fault::StepLimit {
                limit,
                running: self.scene().stuck(|_| true),
            }));
        }
        if let Some((what, size, limit)) = self.checker.as_ref().and_then(Checker::outgrown) {
            return Err(Box::new(Fault::TooLarge { what, size, limit }));
        }
        if self.watch.should_rouse(self.parking.len(), self.parking.crowds.len()) {
            self.rouse();
        }
        let opened = self.grid.opened();
        if self.watch.impatient(opened as u64 * u64::from(self.grid.shape.block_threads)) {
            self.open_block_slots(opened);
        }
        self.turns.give_way |= self.watch.probing() || self.watch.idling();
        let (scene, _, watch) = self.split();
        let looked = watch.look(&scene, slot, limit);
        looked.or_else(|deadlock| if self.pause(Why::Stuck, None) { Ok(()) } else { Err(deadlock) })
    }

    /// Where the thread is now.
    fn at(&self, slot: Slot) -> At {
        (self.grid.who(slot), self.threads.request(slot).site)
    }

    /// False only when a mutation test has taken this from the thread's request.
    fn keeps(&self, slot: Slot, strength: Strength) -> bool {
        self.stage.options.mutation.keeps(self.threads.request(slot), strength)
    }

    fn scene(&self) -> Scene<'_> {
        scene!(self)
    }

    /// The scene, beside the parts that are not in it.
    fn split(&mut self) -> (Scene<'_>, &mut Findings, &mut Watch) {
        (scene!(self), &mut self.findings, &mut self.watch)
    }

    /// The source of a thread's free choices in its current step. It does not depend on what other
    /// threads did, so a shrunk schedule keeps the choices that made it fail.
    fn choices(&self, slot: Slot) -> Rng {
        let Who { ordinal, index } = self.grid.who(slot);
        let step = u64::from(self.threads[slot].steps) << 32 | u64::from(index);
        let seed = self.stage.options.replay.seed;
        let block = Rng::with_seed(seed ^ ordinal.rotate_left(32)).u64(..);
        Rng::with_seed(block ^ step).fork()
    }
}
