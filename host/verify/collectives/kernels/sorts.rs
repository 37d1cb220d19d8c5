//! The block sorts.

use warpsync_kernels::collective::{radix_sort_scratch, sort_by, sort_pairs_by};
use warpsync_kernels::{Global, Group, Shared, block, grid, kernel, warp};

/// The pairs that each thread gives to a radix sort.
pub const PAIRS: usize = 3;

/// Sorts each block's pairs by the key's bits from `start` to `end`.
#[kernel]
pub fn radix_sort_pairs(
    keys: Global<[i32; PAIRS]>,
    values: Global<[u32; PAIRS]>,
    start: u32,
    end: u32,
    #[shared(radix_sort_scratch::<i32, u32>(1024, PAIRS))] scratch: Shared<u32>,
) {
    let (team, rank) = (block().using(scratch), grid().rank());
    let sorted = team.radix_sort_bits(keys.read(rank), values.read(rank), start..end);
    keys.write(rank, sorted.0);
    values.write(rank, sorted.1);
}

/// Sorts each block's pairs by the whole of a wide key, which a sorting network does.
#[kernel]
pub fn radix_sort_wide_pairs(
    keys: Global<[i64; 2]>,
    values: Global<[u32; 2]>,
    #[shared(radix_sort_scratch::<i64, u32>(1024, 2))] scratch: Shared<u32>,
) {
    let rank = grid().rank();
    let sorted = block().using(scratch).radix_sort(keys.read(rank), values.read(rank));
    keys.write(rank, sorted.0);
    values.write(rank, sorted.1);
}

/// Sorts each block's keys twice over, negating them in between, so that they end up descending.
#[kernel]
pub fn radix_sort_floats(
    keys: Global<[f64; 2]>,
    #[shared(radix_sort_scratch::<f64, ()>(1024, 2))] scratch: Shared<u32>,
) {
    let mut own = keys.read(grid().rank());
    for _ in 0..2 {
        own = block().using(scratch).radix_sort(own, [(); 2]).0.map(|key| -key);
    }
    keys.write(grid().rank(), own);
}

/// Each block fills its equal share of `values` with places, and sorts that and its share of `keys`.
#[kernel]
pub fn sort_slices(keys: Global<u32>, values: Global<u32>) {
    let len = keys.len() / grid().blocks();
    let share = block().index() * len..(block().index() + 1) * len;
    let (keys, values) = (keys.slice(share.clone()), values.slice(share));
    for place in (block().rank()..len).step_by(block().size()) {
        values.write(place, place as u32);
    }
    sort_pairs_by(block(), keys, values, |a, b| a < b);
}

/// The first warp of each block sorts the block's equal share of `keys`, greatest first.
#[kernel]
pub fn sort_slices_in_a_warp(keys: Global<u32>) {
    let (len, index) = (keys.len() / grid().blocks(), block().index());
    if warp().index() == 0 {
        sort_by(warp(), keys.slice(index * len..(index + 1) * len), |a, b| a > b);
    }
}
