//! Locks, the combiner, the semaphore and the grid barrier, beside libcu++ and cooperative groups.

mod counting;
mod others;

use anyhow::Result;
use warpsync::Launch;
use warpsync::cust::sys::CUstream;
use warpsync_bench_kernels::locks::{Layout, Load};

use crate::harness::Bench;

// Device addresses are passed as integers.
unsafe extern "C" {
    fn peer_init_locks(
        libcu: bool,
        words: u64,
        layout: Layout,
        locks: u32,
        stream: CUstream,
    ) -> i32;
    fn peer_count(
        libcu: bool,
        words: u64,
        layout: Layout,
        load: Load,
        blocks: u32,
        threads: u32,
        stream: CUstream,
    ) -> i32;
    fn peer_push_keys(
        lock: u64,
        heap: u64,
        keys: u64,
        blocks: u32,
        threads: u32,
        stream: CUstream,
    ) -> i32;
    fn peer_init_semaphore(semaphore: u64, permits: u32, stream: CUstream) -> i32;
    fn peer_pass_semaphore(
        semaphore: u64,
        visits: u64,
        permits: u32,
        blocks: u32,
        stream: CUstream,
    ) -> i32;
    fn peer_sync_grid(count: u64, rounds: u32, blocks: u32, threads: u32, stream: CUstream) -> i32;
}

pub fn run(bench: &Bench) -> Result<()> {
    counting::headline(bench)?;
    others::priority_queue(bench)?;
    others::semaphores(bench)?;
    others::grid_barriers(bench)?;
    counting::sweep(bench)?;
    bench.record_registers(&[
        ("atomic-add", "count_atomic"),
        ("spin-lock", "count_spin_lock"),
        ("mutex", "count_mutex"),
        ("with-lock", "count_with_lock"),
        ("rw-lock", "count_rw_lock"),
        ("payload-mutex", "count_payload_mutex"),
        ("block-mutex", "count_block_mutex"),
        ("combiner", "count_combiner"),
        ("warp-combiner", "count_warp_combiner"),
        ("combiner-32-bytes", "count_wide_combiner"),
        ("warp-combiner-32-bytes", "count_wide_warp_combiner"),
        ("semaphore", "pass_semaphore"),
        ("latch", "use_latch"),
        ("once", "use_once"),
        ("grid-barrier", "sync_grid"),
    ])
}

fn enqueue(launch: &Launch) -> Result<()> {
    // SAFETY: the PTX is built with this program, and its kernels touch shared data under locks.
    Ok(unsafe { launch.enqueue(&crate::PTX) }?)
}
