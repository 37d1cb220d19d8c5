//! Every form of reduce and scan, back to back, on each kind of group.

use super::compose;
use warpsync_kernels::collective::{Max, Operator, Sum, scan_scratch};
use warpsync_kernels::{Collective, Global, Lanes, Plain, Shared, block, grid, kernel, warp};

/// The number of results that each thread writes.
pub const RESULTS: usize = 13;
/// The bit of a thread's mark that makes it the head of a segment. The others are its key.
pub const HEAD: u32 = 1;
/// The size of the blocks that know it at compile time.
pub const EXACT_THREADS: usize = 96;

/// A thread's value, and its second item.
pub type Items<T> = [T; 2];

/// Runs all the forms. Where one gives no result, `initial` stands in.
#[inline(always)]
pub fn all_forms<T: Plain>(
    group: impl Collective,
    items: Items<T>,
    head: bool,
    initial: T,
    op: impl Operator<T> + Copy,
) -> [T; RESULTS] {
    let value = items[0];
    let (exclusive, total) = group.exclusive_scan_with_total(value, initial, op);
    let inclusive_items = group.inclusive_scan_items(items, op);
    let exclusive_items = group.exclusive_scan_items(items, initial, op);
    [
        group.reduce(value, op),
        group.reduce_to_first(value, op).unwrap_or(initial),
        group.inclusive_scan(value, op),
        exclusive,
        total,
        group.reduce_items(items, op),
        inclusive_items[0],
        inclusive_items[1],
        exclusive_items[0],
        exclusive_items[1],
        group.segmented_reduce(value, head, op).unwrap_or(initial),
        group.segmented_inclusive_scan(value, head, op),
        group.segmented_exclusive_scan(value, head, initial, op),
    ]
}

/// The group in which the first `count` threads count. The host never passes 0.
#[inline(always)]
pub fn first(group: impl Collective, count: usize) -> impl Collective {
    group.first(count).expect("the count is not 0")
}

reduce_scan_kernels! {
    forms_warp_sum: u32, Sum, 0, |_, _, _| warp();
    forms_warp_compose: [u32; 2], compose, 0, |_, _, _| warp();
    forms_first_lanes_max: i32, Max, 0, |_, count, _| first(warp(), count);
    forms_tile_float: f32, Sum, 0, |_, _, _| warp().tile::<8>();
    forms_partition_compose: [u32; 2], compose, 0, |key, _, _| warp().partition(key == 0);
    forms_block_sum: u32, Sum, 1024, |_, _, scratch| block().using(scratch);
    forms_block_float: f32, Sum, 1024, |_, _, scratch| block().using(scratch);
    forms_raking_compose: [u32; 2], compose, 1024, |_, _, scratch| block().using(scratch).raking();
    forms_block_wide_sum: u64, Sum, 0, |_, _, scratch| block().using(scratch);
    forms_first_threads_compose: [u32; 2], compose, 1024, |_, count, scratch| first(block().using(scratch), count);
    forms_exact_compose: [u32; 2], compose, EXACT_THREADS, |_, _, scratch| block().exactly::<EXACT_THREADS>().using(scratch).raking();
}
