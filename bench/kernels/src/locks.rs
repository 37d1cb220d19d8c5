//! Lock workloads. `../../peers/locks.cu` has the same ones in CUDA C++.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{
    BlockMutex, Combine, Combiner, Global, Group, Latch, Mutex, Once, PayloadMutex, RwLock,
    Semaphore, SpinLock, SyncGrid, block, kernel, plain,
};

/// Who locks, how often, and among how many locks.
#[plain]
pub struct Load {
    /// How many threads of each block take part.
    pub takers: u32,
    /// How many operations each does.
    pub rounds: u32,
    /// The number of locks, a power of two, less one.
    pub lock_mask: u32,
}

impl Load {
    /// The lock of the grid's thread `rank` in one round.
    pub fn lock_of(self, rank: u32, round: u32) -> usize {
        ((rank * self.rounds + round).wrapping_mul(2_654_435_761) >> 12 & self.lock_mask) as usize
    }

    fn each_lock(self, mut operation: impl FnMut(usize)) {
        if block().thread_xyz()[0] < self.takers {
            (0..self.rounds).for_each(|round| operation(self.lock_of(rank(), round)));
        }
    }
}

/// The launches are one-dimensional, as the peers assume too.
fn rank() -> u32 {
    block().xyz()[0] * block().dim()[0] + block().thread_xyz()[0]
}

/// Where one-word locks are: lock `i` at `i * stride`, and its integer `gap` words later.
#[plain]
pub struct Layout {
    /// Words from one lock to the next.
    pub stride: u32,
    /// Words from a lock to its integer.
    pub gap: u32,
}

/// The floor: no lock, one atomic add.
#[kernel]
pub fn count_atomic(counts: Global<u32>, load: Load) {
    load.each_lock(|lock| {
        counts.atomic(lock).fetch_add(1, Relaxed);
    });
}

/// Adds 1 under the spin lock.
#[kernel]
pub fn count_spin_lock(words: Global<u32>, layout: Layout, load: Load) {
    load.each_lock(|lock| {
        let word = lock as u32 * layout.stride;
        let _guard = SpinLock::from_word(words.atomic(word as usize)).guard();
        let count = (word + layout.gap) as usize;
        words.write(count, words.read(count) + 1);
    });
}

/// Adds 1 under the mutex.
#[kernel]
pub fn count_mutex(counts: Global<Mutex<u32>>, load: Load) {
    load.each_lock(|lock| *counts.at(lock).lock() += 1);
}

/// Adds 1 under the mutex, a warp queueing once.
#[kernel]
pub fn count_with_lock(counts: Global<Mutex<u32>>, load: Load) {
    load.each_lock(|lock| counts.at(lock).with_lock(|count| *count += 1));
}

/// Adds 1 as a writer.
#[kernel]
pub fn count_rw_lock(counts: Global<RwLock<u32>>, load: Load) {
    load.each_lock(|lock| *counts.at(lock).write() += 1);
}

/// Adds 1 under the lock with a payload.
#[kernel]
pub fn count_payload_mutex(counts: Global<PayloadMutex<u32>>, load: Load) {
    load.each_lock(|lock| *counts.at(lock).lock() += 1);
}

/// Adds 1 while the whole block holds the lock.
#[kernel]
pub fn count_block_mutex(counts: Global<BlockMutex<u32>>) {
    let guard = counts.at(0).lock();
    if block().rank() == 0 {
        guard.view().write(0, guard.view().read(0) + 1);
    }
}

/// Only here for its register count.
#[kernel]
pub fn use_latch(latch: Global<Latch>) {
    latch.at(0).count_down(1);
    latch.at(0).wait();
}

/// Only here for its register count.
#[kernel]
pub fn use_once(once: Global<Once>, count: Global<u32>) {
    once.at(0).call_once(|| count.write(0, 1));
}

/// Running sums of `N` words. A request is what to add, and the reply is the new sums.
#[plain]
pub struct Sum(pub [u32; 1]);

/// As [`Sum`], with 32-byte requests and replies.
#[plain]
pub struct WideSum(pub [u32; 8]);

macro_rules! sums {
    ($state:ident, $words:literal, $alone:ident, $by_warp:ident) => {
        impl Combine for $state {
            type Request = [u32; $words];
            type Reply = [u32; $words];

            fn apply(&mut self, request: Self::Request) -> Self::Reply {
                self.0 = core::array::from_fn(|word| self.0[word].wrapping_add(request[word]));
                self.0
            }
        }

        /// Adds 1 through the combiner; `replies` gets each taker's last reply, folded to one word.
        #[kernel]
        pub fn $alone(sums: Global<Combiner<$state>>, replies: Global<u32>, load: Load) {
            load.each_lock(|lock| keep(sums.at(lock).apply([1; $words]), replies, load));
        }

        /// The same, with the whole warp calling.
        #[kernel]
        pub fn $by_warp(sums: Global<Combiner<$state>>, replies: Global<u32>, load: Load) {
            let request = (block().thread_xyz()[0] < load.takers).then_some([1; $words]);
            for round in 0..load.rounds {
                if let Some(reply) = sums.at(load.lock_of(rank(), round)).apply_warp(request) {
                    keep(reply, replies, load);
                }
            }
        }
    };
}

sums!(Sum, 1, count_combiner, count_warp_combiner);
sums!(WideSum, 8, count_wide_combiner, count_wide_warp_combiner);

/// Stores the reply's words if they agree, and else zero, which no right reply is.
fn keep<const N: usize>(reply: [u32; N], replies: Global<u32>, load: Load) {
    let whole = reply.iter().all(|word| *word == reply[0]);
    let taker = block().xyz()[0] * load.takers + block().thread_xyz()[0];
    replies.write(taker as usize, if whole { reply[0] } else { 0 });
}

/// How many keys a [`Heap`] keeps.
pub const CAPACITY: usize = 1024;

/// A bounded priority queue: a min-heap of the greatest keys pushed.
#[plain]
pub struct Heap {
    /// How many keys it holds.
    pub len: u32,
    /// The keys, in heap order.
    pub keys: [u32; CAPACITY],
}

impl Combine for Heap {
    /// A key to push.
    type Request = u32;
    /// The key that no longer fits, or zero.
    type Reply = u32;

    fn apply(&mut self, key: u32) -> u32 {
        let (keys, mut at, mut dropped) = (&mut self.keys, 0, 0);
        if (self.len as usize) < CAPACITY {
            at = self.len as usize;
            self.len += 1;
            while at > 0 && keys[(at - 1) / 2] > key {
                keys[at] = keys[(at - 1) / 2];
                at = (at - 1) / 2;
            }
        } else {
            dropped = keys[0];
            if key <= dropped {
                return key;
            }
            let mut child = 1;
            while child < CAPACITY {
                child += usize::from(child + 1 < CAPACITY && keys[child + 1] < keys[child]);
                if keys[child] >= key {
                    break;
                }
                keys[at] = keys[child];
                (at, child) = (child, 2 * child + 1);
            }
        }
        keys[at] = key;
        dropped
    }
}

/// Each thread pushes its key, and puts the key that was dropped in its place.
#[kernel]
pub fn push_warp_combiner(heap: Global<Combiner<Heap>>, keys: Global<u32>) {
    if let Some(dropped) = heap.at(0).apply_warp(keys.get(rank() as usize)) {
        keys.write(rank() as usize, dropped);
    }
}

/// The same under the mutex.
#[kernel]
pub fn push_with_lock(heap: Global<Mutex<Heap>>, keys: Global<u32>) {
    let key = keys.read(rank() as usize);
    keys.write(rank() as usize, heap.at(0).with_lock(|heap| heap.apply(key)));
}

/// Thread 0 goes in and out. `visits` counts those inside in its low half, and in its high half
/// those who have left and did not find the room overfull.
#[kernel]
pub fn pass_semaphore(semaphore: Global<Semaphore>, visits: Global<u64>, permits: u32) {
    if block().thread_xyz()[0] == 0 {
        let (semaphore, visits) = (semaphore.at(0), visits.atomic(0));
        semaphore.acquire();
        let inside = visits.fetch_add(1, Relaxed) as u32;
        visits.fetch_add(if inside < permits { u32::MAX.into() } else { u64::MAX }, Relaxed);
        semaphore.release(1);
    }
}

/// Barrier after barrier. Before every 16th, another block adds 1 to a plain integer.
#[kernel]
pub fn sync_grid(count: Global<u32>, rounds: u32, grid: SyncGrid) {
    for round in 0..rounds {
        if round % 16 == 0 && block().thread_xyz()[0] == 0 && block().xyz()[0] == round / 16 {
            count.write(0, count.read(0) + 1);
        }
        grid.sync();
    }
}
