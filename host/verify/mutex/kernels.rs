//! Counting with plain loads and stores, under each lock.

use warpsync_kernels::{Global, Group, Mutex, SpinLock, block, grid, kernel};

/// Adds 1 with a plain load and a plain store, so that only a lock makes it exact.
#[inline(always)]
#[track_caller]
pub(super) fn bump(words: Global<u32>, index: usize) {
    words.write(index, words.read(index) + 1);
}

/// Thread 0 of each block adds 1 to the value in the mutex.
#[kernel]
pub fn count_with_mutex(count: Global<Mutex<u32>>) {
    if block().rank() == 0 {
        *count.at(0).lock() += 1;
    }
}

/// Thread 0 of each block adds 1 to `count` under the spin lock.
#[kernel]
pub fn count_with_spin_lock(word: Global<u32>, count: Global<u32>) {
    if block().rank() == 0 {
        let lock = SpinLock::from_word(word.atomic(0));
        lock.lock();
        bump(count, 0);
        lock.unlock();
    }
}

/// The same with no lock, which loses updates.
#[kernel]
pub fn count_with_no_lock(count: Global<u32>) {
    if block().rank() == 0 {
        bump(count, 0);
    }
}

/// The choice of a thread that exits at once.
pub const EXIT: u32 = u32::MAX;

#[inline(always)]
fn chosen(choices: Global<u32>) -> Option<usize> {
    choices.get(grid().rank()).filter(|&choice| choice != EXIT).map(|choice| choice as usize)
}

/// Each thread adds 1 to both words of the pair that it chose, under `Mutex::lock`.
#[kernel]
pub fn pairs_with_mutex(choices: Global<u32>, pairs: Global<Mutex<[u32; 2]>>) {
    let Some(choice) = chosen(choices) else { return };
    let mut pair = pairs.at(choice).lock();
    *pair = pair.map(|word| word + 1);
}

/// The same under `Mutex::with_lock`.
#[kernel]
pub fn pairs_with_mutex_in_turns(choices: Global<u32>, pairs: Global<Mutex<[u32; 2]>>) {
    let Some(choice) = chosen(choices) else { return };
    pairs.at(choice).with_lock(|pair| *pair = pair.map(|word| word + 1));
}

/// The same under a spin lock's guard.
#[kernel]
pub fn pairs_with_spin_lock(choices: Global<u32>, locks: Global<SpinLock>, pairs: Global<u32>) {
    let Some(choice) = chosen(choices) else { return };
    let _guard = locks.at(choice).guard();
    bump(pairs, 2 * choice);
    bump(pairs, 2 * choice + 1);
}

/// The same under `SpinLock::with_lock`.
#[kernel]
pub fn pairs_with_spin_lock_in_turns(
    choices: Global<u32>,
    locks: Global<SpinLock>,
    pairs: Global<u32>,
) {
    let Some(choice) = chosen(choices) else { return };
    locks.at(choice).with_lock(|| {
        bump(pairs, 2 * choice);
        bump(pairs, 2 * choice + 1);
    });
}
