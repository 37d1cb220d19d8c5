//! Locks, combiners, the queue, the semaphore and the grid barrier, beside their CUDA C++ peers.

mod counting;
mod others;
mod structures;

use anyhow::Result;
use warpsync::cust::sys::CUstream;
use warpsync::{Launch, Ptx};

use crate::harness::Bench;

// Device addresses are passed as integers.
unsafe extern "C" {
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
    counting::run(bench)?;
    structures::run(bench)?;
    others::mostly_read(bench)?;
    others::lock_per_block(bench)?;
    others::semaphores(bench)?;
    others::grid_barriers(bench)?;
    bench.record_registers(&[
        ("atomic-add", "count_atomic"),
        ("spin-lock", "count_spin_lock"),
        ("mutex", "count_mutex"),
        ("with-lock", "count_with_lock"),
        ("cell", "count_cell"),
        ("cell-with-lock", "count_cell_with_lock"),
        ("warp-merged", "affine_warp_merged"),
        ("combiner-block-merged", "affine_block_merged"),
        ("block-merged", "affine_merger"),
        ("block-combiner", "affine_block_combiner"),
        ("queue", "queue_waiting"),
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

fn enqueue(launch: &Launch, ptx: &Ptx) -> Result<()> {
    // SAFETY: the PTX is built with this program, and its kernels touch shared data under locks.
    Ok(unsafe { launch.enqueue(ptx) }?)
}
