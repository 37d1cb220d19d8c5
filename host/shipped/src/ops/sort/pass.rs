//! One pass of a sort.
//!
//! A key gets its place in the tile from an atomic add on its warp's counter for its digit. That is
//! several times cheaper than votes, and it is stable if the lanes of one instruction are served in
//! order. An H200 does that, but PTX does not promise it. So the order is checked as the
//! keys are written, and a tile that fails is put right and written again.

use warpsync_kernels::__private::ops::{Extent, part, prefetch, rolled, skip, typed};
use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::collective::{Sum, scratch_for};
use warpsync_kernels::group::Block;
use warpsync_kernels::items::{afresh, each, unroll};
use warpsync_kernels::lanes::{ALL, Source, shuffle};
use warpsync_kernels::{
    Collective, Global, Group, Lanes, Plain, Shared, View, block, kernel, scope, views,
};

use super::{
    DIGITS, Digit, Digits, MOST_PASSES, PLAN_WORDS, STEPS, Step, THREADS, TICKETS, WARPS, Word,
};

/// A warp has a whole number of batches of this many rows of 32 keys.
pub const BATCH: usize = 8;
/// The words for each warp's counts, which later hold a byte for each key.
const COUNTS: usize = 16 * DIGITS;
/// The most rows that a warp may have.
pub const MOST_ROWS: usize = 4 * COUNTS / THREADS;
/// In a look-back's word: 0 is nothing yet, then come a tile's own counts, and from here its prefixes.
pub const PREFIX: u32 = (MOST_ROWS * THREADS) as u32 + 2;
/// The tiles that a look-back reads at a time.
const LOOKS: usize = 4;
/// From this many lanes that have their neighbour's digit, matching is faster than colliding atomics.
const MANY_ALIKE: u32 = 12;
/// The static shared memory of a block.
pub const FIXED_BYTES: usize = 4 * (COUNTS + DIGITS + scratch_for::<u32>());

/// Where a row starts in the stage. The gaps keep keys at regular distances in different banks.
pub const fn row_start(row: u32) -> u32 {
    33 * row + row / 32
}

/// The three copies of the keys, or of the values.
#[views]
pub struct Copies<'a> {
    /// What is sorted.
    pub input: Global<'a, u8>,
    /// Where it ends up.
    pub output: Global<'a, u8>,
    /// Where it is after every other pass.
    pub spare: Global<'a, u8>,
}

impl<'a> Copies<'a> {
    /// What this `step` reads.
    #[inline(always)]
    fn source<T: Plain>(self, step: u32) -> Global<'a, T> {
        if step & Step::FROM_INPUT != 0 {
            typed(self.input)
        } else {
            self.target(step ^ Step::TO_OUTPUT)
        }
    }

    /// What it writes.
    #[inline(always)]
    fn target<T: Plain>(self, step: u32) -> Global<'a, T> {
        typed(if afresh(step) & Step::TO_OUTPUT != 0 { self.output } else { self.spare })
    }
}

/// What a pass is given.
#[views]
pub struct Pass<'a> {
    /// The keys.
    pub keys: Copies<'a>,
    /// Their values.
    pub values: Copies<'a>,
    /// The size of one: 0, 4 or 8.
    pub value_bytes: u32,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// Their order.
    pub digits: Digits,
    /// Which pass this is.
    pub number: u32,
    /// From the first launch.
    pub plan: Global<'a, u32>,
    /// Two halves, each with a word for each digit of each tile.
    pub chain: Global<'a, u32>,
}

/// A block's tile.
#[derive(Clone, Copy)]
struct Tile<'a> {
    block: Block,
    /// Its first key's place in the input, how many it has, and how many all tiles have.
    start: u32,
    len: u32,
    all: u32,
    /// For each place in the sorted tile, where its key is in the stage.
    order: Shared<'a, u16>,
    /// For each digit, what turns a place in the tile into one in the output.
    shifts: Shared<'a, u32>,
}

/// `order` has a place for each key of a tile. `stage` holds its keys, and later its values.
#[kernel(max_threads = THREADS, min_blocks = 3, instances(<u8>, <u16>, <u32>, <u64>))]
pub fn sort_pass<K: Word>(
    job: Pass,
    #[shared(dynamic)] stage: Shared<u8>,
    #[shared(dynamic)] order: Shared<u16>,
    #[shared(COUNTS)] counts: Shared<u32>,
    #[shared(DIGITS)] shifts: Shared<u32>,
    #[shared(scratch_for::<u32>())] scratch: Shared<u32>,
) {
    let (block, number) = (block().exactly::<THREADS>(), job.number as usize % MOST_PASSES);
    let (team, plan, rank) = (block.using(scratch), job.plan.slice(..PLAN_WORDS), block.rank());
    let ticket = (rank == 0).then(|| plan.atomic(TICKETS + number).fetch_add(1, Relaxed));
    let (step, len) = (plan.read(STEPS + number), job.extent.get() as u32);
    unroll::<{ WARPS * DIGITS / THREADS }>(|index| counts.write(index * THREADS + rank, 0));
    let (index, full) = (team.broadcast(ticket.unwrap_or(0)), order.len() as u32);
    if step & Step::RUNS == 0 || index * full >= len {
        return;
    }
    let tile = Tile {
        block,
        start: index * full,
        len: full.min(len - index * full),
        all: len,
        order: front(order, full),
        shifts,
    };
    let (keys, digit) = (staged::<K>(stage), job.digits.of_pass(job.number));
    let own_counts = counts.slice(block.warp().index() * DIGITS..).slice(..DIGITS);
    let last = bytemuck::pod_read_unaligned(&job.digits.last.to_le_bytes()[..size_of::<K>()]);
    tile.load(job.keys.source(step), keys, last, |keys| {
        let digits = digit.of(keys);
        unroll::<BATCH>(|row| _ = add(own_counts, digits[row], 1));
    });
    let size = job.value_bytes as usize;
    if size > 0 {
        let values = skip(job.values.source::<u8>(step), tile.start as usize * size);
        prefetch::<4>(block, part(values, 0, tile.len as usize * size));
    }
    block.sync();

    // Each thread now has a digit, and a word of the look-back in each tile.
    const { assert!(THREADS == DIGITS) };
    let half = job.chain.len() as u32 / 2;
    let word = |is_next: bool| {
        let is_second = (afresh(step) & Step::IS_ODD != 0) != is_next;
        index * DIGITS as u32 + rank as u32 + if is_second { half } else { 0 }
    };
    let (mut count, mut before) = (0, 0);
    unroll::<WARPS>(|warp| count += counts.read(warp * DIGITS + rank));
    if index == 0 {
        before = plan.read(number * DIGITS + rank);
    }
    let own = if index == 0 { before + count + PREFIX } else { 1 + count };
    job.chain.atomic(word(false) as usize).store(own, Relaxed);
    job.chain.write(word(true) as usize, 0);
    let start = team.exclusive_scan(count, 0, Sum);
    let mut cursor = start;
    unroll::<WARPS>(|warp| {
        let own = counts.read(warp * DIGITS + rank);
        counts.write(warp * DIGITS + rank, cursor);
        cursor += own;
    });
    block.sync();
    tile.rank(keys, digit, own_counts);
    if index > 0 {
        before = look_back(job.chain, word(false), index);
        job.chain.atomic(word(false) as usize).store(before + count + PREFIX, Relaxed);
    }
    shifts.write(rank, before.wrapping_sub(start));
    block.sync();

    let digits = counts.cast::<u8>().expect("bytes need no alignment");
    while block.any(!tile.store_keys(
        keys,
        digit,
        job.keys.target(step),
        (size > 0).then_some(digits),
    )) {
        insertion_sort(tile.order, start, start + count);
        block.sync();
    }
    match size {
        4 => tile.move_values::<u32>(job.values, step, staged(stage), digits),
        8 => tile.move_values::<u64>(job.values, step, staged(stage), digits),
        _ => {}
    }
}

#[inline(always)]
fn add(counts: Shared<u32>, digit: u32, count: u32) -> u32 {
    counts.atomic_in::<scope::Block>(digit as u8 as usize).fetch_add(count, Relaxed)
}

/// Where a digit's keys start in the output, given its `word` in a tile with some `earlier` ones.
#[inline(always)]
fn look_back(chain: Global<u32>, mut word: u32, mut earlier: u32) -> u32 {
    let (mut before, mut is_known) = (0, false);
    while !is_known {
        let look = |back: usize| word - earlier.min(1 + back as u32) * DIGITS as u32;
        let seen: [u32; LOOKS] = each(|back| chain.atomic(look(back) as usize).load(Relaxed));
        let mut goes_on = true;
        unroll::<LOOKS>(|back| {
            goes_on &= seen[back] != 0 && !is_known;
            if goes_on {
                is_known = seen[back] >= PREFIX;
                before += seen[back] - if is_known { PREFIX } else { 1 };
                (word, earlier) = (word - DIGITS as u32, earlier - 1);
            }
        });
    }
    before
}

/// Only the keys of one row can be out of order, so this takes few steps.
#[inline(always)]
fn insertion_sort(order: Shared<u16>, start: u32, end: u32) {
    for mut place in rolled(start as usize + 1, end as usize, 1).map(|place| place as u32) {
        let origin = pick(order, place);
        while place > start && pick(order, place - 1) > origin {
            put(order, place, pick(order, place - 1));
            place = afresh(place - 1);
        }
        put(order, place, origin);
    }
}

/// The caller's elements of a batch, from `start`, in rows of `pitch`.
#[inline(always)]
fn column<T: Plain>(all: View<T>, start: u32, pitch: usize) -> View<T> {
    let (start, len) = (start as usize, pitch * (BATCH - 1) + 1);
    // A slice's own report would keep more registers busy.
    assert!(start + len <= all.len(), "the batch is in the tile");
    all.slice(start..start + len)
}

/// The index is in bounds. A test of that with no report costs one instruction.
#[inline(always)]
fn pick<T: Plain>(all: Shared<T>, index: u32) -> T {
    all.get(index as usize).unwrap_or(T::zeroed())
}

/// Likewise, unless the value is padding.
#[inline(always)]
fn put<T: Plain>(all: View<T>, index: u32, value: T) {
    if (index as usize) < all.len() {
        all.write(index as usize, value);
    }
}

/// The first `len` elements. The compiler then compares indices with that in 32 bits.
#[inline(always)]
fn front<T: Plain>(all: View<T>, len: u32) -> View<T> {
    all.slice(..afresh(len) as usize)
}

#[inline(always)]
fn staged<T: Plain>(stage: Shared<u8>) -> Shared<T> {
    front(typed(stage), (stage.len() / size_of::<T>()) as u32)
}

impl Tile<'_> {
    /// The caller's warp's first row, and the one after its last. The tile's last batch is padded.
    #[inline(always)]
    fn rows(self) -> [u32; 2] {
        let share = self.order.len() as u32 / THREADS as u32;
        let first = afresh(self.block.warp().index() as u32) * share;
        [first, self.len.div_ceil(32).min(first + share)]
    }

    /// For each of the warp's batches, gives `f` the caller's first place in the tile and in the stage.
    #[inline(always)]
    fn batches(self, mut f: impl FnMut(u32, u32)) {
        let [first, end] = self.rows();
        for row in rolled(first as usize, end as usize, BATCH) {
            let (row, lane) = (row as u32, afresh(self.block.warp().lane()));
            f(32 * row + lane, row_start(row) + lane);
        }
    }

    /// Fills the stage, with `padding` past the end, and shows each batch to `f`.
    #[inline(always)]
    fn load<T: Plain>(self, from: Global<T>, stage: Shared<T>, padding: T, f: impl Fn([T; BATCH])) {
        let [start, len] = afresh([self.start, self.len]).map(|it| it as usize);
        let (from, [first, end]) = (from.slice(start..start + len), self.rows());
        let own = part(from, 0, 32 * end as usize);
        prefetch::<3>(self.block.warp(), skip(own, 32 * (first as usize + BATCH)));
        self.batches(|place, origin| {
            let stage = column(stage, origin, 33);
            let own: [T; BATCH] = if place | 31 < self.len.saturating_sub(32 * (BATCH as u32 - 1)) {
                let from = column(from, place, 32);
                each(|row| from.read(32 * row))
            } else {
                each(|row| from.get((place + 32 * row as u32) as usize).unwrap_or(padding))
            };
            unroll::<BATCH>(|row| stage.write(33 * row, own[row]));
            f(own);
        });
    }

    /// Fills in the order. For each digit, `cursors` has the place of the warp's first key with it.
    #[inline(always)]
    fn rank<K: Word>(self, keys: Shared<K>, digit: Digit, cursors: Shared<u32>) {
        let warp = self.block.warp();
        self.batches(|_, origin| {
            let keys = column(keys, origin, 33);
            let digits: [u32; BATCH] = digit.of(each(|row| keys.read(33 * row)));
            let by_adding = |row: usize| {
                warp.sync(); // For speed only.
                add(cursors, digits[row], 1)
            };
            let by_matching = |row: usize| {
                let peers = warp.match_any(digits[row].into());
                let below = (peers & ((1 << warp.lane()) - 1)).count_ones();
                warp.sync(); // For speed only.
                let first =
                    if below == 0 { add(cursors, digits[row], peers.count_ones()) } else { 0 };
                warp.shuffle(first, peers.trailing_zeros() as usize % 32) + below
            };
            let alike = warp.count(digits[0] == warp.shuffle_xor(digits[0], 1));
            let places: [u32; BATCH] =
                if alike < MANY_ALIKE { each(by_adding) } else { each(by_matching) };
            unroll::<BATCH>(|row| put(self.order, places[row], (origin + 33 * row as u32) as u16));
        });
    }

    /// Writes the keys, notes their `digits`, and says whether the caller's were in order.
    #[inline(always)]
    fn store_keys<K: Word>(
        self,
        keys: Shared<K>,
        digit: Digit,
        to: Global<K>,
        digits: Option<Shared<u8>>,
    ) -> bool {
        let (to, mut is_sorted, mut last) = (front(to, self.all), true, 0);
        let [first, end] = self.rows();
        if first > 0 && first < end {
            let origin = pick(self.order, 32 * first - 1).into();
            last = digit.of([pick(keys, origin)])[0] << 16 | origin;
        }
        self.batches(|place, _| {
            let origins = self.origins(place);
            let own: [K; BATCH] = each(|row| pick(keys, origins[row]));
            let own_digits = digit.of(own);
            unroll::<BATCH>(|row| {
                let rising = own_digits[row] << 16 | origins[row];
                let passed = if place % 32 == 31 { last } else { rising };
                is_sorted &= shuffle(ALL, passed, Source::Lane(place + 31)).get() <= rising;
                last = rising;
            });
            self.store(place, own_digits, own, to);
            if let Some(digits) = digits.map(|digits| column(digits, place, 32)) {
                unroll::<BATCH>(|row| digits.write(32 * row, own_digits[row] as u8));
            }
        });
        is_sorted
    }

    #[inline(always)]
    fn move_values<V: Plain>(
        self,
        values: Copies,
        step: u32,
        stage: Shared<V>,
        digits: Shared<u8>,
    ) {
        self.load(values.source(step), stage, V::zeroed(), |_| ());
        self.block.sync();
        let to = front(values.target(step), self.all);
        self.batches(|place, _| {
            let (origins, digits) = (self.origins(place), column(digits, place, 32));
            let own_digits = each(|row| digits.read(32 * row).into());
            self.store(place, own_digits, each(|row| pick(stage, origins[row])), to);
        });
    }

    /// Where the caller's elements of a sorted batch are in the stage.
    #[inline(always)]
    fn origins(self, place: u32) -> [u32; BATCH] {
        let order = column(self.order, place, 32);
        each(|row| afresh(order.read(32 * row).into()))
    }

    /// Writes them. Padding comes after the last key of all, so it falls outside `to`.
    #[inline(always)]
    fn store<T: Plain>(self, place: u32, digits: [u32; BATCH], own: [T; BATCH], to: Global<T>) {
        let shifts: [u32; BATCH] = each(|row| self.shifts.read(digits[row] as u8 as usize));
        unroll::<BATCH>(|row| {
            put(to, (place + 32 * row as u32).wrapping_add(shifts[row]), own[row])
        });
    }
}
