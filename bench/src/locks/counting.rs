//! Workloads whose critical section adds 1 to a plain integer.

use anyhow::{Result, ensure};
use warpsync::{Buffer, Ptx, Slice};
use warpsync_bench_kernels::locks::{self as kernels, Layout, Load, Sum, WideSum};
use warpsync_kernels::{Call, CellLock, Combiner, Mutex, RwLock};

use super::enqueue;
use crate::compilers;
use crate::harness::Bench;
use crate::raw::{PLACE_WORDS, PLACES, Peers, Zeroed, packed, peers};

/// A combiner is too large to have one per bucket of a big table.
const MOST_COMBINERS: u32 = 1024;
/// Room for 2^20 of the widest cell lock, or for the most combiners.
const ARENA_WORDS: usize = 21 << 20;

/// As in a `Mutex<u32>`.
const BESIDE: Layout = layout_of::<Mutex<u32>>(2);

const fn layout_of<L>(gap: u32) -> Layout {
    Layout { stride: size_of::<L>() as u32 / 4, gap }
}

#[derive(Clone, Copy)]
struct Workload<'a> {
    peers: &'a Peers<'a>,
    /// Every subject's locks start here.
    arena: &'a Buffer<u32>,
    name: &'a str,
    shape: [u32; 2],
    load: Load,
    /// A timed run is one launch in each of this many places.
    places: u32,
    /// The count that each lock must end with.
    expected: &'a Buffer<u32>,
}

pub fn run(bench: &Bench) -> Result<()> {
    let (peers, arena) = (&peers!(bench, "counting"), &bench.device.zeroed(ARENA_WORDS)?);
    let each =
        |name: &str, shape @ [blocks, threads]: [u32; 2], load: Load, places, is_headline| {
            if !bench.wants(name, "") {
                return Ok(());
            }
            let mut expected = vec![0; load.lock_mask as usize + 1];
            for rank in (0..blocks * threads).filter(|rank| rank % threads < load.takers) {
                (0..load.rounds).for_each(|round| expected[load.lock_of(rank, round)] += 1);
            }
            let expected = &bench.device.upload(&expected)?;
            let work = Workload { peers, arena, name, shape, load, places, expected };
            work.main_subjects()?;
            if is_headline { work.further_subjects() } else { Ok(()) }
        };
    let load = |takers, rounds, locks: u32| Load { takers, rounds, lock_mask: locks - 1 };
    each("one-per-block", [262_144, 32], load(1, 1, 1), 1, true)?;
    each("all-threads", [132, 256], load(256, 1, 1), 1, true)?;
    each("sparse", [65_536, 256], load(256, 1, 1 << 20), 1, true)?;
    each("uncontended", [1, 1], load(1, 10_000 / PLACES, 1), PLACES, true)?;

    // From one thread to a full GPU, and from one lock to 2^20, so that no constant fits one launch.
    let full = 8 * bench.device.info().multiprocessors;
    let shapes =
        [(1, 1, 1), (1, 32, 32), (32, 32, 1), (1024, 32, 1), (32, 256, 256), (full, 256, 256)];
    for (blocks, threads, takers) in shapes {
        for locks in [1, 32, 1024, 1 << 20] {
            let name = format!("sweep-{blocks}x{takers}-threads-{locks}-locks");
            let rounds = (4096 / (blocks * takers)).max(1);
            each(&name, [blocks, threads], load(takers, rounds, locks), 1, false)?;
        }
    }
    Ok(())
}

impl<'a> Workload<'a> {
    fn main_subjects(self) -> Result<()> {
        let load = self.load;
        for layout in self.layouts(1) {
            self.peer("libcu++", "count_libcu", layout)?;
            self.ours("spin-lock", layout, |words| kernels::count_spin_lock(words, layout, load))?;
        }
        self.ours("mutex", BESIDE, |locks| kernels::count_mutex(locks, load))?;
        self.ours("with-lock", BESIDE, |locks| kernels::count_with_lock(locks, load))?;
        let (cell, wide) = (layout_of::<CellLock<u32>>(0), layout_of::<CellLock<[u32; 4]>>(6));
        self.ours("cell", cell, |locks| kernels::count_cell(locks, load))?;
        self.ours("cell-with-lock", cell, |locks| kernels::count_cell_with_lock(locks, load))?;
        self.ours("fenced-cell", cell, |locks| kernels::count_fenced_cell(locks, load))?;
        self.ours("cell-16-bytes", wide, |locks| kernels::count_cell_of_16(locks, load))?;
        let sum = layout_of::<Combiner<Sum>>(32);
        self.combining("combiner", sum, |sums, out| kernels::count_combiner(sums, out, load))?;
        self.combining("warp-combiner", sum, |sums, out| {
            kernels::count_warp_combiner(sums, out, load)
        })
    }

    fn further_subjects(self) -> Result<()> {
        let (load, integer) = (self.load, Layout { stride: 1, gap: 0 });
        self.peer("cas-spin", "count_cas_spin", BESIDE)?;
        for layout in self.layouts(2) {
            self.peer("ticket-lock", "count_ticket_lock", layout)?;
        }
        self.peer("mutex-in-c++", "count_one_word_ticket", BESIDE)?;
        self.peer("with-lock-in-c++", "count_warp_ticket", BESIDE)?;
        let (wide, shared) = (layout_of::<CellLock<[u32; 8]>>(14), layout_of::<RwLock<u32>>(4));
        self.ours("cell-32-bytes", wide, |locks| kernels::count_cell_of_32(locks, load))?;
        self.ours("rw-lock", shared, |locks| kernels::count_rw_lock(locks, load))?;
        self.ours("payload-mutex", BESIDE, |locks| kernels::count_payload_mutex(locks, load))?;
        if (load.takers, load.rounds) == (1, 1) {
            self.ours("block-mutex", BESIDE, kernels::count_block_mutex)?;
        }
        let sums = layout_of::<Combiner<WideSum>>(39);
        self.combining("combiner-32-bytes", sums, |sums, out| {
            kernels::count_wide_combiner(sums, out, load)
        })?;
        self.combining("warp-combiner-32-bytes", sums, |sums, out| {
            kernels::count_wide_warp_combiner(sums, out, load)
        })?;
        self.ours("atomic-add", integer, |counts| kernels::count_atomic(counts, load))?;
        self.peer("warp-atomic-add", "count_warp_add", integer)
    }

    /// A bare lock of this many words gets its integer beside it, and in another array; the better
    /// counts. Over several places, every subject has the same layout.
    fn layouts(self, words: u32) -> Vec<Layout> {
        if self.places > 1 {
            return vec![BESIDE];
        }
        // One thread's time depends on the page, so there the integer stays in the lock's.
        let gap = (self.locks() * words).max(if self.shape == [1, 1] { 32 } else { 1024 });
        vec![Layout { stride: 2 * words, gap: words }, Layout { stride: words, gap }]
    }

    fn locks(self) -> u32 {
        self.load.lock_mask + 1
    }

    fn peer(self, subject: &str, kernel: &str, layout: Layout) -> Result<()> {
        let Load { takers, rounds, lock_mask } = self.load;
        let launch = |words: Slice<u32>| {
            let (layout, load) = ([layout.stride, layout.gap], [takers, rounds, lock_mask]);
            let arguments = [words.address().into(), packed(layout), packed(load)];
            // SAFETY: the words have room for the layout, and outlive the stream's work.
            unsafe { self.peers.launch(kernel, self.shape, &arguments) }
        };
        self.measure(subject, layout, launch, || Ok(()))
    }

    fn ours(
        self,
        subject: &str,
        layout: Layout,
        call: impl Fn(Zeroed<'a>) -> Call<'a>,
    ) -> Result<()> {
        compilers::each(subject, |subject, ptx| {
            self.measure(subject, layout, |words| self.launch(ptx, words, &call), || Ok(()))
        })
    }

    fn combining(
        self,
        subject: &str,
        layout: Layout,
        call: impl for<'b> Fn(Zeroed<'b>, &'b Buffer<u32>) -> Call<'b>,
    ) -> Result<()> {
        if self.locks() > MOST_COMBINERS {
            return Ok(());
        }
        let replies =
            self.peers.bench.device.zeroed((self.shape[0] * self.load.takers) as usize)?;
        let check = || {
            let mut sorted = replies.to_vec()?;
            replies.clear()?;
            sorted.sort_unstable();
            ensure!(sorted[0] != 0, "a reply was torn or missing");
            if self.locks() == 1 {
                ensure!(sorted.is_sorted_by(|a, b| a < b), "two callers got the same reply");
                ensure!(sorted.pop() == Some(self.expected.read(0)?), "nobody got the last reply");
            }
            Ok(())
        };
        compilers::each(subject, |subject, ptx| {
            let launch = |words| self.launch(ptx, words, |sums| call(sums, &replies));
            self.measure(subject, layout, launch, check)
        })
    }

    fn launch<'b>(
        self,
        ptx: &Ptx,
        words: Slice<'b, u32>,
        call: impl Fn(Zeroed<'b>) -> Call<'b>,
    ) -> Result<()> {
        // SAFETY: each place starts a page, and `measure` clears it before every launch.
        let call = call(unsafe { Zeroed::new(words) });
        let [blocks, threads] = self.shape;
        enqueue(&self.peers.bench.device.launch(call).grid(blocks).block(threads), ptx)
    }

    fn measure(
        self,
        subject: &str,
        Layout { stride, gap }: Layout,
        launch: impl Fn(Slice<'a, u32>) -> Result<()>,
        check_more: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let len = (self.locks() * stride + gap) as usize;
        let starts = (0..self.places as usize).map(|place| place * PLACE_WORDS);
        let places: Vec<_> =
            starts.map(|start| self.arena.slice(start..start + len)).collect::<Result<_, _>>()?;
        let reset = |&words: &Slice<u32>| {
            words.clear()?;
            if subject == "libcu++" {
                self.peers.init_libcu(words, self.locks(), stride)
            } else {
                Ok(())
            }
        };
        let wrong = self.peers.bench.device.zeroed::<u32>(1)?;
        let check = |words: &Slice<u32>| {
            let [words, expected, count] = [*words, self.expected.as_slice(), wrong.as_slice()]
                .map(|buffer| buffer.address().into());
            let (layout, threads) = (packed([stride, gap]), self.locks().min(256));
            let shape = [self.locks() / threads, threads];
            // SAFETY: there is a thread for each lock, and the words have room for the layout.
            unsafe { self.peers.launch("count_wrong", shape, &[words, layout, expected, count])? };
            ensure!(wrong.read(0)? == 0, "an update was lost");
            Ok(())
        };
        self.peers.bench.measure(
            self.name,
            subject,
            || places.iter().try_for_each(reset),
            || places.iter().copied().try_for_each(&launch),
            || places.iter().try_for_each(check).and_then(|()| check_more()),
        )
    }
}
