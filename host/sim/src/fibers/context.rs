//! A simulated thread as its own code sees it, and its switch to the engine.

use crate::program::{Atomic, Collective, Op, Request};
use crate::{Launch, Order, Site};
use corosensei::Yielder;
use std::cell::Cell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe, Location};
use std::ptr;
use std::rc::Rc;

/// How many operations a thread may make while it unwinds. A destructor that spins would never
/// end, since no other thread runs any more.
const LAST_OPERATIONS: u32 = 1 << 16;

type Function<'a> = *mut (dyn FnMut(u64) -> Option<u64> + 'a);

/// What all threads of a launch share.
pub struct Common {
    pub block_dim: [u32; 3],
    pub grid_dim: [u32; 3],
    /// The blocks of a cluster, and how far apart their shared memory lies.
    pub cluster: u32,
    pub stride: usize,
    /// Each shared array's bytes within a block's shared memory.
    pub shared: Vec<Range<usize>>,
    /// Whether the host thread was unwinding before the launch began.
    pub host_panicking: bool,
    /// Set once the engine has given the launch up.
    pub ended: Cell<bool>,
    /// The message, file and line of the last panic.
    pub panic: Cell<Option<(String, String, u32)>>,
}

impl Common {
    pub fn new(launch: &Launch, shared: Vec<Range<usize>>, stride: usize) -> Common {
        Common {
            block_dim: launch.block,
            grid_dim: launch.grid,
            cluster: launch.cluster,
            stride,
            shared,
            host_panicking: std::thread::panicking(),
            ended: false.into(),
            panic: None.into(),
        }
    }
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
    pub(super) yielder: Cell<*const Yielder<u64, Request>>,
    /// An address near the top of the stack at the last switch.
    pub(super) marker: Cell<usize>,
    /// Set when it unwound as far as it can. It never runs again.
    pub(super) stranded: Cell<bool>,
    /// The addresses just below its stack.
    pub(super) guard: Cell<(usize, usize)>,
    /// Set when it has touched one of those. It is stranded too.
    pub(super) overflowed: Cell<bool>,
    /// How many more operations it may make while it unwinds.
    last_operations: Cell<u32>,
    /// What answers its `Update::Computed`. It lives on the thread's stack.
    function: Cell<Option<Function<'static>>>,
}

thread_local! {
    static CURRENT: Cell<*const Context> = const { Cell::new(ptr::null()) };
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
            stranded: Cell::default(),
            guard: Cell::default(),
            overflowed: Cell::default(),
            last_operations: Cell::new(LAST_OPERATIONS),
            function: Cell::default(),
        }
    }

    #[inline]
    pub(super) fn enter<R>(&self, f: impl FnOnce() -> R) -> std::thread::Result<R> {
        CURRENT.set(self);
        let result = panic::catch_unwind(AssertUnwindSafe(f));
        CURRENT.set(ptr::null());
        result
    }

    pub(super) fn compute(&self, old: u64) -> Option<u64> {
        // SAFETY: the thread is inside the `lend_function` that stored it, and leaves it alone.
        unsafe { (*self.function.take()?)(old) }
    }

    /// The reply to a thread that is unwinding, if it can be true without any other thread.
    ///
    /// Nothing that acquires is answered, so a destructor can free locks and take none.
    #[cold]
    fn reply_alone(&self, op: Op) -> Option<u64> {
        self.last_operations.set(self.last_operations.get().checked_sub(1)?);
        match op {
            Op::Atomic { word, order: Order::Relaxed | Order::Release, action, .. } => {
                let old = word.get();
                let new = match action {
                    Atomic::Wait(until) if !until.holds(old) => return None,
                    Atomic::Load | Atomic::Poll(_) | Atomic::Wait(_) => None,
                    Atomic::Store(value) => Some(value),
                    Atomic::Update(update) | Atomic::Reduce(update) => {
                        update.stores(word, old, true, |old| self.compute(old))
                    }
                };
                word.set(new.unwrap_or(old));
                Some(old)
            }
            Op::BlockBarrier { predicate, .. } => Some(1 << 32 | u64::from(predicate)),
            Op::Warp { collective: Collective::Barrier | Collective::Named(_), .. }
            | Op::Warp { collective: Collective::Cluster(_), .. }
            | Op::Plain { .. }
            | Op::Fence { order: Order::Relaxed | Order::Release, .. }
            | Op::Sleep { .. }
            | Op::Copy(_)
            | Op::Split { .. }
            | Op::Holding { .. } => Some(0),
            _ => None,
        }
    }
}

pub fn on_simulated_thread() -> bool {
    !CURRENT.get().is_null()
}

#[inline]
#[track_caller]
pub fn context<R>(f: impl FnOnce(&Context) -> R) -> R {
    // SAFETY: `CURRENT` is null, or set by `enter` from a reference that outlives the thread.
    match unsafe { CURRENT.get().as_ref() } {
        Some(context) => f(context),
        None => panic!("kernel code ran outside a launch: launch the kernel on a device instead"),
    }
}

/// If `address` is just below the running thread's stack, leaves that thread for good.
///
/// A signal handler calls this. The switch to the engine leaves the handler as `siglongjmp` would.
#[cfg(unix)]
pub(super) fn stop_if_overflowing(address: usize) {
    // SAFETY: as in `context`.
    let Some(context) = (unsafe { CURRENT.get().as_ref() }) else { return };
    let (start, end) = context.guard.get();
    if (start..end).contains(&address) {
        context.overflowed.set(true);
        context.stranded.set(true);
        context.marker.set(end);
        let here = Location::caller().into();
        let op = Op::Sleep { steps: 0 };
        // SAFETY: only the running coroutine reaches its guard page, and it has stored its yielder.
        // A stranded thread is never resumed, and its frames are kept.
        unsafe { &*context.yielder.get() }.suspend(Request {
            op,
            call: here,
            site: here,
            races_allowed: false,
        });
    }
}

/// Has `f` answer the next `Update::Computed` of this thread.
///
/// # Safety
/// The thread makes that request next, and `f` is left alone until it is answered.
#[inline]
#[track_caller]
pub unsafe fn lend_function(f: &mut dyn FnMut(u64) -> Option<u64>) {
    // SAFETY: only the lifetime changes, and the caller answers for that.
    let f = unsafe { std::mem::transmute::<Function<'_>, Function<'static>>(f) };
    context(|context| context.function.set(Some(f)));
}

/// Hands `op` to the engine, and returns its reply.
#[inline(never)]
#[track_caller]
pub fn call(op: Op) -> u64 {
    let call = Location::caller();
    context(|context| {
        let common = &context.common;
        if common.ended.get() || (std::thread::panicking() && !common.host_panicking) {
            match context.reply_alone(op) {
                Some(reply) => return reply,
                None => context.stranded.set(true),
            }
        }
        let marker = 0u8;
        context.marker.set((&raw const marker).addr());
        let (site, races_allowed) = (context.site.get(), context.races_allowed.get());
        let request =
            Request { op, call: call.into(), site: site.unwrap_or(call).into(), races_allowed };
        // SAFETY: the running coroutine stored its yielder, which lives as long as it does.
        let reply = unsafe { &*context.yielder.get() }.suspend(request);
        if common.ended.get() {
            panic::resume_unwind(Box::new(()));
        }
        reply
    })
}
