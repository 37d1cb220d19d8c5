//! The device-wide operations and the hash map, each beside its peer and a copy of as many bytes.

mod hash;
mod runs;
mod simple;
mod sorts;

use anyhow::{Result, ensure};
use warpsync::cust::sys::CUstream;
use warpsync::{Buffer, Slice};
use warpsync_bench_kernels::operations::{count_differences, fill, words};
use warpsync_kernels::{Call, Plain};

pub use self::simple::cub_reduce;
use crate::harness::{Bench, peer};
use crate::raw::Words;

unsafe extern "C" {
    fn cuda_copy(input: u64, output: u64, len: i32, stream: CUstream) -> i32;
}

pub fn run(bench: &Bench) -> Result<()> {
    simple::run(bench)?;
    sorts::run(bench)?;
    runs::run(bench)?;
    hash::run(bench)?;
    bench.device.free_workspace();
    Ok(())
}

fn random_words(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..len).map(|_| rng.u32(..)).collect()
}

fn everywhere(bench: &Bench, call: Call) -> Result<()> {
    // SAFETY: each thread of these kernels has its own elements, and they count with an atomic.
    Ok(unsafe { bench.device.launch(call).grid(1024).block(1024).run(&crate::PTX) }?)
}

/// `len` elements, filled with one `kind` of [`words`].
fn generated<T: Plain>(bench: &Bench, len: usize, kind: u32, distinct: usize) -> Result<Buffer<T>> {
    let out = bench.device.unwritten(len)?;
    everywhere(bench, fill(Words(&out), kind, distinct as u32)).map(|()| out)
}

/// Checks on the device, since a copy to the host would take far longer than the run.
fn require_none(bench: &Bench, count: impl FnOnce(&Buffer<u64>) -> Result<()>) -> Result<()> {
    let wrong = bench.device.zeroed(1)?;
    count(&wrong)?;
    ensure!(wrong.read(0)? == 0, "some results are wrong");
    Ok(())
}

pub fn require_equal(bench: &Bench, found: Slice<u32>, expected: &Buffer<u32>) -> Result<()> {
    require_none(bench, |wrong| everywhere(bench, count_differences(found, expected, wrong)))
}

/// Times copies that read and write this many bytes in all.
fn beside_a_copy(bench: &Bench, workload: &str, bytes: usize) -> Result<()> {
    if !bench.wants(workload, "copy") {
        return Ok(());
    }
    // Whole kibibytes, so that a copy has no ragged end to slow it, and at most 2 GiB at a time.
    let copies = bytes.div_ceil(1 << 32);
    let len = bytes / copies / 2048 * 256;
    let (input, output) = (generated(bench, len, words::EVEN, 0)?, bench.device.unwritten(len)?);
    let (from, to, items) =
        (input.as_slice().address(), output.as_slice().address(), len.try_into()?);
    // SAFETY: both buffers have that length, and outlive the stream's work.
    let copy = |_| peer(unsafe { cuda_copy(from, to, items, bench.stream()) });
    let check = || require_equal(bench, output.as_slice(), &input);
    bench.measure_up_to(
        5,
        workload,
        "copy",
        || Ok(output.clear()?),
        || (0..copies).try_for_each(copy),
        check,
    )
}
