//! Warp and block collectives, repeated in every block of a grid that fills the card.

use anyhow::Result;
use warpsync::Buffer;
use warpsync::cust::sys::CUstream;
use warpsync_bench_kernels::collectives::{self as kernels, KEYS, THREADS, next, scramble};
use warpsync_kernels::Call;

use super::{random_words, require_equal};
use crate::harness::{Bench, peer};

unsafe extern "C" {
    fn cub_in_kernel(
        workload: *const u8,
        workload_len: usize,
        variant: u32,
        data: u64,
        rounds: u32,
        blocks: u32,
        stream: CUstream,
    ) -> i32;
}

const BLOCKS: usize = 132 * 64;
/// The input repeats after this many blocks, which keeps the oracle quick.
const DISTINCT_BLOCKS: usize = 16;

struct Workload {
    name: &'static str,
    kernel: for<'a> fn(&'a Buffer<u32>, u32) -> Call<'a>,
    rounds: u32,
    items: usize,
    /// The number of values that one collective covers, and what a round does to them.
    span: usize,
    oracle: fn(&mut [u32]),
}

const WORKLOADS: [Workload; 5] = [
    Workload {
        name: "warp-reduce",
        kernel: |data, rounds| kernels::warp_reduce(data, rounds),
        rounds: 1024,
        items: 1,
        span: 32,
        oracle: reduce,
    },
    Workload {
        name: "warp-scan",
        kernel: |data, rounds| kernels::warp_scan(data, rounds),
        rounds: 1024,
        items: 1,
        span: 32,
        oracle: scan::<true>,
    },
    Workload {
        name: "block-reduce",
        kernel: |data, rounds| kernels::block_reduce(data, rounds),
        rounds: 1024,
        items: 1,
        span: THREADS,
        oracle: reduce,
    },
    Workload {
        name: "block-scan",
        kernel: |data, rounds| kernels::block_scan(data, rounds),
        rounds: 1024,
        items: 1,
        span: THREADS,
        oracle: scan::<false>,
    },
    Workload {
        name: "block-sort",
        kernel: |data, rounds| kernels::block_sort(data, rounds),
        rounds: 16,
        items: KEYS,
        span: THREADS * KEYS,
        oracle: sort,
    },
];

fn reduce(values: &mut [u32]) {
    let mut sum = values.iter().fold(0_u32, |sum, value| sum.wrapping_add(*value));
    for value in values {
        *value = next(*value, std::mem::take(&mut sum));
    }
}

fn scan<const INCLUSIVE: bool>(values: &mut [u32]) {
    let mut before = 0_u32;
    for value in values {
        let through = before.wrapping_add(*value);
        *value = next(*value, if INCLUSIVE { through } else { before });
        before = through;
    }
}

fn sort(keys: &mut [u32]) {
    keys.sort_unstable();
    for (place, key) in keys.iter_mut().enumerate() {
        *key = scramble(*key, place);
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    WORKLOADS
        .iter()
        .filter(|load| bench.wants(load.name, ""))
        .try_for_each(|load| measure(bench, load))
}

fn measure(bench: &Bench, load: &Workload) -> Result<()> {
    let (device, name, rounds) = (&bench.device, load.name, load.rounds);
    let mut values = random_words(DISTINCT_BLOCKS * THREADS * load.items);
    let input = values.repeat(BLOCKS / DISTINCT_BLOCKS);
    for _ in 0..rounds {
        values.chunks_mut(load.span).for_each(load.oracle);
    }
    let (data, expected) = (device.upload(&input)?, device.upload(&values)?);
    let reset = || Ok(data.copy_from(&input)?);
    let check = || require_equal(bench, data.as_slice(), &expected);

    let launch = device.launch((load.kernel)(&data, rounds)).grid(BLOCKS).block(THREADS);
    bench.measure(
        name,
        "warpsync",
        reset,
        // SAFETY: each thread has its own elements.
        || Ok(unsafe { launch.enqueue(&crate::PTX) }?),
        check,
    )?;

    // SAFETY: the buffer has the elements of `BLOCKS` blocks, and outlives the stream's work.
    let cub = |variant, blocks| unsafe {
        let data = data.as_slice().address();
        cub_in_kernel(name.as_ptr(), name.len(), variant, data, rounds, blocks, bench.stream())
    };
    // The row keeps the best time of CUB's algorithms. A launch of no blocks asks if there is one.
    for variant in (0..).take_while(|&variant| cub(variant, 0) != -1) {
        bench.measure(name, "cub", reset, || peer(cub(variant, BLOCKS as u32)), check)?;
    }
    Ok(())
}
