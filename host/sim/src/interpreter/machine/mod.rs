//! Runs decoded PTX as the engine's program.
//!
//! A step that needs the engine runs twice: once to make its request, and once with the reply.

mod addresses;
mod asynchronous;
mod memory;
mod print;
mod read_only;
mod taint;
mod thread;
mod warp;
mod widened;

use super::code::{Action, Special, Step, Value, Width, window};
use super::kernel::{Kernel, MOST_STACK_BYTES, Place};
use super::{Arguments, Trap};
use crate::engine::Stage;
use crate::launch::coordinates;
use crate::program::{Fatal, Op, Origin, Program, Request, Slot, Sources};
use crate::{AddressError, Fault, Memory, ThreadAt};
use addresses::Addresses;
use read_only::ReadOnly;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use taint::{Cause, Taint};
use thread::Thread;

/// A thread that asks nothing lets others run after this many loops, which count as a few steps.
/// So a loop that touches no memory can be proved endless, or meets the step limit.
const LOOPS: (u32, u32) = (256, 16);
/// The stack that a GPU gives recursion unless the host asks for more.
const DEFAULT_STACK_BYTES: usize = 1024;

pub struct Machine<'a> {
    /// By slot, the threads that have taken a step and not ended.
    threads: Vec<Option<Box<Thread<'a>>>>,
    /// Those that have ended. The last is the likeliest to be in the cache.
    #[expect(clippy::vec_box, reason = "they move to and from `threads`")]
    spare: Vec<Box<Thread<'a>>>,
    /// By block slot, the block's coordinates.
    blocks: Vec<[u32; 3]>,
    kernel: &'a Arc<Kernel>,
    world: World<'a>,
}

/// What all threads share.
struct World<'a> {
    kernel: &'a Kernel,
    arguments: &'a Arguments<'a>,
    addresses: Addresses<'a>,
    /// The causes of undefined values that were shuffled, which travel as an index into this.
    shuffled: Vec<Cause>,
    read_only: ReadOnly,
}

/// A thread while it runs.
struct Running<'r, 'a> {
    slot: Slot,
    thread: &'r mut Thread<'a>,
    world: &'r mut World<'a>,
}

/// Why a thread stops running.
enum Stop {
    Ask(Op),
    /// It has used an undefined value. The step is made again once that is reported.
    Used(Cause),
    Exit,
    Fault(Fatal),
}

impl<'a> Machine<'a> {
    pub fn new(
        stage: &'a Stage<'a>,
        kernel: &'a Arc<Kernel>,
        parameters: Vec<u8>,
        variables: &'a Memory,
        arguments: &'a Arguments<'a>,
    ) -> Machine<'a> {
        let addresses = Addresses { stage, variables, parameters };
        let (shuffled, read_only) = Default::default();
        let world = World { kernel, arguments, addresses, shuffled, read_only };
        let threads = (0..stage.shape.slots()).map(|_| None).collect();
        let blocks = vec![[0; 3]; stage.shape.block_slots as usize];
        Machine { threads, spare: Vec::new(), blocks, kernel, world }
    }
}

impl Program for Machine<'_> {
    fn start_block(&mut self, slots: Range<Slot>, block: [u32; 3]) {
        self.blocks[self.world.addresses.stage.shape.block_slot(slots.start)] = block;
    }

    fn resume(
        &mut self,
        slot: Slot,
        reply: u64,
        next: &mut Option<Request>,
    ) -> Result<bool, Fatal> {
        let thread = match &mut self.threads[slot as usize] {
            Some(thread) => thread,
            empty => {
                let Stage { launch, shape, .. } = self.world.addresses.stage;
                let index = coordinates(shape.index_of(slot).into(), launch.block);
                let (mut thread, block) =
                    (self.spare.pop().unwrap_or_default(), self.blocks[shape.block_slot(slot)]);
                thread.start(&self.world.kernel.entry, block, index)?;
                empty.insert(thread)
            }
        };
        let mut running = Running { slot, thread, world: &mut self.world };
        let stop = running.run(reply);
        let mut step = running.thread.frame.step;
        let op = match stop {
            Stop::Exit => {
                self.spare.extend(self.threads[slot as usize].take());
                return Ok(false);
            }
            Stop::Fault(fault) => return Err(fault),
            Stop::Ask(op) => op,
            Stop::Used(Cause::AbsentLane(source)) => Op::AbsentLane { source },
            Stop::Used(Cause::Unwritten { step: load, address }) => {
                step = load;
                Op::UsedUnwritten { address }
            }
        };
        running.thread.slept = matches!(op, Op::Sleep { .. });
        let (call, site) = (Origin::numbered(step), Origin::numbered(running.place(step)));
        *next = Some(Request { op, call, site, races_allowed: running.thread.races_allowed > 0 });
        Ok(true)
    }

    fn fingerprint(&self, slot: Slot) -> u64 {
        self.threads[slot as usize].as_ref().map_or(0, |thread| thread.fingerprint())
    }

    fn compute(&mut self, _: Slot, _: u64) -> Option<u64> {
        unreachable!("PTX spells every update out")
    }

    fn is_local(&self, _: Slot, _: usize) -> bool {
        false
    }

    fn sources(&self) -> Sources {
        let kernel = self.kernel.clone();
        let place = |origin: Origin| origin.number().expect("PTX has only numbered places");
        Rc::new(move |origin| kernel.source(place(origin) as usize))
    }
}

impl<'a> Running<'_, 'a> {
    fn run(&mut self, reply: u64) -> Stop {
        let steps = &self.world.kernel.steps[..];
        if std::mem::take(&mut self.thread.asked) {
            let step = &steps[self.thread.frame.step as usize];
            match step.action {
                Action::Atomic { width, .. } if width != Width::Whole => {
                    self.finish_widened(step, reply)
                }
                Action::Load(..) | Action::Store(_) | Action::Atomic { .. } => {
                    self.finish_access(step, reply)
                }
                Action::Warp(action) => self.finish_in_warp(step, action, reply),
                _ => self.set(step.to, reply, None),
            }
            self.thread.frame.step += 1;
        }
        let mut loops = 0;
        loop {
            let at = self.thread.frame.step;
            if let Err(stop) = self.take(&steps[at as usize]) {
                self.thread.asked = matches!(stop, Stop::Ask(_));
                return stop;
            }
            loops += u32::from(self.thread.frame.step <= at);
            if loops == LOOPS.0 {
                return Stop::Ask(Op::Sleep { steps: LOOPS.1 });
            }
        }
    }

    /// Takes a step, and moves on to the next unless the thread stops.
    #[inline(always)]
    fn take(&mut self, step: &'a Step) -> Result<(), Stop> {
        let Step { action, to, from } = step;
        match *action {
            Action::Compute(operation, ref form) => {
                let operands = [self.get(from[0]), self.get(from[1]), self.get(from[2])];
                if self.thread.taints.in_registers() {
                    let taint =
                        taint::spread(operation, form, operands, from.map(|from| self.taint(from)));
                    self.thread.taints.set(self.thread.register(*to), taint);
                }
                let to = self.thread.register(*to);
                self.thread.registers[to] = operation.apply(form, operands);
            }
            Action::Branch { when, target } => {
                if (self.defined(from[0], 1)? == 1) == when {
                    self.thread.frame.step = target;
                    return Ok(());
                }
            }
            Action::Special(special) => self.set(*to, self.special(special).into(), None),
            Action::InFrame(offset) => {
                self.set(
                    *to,
                    window::FIRST + self.thread.frame.local as u64 + u64::from(offset),
                    None,
                );
            }
            Action::Guess(ref access) => self.guess(step, access)?,
            Action::Atomic { width, .. } if width != Width::Whole => self.begin_widened(step)?,
            Action::Load(..) | Action::Store(_) | Action::Atomic { .. } => {
                self.begin_access(step)?
            }
            Action::Warp(action) => self.begin_in_warp(step, action)?,
            Action::Async(action) => self.begin_async(step, action)?,
            Action::ActiveMask => return Err(Stop::Ask(Op::ActiveMask)),
            Action::Fence(order, scope) => return Err(Stop::Ask(Op::Fence { order, scope })),
            Action::Barrier(barrier) => {
                let predicate = self.defined(from[0], 1)? == 1;
                return Err(Stop::Ask(Op::BlockBarrier { barrier, predicate }));
            }
            // With no clock, several sleeps in a row are as good as one.
            Action::Sleep if self.thread.slept => {}
            Action::Sleep => return Err(Stop::Ask(Op::Sleep { steps: 0 })),
            Action::AllowRaces(allow) => {
                let change = if allow { 1 } else { -1 };
                self.thread.races_allowed = self.thread.races_allowed.saturating_add_signed(change);
            }
            Action::Switch(table) => {
                let index = self.defined(from[0], 32)?;
                let target = self.world.kernel.tables[table as usize].get(index as usize);
                self.thread.frame.step =
                    *target.ok_or_else(|| self.bad(index, AddressError::NoCode))?;
                return Ok(());
            }
            Action::Call(call) => return self.call(from[0], call),
            Action::Print => {
                let (format, values) = (self.defined(from[0], 64)?, self.defined(from[1], 64)?);
                self.print(format, values)?;
            }
            Action::Return if self.thread.leave() => return Ok(()),
            Action::Return | Action::Exit => return Err(Stop::Exit),
            Action::Trap => return Err(self.trap()),
        }
        self.thread.frame.step += 1;
        Ok(())
    }

    #[inline(always)]
    fn get(&self, value: Value) -> u64 {
        match value.is_register() {
            true => self.thread.registers[self.thread.register(value)],
            false => self.world.kernel.constants[value.index()],
        }
    }

    #[inline(always)]
    fn taint(&self, value: Value) -> Option<Taint> {
        let possible = self.thread.taints.in_registers() && value.is_register();
        possible.then(|| self.thread.taints.get(self.thread.register(value))).flatten()
    }

    /// The low `bits` of a value that decides what the thread does, or that others will see.
    #[inline(always)]
    fn defined(&mut self, value: Value, bits: u8) -> Result<u64, Stop> {
        let mask = u64::MAX >> (64 - bits);
        if let Some(taint) = self.taint(value).filter(|taint| taint.bits & mask != 0) {
            self.thread.taints.set(self.thread.register(value), None);
            return Err(Stop::Used(taint.cause));
        }
        Ok(self.get(value) & mask)
    }

    #[inline(always)]
    fn set(&mut self, to: Value, value: u64, taint: Option<Taint>) {
        let to = self.thread.register(to);
        self.thread.registers[to] = value;
        if taint.is_some() || self.thread.taints.in_registers() {
            self.thread.taints.set(to, taint);
        }
    }

    #[inline]
    fn special(&self, special: Special) -> u32 {
        let Stage { launch, shape, .. } = self.world.addresses.stage;
        match special {
            Special::Thread(axis) => self.thread.index[axis as usize],
            Special::Block(axis) => self.thread.block[axis as usize],
            Special::BlockSize(axis) => launch.block[axis as usize],
            Special::GridSize(axis) => launch.grid[axis as usize],
            Special::Lane => self.slot % 32,
            Special::Warp => shape.index_of(self.slot) / 32,
            Special::ClusterRank => self.thread.block[0] % launch.cluster,
            Special::ClusterSize => launch.cluster,
            Special::DynamicShared => self.world.arguments.dynamic_shared as u32,
        }
    }

    fn call(&mut self, function: Value, call: u32) -> Result<(), Stop> {
        let (kernel, address) = (self.world.kernel, self.defined(function, 64)?);
        let call = &kernel.calls[call as usize];
        let function = kernel.functions.get(&address).filter(|found| found.signature.matches(call));
        let function = function.ok_or_else(|| self.bad(address, AddressError::NoCode))?;
        // The driver sizes the stack itself, unless a function calls itself.
        let limit = kernel.stack_bytes.unwrap_or_else(|| {
            let mut frames =
                self.thread.callers.iter().map(|caller| caller.frame).chain([self.thread.frame]);
            if frames.any(|frame| frame.function == function.start) {
                DEFAULT_STACK_BYTES
            } else {
                MOST_STACK_BYTES
            }
        });
        if self.thread.frame.depth + function.stack_bytes > limit {
            let (by, limit) = (self.here(), limit as u64);
            return Err(Stop::Fault(Box::new(Fault::StackOverflow {
                on_source: false,
                by,
                limit,
            })));
        }
        self.thread.call(function, call).map_err(Stop::Fault)
    }

    /// The place that reports show for a step of this thread: the innermost Rust line, if any.
    #[inline]
    fn place(&self, step: u32) -> u32 {
        let Kernel { origins, places, .. } = self.world.kernel;
        let callers = self.thread.callers.iter().rev().map(|caller| caller.frame.step);
        let mut all = [step].into_iter().chain(callers).map(|step| origins[step as usize]);
        all.find(|&place| matches!(places[place as usize], Place::Rust(..)))
            .unwrap_or(origins[step as usize])
    }

    fn here(&self) -> ThreadAt {
        let source = self.world.kernel.source(self.place(self.thread.frame.step) as usize);
        ThreadAt { block: self.thread.block, thread: self.thread.index, source, launch: None }
    }

    #[cold]
    fn bad(&self, address: u64, error: AddressError) -> Stop {
        Stop::Fault(Box::new(Fault::BadAddress { by: self.here(), address, error }))
    }

    #[cold]
    fn trap(&self) -> Stop {
        let (block, thread) = (self.thread.block, self.thread.index);
        Stop::Fault(Box::new(match (self.world.arguments.explain_trap)() {
            Some(Trap::Panic { message, file, line }) => {
                Fault::Panic { message, file, line, block, thread }
            }
            Some(Trap::OutOfBounds { index, len, file, line }) => {
                Fault::OutOfBounds { index, len, buffer: None, file, line, block, thread }
            }
            None => Fault::Trap { by: self.here() },
        }))
    }
}
