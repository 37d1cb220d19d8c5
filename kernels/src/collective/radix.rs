//! A stable radix sort of the keys that a block holds in registers.
//!
//! Each pass takes one digit. A warp finds the lanes with equal digits by a ballot on each bit, and
//! counts them in its own row of a table. A scan down the table's columns turns counts into places.

use core::marker::PhantomData;
use core::ops::Range;

use super::in_block::{Totals, totals_scratch};
use super::meeting::{Needed, meet};
use super::reduce_scan::Scan;
use super::scratch::{Room, Slots, take};
use super::{Sum, Team, network, steps};
use crate::data::{set_word, words_in};
use crate::group::{Block, HasMembers};
use crate::items::{each, unroll};
use crate::{Group, Plain, Shared, arch, lanes};

const DIGIT_BITS: usize = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Counts have 16 bits, so that the scan can add two with one instruction.
const ROW_WORDS: usize = DIGITS / 2;

/// An integer or a float. Floats are ordered as by `total_cmp`: -0 before 0, and NaNs at the ends.
pub trait RadixKey: Plain + sealed::Ordered {}

mod sealed {
    pub trait Ordered {
        /// The bits, changed so that they order as an unsigned number.
        fn ordered(self) -> u64;
    }
}

macro_rules! keys {
    ($($type:ty: |$key:ident| $ordered:expr;)*) => {$(
        impl RadixKey for $type {}

        impl sealed::Ordered for $type {
            #[inline(always)]
            fn ordered(self) -> u64 {
                let $key = self;
                u64::from($ordered)
            }
        }
    )*};
}

keys! {
    u8: |key| key;
    u16: |key| key;
    u32: |key| key;
    u64: |key| key;
    i8: |key| (key ^ i8::MIN).cast_unsigned();
    i16: |key| (key ^ i16::MIN).cast_unsigned();
    i32: |key| (key ^ i32::MIN).cast_unsigned();
    i64: |key| (key ^ i64::MIN).cast_unsigned();
    half::f16: |key| key.to_bits() ^ if key.is_sign_negative() { !0 } else { 1 << 15 };
    half::bf16: |key| key.to_bits() ^ if key.is_sign_negative() { !0 } else { 1 << 15 };
    f32: |key| key.to_bits() ^ if key.is_sign_negative() { !0 } else { 1 << 31 };
    f64: |key| key.to_bits() ^ if key.is_sign_negative() { !0 } else { 1 << 63 };
}

/// The key, of four bytes or more, that is `ordered` so.
#[inline(always)]
fn key_of<K: RadixKey>(ordered: u64) -> K {
    let from_bits = |bits: u64| {
        let mut key = K::zeroed();
        set_word(&mut key, 0, bits as u32);
        set_word(&mut key, 1, (bits >> 32) as u32);
        key
    };
    // Which bits are flipped depends only on the sign.
    let sign = 1 << (8 * size_of::<K>() - 1);
    let flipped = |sign| ordered ^ from_bits(sign).ordered() ^ sign;
    from_bits(if flipped(0) & sign == 0 { flipped(0) } else { flipped(sign) })
}

/// The words of scratch that [`Team::radix_sort`] needs for up to `threads` threads of `items` each.
pub const fn radix_sort_scratch<K, V>(threads: usize, items: usize) -> usize {
    let pairs = threads * items * (words_in::<K>() + words_in::<V>());
    totals_scratch(1) + threads.div_ceil(32) * ROW_WORDS + pairs
}

/// Room in a [`BlockTeam`](super::BlockTeam) to sort `N` keys `K` from each thread, with values `V`.
pub struct Sorting<K, V, const N: usize>(PhantomData<(K, V)>);

impl<K, V, const N: usize> Room for Sorting<K, V, N> {
    const WORDS: [usize; 2] = {
        let fixed = radix_sort_scratch::<K, V>(0, N);
        [fixed, radix_sort_scratch::<K, V>(32, N) - fixed]
    };
}

impl Team<'_> {
    /// Sorts `N` pairs from each thread by key, stably: thread 0 gets the `N` least, and so on.
    ///
    /// For keys alone, pass `[(); N]`. `N` is at most 32. See [`radix_sort_scratch`].
    ///
    /// Where a sorting network gives the same result sooner, it is used instead. That takes keys of
    /// 8 bytes, or of 4 with no values, and an `N` that is a power of two.
    ///
    /// ```
    /// # use warpsync_kernels::{*, collective::radix_sort_scratch};
    /// #[kernel]
    /// fn order(
    ///     keys: Global<[i32; 2]>,
    ///     values: Global<[u8; 2]>,
    ///     #[shared(radix_sort_scratch::<i32, u8>(3, 2))] scratch: Shared<u32>,
    /// ) {
    ///     let rank = block().rank();
    ///     let sorted = block().using(scratch).radix_sort(keys.read(rank), values.read(rank));
    ///     keys.write(rank, sorted.0);
    ///     values.write(rank, sorted.1);
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let keys = device.upload(&[[7, -2], [900, 7], [0, -2]])?;
    /// let values = device.upload(&[*b"ab", *b"cd", *b"ef"])?;
    /// device.launch(order(&keys, &values)).block(3).simulate()?;
    /// assert_eq!(keys.to_vec()?, [[-2, -2], [0, 7], [7, 900]]);
    /// assert_eq!(values.to_vec()?.as_flattened(), b"bfeadc");
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn radix_sort<K: RadixKey, V: Plain, const N: usize>(
        self,
        keys: [K; N],
        values: [V; N],
    ) -> ([K; N], [V; N]) {
        let Team { block, mut scratch, .. } = self;
        if !network::suits::<K, V, N>() {
            return self.radix_sort_bits(keys, values, 0..8 * size_of::<K>() as u32);
        }
        let words = take(&mut scratch, radix_sort_scratch::<K, V>(block.size(), N));
        meet(block, Needed::All);
        let (numbers, values) = arch::library(|| {
            network::sort_pairs::<K, V, N>(block, words, keys.map(K::ordered), values)
        });
        (each(|item| key_of(numbers[item])), values)
    }

    /// As [`radix_sort`](Self::radix_sort), by these bits of the key alone. Each 8 take a pass.
    ///
    /// The bits are those of the key once its sign is dealt with. A range outside the key panics.
    #[inline(always)]
    #[track_caller]
    pub fn radix_sort_bits<K: RadixKey, V: Plain, const N: usize>(
        mut self,
        keys: [K; N],
        values: [V; N],
        bits: Range<u32>,
    ) -> ([K; N], [V; N]) {
        const { assert!(N >= 1 && N <= 32, "a radix sort takes from 1 to 32 keys from each thread") };
        let key_bits = 8 * size_of::<K>() as u32;
        assert!(bits.start <= bits.end && bits.end <= key_bits, "the bits are not inside the key");
        let (block, scratch) = (self.block, &mut self.scratch);
        let table = Table {
            block,
            totals: Totals::take(block, scratch),
            words: take(scratch, block.warps() * ROW_WORDS),
        };
        let len = block.size() * N;
        let (key_slots, value_slots) = (Slots::take(scratch, len), Slots::take(scratch, len));
        // Passes work on a warp's keys in stripes, so that ballots see them in order.
        let warp = block.warp();
        let striped = |item| warp.index() * 32 * N + item * warp.size() + warp.rank();
        let blocked = |item| block.rank() * N + item;
        let put = |(keys, values): ([K; N], [V; N]), places: [usize; N]| {
            unroll::<N>(|item| {
                key_slots.set(places[item], keys[item]);
                value_slots.set(places[item], values[item]);
            });
        };
        let get = |places: [usize; N]| {
            (each(|item| key_slots.get(places[item])), each(|item| value_slots.get(places[item])))
        };
        meet(block, Needed::All);
        arch::library(|| {
            let mut pairs = (keys, values);
            // Stability cannot show if equal digits mean equal pairs.
            if N > 1 && (size_of::<V>() > 0 || bits != (0..key_bits)) {
                put(pairs, each(blocked));
                warp.sync();
                pairs = get(each(striped));
            }
            let mut shift = bits.start;
            loop {
                let mask = (1 << (bits.end - shift).min(DIGIT_BITS as u32)) - 1;
                let digits = each(|item| pairs.0[item].ordered().wrapping_shr(shift) as u32 & mask);
                put(pairs, table.places(digits));
                block.sync();
                shift += DIGIT_BITS as u32;
                if shift >= bits.end {
                    break;
                }
                pairs = get(each(striped));
            }
            pairs = get(each(blocked));
            block.sync();
            pairs
        })
    }
}

/// A row of 16-bit counts for each warp, with a column for each digit.
#[derive(Clone, Copy)]
struct Table<'a> {
    block: Block,
    totals: Totals<'a, u32>,
    words: Shared<'a, u32>,
}

impl Table<'_> {
    /// Where each of the caller's digits comes when the block's are sorted.
    #[inline(always)]
    fn places<const N: usize>(self, digits: [u32; N]) -> [usize; N] {
        let warp = self.block.warp();
        let row = self.words.split_at(warp.index() * ROW_WORDS).1.slice(0..ROW_WORDS);
        for step in steps(self.block, 0, ROW_WORDS.div_ceil(warp.size())) {
            let word = step * warp.size() + warp.rank();
            if word < ROW_WORDS {
                row.write(word, 0);
            }
        }
        let counts = row.cast::<u16>().expect("words are aligned for halves");
        let ranks: [u32; N] = each(|item| {
            let (digit, peers) = (digits[item] as usize, self.alike(digits[item]));
            warp.sync();
            let rank = u32::from(counts.read(digit)) + (peers & arch::lanes_below()).count_ones();
            warp.sync();
            if peers >> warp.lane() == 1 {
                counts.write(digit, rank as u16 + 1);
            }
            rank
        });
        self.block.sync();
        self.scan_columns();
        self.block.sync();
        // No place exceeds the last, but saying so is cheaper than a bounds check.
        let last = (self.block.size() * N - 1) as u32;
        each(|item| last.min(ranks[item] + u32::from(counts.read(digits[item] as usize))) as usize)
    }

    /// The lanes whose digit equals the caller's. `match.any` would take a step for each distinct one.
    #[inline(always)]
    fn alike(self, digit: u32) -> u32 {
        let mut peers = lanes::ALL >> (32 - self.block.warp().members().size);
        unroll::<DIGIT_BITS>(|bit| {
            let is_set = arch::opaque(digit & 1 << bit) != 0;
            let votes = arch::ballot(lanes::ALL, is_set);
            peers &= core::hint::select_unpredictable(is_set, votes, arch::opaque(!votes));
        });
        peers
    }

    /// Replaces each count by the sum of those of lesser digits, and of its digit in earlier warps.
    #[inline(always)]
    fn scan_columns(self) {
        let (rank, warps) = (self.block.rank(), self.block.warps());
        let share = ROW_WORDS.div_ceil(self.block.size());
        let columns = || {
            steps(self.block, 0, share)
                .map(|step| rank * share + step)
                .filter(|&word| word < ROW_WORDS)
        };
        let sum = |column| {
            steps(self.block, 0, warps).map(|row| self.words.read(row * ROW_WORDS + column)).sum()
        };
        let both_halves = |pair: u32| (pair & 0xffff) + (pair >> 16);
        let own: u32 = columns().map(sum).sum();
        let in_warp = self.totals.begin_scan(both_halves(own), Scan::EXCLUSIVE, &Sum);
        self.block.sync();
        let scanned = self.totals.end_scan(in_warp, Scan::EXCLUSIVE, &Sum);
        let mut start = scanned.prefix.unwrap_or(0);
        for column in columns() {
            let pair = if share == 1 { own } else { sum(column) };
            let mut places = start | (start + (pair & 0xffff)) << 16;
            for row in steps(self.block, 0, warps) {
                let counts = self.words.read(row * ROW_WORDS + column);
                self.words.write(row * ROW_WORDS + column, places);
                places += counts;
            }
            start += both_halves(pair);
        }
    }
}
