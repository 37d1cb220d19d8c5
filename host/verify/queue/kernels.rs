//! Queues of items that name a note in plain memory, which their producers wrote.

use super::barrier::token;
use warpsync_kernels::atomic::{AcqRel, Relaxed};
use warpsync_kernels::scope::{Block, Scope};
use warpsync_kernels::{
    BoundedQueue, Global, GlobalQueue, Group, Lanes, Plain, Shared, block, grid, kernel, warp,
};

/// The steps of each thread.
pub const STEPS: usize = 4;

/// In a step: it calls the `try_` form.
pub const TRIES: u8 = 1;
/// In a step: it calls the waiting form, unless a try succeeded.
pub const WAITS: u8 = 2;
/// In a step: it pops, and does not push.
pub const POPS: u8 = 4;

/// The number in an item's first three bytes.
#[inline(always)]
pub fn number_of<T: Plain>(item: &T) -> usize {
    let bytes = bytemuck::bytes_of(item);
    u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]) as usize
}

/// What the producer of this item writes before it pushes.
#[inline(always)]
pub fn note_for(number: usize) -> u32 {
    token(number, 0)
}

/// A step pushes its element of `items`, or pops into it. One that fails is set to zero.
#[inline(always)]
fn follow<T: Plain, const CAPACITY: usize, S: Scope>(
    queue: &BoundedQueue<T, CAPACITY, S>,
    steps: Global<u8>,
    items: Global<T>,
    notes: Global<u32>,
) {
    // The bound is hidden from the compiler, so that it emits the queue once.
    for index in (0..steps.len() / grid().size()).map(|step| grid().rank() * STEPS + step) {
        let step = steps.read(index);
        let (tries, waits) = (step & TRIES != 0, step & WAITS != 0);
        let is_done = if step & POPS == 0 {
            let item = items.read(index);
            notes.write(number_of(&item), note_for(number_of(&item)));
            (tries && queue.try_push(item).is_ok()) || waits.then(|| queue.push(item)).is_some()
        } else {
            let tried = if tries { queue.try_pop() } else { None };
            let popped = tried.or_else(|| waits.then(|| queue.pop()));
            if let Some(item) = popped {
                let number = number_of(&item);
                assert!(notes.read(number) == note_for(number), "an item came before its note");
                items.write(index, item);
            }
            popped.is_some()
        };
        if !is_done {
            steps.write(index, 0);
        }
    }
}

macro_rules! kernels {
    ($($name:ident: $item:ty, $capacity:literal;)*) => {$(
        /// Each thread takes its steps on the one queue.
        #[kernel]
        pub fn $name(
            queue: Global<BoundedQueue<$item, $capacity>>,
            steps: Global<u8>,
            items: Global<$item>,
            notes: Global<u32>,
        ) {
            follow(queue.at(0), steps, items, notes);
        }
    )*};
}

kernels! {
    queue_words: u32, 1024;
    queue_in_one_slot: [u8; 3], 1;
    queue_wide_items: [u64; 3], 64;
}

/// The same with a queue for each block, in its shared memory.
#[kernel]
pub fn queue_in_shared_memory(
    steps: Global<u8>,
    items: Global<[u16; 3]>,
    notes: Global<u32>,
    #[shared(1)] queue: Shared<BoundedQueue<[u16; 3], 16, Block>>,
) {
    follow(queue.at(0), steps, items, notes);
}

/// Each block's first warp has a queue, and counts the tries that succeed after a lane's own push or
/// pop: one in each of three rounds. A vote brings the lanes together, and orders no memory.
#[kernel]
pub fn try_after_own_step(queues: Global<BoundedQueue<u32, 32>>, successes: Global<[u32; 3]>) {
    if warp().index() != 0 {
        return;
    }
    let (queue, warp) = (queues.at(block().index()), warp());
    let is_last = warp.rank() + 1 == warp.size();

    // The lane that looks for all is not the one that pushed.
    if is_last {
        queue.push(7);
    }
    warp.any(true);
    let after_push = warp.count(queue.try_pop() == Some(7));
    warp.sync();

    // The lane that looks is not the one that drew the tickets for all.
    queue.push(8);
    let after_joint_push = warp.count(is_last && queue.try_pop() == Some(8));
    warp.sync();

    if is_last {
        while queue.try_push(9).is_ok() {}
    }
    warp.sync();
    if is_last {
        queue.pop();
    }
    warp.any(true);
    let after_pop = warp.count(queue.try_push(10).is_ok());
    if is_last {
        successes.write(block().index(), [after_push, after_joint_push, after_pop]);
    }
}

/// Threads serve the queue until it is closed. An item is a range of `visits`: one of several places
/// is pushed again as its halves. Whoever visits the last place closes the queue.
#[kernel]
pub fn serve_until_closed(work: GlobalQueue<[u32; 2]>, visits: Global<u32>, done: Global<u32>) {
    while let Some([start, end]) = work.recv() {
        let middle = start.midpoint(end);
        if middle > start {
            work.push([start, middle]);
            work.push([middle, end]);
            continue;
        }
        visits.atomic(start as usize).fetch_add(1, Relaxed);
        if done.atomic(0).fetch_add(1, AcqRel) as usize + 1 == visits.len() {
            work.close();
        }
    }
}

/// Each thread tries to push its rank, and one closes the queue instead. All then take what is there.
#[kernel]
pub fn close_among_pushes(queue: GlobalQueue<u32>, closer: usize, balances: Global<i32>) {
    let rank = grid().rank();
    if rank == closer {
        queue.close();
        assert!(queue.try_push(0).is_err(), "a closed queue took an item");
    } else if queue.try_push(rank as u32).is_ok() {
        balances.atomic(rank).fetch_add(1, Relaxed);
    }
    // The closer's block has started, so waiting for it is safe.
    while block().index() == closer / block().size()
        && let Some(item) = queue.recv()
    {
        balances.atomic(item as usize).fetch_sub(1, Relaxed);
    }
}
