//! Float kernels in safe Rust, beside the same in CUDA C++.

use anyhow::{Result, ensure};
use warpsync::Buffer;
use warpsync::cust::sys::CUstream;
use warpsync_bench_kernels::{maths, softmax};
use warpsync_kernels::Plain;
use warpsync_kernels::maths::{Float, f16};

use crate::harness::{Bench, peer};

unsafe extern "C" {
    fn cuda_softmax(
        half: bool,
        variant: u32,
        input: u64,
        output: u64,
        rows: u32,
        columns: u32,
        stream: CUstream,
    ) -> i32;
    fn cuda_multiply_add(variant: u32, data: u64, steps: u32, blocks: u32, stream: CUstream)
    -> i32;
}

/// The peer's row keeps the best time of these.
const VARIANTS: u32 = 4;
const BLOCKS: usize = 16_384;
const COLUMNS: usize = softmax::MAX_COLUMNS;
const STEPS: u32 = 1024;
/// The input repeats after this many blocks, which keeps the oracle quick.
const DISTINCT_BLOCKS: usize = 16;

pub fn run(bench: &Bench) -> Result<()> {
    rows::<f32, 4, 4>(bench, "softmax-f32", 1e-6)?;
    rows::<f16, 8, 2>(bench, "softmax-f16", 1e-3)?;
    multiply_add(bench)
}

fn random(len: usize, largest: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..len).map(|_| (rng.f32() * 2.0 - 1.0) * largest).collect()
}

/// Checks that `found` is one pattern over and over, and gives the pattern.
fn pattern<T: Plain>(bench: &Bench, found: &Buffer<T>) -> Result<Vec<T>> {
    let pattern = found.slice(..found.len() / BLOCKS * DISTINCT_BLOCKS)?.to_vec()?;
    let words = bench.device.upload(bytemuck::cast_slice(&pattern))?;
    // SAFETY: the buffer outlives the slice, and is aligned plain data of that many words.
    let all = unsafe {
        bench.device.borrow_raw(found.as_slice().address(), found.len() * size_of::<T>() / 4)?
    };
    crate::operations::require_equal(bench, all, &words)?;
    Ok(pattern)
}

fn rows<T: Float<Wide = f32>, const N: usize, const VECTORS: usize>(
    bench: &Bench,
    name: &str,
    tolerance: f64,
) -> Result<()> {
    if !bench.wants(name, "") {
        return Ok(());
    }
    let values: Vec<T> =
        random(DISTINCT_BLOCKS * COLUMNS, 1.0).into_iter().map(T::from_wide).collect();
    let mut expected: Vec<f64> = values.iter().map(|&x| x.to_f64().exp()).collect();
    for row in expected.chunks_mut(COLUMNS) {
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|power| *power /= sum);
    }
    let input = bench.device.upload(&values.repeat(BLOCKS / DISTINCT_BLOCKS))?;
    let output = bench.device.zeroed(input.len())?;
    let reset = || Ok(output.clear()?);
    let check = || {
        for (found, expected) in pattern(bench, &output)?.into_iter().map(T::to_f64).zip(&expected)
        {
            ensure!((found / expected - 1.0).abs() <= tolerance, "{found} is not {expected}");
        }
        Ok(())
    };

    let call = softmax::softmax_rows::<T, N, VECTORS>(&input, &output, COLUMNS as u32);
    let launch = bench.device.launch(call).grid(BLOCKS).block(softmax::THREADS);
    // SAFETY: each thread has its own elements.
    let run = || Ok(unsafe { launch.enqueue(&crate::PTX) }?);
    bench.measure(name, "warpsync", reset, run, check)?;
    let [from, to] = [&input, &output].map(|buffer| buffer.as_slice().address());
    let (half, rows, columns) = (size_of::<T>() == 2, BLOCKS as u32, COLUMNS as u32);
    (0..VARIANTS).try_for_each(|variant| {
        // SAFETY: both buffers have that shape and type, and outlive the stream's work.
        let launch =
            || unsafe { cuda_softmax(half, variant, from, to, rows, columns, bench.stream()) };
        bench.measure(name, "cuda-c++", reset, || peer(launch()), check)
    })
}

fn multiply_add(bench: &Bench) -> Result<()> {
    let name = "multiply-add";
    if !bench.wants(name, "") {
        return Ok(());
    }
    let values = random(DISTINCT_BLOCKS * maths::THREADS, 1.0);
    let expected: Vec<f32> = values.iter().map(|&x| maths::polynomials(x, STEPS)).collect();
    let input = bench.device.upload(&values.repeat(BLOCKS / DISTINCT_BLOCKS))?;
    let data = bench.device.unwritten(input.len())?;
    let reset = || Ok(data.copy_from_device(&input)?);
    let check = || {
        ensure!(pattern(bench, &data)? == expected, "the sums are not the host's");
        Ok(())
    };

    let launch = bench.device.launch(maths::multiply_add(&data, STEPS));
    let launch = launch.grid(BLOCKS).block(maths::THREADS);
    // SAFETY: each thread has its own element.
    let run = || Ok(unsafe { launch.enqueue(&crate::PTX) }?);
    bench.measure(name, "warpsync", reset, run, check)?;
    let address = data.as_slice().address();
    (0..VARIANTS).try_for_each(|variant| {
        // SAFETY: the buffer has an element for each thread, and outlives the stream's work.
        let launch =
            || unsafe { cuda_multiply_add(variant, address, STEPS, BLOCKS as u32, bench.stream()) };
        bench.measure(name, "cuda-c++", reset, || peer(launch()), check)
    })
}
