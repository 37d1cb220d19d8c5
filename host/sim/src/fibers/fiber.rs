//! A simulated thread's coroutine.
//!
//! The engine does all its work on its own stack. A suspended thread's stack therefore holds that
//! thread's state and nothing else, which is what lets [`Fiber::fingerprint`] prove a loop endless.

use super::context::Context;
use super::stacks::{GUARD_BYTES, STACK_BYTES, Stack};
use crate::program::{Fatal, Request};
use crate::{Fault, Source, ThreadAt};
use corosensei::{Coroutine, Yielder};
use rustc_hash::FxHasher;
use std::any::Any;
use std::hash::Hasher;
use std::ops::Range;
use std::ptr;

/// How far below a context's marker a switch may leave saved registers.
const SWITCH_BYTES: usize = 1024;

pub struct Fiber {
    coroutine: Coroutine<u64, Request, (), Stack>,
    addresses: Range<usize>,
}

impl Fiber {
    /// # Safety
    /// `body` and `context` must outlive the fiber.
    #[inline]
    pub unsafe fn new(stack: Stack, context: &Context, body: &dyn Fn()) -> Fiber {
        let addresses = stack.addresses();
        context.guard.set((addresses.start - GUARD_BYTES, addresses.start));
        context.site.set(None);
        context.races_allowed.set(false);
        let start = move |yielder: &Yielder<u64, Request>, _| {
            context.yielder.set(yielder);
            body();
        };
        // SAFETY: the caller keeps alive all that `start` borrows.
        let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, start) };
        Fiber { coroutine, addresses }
    }

    #[inline(always)]
    pub fn resume(
        &mut self,
        context: &Context,
        reply: u64,
        next: &mut Option<Request>,
    ) -> Result<bool, Fatal> {
        let switch = || {
            let request = self.coroutine.resume(reply).as_yield();
            request.filter(|_| !context.stranded.get()).map(|request| *next = Some(request))
        };
        match context.enter(switch) {
            Ok(_) if context.stranded.get() => Err(stranding_of(context, next)),
            Ok(asked) => Ok(asked.is_some()),
            Err(payload) => Err(panic_of(context, Some(&*payload))),
        }
    }

    /// Whether `address` is on this thread's stack.
    pub fn owns(&self, address: usize) -> bool {
        self.addresses.contains(&address)
    }

    /// The lowest address that the suspended thread uses.
    fn top(&self, context: &Context) -> usize {
        (context.marker.get() - SWITCH_BYTES).max(self.addresses.start) & !15
    }

    /// A hash of the suspended thread's whole state: its stack, saved registers included.
    pub fn fingerprint(&self, context: &Context) -> u64 {
        let mut hasher = FxHasher::default();
        for address in (self.top(context)..self.addresses.end).step_by(8) {
            let slot = ptr::with_exposed_provenance::<u64>(address);
            // SAFETY: the address is in the stack's mapping, above its guard page. The read is
            // volatile because the bytes are the machine's, whatever Rust last put there.
            hasher.write_u64(unsafe { slot.read_volatile() });
        }
        hasher.finish()
    }

    /// Ends the thread, and returns its stack less the frames that were not unwound.
    #[inline]
    pub fn finish(mut self, context: &Context, unwind: bool) -> Stack {
        if !self.coroutine.done() {
            context.common.ended.set(true);
            if unwind && cfg!(panic = "unwind") && !context.stranded.get() {
                _ = self.resume(context, 0, &mut None);
            }
        }
        if self.coroutine.done() {
            return self.coroutine.into_stack();
        }
        let top = self.top(context);
        // SAFETY: the frames stay as they are for ever, as those of a thread that never runs again.
        unsafe { self.coroutine.force_reset() };
        self.coroutine.into_stack().below(top)
    }
}

/// Why a thread was stranded, given the `last` request that the engine had from it.
#[cold]
fn stranding_of(context: &Context, last: &Option<Request>) -> Fatal {
    if !context.overflowed.get() {
        return panic_of(context, None);
    }
    let unknown = Source { file: "<unknown>".to_owned(), line: 0, column: 0 };
    let source = last.and_then(|request| request.site.site()).map_or(unknown, Source::from);
    let by = ThreadAt { block: context.block.get(), thread: context.thread, source, launch: None };
    Box::new(Fault::StackOverflow { on_source: true, by, limit: STACK_BYTES as u64 })
}

/// The hook knows the line, but it may not have run.
#[cold]
fn panic_of(context: &Context, payload: Option<&(dyn Any + Send)>) -> Fatal {
    let (message, file, line) = context.common.panic.take().unwrap_or_else(|| {
        let text = payload.and_then(|payload| {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            owned.or_else(|| payload.downcast_ref::<&str>().copied())
        });
        (text.unwrap_or("the kernel panicked").to_owned(), "<unknown>".to_owned(), 0)
    });
    let (block, thread) = (context.block.get(), context.thread);
    Box::new(Fault::Panic { message, file, line, block, thread })
}
