//! The collectives beside CUB's: in kernels, and over whole buffers.

mod device_wide;
mod matrix;

use anyhow::{Result, ensure};
use warpsync::{Buffer, Slice};
use warpsync_bench_kernels::collectives::count_differences;

use crate::compilers;
use crate::harness::Bench;

pub fn run(bench: &Bench) -> Result<()> {
    matrix::run(bench)?;
    if compilers::ARE_COMPARED { Ok(()) } else { device_wide::run(bench) }
}

fn random_words(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..len).map(|_| rng.u32(..)).collect()
}

/// Compares on the device, since a copy to the host would take far longer than the run.
pub fn require_equal(bench: &Bench, found: Slice<u32>, expected: &Buffer<u32>) -> Result<()> {
    let differences = bench.device.zeroed(1)?;
    let launch = bench.device.launch(count_differences(found, expected, &differences));
    // SAFETY: the kernel only reads, and counts with an atomic.
    unsafe { launch.grid(1024).block(1024).run(&crate::PTX) }?;
    let differences = differences.to_vec()?[0];
    ensure!(differences == 0, "{differences} of {} results are wrong", found.len());
    Ok(())
}
