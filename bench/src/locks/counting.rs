//! Workloads whose critical section adds 1 to a plain integer.

use anyhow::{Result, ensure};
use warpsync::Buffer;
use warpsync_bench_kernels::locks::{self as kernels, Layout, Load};
use warpsync_kernels::{BlockMutex, Call, Combine, Combiner, Element, Mutex, RwLock};

use super::{enqueue, peer_count, peer_init_locks};
use crate::harness::{Bench, peer};

/// A combiner is too large to have one per bucket of a big table.
const MOST_COMBINERS: u32 = 1024;

struct Workload<'a> {
    bench: &'a Bench,
    name: String,
    blocks: u32,
    threads: u32,
    load: Load,
    /// The count that each lock must end with.
    expected: Vec<u32>,
}

pub fn headline(bench: &Bench) -> Result<()> {
    let everything = ["cas-spin", "combiner-32-bytes", "rw-lock"];
    let load = |takers, rounds, locks: u32| Load { takers, rounds, lock_mask: locks - 1 };
    Workload::run(
        bench,
        "one-per-block",
        262_144,
        32,
        load(1, 1, 1),
        &[&everything[..], &["block-mutex"]].concat(),
    )?;
    Workload::run(bench, "all-threads", 132, 256, load(256, 1, 1), &everything)?;
    Workload::run(bench, "sparse", 65_536, 256, load(256, 1, 1 << 20), &["cas-spin", "rw-lock"])?;
    Workload::run(bench, "uncontended", 1, 1, load(1, 10_000, 1), &everything)
}

/// From one thread to a full GPU, and from one lock to 2^20, so that no constant fits one launch.
pub fn sweep(bench: &Bench) -> Result<()> {
    let multiprocessors = bench.device.info().multiprocessors;
    let shapes = [
        (1, 1, 1),
        (1, 32, 32),
        (32, 32, 1),
        (1024, 32, 1),
        (32, 256, 256),
        (8 * multiprocessors, 256, 256),
    ];
    for (blocks, threads, takers) in shapes {
        for locks in [1, 32, 1024, 1 << 20] {
            let contenders = blocks * takers;
            let load = Load { takers, rounds: (4096 / contenders).max(1), lock_mask: locks - 1 };
            let name = format!("sweep-{blocks}x{takers}-threads-{locks}-locks");
            Workload::run(bench, &name, blocks, threads, load, &[])?;
        }
    }
    Ok(())
}

impl Workload<'_> {
    /// Measures the main subjects, and the named `extras`.
    fn run(
        bench: &Bench,
        name: &str,
        blocks: u32,
        threads: u32,
        load: Load,
        extras: &[&str],
    ) -> Result<()> {
        if !bench.wants(name, "") {
            return Ok(());
        }
        let mut expected = vec![0; load.lock_mask as usize + 1];
        for rank in (0..blocks * threads).filter(|rank| rank % threads < load.takers) {
            (0..load.rounds).for_each(|round| expected[load.lock_of(rank, round)] += 1);
        }
        let work = Workload { bench, name: name.into(), blocks, threads, load, expected };

        // One-word locks get their integer beside them, and in another array; the better counts.
        // One thread's time depends on which half of the L2 cache a page falls in, so there every
        // subject keeps to the same page.
        let locks = load.lock_mask + 1;
        let gap = locks.max(if blocks * threads == 1 { 32 } else { 1024 });
        for layout in [Layout { stride: 2, gap: 1 }, Layout { stride: 1, gap }] {
            work.one_word("libcu++", layout)?;
            work.one_word("spin-lock", layout)?;
            if extras.contains(&"cas-spin") {
                work.one_word("cas-spin", layout)?;
            }
        }
        work.owning("mutex", |counts| kernels::count_mutex(counts, load), Mutex::into_inner)?;
        work.owning(
            "with-lock",
            |counts| kernels::count_with_lock(counts, load),
            Mutex::into_inner,
        )?;
        if extras.contains(&"rw-lock") {
            work.owning(
                "rw-lock",
                |counts| kernels::count_rw_lock(counts, load),
                RwLock::into_inner,
            )?;
            work.owning(
                "payload-mutex",
                |counts| kernels::count_payload_mutex(counts, load),
                |lock| lock.into_inner().0,
            )?;
        }
        if extras.contains(&"block-mutex") {
            work.owning(
                "block-mutex",
                |counts| kernels::count_block_mutex(counts),
                BlockMutex::into_inner,
            )?;
        }
        if locks <= MOST_COMBINERS {
            work.combining(
                "combiner",
                |sums, out| kernels::count_combiner(sums, out, load),
                |sum| sum.0[0],
            )?;
            work.combining(
                "warp-combiner",
                |sums, out| kernels::count_warp_combiner(sums, out, load),
                |sum| sum.0[0],
            )?;
        }
        if extras.contains(&"combiner-32-bytes") {
            work.combining(
                "combiner-32-bytes",
                |sums, out| kernels::count_wide_combiner(sums, out, load),
                |sum| sum.0[7],
            )?;
            work.combining(
                "warp-combiner-32-bytes",
                |sums, out| kernels::count_wide_warp_combiner(sums, out, load),
                |sum| sum.0[7],
            )?;
        }
        work.owning("atomic-add", |counts| kernels::count_atomic(counts, load), |count| count)
    }

    fn check(&self, counts: impl Iterator<Item = u32>) -> Result<()> {
        ensure!(
            counts.take(self.expected.len()).eq(self.expected.iter().copied()),
            "an update was lost"
        );
        Ok(())
    }

    fn launch(&self, call: Call) -> Result<()> {
        enqueue(&self.bench.device.launch(call).grid(self.blocks).block(self.threads))
    }

    fn one_word(&self, subject: &str, layout: Layout) -> Result<()> {
        let Self { bench, blocks, threads, load, .. } = *self;
        let (locks, libcu) = (load.lock_mask + 1, subject == "libcu++");
        let words = bench.device.zeroed::<u32>((locks * layout.stride + layout.gap) as usize)?;
        let address = words.as_slice().address();
        let reset = || {
            words.clear()?;
            // SAFETY: `words` has room for the layout, and outlives the stream's work.
            peer(unsafe { peer_init_locks(libcu, address, layout, locks, bench.stream()) })
        };
        let launch = || match subject {
            "spin-lock" => self.launch(kernels::count_spin_lock(&words, layout, load)),
            // SAFETY: as above.
            _ => peer(unsafe {
                peer_count(libcu, address, layout, load, blocks, threads, bench.stream())
            }),
        };
        let check = || {
            self.check(
                words
                    .to_vec()?
                    .into_iter()
                    .skip(layout.gap as usize)
                    .step_by(layout.stride as usize),
            )
        };
        bench.measure(&self.name, subject, reset, launch, check)
    }

    fn owning<L: Element>(
        &self,
        subject: &str,
        call: impl Fn(&Buffer<L>) -> Call,
        count: fn(L) -> u32,
    ) -> Result<()> {
        let locks = self.bench.device.zeroed(self.expected.len())?;
        let check = || self.check(locks.to_vec()?.into_iter().map(count));
        self.bench.measure(
            &self.name,
            subject,
            || Ok(locks.clear()?),
            || self.launch(call(&locks)),
            check,
        )
    }

    fn combining<T: Combine>(
        &self,
        subject: &str,
        call: impl for<'a> Fn(&'a Buffer<Combiner<T>>, &'a Buffer<u32>) -> Call<'a>,
        count: fn(T) -> u32,
    ) -> Result<()> {
        let sums = self.bench.device.zeroed::<Combiner<T>>(self.expected.len())?;
        let replies = self.bench.device.zeroed((self.blocks * self.load.takers) as usize)?;
        let check = || {
            self.check(sums.to_vec()?.iter_mut().map(|sum| count(*sum.state_mut())))?;
            let mut replies = replies.to_vec()?;
            replies.sort_unstable();
            ensure!(replies[0] != 0, "a reply was torn or missing");
            if self.load.lock_mask == 0 {
                ensure!(replies.is_sorted_by(|a, b| a < b), "two callers got the same reply");
                ensure!(replies.last() == self.expected.first(), "nobody got the last reply");
            }
            Ok(())
        };
        let reset = || Ok(sums.clear().and(replies.clear())?);
        self.bench.measure(&self.name, subject, reset, || self.launch(call(&sums, &replies)), check)
    }
}
