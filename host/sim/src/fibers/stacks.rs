//! The process-wide pool of coroutine stacks.
//!
//! A stack with its guard page costs two memory mappings, and Linux gives a process 65,530. So all
//! launches draw on one budget, and a launch waits until its share is free.

use crate::Fault;
use crate::options::MAX_RESIDENT_THREADS;
use crate::program::Fatal;
use corosensei::stack::{self, DefaultStack, Stack as _, StackPointer};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// What every thread gets: the most that a GPU gives, and some for code that is not optimized.
pub const STACK_BYTES: usize = (512 + 64) << 10;
/// Larger, so that a mapping stays useful below frames that are kept: they use up at most 2,048
/// stacks. Stacks that lie further apart need more page tables, and switches are slower.
const MAPPED_BYTES: usize = GUARD_BYTES + STACK_BYTES + (128 << 10);
/// At least the size of a guard page.
pub const GUARD_BYTES: usize = 64 << 10;
const MOST_KEPT_BYTES: usize = 256 << 20;

/// The size of all frames that were never unwound.
static KEPT_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Whether there is room for the frames of more threads that are not unwound.
pub fn may_keep_frames() -> bool {
    KEPT_BYTES.load(Relaxed) < MOST_KEPT_BYTES
}

/// The part of a mapping that is below every frame that is kept. It is never unmapped.
pub struct Stack {
    mapping: ManuallyDrop<DefaultStack>,
    base: StackPointer,
}

impl Stack {
    fn new() -> Result<Stack, Fatal> {
        let no_room = |_| Fault::OutOfHostMemory { requested: MAPPED_BYTES as u64 };
        let mapping = ManuallyDrop::new(DefaultStack::new(MAPPED_BYTES).map_err(no_room)?);
        Ok(Stack { base: mapping.base(), mapping })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.mapping.limit().get() + GUARD_BYTES..self.base.get()
    }

    /// Keeps what is at and above `top`, which is aligned to 16 bytes, from being used again.
    pub fn below(self, top: usize) -> Stack {
        KEPT_BYTES.fetch_add(self.base.get() - top, Relaxed);
        Stack { base: StackPointer::new(top).expect("no stack is at address 0"), ..self }
    }
}

// SAFETY: it is the mapping's own stack, with its guard page and an aligned base further down.
// The pool hands out none of less than `STACK_BYTES`.
unsafe impl stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        self.base
    }

    fn limit(&self) -> StackPointer {
        self.mapping.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> stack::StackTebFields {
        self.mapping.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, limit: usize, guaranteed_bytes: usize) {
        self.mapping.update_teb_fields(limit, guaranteed_bytes);
    }
}

struct Pool {
    free: Vec<Stack>,
    reserved: u32,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), reserved: 0 });
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The right to have this many stacks in use.
pub struct Share(u32);

impl Share {
    /// Waits until the budget has room. So a thread of the host must hold one at a time.
    pub fn reserve(threads: u32) -> Share {
        let mut pool = RETURNED
            .wait_while(pool(), |pool| pool.reserved + threads > MAX_RESIDENT_THREADS)
            .unwrap_or_else(PoisonError::into_inner);
        pool.reserved += threads;
        Share(threads)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        pool().reserved -= self.0;
        RETURNED.notify_all();
    }
}

/// One launch's stacks.
pub struct Stacks {
    free: Vec<Stack>,
    _share: Option<Share>,
}

impl Stacks {
    /// A launch that `is_alone` reserves its share. Those that run together have one between them.
    pub fn new(threads: u32, is_alone: bool) -> Stacks {
        let (share, mut pool) = (is_alone.then(|| Share::reserve(threads)), pool());
        let keep = pool.free.len().saturating_sub(threads as usize);
        Stacks { free: pool.free.split_off(keep), _share: share }
    }

    /// The stack that was used last, and so is likeliest to be in the cache.
    pub fn take(&mut self) -> Result<Stack, Fatal> {
        let pooled = self.free.pop().or_else(|| pool().free.pop());
        pooled.map_or_else(Stack::new, Ok)
    }

    pub fn give_back(&mut self, stack: Stack) {
        if stack.addresses().len() >= STACK_BYTES {
            self.free.push(stack);
        }
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        pool().free.append(&mut self.free);
    }
}
