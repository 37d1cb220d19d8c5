//! Lock workloads. `counting.cu` and `waits.cu` in `../../peers` have the same ones in CUDA C++.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{
    BlockMutex, CellLock, Combine, Combiner, Element, FencedCellLock, Global, Group, Latch, Mutex,
    Once, PayloadMutex, RwLock, Semaphore, Shared, SpinLock, SyncGrid, block, kernel, plain, scope,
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
    /// The lock of the grid's thread `rank` in one round. One multiplication would spread a warp's
    /// choices more evenly than chance does.
    pub fn lock_of(self, rank: u32, round: u32) -> usize {
        let mix = |bits: u32| (bits ^ bits >> 16).wrapping_mul(2_654_435_761);
        (mix(mix(mix(rank * self.rounds + round + 1))) >> 12 & self.lock_mask) as usize
    }

    /// The locks that are used. The compiler then checks their bounds once, outside the loop.
    fn used<L: Element>(self, locks: Global<L>) -> Global<L> {
        locks.slice(0..self.lock_mask as usize + 1)
    }

    fn each_lock(self, mut operation: impl FnMut(usize)) {
        if block().thread_xyz()[0] < self.takers {
            (0..self.rounds).for_each(|round| operation(self.lock_of(rank(), round)));
        }
    }
}

/// The launches are one-dimensional, as the peers assume too.
pub(crate) fn rank() -> u32 {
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
    let counts = load.used(counts);
    load.each_lock(|lock| *counts.at(lock).lock() += 1);
}

/// Adds 1 under the mutex, a warp queueing once.
#[kernel]
pub fn count_with_lock(counts: Global<Mutex<u32>>, load: Load) {
    let counts = load.used(counts);
    load.each_lock(|lock| counts.at(lock).with_lock(|count| *count += 1));
}

macro_rules! cells {
    ($($kernel:ident: $lock:ty;)*) => {$(
        /// Adds 1 to each word of the value in a cell lock.
        #[kernel]
        pub fn $kernel(counts: Global<$lock>, load: Load) {
            let counts = load.used(counts);
            load.each_lock(|lock| counts.at(lock).lock().iter_mut().for_each(|count| *count += 1));
        }
    )*};
}

cells! {
    count_cell: CellLock<[u32; 1]>;
    count_fenced_cell: FencedCellLock<[u32; 1]>;
    count_cell_of_16: CellLock<[u32; 4]>;
    count_cell_of_32: CellLock<[u32; 8]>;
}

/// Adds 1 in a cell lock, a warp queueing once.
#[kernel]
pub fn count_cell_with_lock(counts: Global<CellLock<u32>>, load: Load) {
    let counts = load.used(counts);
    load.each_lock(|lock| counts.at(lock).with_lock(|count| *count += 1));
}

/// Each thread adds 1 under its block's own mutex, in global memory.
#[kernel]
pub fn count_in_block(counts: Global<Mutex<u32>>) {
    *counts.at(block().index()).lock() += 1;
}

/// The same in shared memory. The last holder writes the count out.
#[kernel]
pub fn count_in_shared(counts: Global<u32>, #[shared(1)] own: Shared<Mutex<u32, scope::Block>>) {
    let mut count = own.at(0).lock();
    *count += 1;
    if *count as usize == block().size() {
        counts.write(block().index(), *count);
    }
}

/// One thread in this many changes a table that the others read.
pub const READERS_TO_A_WRITER: u32 = 1024;

/// Counts that stay equal.
pub type Table = [u32; 8];

/// Each thread reads the table and leaves its spread in `spreads`, or advances it.
#[kernel]
pub fn mostly_read_mutex(table: Global<Mutex<Table>>, spreads: Global<u32>) {
    let mut table = table.at(0).lock();
    if rank().is_multiple_of(READERS_TO_A_WRITER) {
        *table = table.map(|count| count + 1);
    } else {
        spreads.write(rank() as usize, table[7] - table[0]);
    }
}

/// The same, with readers sharing the lock.
#[kernel]
pub fn mostly_read_rw_lock(table: Global<RwLock<Table>>, spreads: Global<u32>) {
    if rank().is_multiple_of(READERS_TO_A_WRITER) {
        let mut table = table.at(0).write();
        *table = table.map(|count| count + 1);
    } else {
        let table = table.at(0).read();
        spreads.write(rank() as usize, table[7] - table[0]);
    }
}

/// Adds 1 as a writer.
#[kernel]
pub fn count_rw_lock(counts: Global<RwLock<u32>>, load: Load) {
    let counts = load.used(counts);
    load.each_lock(|lock| *counts.at(lock).write() += 1);
}

/// Adds 1 under the lock with a payload.
#[kernel]
pub fn count_payload_mutex(counts: Global<PayloadMutex<u32>>, load: Load) {
    let counts = load.used(counts);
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
