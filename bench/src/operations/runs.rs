//! Reductions of segments and by key, of 2^26 elements in runs of random lengths.

use anyhow::{Result, ensure};
use warpsync::cust::sys::CUstream;
use warpsync::{Buffer, Op, Operation};
use warpsync_bench_kernels::operations::{POOL, count_differences, label, pool_runs, words};
use warpsync_kernels::Plain;
use warpsync_kernels::ops::Reducer;

use super::{beside_a_copy, everywhere, generated, require_equal, require_none};
use crate::harness::{Bench, peer};
use crate::raw::Words;

const LEN: usize = 1 << 26;
/// More than CUB asks for; it refuses too little.
const SCRATCH_BYTES: usize = 64 << 20;

type Peer = unsafe extern "C" fn(u64, usize, u64, u64, u64, u64, u64, i32, CUstream) -> i32;

unsafe extern "C" {
    fn cub_segmented(
        scratch: u64,
        bytes: usize,
        input: u64,
        offsets: u64,
        sums: u64,
        len: i32,
        stream: CUstream,
    ) -> i32;
}

macro_rules! by_key {
    ($($name:ident)*) => {unsafe extern "C" {$(
        fn $name(
            scratch: u64, bytes: usize, keys: u64, values: u64, unique: u64, totals: u64, count: u64,
            len: i32, stream: CUstream,
        ) -> i32;
    )*}};
}

by_key!(cub_by_key_u32 cub_by_key_stats);

/// Runs of about this mean. With none, one in 2^16 has 2^22 elements and the rest have about 32.
fn offsets(mean: Option<usize>) -> Vec<u32> {
    let (mut rng, mut offsets, mut end) = (fastrand::Rng::with_seed(2), vec![0], 0);
    while end < LEN {
        let is_huge = mean.is_none() && offsets.len() % (1 << 16) == 0;
        end = LEN.min(end + if is_huge { 1 << 22 } else { rng.usize(1..2 * mean.unwrap_or(32)) });
        offsets.push(end as u32);
    }
    offsets
}

fn address<T: Plain>(buffer: &Buffer<T>) -> u64 {
    buffer.as_slice().address()
}

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.wants_some("segmented-") && !bench.wants_some("by-key-") {
        return Ok(());
    }
    let (device, input) = (&bench.device, generated::<u32>(bench, LEN, words::EVEN, 0)?);
    let (keys, structs) = (device.unwritten(LEN)?, device.unwritten(LEN)?);
    let scratch: Buffer<u8> = device.unwritten(SCRATCH_BYTES)?;
    // SAFETY: `PTX` has this operator's kernels, and it only computes.
    let pooling = unsafe { Operation::new(POOL, &crate::PTX) };
    for mean in [Some(4), Some(32), Some(256), Some(4096), Some(1 << 20), None] {
        let shape = mean.map_or("skewed".into(), |mean| mean.to_string());
        let names =
            ["segmented", "by-key-u32", "by-key-struct"].map(|name| format!("{name}-{shape}"));
        if !names.iter().any(|name| bench.wants(name, "")) {
            continue;
        }
        let (workload, offsets) = (&names[0], device.upload(&offsets(mean))?);
        let (pooled, sums) =
            (device.unwritten(offsets.len() - 1)?, device.unwritten(offsets.len() - 1)?);
        everywhere(bench, label(&input, &offsets, &keys, &structs))?;
        everywhere(bench, pool_runs(&structs, &offsets, &pooled, &sums))?;
        let (output, segments) = (device.unwritten(sums.len())?, sums.len().try_into()?);
        let (reset, check) =
            (|| Ok(output.clear()?), || require_equal(bench, output.as_slice(), &sums));
        let ours = || Ok(device.segmented_reduce(&input, &offsets, &output, 0, Op::Sum)?);
        let [from, ends, to] = [&input, &offsets, &output].map(address);
        let theirs = || {
            // SAFETY: the buffers have the peer's types and lengths, and outlive the stream's work.
            peer(unsafe {
                cub_segmented(
                    address(&scratch),
                    SCRATCH_BYTES,
                    from,
                    ends,
                    to,
                    segments,
                    bench.stream(),
                )
            })
        };
        bench.measure(workload, "warpsync", reset, ours, check)?;
        bench.measure(workload, "cub", reset, theirs, check)?;
        beside_a_copy(bench, workload, 4 * LEN + 8 * sums.len())?;

        let unique = generated(bench, sums.len(), words::EVEN, 0)?;
        let runs = Runs { bench, keys: &keys, unique, scratch: &scratch };
        runs.measure(&names[1], &input, &sums, Op::Sum.into(), cub_by_key_u32)?;
        runs.measure(&names[2], &structs, &pooled, pooling, cub_by_key_stats)?;
    }
    Ok(())
}

struct Runs<'a> {
    bench: &'a Bench,
    keys: &'a Buffer<u32>,
    unique: Buffer<u32>,
    scratch: &'a Buffer<u8>,
}

impl Runs<'_> {
    fn measure<T: Plain>(
        &self,
        workload: &str,
        values: &Buffer<T>,
        expected: &Buffer<T>,
        op: Operation<Reducer<T>>,
        cub: Peer,
    ) -> Result<()> {
        let (&Self { bench, keys, scratch, .. }, device, runs) =
            (self, &self.bench.device, expected.len());
        let (unique, totals, count) =
            (device.unwritten(runs)?, device.unwritten(runs)?, device.zeroed(1)?);
        let reset = || Ok(unique.clear().and(totals.clear()).and(count.clear())?);
        let check = || {
            ensure!(count.read(0)? == runs as u64, "the count is wrong");
            require_equal(bench, unique.as_slice(), &self.unique)?;
            require_none(bench, |wrong| {
                everywhere(bench, count_differences(Words(&totals), Words(expected), wrong))
            })
        };
        let ours = || Ok(device.reduce_by_key_into(keys, values, &unique, &totals, &count, op)?);
        let [from, to] = [values, &totals].map(address);
        let theirs = || {
            // SAFETY: as in `run`. The peer counts in the low half of `count`.
            peer(unsafe {
                cub(
                    address(scratch),
                    SCRATCH_BYTES,
                    address(keys),
                    from,
                    address(&unique),
                    to,
                    address(&count),
                    LEN as i32,
                    bench.stream(),
                )
            })
        };
        bench.measure(workload, "warpsync", reset, ours, check)?;
        bench.measure(workload, "cub", reset, theirs, check)?;
        beside_a_copy(bench, workload, (LEN + runs) * (4 + size_of::<T>()))
    }
}
