//! The shortest kernels that hang an H200 unless the builder guards their stores.
//!
//! They are a crate of their own for `allow_race`, which triples the time to compile a whole crate.

#![no_std]

use warpsync_kernels::atomic::{Acquire, Atomic, Release};
use warpsync_kernels::*;

/// Counts the threads.
#[kernel]
pub fn count_in_a_cell(count: Global<CellLock<u32>>) {
    *count.at(0).lock() += 1;
    block().sync();
}

/// The first block pushes more than the queue holds, and the second pops it.
#[kernel]
pub fn fill_a_short_queue(queue: Global<BoundedQueue<u32, 2>>, popped: Global<u32>) {
    if block().index() == 0 {
        queue.at(0).push(7);
        block().sync();
    } else {
        popped.write(block().rank(), queue.at(0).pop());
    }
}

/// Counts the threads, in the order of their ranks.
#[kernel]
pub fn pass_a_turn(word: Global<Atomic<u32>>) {
    let (word, mine) = (word.at(0), block().rank() as u32);
    word.wait_until(|turn| turn == mine, Acquire);
    word.store(mine + 1, Release);
    block().sync();
}

/// The same in a plain word, and before a shuffle.
#[kernel]
pub fn pass_a_racing_turn(word: Global<u32>, neighbours: Global<u32>) {
    let (word, mine) = (word.slice(0..1), block().rank() as u32);
    allow_race("the word is polled", || {
        while word.read(0) != mine {
            sleep(40);
        }
        word.write(0, mine + 1);
    });
    neighbours.write(mine as usize, lanes::shuffle(lanes::ALL, mine, lanes::Source::Xor(1)).get());
}

panic_handler!();
