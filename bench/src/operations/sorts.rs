//! Sorts of keys and of pairs, from one buffer to another.

use anyhow::Result;
use warpsync::cust::sys::CUstream;
use warpsync::{Buffer, Order};
use warpsync_bench_kernels::operations::{count_unsorted, words};
use warpsync_kernels::collective::RadixKey;

use super::{beside_a_copy, everywhere, generated, require_none};
use crate::harness::{Bench, peer};
use crate::raw::Words;

type Peer = unsafe extern "C" fn(u64, usize, u64, u64, u64, u64, i32, CUstream) -> i32;

macro_rules! peers {
    ($($name:ident)*) => {unsafe extern "C" {$(
        fn $name(
            scratch: u64, bytes: usize, keys: u64, sorted: u64, values: u64, moved: u64,
            len: i32, stream: CUstream,
        ) -> i32;
    )*}};
}

peers!(cub_sort_u32 cub_sort_f32 cub_sort_u32_pairs cub_sort_u64_pairs);

pub fn run(bench: &Bench) -> Result<()> {
    for power in [18, 21, 24, 28] {
        measure::<u32>(bench, "keys-even", power, (words::EVEN, 0), cub_sort_u32)?;
    }
    for power in [20, 26] {
        measure::<u32>(bench, "keys-skewed-zipf", power, (words::ZIPF, 1 << 20), cub_sort_u32)?;
        measure::<u32>(bench, "keys-skewed-sorted", power, (words::SORTED, 0), cub_sort_u32)?;
        measure::<u32>(bench, "keys-skewed-few", power, (words::DRAWN, 16), cub_sort_u32)?;
        measure::<f32>(bench, "keys-skewed-floats", power, (words::FLOATS, 0), cub_sort_f32)?;
    }
    for power in [16, 20, 24, 27] {
        measure::<u32>(bench, "pairs-u32", power, (words::EVEN, 0), cub_sort_u32_pairs)?;
        measure::<u64>(bench, "pairs-u64", power, (words::EVEN, 0), cub_sort_u64_pairs)?;
    }
    Ok(())
}

fn measure<K: RadixKey>(
    bench: &Bench,
    name: &str,
    power: u32,
    (kind, distinct): (u32, usize),
    cub: Peer,
) -> Result<()> {
    let (workload, len, device) =
        (format!("sort-{name}-2^{power}"), 1_usize << power, &bench.device);
    if !bench.wants(&workload, "") {
        return Ok(());
    }
    let (key_bytes, value_bytes) = (size_of::<K>(), if name.starts_with("pairs") { 4 } else { 0 });
    let input = generated::<K>(bench, len, kind, distinct)?;
    let values = generated::<u32>(bench, len, words::COUNTING, 0)?;
    let (sorted, moved) = (device.unwritten::<K>(len)?, device.unwritten(len)?);
    let scratch: Buffer<u8> = device.unwritten(2 * len * (key_bytes + value_bytes) + (1 << 20))?;

    let reset = || Ok(sorted.clear().and(moved.clear())?);
    let check = || {
        let places = (value_bytes > 0).then_some(&moved as _);
        require_none(bench, |wrong| {
            everywhere(
                bench,
                match key_bytes {
                    4 => count_unsorted::<u32>(
                        Words(&input),
                        Words(&sorted),
                        places,
                        kind == words::FLOATS,
                        wrong,
                    ),
                    _ => count_unsorted::<u64>(Words(&input), Words(&sorted), places, false, wrong),
                },
            )
        })
    };
    let [from, to] = [&input, &sorted].map(|it| it.as_slice().address());
    let [values_at, moved_at] = [&values, &moved].map(|it| it.as_slice().address());
    let ours = || match value_bytes {
        0 => Ok(device.sort(&input, &sorted, Order::ascending())?),
        _ => Ok(device.sort_pairs(&input, &values, &sorted, &moved, Order::ascending())?),
    };
    let (scratch_at, items) = (scratch.as_slice().address(), len.try_into()?);
    let theirs = || {
        // SAFETY: the buffers have the peer's types and lengths, and outlive the stream's work.
        peer(unsafe {
            cub(scratch_at, scratch.len(), from, to, values_at, moved_at, items, bench.stream())
        })
    };
    bench.measure(&workload, "warpsync", reset, ours, check)?;
    bench.measure(&workload, "cub", reset, theirs, check)?;
    // The least that passes of 8 bits can move: a count, and then a read and a write in each.
    beside_a_copy(bench, &workload, len * key_bytes * (1 + 2 * (key_bytes + value_bytes)))
}
