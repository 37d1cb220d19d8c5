//! Every way to hold the two exclusive locks, in every scope.
//!
//! Neighbouring lanes take different ways to the same lock, so a warp contends while it diverges.

use super::mutex::bump;
use warpsync_kernels::scope::{Block, Scope, System};
use warpsync_kernels::{
    Deferred, Global, Group, Lock, Mutex, MutexGuard, Shared, SpinLock, View, block, grid, kernel,
};

/// Two counts that stay equal.
pub type Pair = [u32; 2];

/// The number of ways to hold a lock. That many threads in a row share a lock.
pub const WAYS: usize = 7;

/// The locks of each kind in a block's shared memory.
pub const SHARED_LOCKS: usize = 3;

/// Runs `f` on a guard that was got in one of the ways that every [`Lock`] has.
#[inline(always)]
fn with_guard<L: Lock>(lock: &L, way: usize, f: impl FnOnce(&mut L::Guard<'_>)) {
    let mut deferred = Deferred::new(lock);
    match way {
        0 => {
            let tried = (0..3).find_map(|_| lock.try_guard());
            f(&mut tried.unwrap_or_else(|| lock.guard()));
        }
        1 => {
            deferred.lock();
            deferred.unlock();
            f(deferred.lock());
        }
        _ => {
            // If this succeeds, the `lock` after it must not take the lock again.
            deferred.try_lock();
            f(deferred.lock());
        }
    }
}

#[inline(always)]
fn add_under_mutex<S: Scope>(mutex: &Mutex<Pair, S>, way: usize) {
    let add = |pair: &mut Pair| *pair = pair.map(|word| word + 1);
    match way {
        3 => (0..2).for_each(|half| *MutexGuard::map(mutex.lock(), |pair| &mut pair[half]) += 1),
        4 => {
            core::mem::forget(mutex.lock());
            // SAFETY: this thread holds the lock, and forgot its guard.
            add(&mut *unsafe { mutex.adopt() });
        }
        5 => {
            let address = core::ptr::from_ref(mutex).cast_mut().cast();
            // SAFETY: the address is that of a live mutex of this type.
            add(&mut unsafe { Mutex::<Pair, S>::from_ptr(address) }.lock());
        }
        6 => mutex.with_lock(add),
        _ => with_guard(mutex, way, |guard| add(guard)),
    }
}

#[inline(always)]
fn add_under_spin_lock<S: Scope>(lock: &SpinLock<S>, pair: View<u32>, way: usize) {
    let add = || (0..2).for_each(|half| bump(pair, half));
    match way {
        3 => {
            if !lock.try_lock() {
                lock.lock();
            }
            add();
            lock.unlock();
        }
        4 => {
            lock.lock();
            // SAFETY: this thread holds the lock, and has no guard for it.
            let _guard = unsafe { lock.adopt() };
            add();
        }
        5 => {
            let address = core::ptr::from_ref(lock).cast_mut().cast();
            // SAFETY: the address is that of a live lock.
            let _guard = unsafe { SpinLock::<S>::from_ptr(address) }.guard();
            add();
        }
        6 => lock.with_lock(add),
        _ => with_guard(lock, way, |_| add()),
    }
}

/// Adds 1 to a pair in a mutex, and to a pair of words under a spin lock.
#[inline(always)]
fn add_under_both<S: Scope>(
    rank: usize,
    mutexes: View<Mutex<Pair, S>>,
    locks: View<SpinLock<S>>,
    words: View<u32>,
) {
    let (index, way) = (rank / WAYS % mutexes.len(), rank % WAYS);
    add_under_mutex(mutexes.at(index), way);
    add_under_spin_lock(locks.at(index), words.slice(2 * index..2 * index + 2), way);
}

/// Every way, at device scope.
#[kernel]
pub fn guards_at_device_scope(
    mutexes: Global<Mutex<Pair>>,
    locks: Global<SpinLock>,
    words: Global<u32>,
) {
    add_under_both(grid().rank(), mutexes, locks, words);
}

/// Every way, at system scope.
#[kernel]
pub fn guards_at_system_scope(
    mutexes: Global<Mutex<Pair, System>>,
    locks: Global<SpinLock<System>>,
    words: Global<u32>,
) {
    add_under_both(grid().rank(), mutexes, locks, words);
}

/// Every way, in shared memory. Each block writes out both pairs of each of its locks.
#[kernel]
pub fn guards_in_shared_memory(
    results: Global<[Pair; 2]>,
    #[shared(SHARED_LOCKS)] mutexes: Shared<Mutex<Pair, Block>>,
    #[shared(SHARED_LOCKS)] locks: Shared<SpinLock<Block>>,
    #[shared(2 * SHARED_LOCKS)] words: Shared<u32>,
) {
    if block().rank() == 0 {
        (0..words.len()).for_each(|index| words.write(index, 0));
    }
    block().sync();
    add_under_both(block().rank(), mutexes, locks, words);
    block().sync();
    if block().rank() == 0 {
        for index in 0..SHARED_LOCKS {
            let pairs =
                [*mutexes.at(index).lock(), [0, 1].map(|half| words.read(2 * index + half))];
            results.write(block().index() * SHARED_LOCKS + index, pairs);
        }
    }
}

/// Whether trying succeeds on a free lock, on a held one, and on one that was freed again.
#[inline(always)]
fn three_tries<L: Lock>(lock: &L) -> [u32; 3] {
    let first = lock.try_guard();
    let (free, held) = (first.is_some(), Deferred::new(lock).try_lock().is_some());
    drop(first);
    [free, held, lock.try_guard().is_some()].map(u32::from)
}

/// Each thread tries locks of its own.
#[kernel]
pub fn try_own_locks(
    mutexes: Global<Mutex<Pair>>,
    locks: Global<SpinLock>,
    results: Global<[[u32; 3]; 2]>,
) {
    let rank = grid().rank();
    results.write(rank, [three_tries(mutexes.at(rank)), three_tries(locks.at(rank))]);
}

/// More than `with_lock` passes between lanes in registers.
pub type Row = [u32; 20];

/// Each thread draws a number from a large value, in turns with its warp, and advances every word.
#[kernel]
pub fn draw_from_large_value(row: Global<Mutex<Row>>, numbers: Global<u32>) {
    let number = row.at(0).with_lock(|row| {
        row.iter_mut().for_each(|word| *word += 1);
        row[19]
    });
    numbers.write(grid().rank(), number);
}

/// Each thread moves its amount from one account to another. A move to the same account adds it.
#[kernel]
pub fn transfer(moves: Global<[u32; 3]>, accounts: Global<Mutex<i64>>) {
    let [from, to, amount] = moves.read(grid().rank());
    match accounts.lock_pair(from as usize, to as usize) {
        (mut from, Some(mut to)) => {
            *from -= i64::from(amount);
            *to += i64::from(amount);
        }
        (mut same, None) => *same += i64::from(amount),
    }
}
