//! The first launch of a sort: it counts the digits of every pass, and makes the plan.

use warpsync_kernels::__private::ops::{Extent, is_last_block, part, rolled, typed};
use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::collective::Sum;
use warpsync_kernels::group::Block;
use warpsync_kernels::items::{self, each, unroll};
use warpsync_kernels::{
    Collective, Global, Group, Lanes, Shared, block, grid, kernel, scope, views,
};

use super::{DIGITS, Digits, MOST_PASSES, STEPS, Step, THREADS, TICKETS, Word, signs};

/// The keys that a thread loads at a time.
const ITEMS: usize = 16;
/// Those that a block does.
pub const COUNT_TILE: usize = THREADS * ITEMS;
/// The words that are zero between sorts: a count of blocks, and one for each digit of each pass.
pub const ZEROED_WORDS: usize = 1 + MOST_PASSES * DIGITS;

/// What the first launch is given.
#[views]
pub struct Count<'a> {
    /// The keys.
    pub keys: Global<'a, u8>,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// Their order.
    pub digits: Digits,
    /// Whether an output is its input. The host then launches an even number of passes.
    pub is_in_place: bool,
    /// [`ZEROED_WORDS`].
    pub zeroed: Global<'a, u32>,
    /// Gets the plan.
    pub plan: Global<'a, u32>,
    /// The first pass's look-back, which is zeroed here.
    pub chain: Global<'a, u32>,
    /// Gets 0, 1, 2 and so on, if there are values too large to move in every pass.
    pub places: Option<Global<'a, u32>>,
    /// The logarithm of how many copies each count has in shared memory, at most 5.
    pub spread: u32,
}

/// `counts` has those copies for each digit of each byte of a key. They keep lanes in different banks.
#[kernel(max_threads = THREADS, min_blocks = 3, instances(<u8>, <u16>, <u32>, <u64>))]
pub fn sort_count<K: Word>(job: Count, #[shared(dynamic)] counts: Shared<u32>) {
    let (block, keys) =
        (block().exactly::<THREADS>(), typed::<K>(job.keys).slice(..job.extent.get()));
    let (first, threads) =
        (block.xyz()[0] as usize * THREADS + block.rank(), grid().dim()[0] as usize * THREADS);
    rolled(block.rank(), counts.len(), THREADS).for_each(|index| counts.write(index, 0));
    rolled(first, job.chain.len(), threads).for_each(|index| job.chain.write(index, 0));
    block.sync();

    let (Digits { flips: [positive, negative], bits: [shift, bits], .. }, spread) =
        (job.digits, job.spread % 8);
    let width = u64::MAX >> (64 - 8 * size_of::<K>());
    let mask = u64::MAX.checked_shr(64 - bits.min(64)).unwrap_or(0) & width;
    let [words, copies] =
        items::afresh([((size_of::<K>() * DIGITS) as u32) << spread, 1 << spread]);
    let counts = counts.slice(..words as usize);
    let copy = block.warp().lane() & ((1 << spread) - 1);
    let is_plain = positive | negative == 0 && shift == 0 && mask == width;
    let ordered = |key: K| {
        let flip = positive
            ^ (positive ^ negative) & (u64::from(items::afresh(signs(key))) * 0x1_0000_0001);
        ((key.into() ^ flip) & width) >> (shift % 64) & mask
    };
    let count = |digits: u64| {
        for pass in 0..size_of::<K>() as u32 {
            let first = (pass * DIGITS as u32) << spread | copy;
            let index = first + u32::from((digits >> (8 * pass)) as u8) * copies;
            if index < words {
                counts.atomic_in::<scope::Block>(index as usize).fetch_add(1, Relaxed);
            }
        }
    };
    for index in
        rolled(block.xyz()[0] as usize, keys.len().div_ceil(COUNT_TILE), grid().dim()[0] as usize)
    {
        let tile = part(keys, index, COUNT_TILE);
        if tile.len() == COUNT_TILE {
            let own: [K; ITEMS] = each(|item| tile.read(item * THREADS + block.rank()));
            let digits: [u64; ITEMS] =
                if is_plain { own.map(K::into) } else { each(|item| ordered(own[item])) };
            unroll::<ITEMS>(|item| count(digits[item]));
        } else {
            rolled(block.rank(), tile.len(), THREADS)
                .for_each(|index| count(ordered(tile.read(index))));
        }
        if let Some(places) = job.places {
            let places = part(places, index, COUNT_TILE);
            rolled(block.rank(), tile.len(), THREADS)
                .for_each(|at| places.write(at, (index * COUNT_TILE + at) as u32));
        }
    }
    block.sync();

    let (arrivals, totals) = job.zeroed.split_at(1);
    // Written out, so that the adds are in flight together.
    for pass in 0..size_of::<K>() {
        let digit = pass * DIGITS + block.rank();
        let copies = counts.slice(digit << spread..).slice(..1 << spread);
        let total = rolled(0, copies.len(), 1)
            .map(|copy| copies.read((copy + digit) & (copies.len() - 1)))
            .sum();
        if total != 0 {
            totals.atomic(digit).fetch_add(total, Relaxed);
        }
    }
    if is_last_block(arrivals) {
        job.make_plan(block, totals, keys.len() as u32, counts);
    }
}

impl Count<'_> {
    /// Each warp has a pass. The `totals` are left zero.
    #[inline(always)]
    fn make_plan(self, block: Block, totals: Global<u32>, len: u32, are_needed: Shared<u32>) {
        const SHARE: usize = DIGITS / 32;
        let (warp, first) = (block.warp(), block.rank() * SHARE);
        let counts: [u32; SHARE] = each(|digit| totals.read(first + digit));
        let starts = warp.exclusive_scan_items(counts, 0, Sum);
        unroll::<SHARE>(|digit| {
            totals.write(first + digit, 0);
            self.plan.write(first + digit, starts[digit]);
        });
        let own = items::reduce(counts.map(|count| u32::from(count != 0 && count != len)), &Sum);
        let is_needed = warp.any(own != 0);
        if warp.rank() == 0 {
            are_needed.write(warp.index(), is_needed.into());
        }
        block.sync();
        if block.rank() < MOST_PASSES {
            let mut passes =
                (0..MOST_PASSES).fold(0_u32, |set, it| set | are_needed.read(it) << it);
            // A pass in which all keys agree is a copy.
            // One is needed at least, as only the keys or only the values may be in place.
            passes = passes.max(1);
            if self.is_in_place && passes.count_ones() % 2 == 1 {
                passes |= passes + 1;
            }
            let earlier = (passes & ((1 << block.rank()) - 1)).count_ones();
            let bit = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
            let step = Step::RUNS
                | bit(earlier == 0, Step::FROM_INPUT)
                | bit((passes.count_ones() - earlier) % 2 == 1, Step::TO_OUTPUT)
                | bit(earlier % 2 == 1, Step::IS_ODD);
            self.plan.write(STEPS + block.rank(), bit(passes & 1 << block.rank() != 0, step));
            self.plan.write(TICKETS + block.rank(), 0);
        }
    }
}
