//! Groups, types and operators for which no kernel is shipped.

use std::fmt::Debug;

use fastrand::Rng;
use warpsync::{Buffer, Device};
use warpsync_cases::collectives::compose;
use warpsync_cases::collectives::reduce_scan::{HEAD, Items, RESULTS, all_forms, first};
use warpsync_kernels::collective::*;
use warpsync_kernels::*;

use crate::oracle::expected_forms;

/// Three bytes, with an operator that does not commute.
fn shift_in([a, b, c]: [u8; 3], [d, e, f]: [u8; 3]) -> [u8; 3] {
    [a.wrapping_mul(d), b.wrapping_mul(d).wrapping_add(e), c ^ f]
}

#[macro_use]
#[path = "../../host/verify/collectives/kernels/forms.rs"]
mod forms;

reduce_scan_kernels! {
    tile_2: [u8; 3], shift_in, 0, |_, _, _| warp().tile::<2>();
    tile_4: u64, Sum, 0, |_, _, _| warp().tile::<4>();
    tile_16: [u32; 2], compose, 0, |_, count, _| first(warp().tile::<16>(), count);
    tile_32: u32, Xor, 0, |_, _, _| warp().tile::<32>();
    exact_tile: i32, Min, 0, |_, _, _| block().exactly::<45>().warp().tile::<8>();
    block_and: u32, And, 0, |_, _, scratch| block().using(scratch);
    block_or: i32, Or, 0, |_, count, scratch| first(block().using(scratch), count);
    block_min: u32, Min, 0, |_, _, scratch| block().using(scratch);
    block_max: u32, Max, 0, |_, _, scratch| block().using(scratch);
    block_bytes: [u8; 3], shift_in, 0, |_, _, scratch| block().using(scratch);
    wide_min: u64, Min, 0, |_, count, _| first(warp(), count);
    wide_signed_max: i64, Max, 0, |_, _, scratch| block().using(scratch);
    wide_xor: u64, Xor, 0, |_, _, scratch| block().exactly::<128>().using(scratch);
    raking_sum: u32, Sum, 1024, |_, _, scratch| block().using(scratch).raking();
    raking_maps: [u32; 2], compose, 1024, |_, _, scratch| block().using(scratch).raking();
    exact_45: [u32; 2], compose, 45, |_, _, scratch| block().exactly::<45>().using(scratch).raking();
    exact_64: i16, Sum, 64, |_, _, scratch| block().exactly::<64>().using(scratch);
    exact_192: [u8; 3], shift_in, 192, |_, _, scratch| block().exactly::<192>().using(scratch).raking();
    exact_256: u32, Sum, 256, |_, _, scratch| block().exactly::<256>().using(scratch);
    exact_256_unraked: [u32; 2], compose, 0, |_, _, scratch| block().exactly::<256>().using(scratch);
    exact_256_by_warps: i32, Min, 0, |_, _, scratch| block().exactly::<256>().using(scratch);
    exact_96_first: u32, Sum, 0, |_, count, scratch| first(block().exactly::<96>().using(scratch), count);
    exact_384: i64, Max, 384, |_, _, scratch| block().exactly::<384>().using(scratch).raking();
    exact_545: [u32; 2], compose, 545, |_, _, scratch| block().exactly::<545>().using(scratch).raking();
    exact_1024: u32, Sum, 1024, |_, _, scratch| block().exactly::<1024>().using(scratch).raking();
}

type Kernel<T> =
    for<'a> fn(&'a Buffer<Items<T>>, &'a Buffer<u32>, T, u32, &'a Buffer<[T; RESULTS]>) -> Call<'a>;

/// Any value whose first byte is odd, so that long products do not collapse to zero.
fn draw<T: Plain>(rng: &mut Rng) -> T {
    let mut value = T::zeroed();
    let bytes = __private::bytemuck::bytes_of_mut(&mut value);
    rng.fill(bytes);
    bytes[0] |= 1;
    value
}

/// Checks one block of `threads`, in groups of `width` of which `count` count.
fn check<T: Plain + Debug + PartialEq>(
    kernel: Kernel<T>,
    op: fn(T, T) -> T,
    [threads, width, count]: [usize; 3],
) {
    let (device, mut rng) = (Device::simulator(), Rng::with_seed(threads as u64));
    let members: Vec<(Items<T>, bool)> =
        (0..threads).map(|_| ([draw(&mut rng), draw(&mut rng)], rng.u8(..9) == 0)).collect();
    let (items, marks): (Vec<_>, Vec<_>) =
        members.iter().map(|&(items, head)| (items, HEAD * u32::from(head))).unzip();
    let (items, marks) = (device.upload(&items).unwrap(), device.upload(&marks).unwrap());
    let (initial, results) = (draw(&mut rng), device.unwritten(threads).unwrap());
    let launch = device.launch(kernel(&items, &marks, initial, count as u32, &results));
    launch.block(threads).simulate().unwrap();
    let expected =
        members.chunks(width).flat_map(|group| expected_forms(group, count, initial, op));
    for (thread, (observed, expected)) in
        results.to_vec().unwrap().into_iter().zip(expected).enumerate()
    {
        assert_eq!(observed, expected, "thread {thread} of {threads}");
    }
}

macro_rules! tests {
    ($($test:ident: $kernel:ident, $op:expr, $($shape:expr),*;)*) => {$(
        #[test]
        fn $test() {
            $(check(|a, b, c, d, e| $kernel(a, b, c, d, e), $op, $shape);)*
        }
    )*};
}

tests! {
    tiles_of_2: tile_2, shift_in, [33, 2, 2], [64, 2, 2];
    tiles_of_4: tile_4, u64::wrapping_add, [47, 4, 4], [36, 4, 4];
    first_of_16: tile_16, compose, [45, 16, 1], [45, 16, 14], [48, 16, 16];
    tiles_of_32: tile_32, |a, b| a ^ b, [45, 32, 32];
    tiles_of_an_exact_block: exact_tile, i32::min, [45, 8, 8];
    bitwise_and: block_and, |a, b| a & b, [3, 3, 3], [64, 64, 64];
    bitwise_or: block_or, |a, b| a | b, [96, 96, 2], [96, 96, 32], [96, 96, 33], [70, 70, 64];
    unsigned_min: block_min, u32::min, [96, 96, 96];
    unsigned_max: block_max, u32::max, [96, 96, 96];
    a_short_warp_reads_more_totals_than_it_has_lanes: block_bytes, shift_in, [993, 993, 993];
    wide_unsigned_min: wide_min, u64::min, [45, 32, 32], [64, 32, 7];
    wide_max_with_a_sign: wide_signed_max, i64::max, [70, 70, 70], [96, 96, 96];
    wide_bitwise_xor: wide_xor, |a, b| a ^ b, [128, 128, 128];
    raking_whole_warps: raking_sum, u32::wrapping_add, [32, 32, 32], [160, 160, 160], [288, 288, 288], [544, 544, 544];
    raking_a_short_warp: raking_maps, compose, [2, 2, 2], [129, 129, 129], [257, 257, 257], [519, 519, 519];
    exactly_45: exact_45, compose, [45, 45, 45];
    exactly_64: exact_64, i16::wrapping_add, [64, 64, 64];
    exactly_192: exact_192, shift_in, [192, 192, 192];
    exactly_256: exact_256, u32::wrapping_add, [256, 256, 256];
    exactly_256_with_the_least_scratch: exact_256_unraked, compose, [256, 256, 256];
    few_warps_on_both_targets: exact_256_by_warps, i32::min, [256, 256, 256];
    the_first_of_few_warps_on_both_targets: exact_96_first, u32::wrapping_add, [96, 96, 5], [96, 96, 64];
    exactly_384: exact_384, i64::max, [384, 384, 384];
    exactly_545: exact_545, compose, [545, 545, 545];
    exactly_1024: exact_1024, u32::wrapping_add, [1024, 1024, 1024];
}

#[kernel]
fn wide_extremes(data: Global<i64>, out: Global<[i64; 4]>) {
    let value = data.read(warp().rank());
    let unsigned = [warp().reduce(value as u64, Min), warp().reduce(value as u64, Max)];
    let signed = [warp().reduce(value, Min), warp().reduce(value, Max)];
    out.write(warp().rank(), [signed[0], signed[1], unsigned[0] as i64, unsigned[1] as i64]);
}

#[test]
fn the_low_word_decides_between_wide_integers_whose_high_words_tie() {
    let (device, mut rng) = (Device::simulator(), Rng::with_seed(7));
    let values = [0; 32].map(|_| rng.i64(-1..=1) << 32 | i64::from(rng.u32(..)));
    let (data, out) = (device.upload(&values).unwrap(), device.unwritten(32).unwrap());
    device.launch(wide_extremes(&data, &out)).block(32).simulate().unwrap();
    let (mut signed, mut unsigned) = (values, values);
    signed.sort_unstable();
    unsigned.sort_unstable_by_key(|&value| value as u64);
    assert_eq!(out.to_vec().unwrap(), [[signed[0], signed[31], unsigned[0], unsigned[31]]; 32]);
}

#[test]
fn the_released_scratch_sizes_are_still_enough() {
    assert_eq!(
        [scratch_for::<u32>(), scratch_for::<f64>(), scratch_for::<[u32; 5]>()],
        [64, 96, 192]
    );
    for threads in (32..=1024).step_by(32) {
        assert!(scan_scratch::<f32>(threads) <= threads + 36);
        assert!(scan_scratch::<u64>(threads) <= 2 * (threads + 36));
        assert!(radix_sort_scratch::<u64, u32>(threads, 4) <= 64 + threads * (4 + 12));
    }
}

const MIXED_SCRATCH: usize = radix_sort_scratch::<u8, u64>(64, 2);

/// One collective after another, of different types, on one scratch and with no barrier between.
#[kernel]
fn mixed(out: Global<[u64; 5]>, #[shared(MIXED_SCRATCH)] scratch: Shared<u32>) {
    let (team, rank) = (block().exactly::<64>().using(scratch), block().rank() as u32);
    let max = team.reduce(rank, Max);
    let sum = team.reduce(u64::from(rank), Sum);
    let first = team.broadcast([rank + 7; 3])[2];
    let sorted = team.radix_sort([!rank as u8; 2], [u64::from(rank); 2]).1[0];
    let before = team.exclusive_scan(1.0, 0.0_f64, Sum);
    let again = team.radix_sort([sorted as u8], [before as u64]).1[0];
    out.write(team.rank(), [max.into(), sum, first.into(), sorted, again]);
}

#[test]
fn different_collectives_share_scratch_back_to_back() {
    for (_, device) in crate::common::simulators(0..8) {
        let out = device.unwritten(64).unwrap();
        device.launch(mixed(&out)).block(64).simulate().unwrap();
        let expected: Vec<_> = (0..64).map(|rank| [63, 2016, 7, 63 - rank, 63 - rank]).collect();
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}

/// The odd lanes leave; the rest split again, and sum on their own sides of a branch.
#[kernel]
fn sum_survivors(out: Global<u32>) {
    let lane = warp().lane();
    if lane % 2 == 1 {
        return;
    }
    let side = warp().partition(lane < 8);
    out.write(
        lane as usize / 2,
        if lane < 8 { side.reduce(lane, Sum) } else { side.reduce(lane, Max) },
    );
}

#[test]
fn a_partition_leaves_out_lanes_that_have_exited() {
    let device = Device::simulator();
    let out = device.unwritten(9).unwrap();
    device.launch(sum_survivors(&out)).block(18).simulate().unwrap();
    assert_eq!(out.to_vec().unwrap(), [12, 12, 12, 12, 16, 16, 16, 16, 16]);
}

#[kernel]
fn sort_with_the_grid(keys: Global<i32>, grid: SyncGrid) {
    sort_by(grid, keys, |a, b| a < b);
}

#[test]
fn a_whole_grid_can_sort() {
    let (device, mut rng) = (Device::simulator(), Rng::with_seed(3));
    let mut expected: Vec<i32> = (0..77).map(|_| rng.i32(-20..20)).collect();
    let keys = device.upload(&expected).unwrap();
    device.launch(sort_with_the_grid(&keys)).grid(3).block(5).simulate().unwrap();
    expected.sort_unstable();
    assert_eq!(keys.to_vec().unwrap(), expected);
}

#[kernel]
fn float_sums(data: Global<f32>, out: Global<[f32; 2]>, mut memory: DynamicShared) {
    let team = block().exactly::<128>().using(memory.take(memory.remaining() / 4));
    let value = data.read(team.rank());
    let by_closure = team.inclusive_scan(value, |a: f32, b: f32| a + b);
    out.write(team.rank(), [team.reduce(value, Sum), by_closure]);
}

#[test]
fn float_results_do_not_depend_on_the_length_of_the_scratch() {
    let (device, mut rng) = (Device::simulator(), Rng::with_seed(5));
    let data = device.upload(&[0; 128].map(|_| rng.f32())).unwrap();
    let [least, roomy] = [0, 128].map(|threads| {
        let out = device.unwritten(128).unwrap();
        let launch = device.launch(float_sums(&data, &out)).block(128);
        launch.shared_bytes(4 * scan_scratch::<f32>(threads)).simulate().unwrap();
        out.to_vec().unwrap()
    });
    assert_eq!(least, roomy);
}

#[kernel]
fn both_reductions(
    data: Global<f32>,
    out: Global<f32>,
    #[shared(scratch_for::<f32>())] scratch: Shared<u32>,
) {
    let (team, value) = (block().using(scratch), data.read(block().rank()));
    let (for_all, for_first) = (team.reduce(value, Sum), team.reduce_to_first(value, Sum));
    assert!(for_first.is_none_or(|total| total == for_all));
    out.write(team.rank(), for_all);
}

#[test]
fn a_float_sum_in_a_block_of_any_size_is_a_balanced_tree() {
    fn pairwise(values: &[f32]) -> f32 {
        match values.split_at(values.len().next_power_of_two() / 2) {
            ([], only) => only[0],
            (left, right) => pairwise(left) + pairwise(right),
        }
    }
    let (device, mut rng) = (Device::simulator(), Rng::with_seed(6));
    for threads in [1, 33, 96, 128, 161, 352, 512, 545, 1024] {
        let values: Vec<f32> = (0..threads).map(|_| rng.f32() - 0.5).collect();
        let (data, out) = (device.upload(&values).unwrap(), device.unwritten(threads).unwrap());
        device.launch(both_reductions(&data, &out)).block(threads).simulate().unwrap();
        assert_eq!(out.to_vec().unwrap(), vec![pairwise(&values); threads]);
    }
}
