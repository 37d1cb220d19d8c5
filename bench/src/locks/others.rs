//! Readers, locks in shared memory, the semaphore and the grid barrier.

use anyhow::{Result, ensure};
use warpsync::Buffer;
use warpsync_bench_kernels::locks::{self as kernels, READERS_TO_A_WRITER, Table};
use warpsync_kernels::{Call, Element, Mutex, RwLock, Semaphore};

use super::{enqueue, peer_init_semaphore, peer_pass_semaphore, peer_sync_grid};
use crate::PTX;
use crate::harness::{Bench, peer};

/// The launch of `all-threads`.
const BLOCKS: usize = 132;
const THREADS: usize = 256;

/// Times a launch on zeroed locks, each of which must end with the `expected` value.
fn on_zeroed<'a, L: Element, V: PartialEq>(
    bench: &Bench,
    [workload, subject]: [&str; 2],
    locks: &'a Buffer<L>,
    call: Call<'a>,
    (value, expected): (fn(L) -> V, V),
    check_more: impl Fn() -> Result<()>,
) -> Result<()> {
    let launch = bench.device.launch(call).grid(BLOCKS).block(THREADS);
    let check = || {
        ensure!(locks.to_vec()?.into_iter().all(|it| value(it) == expected), "an update was lost");
        check_more()
    };
    bench.measure(workload, subject, || Ok(locks.clear()?), || enqueue(&launch, &PTX), check)
}

/// Every thread reads one table, but for a few that change it.
pub fn mostly_read(bench: &Bench) -> Result<()> {
    let (device, name) = (&bench.device, "mostly-read");
    let expected: Table = [(BLOCKS * THREADS) as u32 / READERS_TO_A_WRITER; 8];
    let spreads = device.zeroed(BLOCKS * THREADS)?;
    let check = || {
        ensure!(spreads.to_vec()?.iter().all(|&it| it == 0), "a reader met a writer");
        Ok(())
    };
    let (mutex, shared) = (device.zeroed(1)?, device.zeroed(1)?);
    let call = kernels::mostly_read_mutex(&mutex, &spreads);
    on_zeroed(bench, [name, "mutex"], &mutex, call, (Mutex::into_inner, expected), check)?;
    let call = kernels::mostly_read_rw_lock(&shared, &spreads);
    on_zeroed(bench, [name, "rw-lock"], &shared, call, (RwLock::into_inner, expected), check)
}

/// Every thread takes its block's own mutex.
pub fn lock_per_block(bench: &Bench) -> Result<()> {
    let (locks, counts) = (bench.device.zeroed(BLOCKS)?, bench.device.zeroed(BLOCKS)?);
    let (name, all, fine) = ("lock-per-block", THREADS as u32, || Ok(()));
    let call = kernels::count_in_block(&locks);
    on_zeroed(bench, [name, "mutex"], &locks, call, (Mutex::into_inner, all), fine)?;
    let call = kernels::count_in_shared(&counts);
    on_zeroed(bench, [name, "shared-mutex"], &counts, call, (|count| count, all), fine)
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
        bench.measure(&name, "semaphore", reset, || enqueue(&launch, &PTX), check)?;
    }
    Ok(())
}

/// 2,000 barriers among blocks of 256: one block per multiprocessor, all that fit, and other numbers.
pub fn grid_barriers(bench: &Bench) -> Result<()> {
    const ROUNDS: u32 = 2000;
    let count = bench.device.zeroed::<u32>(1)?;
    let call = || bench.device.launch(kernels::sync_grid(&count, ROUNDS)).block(256);
    let (sparse, full) =
        (bench.device.info().multiprocessors, call().resident_blocks(&crate::PTX)?);
    let others = [2, 32, 200, 300, 400, 500, 650, 800, 950].into_iter().filter(|&it| it < full);
    let others = others.map(|blocks| (format!("{blocks}-blocks"), blocks));
    for (size, blocks) in
        [("sparse".into(), sparse), ("full".into(), full)].into_iter().chain(others)
    {
        let name = &format!("grid-barrier-{size}");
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
        bench.measure(
            name,
            "grid-barrier",
            reset,
            || enqueue(&call().grid(blocks), &PTX),
            check,
        )?;
    }
    Ok(())
}
