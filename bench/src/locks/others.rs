//! The priority queue, the semaphore and the grid barrier.

use anyhow::{Result, ensure};
use warpsync_bench_kernels::locks::{self as kernels, CAPACITY, Heap, Layout};
use warpsync_kernels::{Combiner, Mutex, Semaphore};

use super::{
    enqueue, peer_init_locks, peer_init_semaphore, peer_pass_semaphore, peer_push_keys,
    peer_sync_grid,
};
use crate::harness::{Bench, peer};

/// Every thread of 132 blocks of 256 pushes one random key to a heap that keeps the best 1,024.
pub fn priority_queue(bench: &Bench) -> Result<()> {
    const NAME: &str = "priority-queue";
    let (device, blocks, threads) = (&bench.device, 132, 256);
    let xorshift = |x: &u32| {
        Some(
            [(13, 0), (0, 17), (5, 0)].iter().fold(*x, |x, (left, right)| x ^ (x << left >> right)),
        )
    };
    let input: Vec<u32> =
        std::iter::successors(Some(2_463_534_242), xorshift).take(132 * 256).collect();
    let mut sorted = input.clone();
    sorted.sort_unstable();
    let (rest, best) = sorted.split_at(sorted.len() - CAPACITY);
    let keys = device.upload(&input)?;
    let check = |mut heap: Heap| {
        let mut dropped = keys.to_vec()?;
        dropped.sort_unstable();
        heap.keys.sort_unstable();
        ensure!(
            heap.keys == best && dropped[CAPACITY..] == *rest,
            "the heap did not keep the best keys"
        );
        Ok(())
    };

    let (lock, heap) = (device.zeroed::<u32>(1)?, device.zeroed::<Heap>(1)?);
    let [lock_at, heap_at, keys_at] =
        [lock.as_slice().address(), heap.as_slice().address(), keys.as_slice().address()];
    bench.measure(
        NAME,
        "libcu++",
        || {
            heap.clear().and(keys.copy_from(&input))?;
            // SAFETY: the buffers have the peer's types, and outlive the stream's work.
            peer(unsafe {
                peer_init_locks(true, lock_at, Layout { stride: 1, gap: 0 }, 1, bench.stream())
            })
        },
        || {
            // SAFETY: as above.
            peer(unsafe {
                peer_push_keys(lock_at, heap_at, keys_at, blocks, threads, bench.stream())
            })
        },
        || check(heap.to_vec()?[0]),
    )?;

    let heap = device.zeroed::<Mutex<Heap>>(1)?;
    let launch = device.launch(kernels::push_with_lock(&heap, &keys)).grid(blocks).block(threads);
    let reset = || Ok(heap.clear().and(keys.copy_from(&input))?);
    bench.measure(
        NAME,
        "with-lock",
        reset,
        || enqueue(&launch),
        || check(heap.to_vec()?.remove(0).into_inner()),
    )?;

    let heap = device.zeroed::<Combiner<Heap>>(1)?;
    let launch =
        device.launch(kernels::push_warp_combiner(&heap, &keys)).grid(blocks).block(threads);
    let reset = || Ok(heap.clear().and(keys.copy_from(&input))?);
    bench.measure(
        NAME,
        "warp-combiner",
        reset,
        || enqueue(&launch),
        || check(*heap.to_vec()?[0].state_mut()),
    )
}

/// Thread 0 of each of 65,536 blocks of 32 passes through once.
pub fn semaphores(bench: &Bench) -> Result<()> {
    const BLOCKS: u32 = 65_536;
    let device = &bench.device;
    let (semaphore, visits) = (device.zeroed::<Semaphore>(1)?, device.zeroed::<u64>(1)?);
    let (semaphore_at, visits_at) = (semaphore.as_slice().address(), visits.as_slice().address());
    let check = || {
        ensure!(
            visits.to_vec()? == [u64::from(BLOCKS) << 32],
            "more were inside than there are permits"
        );
        Ok(())
    };
    for permits in [2, 10, 120] {
        let name = format!("semaphore-{permits}");
        bench.measure(
            &name,
            "libcu++",
            || {
                visits.clear()?;
                // SAFETY: the buffers are large enough for the peer's types, and outlive the stream's work.
                peer(unsafe { peer_init_semaphore(semaphore_at, permits, bench.stream()) })
            },
            || {
                // SAFETY: as above.
                peer(unsafe {
                    peer_pass_semaphore(semaphore_at, visits_at, permits, BLOCKS, bench.stream())
                })
            },
            check,
        )?;
        let launch = device
            .launch(kernels::pass_semaphore(&semaphore, &visits, permits))
            .grid(BLOCKS)
            .block(32);
        let reset = || Ok(visits.clear().and(semaphore.copy_from(&[Semaphore::new(permits)]))?);
        bench.measure(&name, "semaphore", reset, || enqueue(&launch), check)?;
    }
    Ok(())
}

/// 2,000 barriers among blocks of 256: one block per multiprocessor, and eight, which fill it.
pub fn grid_barriers(bench: &Bench) -> Result<()> {
    const ROUNDS: u32 = 2000;
    let count = bench.device.zeroed::<u32>(1)?;
    let call = || bench.device.launch(kernels::sync_grid(&count, ROUNDS)).block(256);
    let (sparse, full) =
        (bench.device.info().multiprocessors, call().resident_blocks(&crate::PTX)?);
    for (name, blocks) in [("grid-barrier-sparse", sparse), ("grid-barrier-full", full)] {
        let reset = || Ok(count.clear()?);
        let check = || {
            ensure!(
                count.to_vec()? == [blocks.min(ROUNDS / 16)],
                "a barrier let an update be lost"
            );
            Ok(())
        };
        let theirs = || {
            // SAFETY: the buffer has the peer's type, and outlives the stream's work.
            peer(unsafe {
                peer_sync_grid(count.as_slice().address(), ROUNDS, blocks, 256, bench.stream())
            })
        };
        bench.measure(name, "cooperative-groups", reset, theirs, check)?;
        bench.measure(name, "grid-barrier", reset, || enqueue(&call().grid(blocks)), check)?;
    }
    Ok(())
}
