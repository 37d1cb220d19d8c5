//! The mutex's relatives: the block-held, payload and reader-writer locks, and the gates.

use super::barrier::token;
use warpsync_kernels::atomic::{Acquire, Relaxed};
use warpsync_kernels::scope::Block;
use warpsync_kernels::{
    BlockMutex, Global, Group, Latch, Once, PayloadGuard, PayloadMutex, RwLock, Semaphore, Shared,
    block, grid, kernel, sleep,
};

/// Counts that stay equal, spread over more than one sector of memory.
pub type Ledger = [u32; 12];

/// Adds 1 to each count, and returns the new one.
#[inline(always)]
#[track_caller]
pub fn advance(ledger: &mut Ledger) -> u32 {
    let count = balanced(ledger) + 1;
    *ledger = [count; 12];
    count
}

/// [`advance`], on a ledger in plain memory.
#[inline(always)]
pub fn advance_in(ledgers: Global<Ledger>, index: usize) {
    let mut ledger = ledgers.read(index);
    advance(&mut ledger);
    ledgers.write(index, ledger);
}

/// The count, after a check that no writer is halfway through.
#[inline(always)]
#[track_caller]
pub fn balanced(ledger: &Ledger) -> u32 {
    let difference = ledger.iter().fold(0, |difference, count| difference | (count ^ ledger[0]));
    assert!(difference == 0, "the counts of a ledger differ");
    ledger[0]
}

/// The length of the array in a block-held lock.
pub const ITEMS: usize = 300;

/// The block adds 1 to every item. Returns the old first item in the thread that changed it.
#[inline(always)]
pub fn advance_as_block(lock: &BlockMutex<[u32; ITEMS]>) -> Option<u32> {
    let (guard, size) = (lock.lock(), block().size());
    // An item falls to a different thread in each block.
    let first = (block().rank() + block().index()) % size;
    let old = (first == 0).then(|| guard.items().read(0));
    for index in (first..ITEMS).step_by(size) {
        super::mutex::bump(guard.items(), index);
    }
    old
}

/// Each block takes the lock once, and records how many had it before.
#[kernel]
pub fn hold_as_block(lock: Global<BlockMutex<[u32; ITEMS]>>, places: Global<u32>) {
    if let Some(place) = advance_as_block(lock.at(0)) {
        places.write(block().index(), place);
    }
}

/// Keeps the four best scores, best first. The payload is the fourth.
#[kernel]
pub fn keep_best_four(scores: Global<u32>, best: Global<PayloadMutex<[u32; 4]>>) {
    let mut score = scores.read(grid().rank());
    if let Some(mut best) = best.at(0).lock_if(|lowest| u64::from(score) > lowest) {
        for kept in best.iter_mut() {
            (*kept, score) = (score.max(*kept), score.min(*kept));
        }
        let lowest = best[3].into();
        PayloadGuard::set_payload(&mut best, lowest);
    }
}

/// What each holder adds to a payload: something in both halves of the word.
pub const PAYLOAD_STEP: u64 = 1 << 40 | 1;

/// Advances the ledger and the payload together.
#[inline(always)]
pub fn advance_with_payload(lock: &PayloadMutex<Ledger>, try_first: bool) {
    let published = lock.payload(Acquire);
    let tried = if try_first { lock.try_lock() } else { None };
    let mut guard = tried.unwrap_or_else(|| lock.lock());
    let (payload, count) = (PayloadGuard::payload(&guard), u64::from(advance(&mut guard)));
    let expected = (count - 1).wrapping_mul(PAYLOAD_STEP) & u64::MAX >> 1;
    assert!(payload == expected, "the payload is not the last holder's");
    assert!(published as u32 <= payload as u32, "a payload was seen before it was published");
    PayloadGuard::set_payload(&mut guard, (payload + PAYLOAD_STEP) & u64::MAX >> 1);
}

/// Each thread advances lock `rank / 8 mod len`.
#[kernel]
pub fn count_with_payload(locks: Global<PayloadMutex<Ledger>>) {
    let rank = grid().rank();
    advance_with_payload(locks.at(rank / 8 % locks.len()), rank % 2 == 1);
}

/// In eight threads in a row: one writes, one tries to, two try to read, and four read.
///
/// Each records the count that it wrote or read, or `u32::MAX` if its try failed.
#[kernel]
pub fn read_and_write(locks: Global<RwLock<Ledger>>, counts: Global<u32>) {
    let rank = grid().rank();
    let lock = locks.at(rank / 8 % locks.len());
    let count = match rank % 8 {
        0 => Some(advance(&mut lock.write())),
        1 => lock.try_write().map(|mut ledger| advance(&mut ledger)),
        2 | 3 => lock.try_read().map(|ledger| balanced(&ledger)),
        _ => Some(balanced(&lock.read())),
    };
    counts.write(rank, count.unwrap_or(u32::MAX));
}

/// Each thread tries to read and to write a lock of its own: free, while reading, while writing.
#[kernel]
pub fn try_own_rw_lock(locks: Global<RwLock<u32>>, results: Global<[[u32; 2]; 3]>) {
    let lock = locks.at(grid().rank());
    let tries = || {
        let read = lock.try_read().is_some();
        [read, lock.try_write().is_some()].map(u32::from)
    };
    let free = tries();
    let reading = lock.read();
    let while_reading = tries();
    drop(reading);
    let _writing = lock.write();
    results.write(grid().rank(), [free, while_reading, tries()]);
}

/// Passes through the gate, and returns how many were inside with this thread, itself included.
#[inline(always)]
pub fn pass(
    gate: &Semaphore,
    inside: &warpsync_kernels::atomic::Atomic<u32>,
    try_first: bool,
) -> u32 {
    if !(try_first && gate.try_acquire()) {
        gate.acquire();
    }
    let crowd = inside.fetch_add(1, Relaxed) + 1;
    inside.fetch_sub(1, Relaxed);
    gate.release(1);
    crowd
}

/// Each thread passes through gate `rank mod len`, and records the crowd inside.
#[kernel]
pub fn pass_gates(gates: Global<Semaphore>, inside: Global<u32>, crowds: Global<u32>) {
    let (rank, index) = (grid().rank(), grid().rank() % gates.len());
    crowds.write(rank, pass(gates.at(index), inside.atomic(index), rank % 61 == 0));
}

/// A semaphore of one permit guards a plain ledger, and each thread tries one that nobody releases.
#[kernel]
pub fn guard_and_drain(
    gates: Global<Semaphore>,
    ledgers: Global<Ledger>,
    drained: Global<Semaphore>,
    won: Global<u32>,
) {
    let (rank, index) = (grid().rank(), grid().rank() % gates.len());
    gates.at(index).acquire();
    advance_in(ledgers, index);
    gates.at(index).release(1);
    won.write(rank, drained.at(0).try_acquire().into());
}

/// Each thread reads the token of the thread opposite it in the block, and then of the one
/// opposite it in the grid, with a latch as the only barrier. The launch is cooperative.
#[kernel]
pub fn exchange_across_latches(
    everyone: Global<Latch>,
    tokens: Global<u32>,
    results: Global<[u32; 3]>,
    #[shared(1)] neighbours: Shared<Latch<Block>>,
) {
    let (thread, rank, size) = (grid().rank(), block().rank(), block().size());
    let (everyone, neighbours) = (everyone.at(0), neighbours.at(0));
    neighbours.add(2);
    block().sync();
    let opened_early = everyone.try_wait() || neighbours.try_wait();
    if thread % 7 == 0 {
        sleep(5000);
    }
    tokens.write(thread, token(thread, 0));
    neighbours.count_down(2);
    everyone.count_down(1);
    neighbours.wait();
    let near = tokens.read(thread - rank + size - 1 - rank);
    everyone.wait();
    let far = tokens.read(grid().size() - 1 - thread);
    results.write(thread, [near, far, (!opened_early && everyone.try_wait()).into()]);
}

/// Advances the ledger unless another thread has, and returns the count that this thread sees.
#[inline(always)]
pub fn advance_once(once: &Once, ledgers: Global<Ledger>, index: usize) -> u32 {
    once.call_once(|| {
        sleep(1000);
        advance_in(ledgers, index);
    });
    assert!(once.is_completed(), "call_once returned before the closure did");
    balanced(&ledgers.read(index))
}

/// Each thread asks for ledger `rank mod len` to be advanced once, and records its count.
#[kernel]
pub fn run_once(onces: Global<Once>, ledgers: Global<Ledger>, counts: Global<u32>) {
    let index = grid().rank() % onces.len();
    counts.write(grid().rank(), advance_once(onces.at(index), ledgers, index));
}
