//! One hot structure that every thread changes. `../../peers/modules/structures.cu` has the same in
//! CUDA C++. Each thread takes its request from `io`, and leaves its reply there.

use warpsync_kernels::collective::Min;
use warpsync_kernels::group::Warp;
use warpsync_kernels::{
    BlockTeam, BoundedQueue, CellLock, Collective, Combine, CombineByWarp, Combiner, Global, Group,
    Lanes, Merge, Merger, Mutex, PayloadGuard, PayloadMutex, Plain, Shared, items, kernel, plain,
};

use crate::locks::rank;

/// The threads in a block, as the peers assume too.
pub const THREADS: usize = 256;

fn exchange<M: Plain>(io: Global<M>, apply: impl FnOnce(M) -> M) {
    io.write(rank() as usize, apply(io.read(rank() as usize)));
}

/// A number that each request `r` multiplies by `r | 1` and then adds `r` to. The reply is the old one.
#[plain]
pub struct Affine(pub u32);

impl Combine for Affine {
    type Request = u32;
    type Reply = u32;

    fn apply(&mut self, request: u32) -> u32 {
        let old = self.0;
        self.0 = old.wrapping_mul(request | 1).wrapping_add(request);
        old
    }
}

/// The same, whose request is any factor and term, so that two make one.
#[plain]
pub struct Maps(pub u32);

impl Combine for Maps {
    type Request = [u32; 2];
    type Reply = u32;

    fn apply(&mut self, [factor, term]: [u32; 2]) -> u32 {
        let old = self.0;
        self.0 = old.wrapping_mul(factor).wrapping_add(term);
        old
    }
}

impl Merge for Maps {
    fn merge([factor, term]: [u32; 2], [by, plus]: [u32; 2]) -> [u32; 2] {
        [factor.wrapping_mul(by), term.wrapping_mul(by).wrapping_add(plus)]
    }
}

/// Eight words, aligned so that two instructions move them.
#[plain]
#[repr(align(16))]
pub struct Sums(pub [u32; 8]);

impl Combine for Sums {
    /// What to add.
    type Request = Self;
    /// The new sums.
    type Reply = Self;

    fn apply(&mut self, terms: Self) -> Self {
        self.0 = items::each(|word| self.0[word].wrapping_add(terms.0[word]));
        *self
    }
}

/// How many keys a priority queue keeps.
pub const BEST: usize = 1024;

/// A min-heap of the greatest keys pushed.
#[plain]
pub struct Heap {
    keys: [u32; BEST],
    len: u32,
}

impl Heap {
    fn least(&self) -> u32 {
        if (self.len as usize) < BEST { 0 } else { self.keys[0] }
    }
}

impl Combine for Heap {
    /// A key to push.
    type Request = u32;
    /// The key that no longer fits, or zero.
    type Reply = u32;

    fn apply(&mut self, key: u32) -> u32 {
        let (keys, mut at, mut dropped) = (&mut self.keys, 0, 0);
        if (self.len as usize) < BEST {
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
            while child < BEST {
                let (left, right) = (keys[child], *keys.get(child + 1).unwrap_or(&u32::MAX));
                if left.min(right) >= key {
                    break;
                }
                keys[at] = left.min(right);
                at = child + usize::from(right < left);
                child = 2 * at + 1;
            }
        }
        keys[at] = key;
        dropped
    }
}

/// A [`Heap`] that turns small keys away.
#[plain]
pub struct ScreenedHeap(Heap);

impl Combine for ScreenedHeap {
    type Request = u32;
    type Reply = u32;

    fn apply(&mut self, key: u32) -> u32 {
        self.0.apply(key)
    }

    fn turn_away(&self, key: u32) -> Option<u32> {
        (key <= self.0.least()).then_some(key)
    }
}

/// The same priority queue in a shape for a warp: 32 rows of 32 keys, each sorted from its least.
#[plain]
pub struct Rows {
    keys: [u32; BEST],
    /// The first key of each row again, where a warp reads them all without a bank conflict.
    firsts: [u32; 32],
    /// A key that none of them is below.
    floor: u32,
}

impl Combine for Rows {
    type Request = u32;
    type Reply = u32;

    fn apply(&mut self, key: u32) -> u32 {
        let row = (0..32).min_by_key(|&row| self.firsts[row]).unwrap_or(0);
        let (keys, least) = (&mut self.keys[32 * row..][..32], self.firsts[row]);
        for place in 0..32 {
            keys[place] = key.max(keys[place]).min(*keys.get(place + 1).unwrap_or(&u32::MAX));
        }
        (self.firsts[row], self.floor) = (keys[0], least);
        key.min(least)
    }

    fn turn_away(&self, key: u32) -> Option<u32> {
        (key <= self.floor).then_some(key)
    }
}

impl CombineByWarp for Rows {
    fn apply_by_warp(state: Shared<Self>, key: u32, warp: Warp) -> u32 {
        let (words, lane) = (state.cast::<u32>().expect("it is made of words"), warp.rank() % 32);
        let first = words.read(BEST + lane);
        let least = warp.reduce(first, Min);
        let row = (warp.ballot(first == least) | 1).ilog2() as usize;
        let (own, next) = (words.read(32 * row + lane), words.read(32 * row + lane + 1));
        let moved = key.max(own).min(if lane < 31 { next } else { u32::MAX });
        warp.sync();
        words.write(32 * row + lane, moved);
        if lane == 0 {
            words.write(BEST + row, moved);
            words.write(BEST + 32, least);
        }
        key.min(least)
    }
}

/// Kernels that each get a request applied in one way. Those that name a `$team` have one.
macro_rules! ways {
    ($(
        $kernel:ident($home:ident: $type:ty, $request:ident: $message:ty $(, $team:ident: $room:ty)?)
        $body:block
    )*) => {$(
        #[doc = concat!("Each thread's request goes to one `", stringify!($type), "`.")]
        #[kernel]
        pub fn $kernel(
            $home: Global<$type>,
            io: Global<$message>,
            $($team: BlockTeam<THREADS, u32, $room>,)?
        ) {
            let $home = $home.at(0);
            exchange(io, |$request| $body);
        }
    )*};
}

/// The capacity of the [`Queue`].
pub const CAPACITY: usize = 1 << 16;

/// The queue that every thread pushes its item to, and then pops one from.
pub type Queue = BoundedQueue<u32, CAPACITY>;

ways! {
    affine_mutex(lock: Mutex<Affine>, request: u32) {
        lock.lock().apply(request)
    }
    affine_with_lock(lock: Mutex<Affine>, request: u32) {
        lock.with_lock(|state| state.apply(request))
    }
    affine_cell(lock: CellLock<Affine>, request: u32) {
        lock.lock().apply(request)
    }
    affine_cell_with_lock(lock: CellLock<Affine>, request: u32) {
        lock.with_lock(|state| state.apply(request))
    }
    affine_combiner(state: Combiner<Affine>, request: u32) {
        state.apply(request)
    }
    affine_warp_combiner(state: Combiner<Affine>, request: u32) {
        state.apply_warp(Some(request)).unwrap_or(0)
    }
    affine_block_combiner(
        state: Combiner<Affine>, request: u32, team: Combiner<Affine>
    ) {
        state.apply_block(team, Some(request)).unwrap_or(0)
    }
    affine_warp_merged(state: Combiner<Maps>, request: u32) {
        state.apply_warp_merged(Some([request | 1, request])).unwrap_or(0)
    }
    affine_block_merged(
        state: Combiner<Maps>, request: u32, team: Combiner<Maps>
    ) {
        state.apply_block_merged(team, Some([request | 1, request])).unwrap_or(0)
    }

    affine_merger(state: Merger<Maps>, request: u32, team: Merger<Maps>) {
        state.apply(team, Some([request | 1, request])).unwrap_or(0)
    }

    sums_warp_combiner(state: Combiner<Sums>, terms: Sums) {
        state.apply_warp(Some(terms)).unwrap_or(terms)
    }
    sums_block_combiner(
        state: Combiner<Sums>, terms: Sums, team: Combiner<Sums>
    ) {
        state.apply_block(team, Some(terms)).unwrap_or(terms)
    }

    heap_with_lock(lock: Mutex<Heap>, key: u32) {
        lock.with_lock(|heap| heap.apply(key))
    }
    heap_lock_if(lock: PayloadMutex<Heap>, key: u32) {
        lock.lock_if(|least| u64::from(key) > least).map_or(key, |mut heap| {
            let (dropped, least) = (heap.apply(key), heap.least());
            PayloadGuard::set_payload(&mut heap, least.into());
            dropped
        })
    }
    heap_warp_combiner(heap: Combiner<Heap>, key: u32) {
        heap.apply_warp(Some(key)).unwrap_or(0)
    }
    heap_block_combiner(
        heap: Combiner<Heap>, key: u32, team: Combiner<Heap>
    ) {
        heap.apply_block(team, Some(key)).unwrap_or(0)
    }
    heap_turning_away(
        heap: Combiner<ScreenedHeap>, key: u32, team: Combiner<Heap>
    ) {
        heap.apply_block(team, Some(key)).unwrap_or(0)
    }
    rows_by_warp(rows: Combiner<Rows>, key: u32, team: Combiner<Rows>) {
        rows.apply_block_by_warp(team, Some(key)).unwrap_or(0)
    }

    queue_waiting(queue: Queue, item: u32) {
        queue.push(item);
        queue.pop()
    }
    queue_trying(queue: Queue, item: u32) {
        while queue.try_push(item).is_err() {}
        loop {
            if let Some(item) = queue.try_pop() {
                break item;
            }
        }
    }
}
