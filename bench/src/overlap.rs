//! The split barrier and the pipelines, beside libcu++ and beside plain loads and block barriers.

use anyhow::{Result, ensure};
use warpsync::cust::sys::CUstream;
use warpsync::{Buffer, Device, Launch};
use warpsync_bench_kernels::overlap::{self as kernels, PRODUCERS, TAPS, THREADS, TILE, Work};
use warpsync_kernels::SplitBarrier;

use crate::harness::{Bench, peer};

// Device addresses are passed as integers.
unsafe extern "C" {
    fn peer_exchange(out: u64, work: Work, blocks: u32, stream: CUstream) -> i32;
    fn peer_init_grid_barrier(barrier: u64, count: u32, stream: CUstream) -> i32;
    fn peer_meet_in_grid(
        count: u64,
        barrier: u64,
        rounds: u32,
        blocks: u32,
        stream: CUstream,
    ) -> i32;
    fn peer_filter(
        form: u32,
        input: u64,
        out: u64,
        tiles: u32,
        blocks: u32,
        stream: CUstream,
    ) -> i32;
}

pub fn run(bench: &Bench) -> Result<()> {
    let uneven = Work { rounds: 1000, straggle: 4, own: 4 };
    exchange(bench, "split-barrier", 1, uneven)?;
    exchange(bench, "split-barrier-full", 8, uneven)?;
    exchange(bench, "split-barrier-bare", 1, Work { straggle: 0, own: 0, ..uneven })?;
    meet_in_grid(bench)?;
    filter(bench, ["pipeline", "producer-consumer"], 1)?;
    filter(bench, ["pipeline-full", "producer-consumer-full"], 6)
}

/// Times one subject, which must leave `expected` in `out`.
pub fn measure(
    bench: &Bench,
    [workload, subject]: [&str; 2],
    (out, expected): (&Buffer<u32>, &[u32]),
    launch: impl FnMut() -> Result<()>,
) -> Result<()> {
    let check = || {
        ensure!(out.to_vec()? == expected, "the result is wrong");
        Ok(())
    };
    bench.measure(workload, subject, || Ok(out.clear()?), launch, check)
}

pub fn enqueue(launch: &Launch) -> Result<()> {
    // SAFETY: the PTX is built with this program, and barriers order all that its threads share.
    Ok(unsafe { launch.enqueue(&crate::PTX) }?)
}

/// What each thread of a block has at the end of an exchange.
fn exchanged(work: Work) -> Vec<u32> {
    let mut passed = Vec::from_iter(0..THREADS as u32);
    for round in 0..work.rounds {
        let late = &mut passed[round as usize % 8 * 32..][..32];
        late.iter_mut().for_each(|value| *value = kernels::churn(*value, work.straggle));
        passed.rotate_left(32);
        passed.iter_mut().for_each(|value| *value = value.wrapping_add(round));
    }
    let own = |rank: u32| kernels::churn(!rank, work.rounds * work.own);
    (0..).zip(passed).map(|(rank, passed)| passed ^ own(rank)).collect()
}

/// `each` blocks for each multiprocessor.
fn exchange(bench: &Bench, name: &str, each: u32, work: Work) -> Result<()> {
    if !bench.wants(name, "") {
        return Ok(());
    }
    let (device, blocks) = (&bench.device, each * bench.device.info().multiprocessors);
    let expected = exchanged(work).repeat(blocks as usize);
    let out = device.zeroed(expected.len())?;
    // SAFETY: the buffer has a word for each thread, and outlives the stream's work.
    let theirs =
        || peer(unsafe { peer_exchange(out.as_slice().address(), work, blocks, bench.stream()) });
    measure(bench, [name, "libcu++"], (&out, &expected), theirs)?;
    for (subject, call) in [
        ("warpsync", kernels::exchange_split(&out, work)),
        ("plain", kernels::exchange_plain(&out, work)),
    ] {
        let launch = device.launch(call).grid(blocks).block(THREADS);
        measure(bench, [name, subject], (&out, &expected), || enqueue(&launch))?;
    }
    Ok(())
}

/// Every thread of a block for each multiprocessor meets at one barrier in global memory.
fn meet_in_grid(bench: &Bench) -> Result<()> {
    const NAME: &str = "split-barrier-device";
    const ROUNDS: u32 = 200;
    let (device, blocks) = (&bench.device, bench.device.info().multiprocessors);
    let (threads, count) = (blocks * THREADS as u32, device.zeroed(1)?);
    // A word's time depends on its address, so the two take turns at one.
    let ours = device.zeroed::<SplitBarrier>(1)?;
    let [count_at, barrier_at] = [count.as_slice().address(), ours.as_slice().address()];
    let expected = [ROUNDS.min(threads.div_ceil(131))];
    // SAFETY: the buffers have the peer's sizes, and outlive the stream's work.
    peer(unsafe { peer_init_grid_barrier(barrier_at, threads, bench.stream()) })?;
    // SAFETY: as above.
    let launch =
        || peer(unsafe { peer_meet_in_grid(count_at, barrier_at, ROUNDS, blocks, bench.stream()) });
    measure(bench, [NAME, "libcu++"], (&count, &expected), launch)?;
    ours.copy_from(&[SplitBarrier::new(threads as usize)])?;
    let launch =
        device.launch(kernels::meet_in_grid(&count, &ours, ROUNDS)).grid(blocks).block(THREADS);
    measure(bench, [NAME, "warpsync"], (&count, &expected), || enqueue(&launch))
}

/// What each thread of a block makes of that block's tiles.
fn filtered(tiles: &[u32]) -> [u32; THREADS] {
    let mut hashes = [0_u32; THREADS];
    for row in tiles.chunks(THREADS) {
        for step in 0..TAPS {
            for (rank, hash) in hashes.iter_mut().enumerate() {
                *hash = hash.wrapping_mul(3).wrapping_add(row[kernels::tap(rank, step)]);
            }
        }
    }
    hashes
}

/// Random tiles for each block, and what its threads must make of them.
pub fn filter_input(device: &Device, blocks: u32, tiles: usize) -> Result<(Buffer<u32>, Vec<u32>)> {
    let mut rng = fastrand::Rng::with_seed(1);
    let words = Vec::from_iter((0..blocks as usize * tiles * TILE).map(|_| rng.u32(..)));
    Ok((device.upload(&words)?, words.chunks(tiles * TILE).flat_map(filtered).collect()))
}

/// `each` blocks for each multiprocessor share its 120 tiles.
fn filter(bench: &Bench, [whole, split]: [&str; 2], each: u32) -> Result<()> {
    if !bench.wants(whole, "") && !bench.wants(split, "") {
        return Ok(());
    }
    let (device, tiles) = (&bench.device, 120 / each as usize);
    let blocks = each * device.info().multiprocessors;
    let (input, expected) = filter_input(device, blocks, tiles)?;
    let out = device.zeroed(expected.len())?;
    let [input_at, out_at] = [input.as_slice().address(), out.as_slice().address()];
    // The whole block's pipeline has three forms, of which the fastest is kept.
    for (form, name) in (0..).zip([whole, whole, whole, split]) {
        let theirs = || {
            // SAFETY: the buffers have the peer's sizes, and outlive the stream's work.
            peer(unsafe {
                peer_filter(form, input_at, out_at, tiles as u32, blocks, bench.stream())
            })
        };
        measure(bench, [name, "libcu++"], (&out, &expected), theirs)?;
    }
    for (row, call, threads) in [
        ([whole, "warpsync"], kernels::filter_pipelined(&input, &out, tiles), THREADS),
        ([whole, "plain"], kernels::filter_plain(&input, &out, tiles), THREADS),
        (
            [split, "warpsync"],
            kernels::filter_by_roles(&input, &out, tiles),
            THREADS + 32 * PRODUCERS,
        ),
        ([split, "plain"], kernels::filter_plain(&input, &out, tiles), THREADS),
    ] {
        let launch = device.launch(call).grid(blocks).block(threads);
        measure(bench, row, (&out, &expected), || enqueue(&launch))?;
    }
    Ok(())
}
