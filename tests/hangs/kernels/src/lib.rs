//! Kernels that never end, and some that must not be taken for such.
//!
//! A comment that starts with `Waiting:` says how many threads of each block stand on its line.

#![no_std]

use core::mem::forget;
use core::sync::atomic::{AtomicU32, Ordering};

use warpsync_kernels::atomic::{Acquire, Atomic, Relaxed};
use warpsync_kernels::*;

panic_handler!();

/// One of each thing that a thread can wait for, for ever.
#[sync_element]
pub struct Obstacles {
    mutex: Mutex<u32>,
    spin: SpinLock,
    cell: CellLock<u32>,
    shared: RwLock<u32>,
    permits: Semaphore,
    latch: Latch,
    queue: BoundedQueue<u32, 64>,
    word: Atomic<u32>,
}

/// Each of ten warps gets stuck in a way of its own. Each block has its own obstacles.
#[kernel]
pub fn stuck_in_every_way(
    all: Global<Obstacles>,
    #[shared(1)] split: Shared<SplitBarrier<scope::Block>>,
) {
    let (it, split) = (all.at(block().index()), split.at(0));
    if block().rank() == 0 {
        forget((it.mutex.lock(), it.spin.guard(), it.cell.lock(), it.shared.write()));
        it.latch.add(1);
        split.init(33);
    }
    block().sync();
    match warp().index() {
        0 => *it.mutex.lock() += 1,                   // Waiting: 32
        1 => drop(it.spin.guard()),                   // Waiting: 32
        2 => *it.cell.lock() += 1,                    // Waiting: 32
        3 => drop(it.shared.read()),                  // Waiting: 32
        4 => it.permits.acquire(),                    // Waiting: 32
        5 if warp().lane() < 5 => it.latch.wait(),    // Waiting: 5
        6 if warp().lane() < 1 => _ = it.queue.pop(), // Waiting: 1
        7 => _ = it.word.wait_while(0, Acquire),      // Waiting: 32
        8 => split.arrive_and_wait(),                 // Waiting: 32
        _ => {}
    }
    block().sync();
}

/// Thread 0 takes the lock to a barrier, which the others cannot reach without it.
#[kernel]
pub fn lock_across_a_barrier(count: Global<Mutex<u32>>) {
    let mut count = count.at(0).lock();
    block().sync();
    *count += 1;
}

/// Polls a word that nobody changes, with no help from the library.
#[kernel]
pub fn spin(word: Global<Atomic<u32>>) {
    while word.at(0).load(Relaxed) == 0 {}
}

#[inline(never)]
#[expect(clippy::empty_loop, reason = "a compiler may take a call with no effect for dead code")]
fn halt() -> ! {
    loop {}
}

/// Stops the threads past this many, as a check might.
#[kernel]
pub fn halt_past(threads: usize) {
    if grid().rank() >= threads {
        halt();
    }
}

/// Counts in a circle of eight until it meets the number. Past that, LLVM takes the number to be small.
#[kernel]
pub fn count_to(number: u32, out: Global<u32>) {
    let mut count = 0;
    while count != number {
        count = (count + 1) % 8;
    }
    out.write(0, count);
}

/// Takes about this many milliseconds.
#[kernel]
pub fn dawdle(milliseconds: u32) {
    (0..milliseconds).for_each(|_| sleep(1_000_000));
}

static VISITS: AtomicU32 = AtomicU32::new(0);

/// Counts each thread.
#[kernel]
pub fn visit() {
    VISITS.fetch_add(1, Ordering::Relaxed);
}

/// Reads that count.
#[kernel]
pub fn count_visits(out: Global<u32>) {
    out.write(0, VISITS.load(Ordering::Relaxed));
}
