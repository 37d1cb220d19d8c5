//! Workloads in which every thread sends one request to one hot structure, and keeps its reply.

use anyhow::{Result, ensure};
use warpsync::{Buffer, Slice};
use warpsync_bench_kernels::structures::{self as kernels, Affine, BEST, Sums, THREADS};
use warpsync_kernels::{Call, Combine, Plain};

use super::enqueue;
use crate::compilers;
use crate::harness::Bench;
use crate::raw::{Peers, Zeroed, peers};

/// Room for the largest structure.
const HOME_WORDS: usize = 1 << 18;

/// The word at which the state starts: in a cell lock, in a mutex, and in a combiner.
const IN_CELL: usize = 0;
const BESIDE: usize = 2;
const STATE: usize = 32;

/// Given the words from the state on, and the replies.
type Check<'a, M> = &'a dyn Fn(&[u32], Vec<M>) -> Result<()>;

struct Workload<'a, M> {
    peers: &'a Peers<'a>,
    /// Every subject's structure starts here.
    home: &'a Buffer<u32>,
    name: &'a str,
    requests: &'a [M],
    io: Buffer<M>,
    check: Check<'a, M>,
}

pub fn run(bench: &Bench) -> Result<()> {
    let (peers, home) = (&peers!(bench, "structures"), &bench.device.zeroed(HOME_WORDS)?);
    let mut random = fastrand::Rng::with_seed(1);
    let full = 8 * bench.device.info().multiprocessors as usize;
    let all: Vec<u32> = (0..full.max(132) * THREADS).map(|_| random.u32(1..)).collect();
    let (some, all) = (&all[..132 * THREADS], &all[..full * THREADS]);
    affine(peers, home, "all-threads-affine", some, true)?;
    affine(peers, home, "full-gpu-affine", all, false)?;
    sums(peers, home, some.len())?;
    priority_queue(peers, home, some)?;
    queue(peers, home, "queue", some, true)?;
    queue(peers, home, "full-gpu-queue", all, false)
}

fn sorted(mut values: Vec<u32>) -> Vec<u32> {
    values.sort_unstable();
    values
}

/// The states that requests met, with the last, must be those that requests left, with the first.
fn is_one_chain(
    requests: &[u32],
    last: u32,
    mut met: Vec<u32>,
    step: impl Fn(u32, u32) -> u32,
) -> Result<()> {
    let left = met.iter().zip(requests).map(|(&state, &request)| step(state, request));
    let left = sorted(left.chain([0]).collect());
    met.push(last);
    ensure!(sorted(met) == left, "the replies are not those of one order of the requests");
    Ok(())
}

fn affine(
    peers: &Peers,
    home: &Buffer<u32>,
    name: &str,
    requests: &[u32],
    with_locks: bool,
) -> Result<()> {
    let step = |state, request| {
        let mut state = Affine(state);
        state.apply(request);
        state.0
    };
    let check = |state: &[u32], met| is_one_chain(requests, state[0], met, step);
    let work = Workload::new(peers, home, name, requests, &check)?;
    if with_locks {
        work.peer("libcu++", "affine_libcu", STATE)?;
        work.peer("ticket-lock", "affine_ticket_lock", BESIDE)?;
        work.ours("mutex", BESIDE, |home, io| kernels::affine_mutex(home, io))?;
        work.ours("cell", IN_CELL, |home, io| kernels::affine_cell(home, io))?;
        work.peer("warp-libcu++", "affine_warp_libcu", BESIDE)?;
        work.peer("with-lock-in-c++", "affine_warp_ticket", BESIDE)?;
        work.ours("with-lock", BESIDE, |home, io| kernels::affine_with_lock(home, io))?;
        work.ours("cell-with-lock", IN_CELL, |home, io| kernels::affine_cell_with_lock(home, io))?;
        work.ours("combiner", STATE, |home, io| kernels::affine_combiner(home, io))?;
    }
    work.ours("warp-combiner", STATE, |home, io| kernels::affine_warp_combiner(home, io))?;
    work.peer("block-batch", "affine_block_batch", STATE)?;
    work.ours("block-combiner", STATE, |home, io| kernels::affine_block_combiner(home, io))?;
    work.peer("block-look-back", "affine_look_back", STATE)?;
    work.ours("warp-merged", STATE, |home, io| kernels::affine_warp_merged(home, io))?;
    work.ours("combiner-block-merged", STATE, |home, io| kernels::affine_block_merged(home, io))?;
    // A merger's state is in its newest slot, each of which has four words.
    let newest = STATE + 4 * ((requests.len() / THREADS - 1) % 2048);
    work.ours("block-merged", newest, |home, io| kernels::affine_merger(home, io))?;

    let check = |state: &[u32], met| is_one_chain(requests, state[0], met, u32::wrapping_add);
    let floors = Workload { check: &check, ..work };
    floors.peer("atomic-add", "add_by_thread", STATE)?;
    floors.peer("warp-atomic-add", "add_by_warp", STATE)
}

fn sums(peers: &Peers, home: &Buffer<u32>, threads: usize) -> Result<()> {
    let times = |count: u32| std::array::from_fn(|word| count * (word as u32 + 1));
    let check = |state: &[u32], mut replies: Vec<Sums>| {
        replies.sort_unstable_by_key(|sums| sums.0[0]);
        let counts_up = replies.iter().map(|sums| sums.0).eq((1..=threads as u32).map(times));
        ensure!(counts_up && state[..8] == times(threads as u32), "a sum is wrong");
        Ok(())
    };
    let requests = vec![Sums(times(1)); threads];
    let work = Workload::new(peers, home, "all-threads-32-bytes", &requests, &check)?;
    work.peer("libcu++", "sums_libcu", STATE)?;
    work.peer("block-batch", "sums_block_batch", STATE)?;
    work.ours("warp-combiner", STATE, |home, io| kernels::sums_warp_combiner(home, io))?;
    work.ours("block-combiner", STATE, |home, io| kernels::sums_block_combiner(home, io))
}

fn priority_queue(peers: &Peers, home: &Buffer<u32>, keys: &[u32]) -> Result<()> {
    let ascending = sorted([&[0; BEST], keys].concat());
    let check = |state: &[u32], dropped| {
        let found = [sorted(dropped), sorted(state[..BEST].to_vec())].concat();
        ensure!(found == ascending, "the queue did not keep the best keys");
        Ok(())
    };
    let work = Workload::new(peers, home, "priority-queue", keys, &check)?;
    work.peer("libcu++", "heap_libcu", STATE)?;
    work.peer("warp-lock-threshold", "heap_warp_lock_threshold", STATE)?;
    work.peer("block-batch", "heap_block_batch", STATE)?;
    work.peer("block-batch-by-warp", "rows_block_batch", STATE)?;
    work.ours("with-lock", BESIDE, |home, io| kernels::heap_with_lock(home, io))?;
    work.ours("lock-if", BESIDE, |home, io| kernels::heap_lock_if(home, io))?;
    work.ours("warp-combiner", STATE, |home, io| kernels::heap_warp_combiner(home, io))?;
    work.ours("block-combiner", STATE, |home, io| kernels::heap_block_combiner(home, io))?;
    work.ours("turn-away", STATE, |home, io| kernels::heap_turning_away(home, io))?;
    work.ours("warpsync", STATE, |home, io| kernels::rows_by_warp(home, io))
}

fn queue(
    peers: &Peers,
    home: &Buffer<u32>,
    name: &str,
    items: &[u32],
    with_slow: bool,
) -> Result<()> {
    let ascending = sorted(items.to_vec());
    let check = |_: &[u32], popped| {
        ensure!(sorted(popped) == ascending, "what was popped is not what was pushed");
        Ok(())
    };
    let work = Workload::new(peers, home, name, items, &check)?;
    if with_slow {
        work.peer("libcu++", "queue_libcu", 0)?;
        work.ours("queue-try", 0, |home, io| kernels::queue_trying(home, io))?;
    }
    work.peer("ticket-queue", "ticket_queue", 0)?;
    work.ours("queue", 0, |home, io| kernels::queue_waiting(home, io))
}

impl<'a, M: Plain> Workload<'a, M> {
    fn new(
        peers: &'a Peers,
        home: &'a Buffer<u32>,
        name: &'a str,
        requests: &'a [M],
        check: Check<'a, M>,
    ) -> Result<Self> {
        Ok(Self { peers, home, name, requests, io: peers.bench.device.upload(requests)?, check })
    }

    fn shape(&self) -> [u32; 2] {
        [self.requests.len() / THREADS, THREADS].map(|count| count as u32)
    }

    fn peer(&self, subject: &str, kernel: &str, state_at: usize) -> Result<()> {
        let (home, io) = (self.home.as_slice().address(), self.io.as_slice().address());
        // SAFETY: the buffers have room for any of the peers, and outlive the stream's work.
        let launch =
            || unsafe { self.peers.launch(kernel, self.shape(), &[home.into(), io.into(), 0]) };
        self.measure(subject, state_at, launch)
    }

    fn ours(
        &self,
        subject: &str,
        state_at: usize,
        call: impl for<'b> Fn(Zeroed<'b>, Slice<'b, M>) -> Call<'b>,
    ) -> Result<()> {
        // SAFETY: it is a whole buffer, which `measure` clears before every launch.
        let call = call(unsafe { Zeroed::new(self.home.as_slice()) }, self.io.as_slice());
        let launch = self.peers.bench.device.launch(call).grid(self.shape()[0]).block(THREADS);
        compilers::each(subject, |subject, ptx| {
            self.measure(subject, state_at, || enqueue(&launch, ptx))
        })
    }

    fn measure(
        &self,
        subject: &str,
        state_at: usize,
        launch: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let reset = || {
            self.home.clear().and(self.io.copy_from(self.requests))?;
            if subject.ends_with("libcu++") {
                self.peers.init_libcu(self.home.as_slice(), 1, 1)?;
            }
            Ok(())
        };
        let state = self.home.slice(state_at..state_at + BEST)?;
        let check = || (self.check)(&state.to_vec()?, self.io.to_vec()?);
        self.peers.bench.measure(self.name, subject, reset, launch, check)
    }
}
