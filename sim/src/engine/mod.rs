//! Runs a launch: starts blocks, steps threads, and collects faults.

mod access;
mod collectives;
pub mod fiber;
mod findings;
pub mod request;
mod scheduler;
mod space;
mod stacks;
mod stall;
mod start;
mod turns;
mod waiters;

pub use stacks::MAX_RESIDENT_THREADS;
pub use start::run;

use crate::checker::Checker;
use crate::launch::coordinates;
use crate::{Fault, Launch, Options, Site, ThreadAt};
use collectives::{Barrier, Warp};
use fastrand::Rng;
use fiber::{Context, Fiber, Step};
use findings::Findings;
use request::{Op, Request};
use rustc_hash::FxHashMap;
use scheduler::{BlockOrder, Scheduler};
use space::Space;
use stacks::Stacks;
use waiters::Waiters;

/// A resident thread: its block's seat times the padded block size, plus its index in the block.
/// Blocks are padded to whole warps, so `slot / 32` is a warp and `slot % 32` a lane.
type Slot = u32;

/// A fault that ends the launch.
type Fatal = Box<Fault>;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    /// Exited, or padding.
    #[default]
    Absent,
    /// Its next step resumes it with this reply.
    Answered(u64),
    /// Its next step carries out its request.
    Asking,
    /// Parked on a word, and woken to try its request again.
    Parked,
    /// At a barrier or warp collective.
    Meeting,
}

#[derive(Default)]
struct Thread {
    state: State,
    fiber: Option<Fiber>,
    request: Option<Request>,
    /// Its steps so far.
    steps: u32,
    poll: stall::Poll,
    /// How many steps it has held its active-mask request back for other lanes.
    lingered: u8,
}

/// The place of one resident block.
#[derive(Default)]
struct Seat {
    /// How many blocks started before the one that sits here.
    ordinal: u64,
    live: u32,
    barrier: Barrier,
}

/// A thread, named in a way that outlasts its block.
#[derive(Clone, Copy, PartialEq)]
struct Who {
    ordinal: u64,
    index: u32,
}

struct Engine<'a> {
    launch: &'a Launch<'a>,
    options: &'a Options,
    body: &'a dyn Fn(),
    progress: &'a mut dyn FnMut(u64),
    space: &'a Space<'a>,
    contexts: &'a [Context],
    block_threads: u32,
    /// `block_threads`, rounded up to whole warps.
    padded: u32,
    blocks: u64,
    started: u64,
    finished: u64,
    order: BlockOrder,
    threads: Vec<Thread>,
    warps: Vec<Warp>,
    /// The seats that have had a block. A launch opens more, up to `resident`, only when its blocks
    /// wait or run long, so that most launches stay within the processor's caches.
    seats: Vec<Seat>,
    resident: usize,
    stacks: Stacks,
    scheduler: Scheduler,
    turns: turns::Turns,
    rng: Rng,
    waiters: Waiters,
    /// Threads that seem to spin. They rest until their word changes, or for a while.
    nappers: Waiters,
    holders: FxHashMap<usize, Vec<(Who, Site)>>,
    watch: stall::Watch,
    steps: u64,
    /// Whether the thread that just ran has nothing better to do than let another run.
    give_way: bool,
    checker: Option<Checker>,
    findings: Findings,
}

impl Engine<'_> {
    fn run(&mut self) -> Result<(), Fatal> {
        self.open_seats(self.options.first_wave(self.block_threads));
        let mut running = None;
        while self.finished < self.blocks {
            let Some(slot) = self.next_thread(running) else {
                self.wake_the_overlooked_or_give_up()?;
                continue;
            };
            self.steps += 1;
            running = self.step(slot)?.then_some(slot);
            if self.steps >= self.watch.next_look {
                self.look_for_stall(slot)?;
            }
        }
        Ok(())
    }

    /// Starts blocks in up to `count` seats that have had none. Returns whether there were any.
    fn open_seats(&mut self, count: usize) -> bool {
        let count = count
            .min(self.resident - self.seats.len())
            .min((self.blocks - self.started).try_into().unwrap_or(count));
        for _ in 0..count {
            self.seats.push(Seat::default());
            self.start_block(self.seats.len() - 1);
        }
        count > 0
    }

    fn start_block(&mut self, seat: usize) {
        let ordinal = self.started;
        self.started += 1;
        self.watch.block_started(self.steps);
        self.seats[seat] = Seat { ordinal, live: self.block_threads, barrier: Barrier::default() };
        self.space.reset_shared(seat);
        if let Some(checker) = &mut self.checker {
            checker.start_block(seat, self.space.shadow_of_seat(seat));
        }
        let block = coordinates(self.order.block(ordinal), self.launch.grid);
        let first = seat as u32 * self.padded;
        for slot in first..first + self.block_threads {
            self.contexts[slot as usize].block.set(block);
            let thread = &mut self.threads[slot as usize];
            (thread.state, thread.steps) = (State::Answered(0), 0);
            (thread.request, thread.poll) = (None, stall::Poll::default());
            self.warps[slot as usize / 32].live |= 1 << (slot % 32);
            self.scheduler.admit(slot);
        }
    }

    /// Carries out a thread's request and runs it to its next. Returns whether it can go on.
    fn step(&mut self, slot: Slot) -> Result<bool, Fatal> {
        let thread = &mut self.threads[slot as usize];
        thread.steps = thread.steps.wrapping_add(1);
        let mut reply = match thread.state {
            State::Answered(reply) => reply,
            _ => match self.carry_out(slot) {
                Some(reply) => reply,
                None => return Ok(self.threads[slot as usize].state == State::Asking),
            },
        };
        loop {
            let Some(request) = self.resume(slot, reply)? else {
                return self.exit(slot).map(|()| false);
            };
            let thread = &mut self.threads[slot as usize];
            (thread.request, thread.state) = (Some(request), State::Asking);
            match request.op {
                Op::Holding { address, held } => {
                    self.note_holder(slot, address, held, request.site)
                }
                Op::Plain { .. } | Op::Fence { .. } | Op::ActiveMask => return Ok(true),
                Op::Atomic { word, .. } => return Ok(!self.nap_if_spinning(slot, word)),
                Op::Sleep => {
                    (thread.state, self.give_way) = (State::Answered(0), true);
                    return Ok(true);
                }
                // The order of arrivals makes no difference, so they need no step of their own.
                Op::BlockBarrier { predicate } => {
                    return self.arrive_at_barrier(slot, predicate).map(|()| false);
                }
                Op::Warp { mask, collective } => {
                    return self.arrive_in_warp(slot, mask, collective).map(|()| false);
                }
                Op::AbsentLane { source } => {
                    let by = self.thread_at(self.who(slot), request.site);
                    return Err(Box::new(Fault::AbsentLane { by, source_lane: source }));
                }
                Op::OutOfBounds { view, index, len } => {
                    let ThreadAt { block, thread, source } =
                        self.thread_at(self.who(slot), request.site);
                    let buffer = self.space.view_name(view, len);
                    let (index, len, file, line) =
                        (index as u64, len as u64, source.file, source.line);
                    return Err(Box::new(Fault::OutOfBounds {
                        index,
                        len,
                        buffer,
                        file,
                        line,
                        block,
                        thread,
                    }));
                }
            }
            reply = 0;
        }
    }

    /// Runs a thread's own code up to its next request; `None` when it returns instead.
    fn resume(&mut self, slot: Slot, reply: u64) -> Result<Option<Request>, Fatal> {
        let context = &self.contexts[slot as usize];
        let fiber = match &mut self.threads[slot as usize].fiber {
            Some(fiber) => fiber,
            empty => {
                let stack = self.stacks.take().map_err(|error| Fault::CannotRun {
                    reason: format!("the host has no memory for a thread's stack: {error}"),
                })?;
                // SAFETY: the engine borrows both, and its `Drop` ends every fiber.
                empty.insert(unsafe { Fiber::new(stack, context, self.body) })
            }
        };
        match fiber.resume(context, reply) {
            Step::Asked(request) => Ok(Some(request)),
            Step::Returned => Ok(None),
            Step::Panicked(message) => {
                let site = context.common.panic_site.take();
                let (file, line) = site.unwrap_or_else(|| ("<unknown>".to_owned(), 0));
                let (block, thread) = (context.block.get(), context.thread);
                Err(Box::new(Fault::Panic { message, file, line, block, thread }))
            }
        }
    }

    fn exit(&mut self, slot: Slot) -> Result<(), Fatal> {
        self.end_fiber(slot);
        self.threads[slot as usize].state = State::Absent;
        self.watch.thread_finished(self.steps);
        if let Some(checker) = &mut self.checker {
            checker.exit(slot);
        }
        let seat = self.seat_of(slot);
        self.seats[seat].live -= 1;
        self.leave_warp(slot);
        if self.seats[seat].live > 0 {
            return self.open_barrier_if_full(seat);
        }
        self.finished += 1;
        (self.progress)(self.finished);
        if self.started < self.blocks {
            self.start_block(seat);
        }
        Ok(())
    }

    fn end_fiber(&mut self, slot: Slot) {
        let fiber = self.threads[slot as usize].fiber.take();
        if let Some(stack) = fiber.and_then(|fiber| fiber.finish(&self.contexts[slot as usize])) {
            self.stacks.give_back(stack);
        }
    }

    /// Lets a thread that was held at a meeting go on.
    fn answer(&mut self, slot: Slot, reply: u64) {
        self.threads[slot as usize].state = State::Answered(reply);
        self.scheduler.push(slot);
    }

    fn request(&self, slot: Slot) -> &Request {
        self.threads[slot as usize].request.as_ref().expect("the thread has made a request")
    }

    fn seat_of(&self, slot: Slot) -> usize {
        (slot / self.padded) as usize
    }

    fn slots_of(&self, seat: usize) -> std::ops::Range<Slot> {
        let first = seat as u32 * self.padded;
        first..first + self.block_threads
    }

    fn who(&self, slot: Slot) -> Who {
        Who { ordinal: self.seats[self.seat_of(slot)].ordinal, index: slot % self.padded }
    }

    fn block_of(&self, ordinal: u64) -> [u32; 3] {
        coordinates(self.order.block(ordinal), self.launch.grid)
    }

    fn thread_at(&self, who: Who, site: Site) -> ThreadAt {
        let thread = coordinates(who.index.into(), self.launch.block);
        ThreadAt { block: self.block_of(who.ordinal), thread, source: site.into() }
    }

    /// The source of a thread's free choices in its current step. It does not depend on what other
    /// threads did, so a shrunk schedule keeps the choices that made it fail.
    fn choices(&self, slot: Slot) -> Rng {
        let Who { ordinal, index } = self.who(slot);
        let step = u64::from(self.threads[slot as usize].steps) << 32 | u64::from(index);
        let block = Rng::with_seed(self.options.replay.seed ^ ordinal.rotate_left(32)).u64(..);
        Rng::with_seed(block ^ step).fork()
    }
}

impl Drop for Engine<'_> {
    fn drop(&mut self) {
        (0..self.threads.len() as Slot).for_each(|slot| self.end_fiber(slot));
    }
}
