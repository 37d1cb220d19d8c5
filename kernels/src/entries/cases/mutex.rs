//! Counting under each lock.

use crate::{Global, Group, Mutex, Shared, SpinLock, block, kernel};

/// Thread 0 of each block adds 1 to `count` under the spin lock.
#[kernel]
pub fn count_with_spin_lock(word: Global<u32>, count: Global<u32>, #[shared(4)] tile: Shared<u32>) {
    tile.write(block().rank() % 4, 1);
    block().sync();
    if block().rank() == 0 {
        let _guard = SpinLock::from_word(word.atomic(0)).guard();
        count.write(0, count.read(0) + tile.read(1));
    }
}

/// Thread 0 of each block adds 1 to the value in the mutex.
#[kernel]
pub fn count_with_mutex(count: Global<Mutex<u32>>) {
    if block().rank() == 0 {
        *count.at(0).lock() += 1;
    }
}
