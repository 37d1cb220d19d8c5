//! Clusters, bulk copies and dependent launches, beside CUDA C++. Only these rows use the sm_90 image.

use anyhow::Result;
use warpsync::cust::sys::CUstream;
use warpsync::{Buffer, Device};
use warpsync_bench_kernels::hopper as kernels;
use warpsync_bench_kernels::overlap::{PRODUCERS, THREADS, filter_by_roles, filter_pipelined};

use crate::harness::{Bench, peer};
use crate::overlap::{enqueue, filter_input, measure};

const ROUNDS: u32 = 1000;

// Device addresses are passed as integers.
unsafe extern "C" {
    fn peer_meet_in_cluster(count: u64, rounds: u32, cluster: u32, stream: CUstream) -> i32;
    fn peer_sum_in_cluster(
        form: u32,
        out: u64,
        rounds: u32,
        cluster: u32,
        blocks: u32,
        stream: CUstream,
    ) -> i32;
    fn peer_filter_in_bulk(
        form: u32,
        input: u64,
        out: u64,
        tiles: u32,
        blocks: u32,
        stream: CUstream,
    ) -> i32;
    fn peer_link(from: u64, to: u64, blocks: u32, stream: CUstream) -> i32;
}

pub fn run(bench: &Bench) -> Result<()> {
    if bench.device.info().capability < Some(90) {
        println!("The rows that need sm_90 were NOT run");
        return Ok(());
    }
    let device = &bench.device.clone().with_target(90);
    meet::<2>(bench, device)?;
    meet::<4>(bench, device)?;
    meet::<8>(bench, device)?;
    for (grid, blocks) in [("small", 16), ("full", 768)] {
        sum::<2>(bench, device, grid, blocks)?;
        sum::<8>(bench, device, grid, blocks)?;
    }
    filter(bench, device, "bulk-pipeline", 1)?;
    filter(bench, device, "bulk-pipeline-full", 6)?;
    chain(bench, device)
}

fn address(buffer: &Buffer<u32>) -> u64 {
    buffer.as_slice().address()
}

fn meet<const BLOCKS: usize>(bench: &Bench, device: &Device) -> Result<()> {
    let (name, count) = (&*format!("cluster-barrier-{BLOCKS}"), device.zeroed(1)?);
    let expected = (&count, &[ROUNDS.div_ceil(16)][..]);
    let theirs = || {
        // SAFETY: the buffer has a word, and outlives the stream's work.
        peer(unsafe {
            peer_meet_in_cluster(address(&count), ROUNDS, BLOCKS as u32, bench.stream())
        })
    };
    measure(bench, [name, "cooperative-groups"], expected, theirs)?;
    let launch = device.launch(kernels::meet_in_cluster::<BLOCKS>(&count, ROUNDS)).block(THREADS);
    measure(bench, [name, "warpsync"], expected, || enqueue(&launch))
}

fn sum<const BLOCKS: usize>(bench: &Bench, device: &Device, grid: &str, blocks: u32) -> Result<()> {
    let name = &*format!("cluster-reduce-{BLOCKS}-{grid}");
    let mut values = Vec::from_iter(0..(BLOCKS * THREADS) as u32);
    for _ in 0..ROUNDS {
        let sum = values.iter().copied().fold(0, u32::wrapping_add);
        values.iter_mut().for_each(|value| *value = kernels::stirred(*value, sum));
    }
    let expected = values.repeat(blocks as usize / BLOCKS);
    let out = device.zeroed(expected.len())?;
    // The faster of the peer's two forms is kept.
    for form in 0..2 {
        let theirs = || {
            // SAFETY: the buffer has a word for each thread, and outlives the stream's work.
            peer(unsafe {
                peer_sum_in_cluster(
                    form,
                    address(&out),
                    ROUNDS,
                    BLOCKS as u32,
                    blocks,
                    bench.stream(),
                )
            })
        };
        measure(bench, [name, "cooperative-groups"], (&out, &expected), theirs)?;
    }
    let launch = device.launch(kernels::sum_in_cluster::<BLOCKS>(&out, ROUNDS)).grid(blocks);
    measure(bench, [name, "warpsync"], (&out, &expected), || enqueue(&launch))
}

/// `each` blocks for each multiprocessor share its 120 tiles.
fn filter(bench: &Bench, device: &Device, name: &str, each: u32) -> Result<()> {
    if !bench.wants(name, "") {
        return Ok(());
    }
    let (tiles, blocks) = (120 / each as usize, each * device.info().multiprocessors);
    let (input, expected) = filter_input(device, blocks, tiles)?;
    let out = device.zeroed(expected.len())?;
    // The faster of the peer's two forms is kept.
    for form in 0..2 {
        let (input_at, out_at, tiles) = (address(&input), address(&out), tiles as u32);
        let theirs = || {
            // SAFETY: the buffers have the peer's sizes, and outlive the stream's work.
            peer(unsafe {
                peer_filter_in_bulk(form, input_at, out_at, tiles, blocks, bench.stream())
            })
        };
        measure(bench, [name, "libcu++"], (&out, &expected), theirs)?;
    }
    for (subject, call, threads) in [
        ("warpsync", kernels::filter_in_bulk(&input, &out, tiles), THREADS),
        ("split", filter_by_roles(&input, &out, tiles), THREADS + 32 * PRODUCERS),
        ("cp.async", filter_pipelined(&input, &out, tiles), THREADS),
    ] {
        let launch = device.launch(call).grid(blocks).block(threads);
        measure(bench, [name, subject], (&out, &expected), || enqueue(&launch))?;
    }
    Ok(())
}

/// Few enough launches that all are queued while the stream is held.
fn chain(bench: &Bench, device: &Device) -> Result<()> {
    const NAME: &str = "dependent-launch";
    const LINKS: usize = 16;
    let blocks = device.info().multiprocessors;
    let expected = vec![LINKS as u32; blocks as usize * THREADS];
    let buffers = [device.zeroed(expected.len())?, device.zeroed(expected.len())?];
    let ends = || (0..LINKS).map(|link| (&buffers[link % 2], &buffers[1 - link % 2]));
    // SAFETY: each buffer has a word for each thread, and outlives the stream's work.
    let theirs =
        |(from, to)| peer(unsafe { peer_link(address(from), address(to), blocks, bench.stream()) });
    measure(bench, [NAME, "cuda-c++"], (&buffers[0], &expected), || ends().try_for_each(theirs))?;
    for (subject, is_dependent) in [("warpsync", true), ("plain-launches", false)] {
        let ours = |(from, to)| {
            let launch = device.launch(kernels::link(from, to)).grid(blocks).block(THREADS);
            enqueue(&if is_dependent { launch.dependent() } else { launch })
        };
        measure(bench, [NAME, subject], (&buffers[0], &expected), || ends().try_for_each(ours))?;
    }
    Ok(())
}
