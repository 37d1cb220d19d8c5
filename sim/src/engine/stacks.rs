//! The process-wide pool of coroutine stacks.
//!
//! A stack with its guard page costs two memory mappings, and Linux gives a process 65,530. So all
//! launches draw on one budget, and a launch waits until its share is free.

use corosensei::stack::DefaultStack;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// The most threads that can be resident at once, over all launches of the process.
pub const MAX_RESIDENT_THREADS: u32 = 28_672;
const STACK_BYTES: usize = 256 << 10;

struct Pool {
    free: Vec<DefaultStack>,
    reserved: u32,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), reserved: 0 });
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One launch's share of the pool.
pub struct Stacks {
    free: Vec<DefaultStack>,
    reserved: u32,
}

impl Stacks {
    pub fn reserve(threads: u32) -> Stacks {
        let mut pool = RETURNED
            .wait_while(pool(), |pool| pool.reserved + threads > MAX_RESIDENT_THREADS)
            .unwrap_or_else(PoisonError::into_inner);
        pool.reserved += threads;
        let keep = pool.free.len().saturating_sub(threads as usize);
        Stacks { free: pool.free.split_off(keep), reserved: threads }
    }

    /// The stack that was used last, and so is likeliest to be in the cache.
    pub fn take(&mut self) -> io::Result<DefaultStack> {
        let pooled = self.free.pop().or_else(|| pool().free.pop());
        pooled.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)
    }

    pub fn give_back(&mut self, stack: DefaultStack) {
        self.free.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.free.append(&mut self.free);
        pool.reserved -= self.reserved;
        RETURNED.notify_all();
    }
}
