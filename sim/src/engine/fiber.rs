//! A simulated thread's coroutine, and the switch between it and the engine.
//!
//! The engine does all its work on its own stack. A suspended thread's stack therefore holds that
//! thread's state and nothing else, which is what lets [`Fiber::fingerprint`] prove a loop endless.

use super::request::{Op, Request};
use crate::Site;
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::any::Any;
use std::cell::Cell;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe, Location};
use std::ptr;
use std::rc::Rc;
use std::sync::Once;

/// How far below the marker in [`call`] a switch may leave saved registers.
const SWITCH_BYTES: usize = 1024;

/// How many operations a thread may make while it unwinds. A destructor that spins on a lock would
/// never end, since no other thread runs any more.
const LAST_OPERATIONS: u32 = 1 << 20;

/// What all threads of a launch share.
pub struct Common {
    pub block_dim: [u32; 3],
    pub grid_dim: [u32; 3],
    /// Each shared array's bytes within a block's shared memory.
    pub shared: Vec<Range<usize>>,
    /// Whether the host thread was unwinding before the launch began.
    pub host_panicking: bool,
    /// Set once the engine has given the launch up.
    pub ended: Cell<bool>,
    pub panic_site: Cell<Option<(String, u32)>>,
}

/// What a thread can learn or set without a switch to the engine.
pub struct Context {
    pub common: Rc<Common>,
    pub thread: [u32; 3],
    pub lane: u32,
    pub shared: *mut u8,
    pub block: Cell<[u32; 3]>,
    pub site: Cell<Option<Site>>,
    pub races_allowed: Cell<bool>,
    yielder: Cell<*const Yielder<u64, Request>>,
    /// An address near the top of the stack at the last switch.
    marker: Cell<usize>,
    /// How many more operations it may make while it unwinds.
    last_operations: Cell<u32>,
}

impl Context {
    pub fn new(common: Rc<Common>, thread: [u32; 3], lane: u32, shared: *mut u8) -> Context {
        Context {
            common,
            thread,
            lane,
            shared,
            block: Cell::default(),
            site: Cell::default(),
            races_allowed: Cell::default(),
            yielder: Cell::new(ptr::null()),
            marker: Cell::default(),
            last_operations: Cell::new(LAST_OPERATIONS),
        }
    }
}

thread_local! {
    static CURRENT: Cell<*const Context> = const { Cell::new(ptr::null()) };
    static QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Runs `f`, catching a panic without printing it.
pub fn quietly<R>(f: impl FnOnce() -> R) -> std::thread::Result<R> {
    install_panic_hook();
    let outer = QUIET.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    QUIET.set(outer);
    result
}

pub fn on_simulated_thread() -> bool {
    !CURRENT.get().is_null()
}

#[inline]
#[track_caller]
pub fn context<R>(f: impl FnOnce(&Context) -> R) -> R {
    // SAFETY: `CURRENT` is null, or set by `as_current` from a reference that outlives the thread.
    match unsafe { CURRENT.get().as_ref() } {
        Some(context) => f(context),
        None => panic!("kernel code ran outside a launch: launch the kernel on a device instead"),
    }
}

fn as_current<R>(context: &Context, f: impl FnOnce() -> R) -> std::thread::Result<R> {
    CURRENT.set(context);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    CURRENT.set(ptr::null());
    result
}

/// Hands `op` to the engine, and returns its reply.
#[inline(never)]
#[track_caller]
pub fn call(op: Op) -> u64 {
    let op_site = Location::caller();
    context(|context| {
        let common = &context.common;
        if common.ended.get() || (std::thread::panicking() && !common.host_panicking) {
            context.last_operations.update(|left| left - 1);
            if context.last_operations.get() > 0 {
                return op.reply_alone(context.lane);
            }
        }
        let marker = 0u8;
        context.marker.set((&raw const marker).addr());
        let site = context.site.get().unwrap_or(op_site);
        // SAFETY: the running coroutine stored its yielder, which lives as long as it does.
        let reply = unsafe { &*context.yielder.get() }.suspend(Request { op, op_site, site });
        if common.ended.get() {
            panic::resume_unwind(Box::new(()));
        }
        reply
    })
}

/// Keeps kernels' panics off stderr, and notes where they happened.
pub fn install_panic_hook() {
    static INSTALL: Once = Once::new();
    if std::thread::panicking() || cfg!(not(panic = "unwind")) {
        return;
    }
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if on_simulated_thread() {
                let site = info.location().map(|at| (at.file().to_owned(), at.line()));
                context(|Context { common, .. }| {
                    common.panic_site.set(site);
                    // On a host thread that was unwinding already, `call` has no other way to know.
                    common.ended.update(|ended| ended || common.host_panicking);
                });
            } else if !QUIET.get() {
                previous(info);
            }
        }));
    });
}

pub enum Step {
    Asked(Request),
    Returned,
    Panicked(String),
}

pub struct Fiber {
    coroutine: Coroutine<u64, Request, (), DefaultStack>,
    base: usize,
    limit: usize,
}

impl Fiber {
    /// # Safety
    /// `body` and `context` must outlive the fiber.
    pub unsafe fn new(stack: DefaultStack, context: &Context, body: &dyn Fn()) -> Fiber {
        let (base, limit) = (stack.base().get(), stack.limit().get());
        context.site.set(None);
        context.races_allowed.set(false);
        let start = move |yielder: &Yielder<u64, Request>, _| {
            context.yielder.set(yielder);
            body();
        };
        // SAFETY: the caller keeps alive all that `start` borrows.
        let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, start) };
        Fiber { coroutine, base, limit }
    }

    #[inline]
    pub fn resume(&mut self, context: &Context, reply: u64) -> Step {
        match as_current(context, || self.coroutine.resume(reply)) {
            Ok(_) if context.last_operations.get() == 0 => {
                Step::Panicked("one of its destructors never ended".to_owned())
            }
            Ok(CoroutineResult::Yield(request)) => Step::Asked(request),
            Ok(CoroutineResult::Return(())) => Step::Returned,
            Err(payload) => Step::Panicked(message(&*payload)),
        }
    }

    /// Whether `address` is on this thread's stack.
    pub fn owns(&self, address: usize) -> bool {
        (self.limit..self.base).contains(&address)
    }

    /// A hash of the suspended thread's whole state: its stack, saved registers included.
    pub fn fingerprint(&self, context: &Context) -> u64 {
        const GUARD_BYTES: usize = 64 << 10;
        let top = (context.marker.get() - SWITCH_BYTES).max(self.limit + GUARD_BYTES) & !7;
        let mut hasher = DefaultHasher::new();
        for address in (top..self.base).step_by(8) {
            let slot = ptr::with_exposed_provenance::<u64>(address);
            // SAFETY: the address is in the stack's mapping, above its guard page. The read is
            // volatile because the bytes are the machine's, whatever Rust last put there.
            hasher.write_u64(unsafe { slot.read_volatile() });
        }
        hasher.finish()
    }

    /// Unwinds the thread if it has not finished, and returns its stack. One that cannot be unwound
    /// is leaked, and its destructors are skipped as they are after a trap on a GPU.
    pub fn finish(mut self, context: &Context) -> Option<DefaultStack> {
        if !self.coroutine.done() {
            context.common.ended.set(true);
            if cfg!(panic = "unwind") && context.last_operations.get() > 0 {
                self.resume(context, 0);
            }
            if !self.coroutine.done() {
                std::mem::forget(self);
                return None;
            }
        }
        Some(self.coroutine.into_stack())
    }
}

fn message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    text.unwrap_or("the kernel panicked").to_owned()
}
