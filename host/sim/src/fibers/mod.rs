//! The program that runs Rust compiled for the host, with a coroutine for each thread.

mod context;
mod fiber;
#[cfg(unix)]
mod overflow;
mod panics;
mod stacks;

pub use context::{call, context, lend_function};
pub use panics::quietly;
pub use stacks::Share;

use crate::engine::{self, Stage};
use crate::launch::coordinates;
use crate::program::{Fatal, Program, Request, Slot, Sources};
use crate::{Fault, Launch, Options, Outcome, Report};
use context::{Common, Context};
use fiber::Fiber;
use stacks::Stacks;
use std::ops::Range;
use std::rc::Rc;

/// Runs `body` once on every thread of `launch`. `progress` hears how many blocks have finished.
///
/// The threads that a fault stops run no destructors, as on a GPU. Their frames are never freed,
/// since something may still point to them. Once a process has kept 256 MiB of those, stopped
/// threads are unwound after all.
///
/// # Errors
/// A report of every fault that was found. Races and reads of unwritten memory let the launch run
/// on, and the other faults end it.
pub fn run_kernel(
    launch: &Launch,
    options: &Options,
    progress: &mut dyn FnMut(u64),
    body: &dyn Fn(),
) -> Result<Outcome, Box<Report>> {
    run(launch, options, progress, body, false)
}

/// As [`run_kernel`]. With `always_unwind`, stopped threads are unwound, and no frames are kept.
pub fn run(
    launch: &Launch,
    options: &Options,
    progress: &mut dyn FnMut(u64),
    body: &dyn Fn(),
    always_unwind: bool,
) -> Result<Outcome, Box<Report>> {
    if context::on_simulated_thread() {
        let reason = "a kernel cannot launch another".to_owned();
        return Err(engine::refusal(Fault::CannotRun { reason }, launch, options));
    }
    engine::run(launch, options, |stage| {
        stage.play(&mut Fibers::new(stage, body, always_unwind), progress)
    })
}

struct Fibers<'a> {
    body: &'a dyn Fn(),
    /// By slot. The fibers borrow these, so they never move or change in number.
    contexts: Vec<Context>,
    /// By slot, for the threads that have taken a step and not ended.
    fibers: Vec<Option<Fiber>>,
    stacks: Stacks,
    always_unwind: bool,
}

impl<'a> Fibers<'a> {
    fn new(stage: &'a Stage, body: &'a dyn Fn(), always_unwind: bool) -> Fibers<'a> {
        panics::install_hook();
        #[cfg(unix)]
        overflow::install_handler();
        let Stage { launch, space, shape, .. } = stage;
        let common = Rc::new(Common::new(launch, space.arrays.clone(), space.stride));
        let context = |slot: Slot| {
            let thread = coordinates(shape.index_of(slot).into(), launch.block);
            let shared = space.shared_start(shape.block_slot(slot));
            Context::new(common.clone(), thread, slot % 32, shared)
        };
        Fibers {
            body,
            contexts: (0..shape.slots()).map(context).collect(),
            fibers: (0..shape.slots()).map(|_| None).collect(),
            stacks: Stacks::new(shape.block_slots * shape.block_threads, launch.seat.is_none()),
            always_unwind,
        }
    }

    #[inline(always)]
    fn end(&mut self, slot: usize) {
        if let Some(fiber) = self.fibers[slot].take() {
            let unwind = self.always_unwind || !stacks::may_keep_frames();
            self.stacks.give_back(fiber.finish(&self.contexts[slot], unwind));
        }
    }
}

impl Program for Fibers<'_> {
    fn start_block(&mut self, slots: Range<Slot>, block: [u32; 3]) {
        slots.for_each(|slot| self.contexts[slot as usize].block.set(block));
    }

    fn resume(
        &mut self,
        slot: Slot,
        reply: u64,
        next: &mut Option<Request>,
    ) -> Result<bool, Fatal> {
        let context = &self.contexts[slot as usize];
        let fiber = match &mut self.fibers[slot as usize] {
            Some(fiber) => fiber,
            empty => {
                let stack = self.stacks.take()?;
                // SAFETY: both outlive `self`'s `Drop`, which ends every fiber.
                empty.insert(unsafe { Fiber::new(stack, context, self.body) })
            }
        };
        let asked = fiber.resume(context, reply, next)?;
        if !asked {
            self.end(slot as usize);
        }
        Ok(asked)
    }

    fn fingerprint(&self, slot: Slot) -> u64 {
        let fiber = self.fibers[slot as usize].as_ref();
        fiber.map_or(0, |fiber| fiber.fingerprint(&self.contexts[slot as usize]))
    }

    fn compute(&mut self, slot: Slot, old: u64) -> Option<u64> {
        self.contexts[slot as usize].compute(old)
    }

    fn is_local(&self, slot: Slot, address: usize) -> bool {
        self.fibers[slot as usize].as_ref().is_some_and(|fiber| fiber.owns(address))
    }

    fn sources(&self) -> Sources {
        Rc::new(|origin| origin.site().expect("a fiber's requests come from sites").into())
    }
}

impl Drop for Fibers<'_> {
    fn drop(&mut self) {
        (0..self.fibers.len()).for_each(|slot| self.end(slot));
    }
}
