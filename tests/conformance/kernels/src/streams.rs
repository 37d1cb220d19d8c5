//! Kernels that meet across streams.

use warpsync_kernels::atomic::{Acquire, Relaxed, Release};
use warpsync_kernels::collective::{LookBack, Sum, scratch_for};
use warpsync_kernels::{Global, Group, Latch, Shared, SyncGrid, block, grid, kernel};

/// Each thread sets its element of `output` to that of `input`, and `amount` more.
#[kernel]
pub fn add_amount(input: Global<u32>, output: Global<u32>, amount: u32) {
    if let Some(value) = input.get(grid().rank()) {
        output.write(grid().rank(), value + amount); // adds
    }
}

/// One thread writes `words[1]`, and then raises the flag in `words[0]`.
#[kernel]
pub fn raise_flag(words: Global<u32>, releases: bool) {
    words.write(1, 7);
    if releases { words.atomic(0).store(1, Release) } else { words.atomic(0).store(1, Relaxed) }
}

/// One thread copies `words[1]` to `words[2]` if the flag is raised. If it `spins`, it waits for that.
#[kernel]
pub fn follow_flag(words: Global<u32>, spins: bool) {
    while spins && words.atomic(0).load(Relaxed) == 0 {}
    if words.atomic(0).load(Acquire) == 1 {
        words.write(2, words.read(1));
    }
}

/// One thread copies `words[1]` to `words[3]`, if [`follow_flag`] has seen the flag.
#[kernel]
pub fn follow_follower(words: Global<u32>) {
    if words.read(2) != 0 {
        words.write(3, words.read(1));
    }
}

/// Each thread counts the latch down, or else waits for it.
#[kernel]
pub fn use_latch(latch: Global<Latch>, waits: bool) {
    if waits { latch.at(0).wait() } else { latch.at(0).count_down(1) }
}

/// One thread adds 1 by an atomic load and an atomic store, which is no race but can lose an update.
#[kernel]
pub fn load_then_store(count: Global<u32>) {
    count.atomic(0).store(count.atomic(0).load(Acquire) + 1, Release);
}

/// Each block writes the number of tiles before its own, which it counts in the workspace `state`.
#[kernel]
pub fn count_tiles(
    state: Global<u64>,
    before: Global<u32>,
    #[shared(scratch_for::<u32>())] scratch: Shared<u32>,
) {
    let tile = LookBack::claim(block().using(scratch), state);
    let (index, count) = (tile.index(), tile.prefix(1, Sum).unwrap_or(0));
    if block().rank() == 0 {
        before.write(index, count);
    }
}

/// Moves each element one place down, `rounds` times.
#[kernel]
pub fn rotate_rounds(data: Global<u32>, rounds: u32, all: SyncGrid) {
    for _ in 0..rounds {
        let next = data.read((all.rank() + 1) % all.size());
        all.sync();
        data.write(all.rank(), next);
        all.sync();
    }
}
