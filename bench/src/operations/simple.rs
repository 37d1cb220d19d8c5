//! Reduce, scan and select over whole buffers of `u32`, beside copies of as many bytes.

use anyhow::{Result, ensure};
use warpsync::cust::sys::CUstream;
use warpsync::{Buffer, Op};

use super::{beside_a_copy, random_words, require_equal};
use crate::harness::{Bench, peer};

unsafe extern "C" {
    pub fn cub_reduce(
        scratch: u64,
        bytes: usize,
        input: u64,
        sum: u64,
        len: i32,
        stream: CUstream,
    ) -> i32;
    fn cub_scan(
        scratch: u64,
        bytes: usize,
        input: u64,
        output: u64,
        len: i32,
        stream: CUstream,
    ) -> i32;
    fn cub_select(
        scratch: u64,
        bytes: usize,
        input: u64,
        flags: u64,
        output: u64,
        count: u64,
        len: i32,
        stream: CUstream,
    ) -> i32;
}

/// Each power of two, with the suffix of its rows.
const SIZES: [(u32, &str); 4] = [(10, "-1k"), (16, "-64k"), (20, "-1m"), (28, "")];
/// More than CUB asks for at the largest size; it refuses too little.
const SCRATCH_BYTES: usize = 16 << 20;

pub fn run(bench: &Bench) -> Result<()> {
    for (power, suffix) in SIZES {
        let names = ["reduce", "scan", "select"].map(|op| format!("device-{op}{suffix}"));
        if names.iter().any(|name| bench.wants(name, "")) {
            measure(bench, 1 << power, &names)?;
        }
    }
    Ok(())
}

fn measure(bench: &Bench, len: usize, [reduce, scan, select]: &[String; 3]) -> Result<()> {
    let (device, stream) = (&bench.device, bench.stream());
    let mut values = random_words(len);
    let keeps = |value: &u32| value >> 20 & 1 == 1;
    let input = device.upload(&values)?;
    let flags =
        device.upload(&values.iter().map(|value| keeps(value).into()).collect::<Vec<u8>>())?;
    let selected = device.upload(&values.iter().copied().filter(keeps).collect::<Vec<_>>())?;
    let sum =
        values.iter_mut().fold(0_u32, |sum, value| sum.wrapping_add(std::mem::replace(value, sum)));
    let scanned = device.upload(&values)?;

    let (output, total, count) = (device.zeroed(len)?, device.zeroed(1)?, device.zeroed(1)?);
    let scratch: Buffer<u8> = device.zeroed(SCRATCH_BYTES)?;
    let [scratch_at, flags_at] = [&scratch, &flags].map(|buffer| buffer.as_slice().address());
    let [input_at, output_at, total_at] =
        [&input, &output, &total].map(|buffer| buffer.as_slice().address());
    let (count_at, items) = (count.as_slice().address(), i32::try_from(len)?);

    let reset = || Ok(total.clear()?);
    let check = || {
        ensure!(total.to_vec()? == [sum], "the sum is wrong");
        Ok(())
    };
    let ours = || Ok(device.reduce_into(&input, &total, 0, Op::Sum)?);
    let theirs = || {
        // SAFETY: the buffers have the peer's types and lengths, and outlive the stream's work.
        peer(unsafe { cub_reduce(scratch_at, SCRATCH_BYTES, input_at, total_at, items, stream) })
    };
    bench.measure(reduce, "warpsync", reset, ours, check)?;
    bench.measure(reduce, "cub", reset, theirs, check)?;

    let reset = || Ok(output.clear().and(count.clear())?);
    let check = || require_equal(bench, output.as_slice(), &scanned);
    let ours = || Ok(device.exclusive_scan(&input, &output, 0, Op::Sum)?);
    // SAFETY: as above.
    let theirs =
        || peer(unsafe { cub_scan(scratch_at, SCRATCH_BYTES, input_at, output_at, items, stream) });
    bench.measure(scan, "warpsync", reset, ours, check)?;
    bench.measure(scan, "cub", reset, theirs, check)?;

    let check = || {
        ensure!(count.to_vec()? == [selected.len() as u64], "the count is wrong");
        require_equal(bench, output.slice(0..selected.len())?, &selected)
    };
    let ours = || Ok(device.select_into(&input, &flags, &output, &count)?);
    let theirs = || {
        // SAFETY: as above.
        peer(unsafe {
            cub_select(
                scratch_at,
                SCRATCH_BYTES,
                input_at,
                flags_at,
                output_at,
                count_at,
                items,
                stream,
            )
        })
    };
    bench.measure(select, "warpsync", reset, ours, check)?;
    bench.measure(select, "cub", reset, theirs, check)?;

    beside_a_copy(bench, reduce, 4 * len)?;
    beside_a_copy(bench, scan, 8 * len)?;
    beside_a_copy(bench, select, 5 * len + 4 * selected.len())
}
