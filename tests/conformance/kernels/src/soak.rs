//! Each primitive in a loop, for the soak test. A broken invariant panics, or shows in the totals.

use super::combiner_forms::{Maps, call_as_group, scratch_for};
use super::locks_and_gates::{
    ITEMS, Ledger, advance, advance_as_block, advance_in, advance_once, advance_with_payload,
    balanced, pass,
};
use warpsync_kernels::{
    BlockMutex, BoundedQueue, CellLock, Combine, Combiner, Global, Group, Latch, Mutex, Once,
    PayloadMutex, RwLock, Semaphore, Shared, SpinLock, SyncGrid, block, grid, kernel, plain,
};

/// Calls `step` for each round with the round, and one of `len` locks.
#[inline(always)]
fn repeat(rounds: u32, len: usize, mut step: impl FnMut(u32, usize)) {
    // Four lanes in a row share a lock, and move on to the next in each round.
    (0..rounds).for_each(|round| step(round, (grid().rank() / 4 + round as usize) % len));
}

/// The ways that [`soak_mutex`] can lock.
#[allow(missing_docs, reason = "each is named after its method")]
pub mod way {
    pub const LOCK: u32 = 0;
    pub const WITH_LOCK: u32 = 1;
    pub const LOCK_PAIR: u32 = 2;
}

/// Each round advances one ledger; with `LOCK_PAIR`, two.
#[kernel]
pub fn soak_mutex(locks: Global<Mutex<Ledger>>, way: u32, rounds: u32) {
    repeat(rounds, locks.len(), |_, index| match way {
        way::LOCK => _ = advance(&mut locks.at(index).lock()),
        way::WITH_LOCK => _ = locks.at(index).with_lock(advance),
        _ => {
            let (mut first, mut second) = locks.lock_pair(index, grid().rank() % locks.len());
            advance(&mut first);
            advance(second.as_mut().unwrap_or(&mut first));
        }
    });
}

/// Each round advances one ledger.
#[kernel]
pub fn soak_spin_lock(locks: Global<SpinLock>, ledgers: Global<Ledger>, rounds: u32) {
    repeat(rounds, locks.len(), |_, index| {
        let _guard = locks.at(index).guard();
        advance_in(ledgers, index);
    });
}

/// Each round advances one ledger.
#[kernel]
pub fn soak_payload_mutex(locks: Global<PayloadMutex<Ledger>>, rounds: u32) {
    repeat(rounds, locks.len(), |round, index| advance_with_payload(locks.at(index), round == 1));
}

/// One round in four advances a ledger, and the others read one.
#[kernel]
pub fn soak_rw_lock(locks: Global<RwLock<Ledger>>, rounds: u32) {
    repeat(rounds, locks.len(), |round, index| {
        if (grid().rank() + round as usize).is_multiple_of(4) {
            advance(&mut locks.at(index).write());
        } else {
            balanced(&locks.at(index).read());
        }
    });
}

/// Each round, each block advances every item of one lock.
#[kernel]
pub fn soak_block_mutex(locks: Global<BlockMutex<[u32; ITEMS]>>, rounds: u32) {
    for round in 0..rounds as usize {
        advance_as_block(locks.at((block().index() + round) % locks.len()));
    }
}

/// Each round passes one gate. Gate `i` has `i + 1` permits.
#[kernel]
pub fn soak_semaphore(gates: Global<Semaphore>, inside: Global<u32>, rounds: u32) {
    repeat(rounds, gates.len(), |round, index| {
        let crowd = pass(gates.at(index), inside.atomic(index), round == 1);
        assert!(crowd as usize <= index + 1, "more threads were inside than there are permits");
    });
}

/// Each round has `len / rounds` new ledgers, and advances each once.
#[kernel]
pub fn soak_once(onces: Global<Once>, ledgers: Global<Ledger>, rounds: u32) {
    let each = onces.len() / rounds as usize;
    repeat(rounds, each, |round, index| {
        let index = round as usize * each + index;
        assert!(advance_once(onces.at(index), ledgers, index) == 1, "a closure ran twice");
    });
}

/// A ledger that answers each request with the request and the new count.
#[plain]
pub struct Books(pub Ledger);

impl Combine for Books {
    type Request = u32;
    type Reply = [u32; 2];

    #[inline(always)]
    fn apply(&mut self, request: u32) -> [u32; 2] {
        [request, advance(&mut self.0)]
    }
}

/// Each round advances the one ledger. Each thread adds the counts that it drew to its sum.
#[kernel]
pub fn soak_combiner(books: Global<Combiner<Books>>, sums: Global<u64>, warps: u32, rounds: u32) {
    let (books, rank, mut latest) = (books.at(0), grid().rank(), 0);
    for round in 0..rounds {
        let request = rank as u32 * rounds + round;
        let reply = match warps {
            0 => Some(books.apply(request)),
            _ => books.apply_warp(Some(request)),
        };
        let [answered, count] = reply.unwrap_or_default();
        assert!(answered == request && count > latest, "a reply went astray");
        sums.write(rank, sums.read(rank) + u64::from(count));
        latest = count;
    }
}

/// As [`soak_combiner`], in one of the combiner's group forms, with counts from zero.
#[kernel]
pub fn soak_combiner_form(
    maps: Global<Combiner<Maps>>,
    sums: Global<u64>,
    form: u16,
    rounds: u32,
    #[shared(scratch_for::<Maps>())] scratch: Shared<u32>,
) {
    let (rank, mut least) = (grid().rank(), 0);
    for _ in 0..rounds {
        let reply = call_as_group(maps.at(0), form, block().using(scratch), [1, 1, 7]);
        let [count, number] = reply.unwrap_or_default();
        assert!(number == count.wrapping_mul(7) && count >= least, "a reply went astray");
        sums.write(rank, sums.read(rank) + u64::from(count));
        least = count + 1;
    }
}

/// Each round adds 1 to all three counts of one lock, with `LOCK` or `WITH_LOCK`.
#[kernel]
pub fn soak_cell_lock(locks: Global<CellLock<[u32; 3]>>, way: u32, rounds: u32) {
    let advance = |counts: &mut [u32; 3]| {
        assert!(counts[0] == counts[1] && counts[0] == counts[2], "the counts of a cell differ");
        *counts = [counts[0] + 1; 3];
    };
    repeat(rounds, locks.len(), |_, index| match way {
        way::LOCK => advance(&mut locks.at(index).lock()),
        _ => locks.at(index).with_lock(advance),
    });
}

/// Each round pushes a number with its complement, and adds the number that it pops to its sum.
#[kernel]
pub fn soak_queue(queue: Global<BoundedQueue<[u32; 2], 1024>>, sums: Global<u64>, rounds: u32) {
    let (queue, rank) = (queue.at(0), grid().rank());
    for number in (0..rounds).map(|round| rank as u32 * rounds + round) {
        queue.push([number, !number]);
        let [popped, complement] = queue.pop();
        assert!(popped == !complement, "an item was torn");
        sums.write(rank, sums.read(rank) + u64::from(popped));
    }
}

/// Each round, every thread reads what the thread opposite it wrote before `meet`.
#[inline(always)]
fn exchange(words: Global<u32>, rounds: u32, meet: impl Fn(usize)) {
    let (rank, size) = (grid().rank(), grid().size());
    for round in 0..rounds as usize {
        let half = round % 2 * size;
        let count = words.read(half + rank) + 1;
        words.write(half + rank, count);
        meet(round);
        assert!(words.read(half + size - 1 - rank) == count, "a write was not seen");
    }
}

/// Each round passes the grid barrier.
#[kernel]
pub fn soak_grid_barrier(words: Global<u32>, rounds: u32, grid: SyncGrid) {
    exchange(words, rounds, |_| grid.sync());
}

/// Each round passes a latch of its own. The launch is cooperative.
#[kernel]
pub fn soak_latch(words: Global<u32>, latches: Global<Latch>) {
    exchange(words, latches.len() as u32, |round| {
        latches.at(round).count_down(1);
        latches.at(round).wait();
    });
}
