//! Each primitive on the GPU for 10^8 operations or 20 s, whichever comes first:
//!
//! `cargo test --features cuda --test conformance -- --ignored soak --nocapture`

use std::thread;
use std::time::{Duration, Instant};

use warpsync::{Buffer, Device, Launch, Result};
use warpsync_cases::combiner_forms::form;
use warpsync_cases::locks_and_gates::{ITEMS, Ledger};
use warpsync_cases::soak::*;
use warpsync_kernels::{BlockMutex, CellLock, Element, Latch, Mutex, RwLock, Semaphore};

use crate::common::{gpu, simulators};

/// Soaks one primitive, checks its totals, and returns the number of operations.
type Primitive = (&'static str, fn(&Soak) -> Result<u64>);

/// These run at once, each on its own stream, since none waits for a block that has not started.
const TOGETHER: [Primitive; 18] = [
    ("Mutex::lock", |soak| mutex(soak, way::LOCK, 8)),
    ("Mutex::with_lock", |soak| mutex(soak, way::WITH_LOCK, 4)),
    ("lock_pair", |soak| mutex(soak, way::LOCK_PAIR, 509)),
    ("SpinLock", spin_lock),
    ("PayloadMutex", payload_mutex),
    ("RwLock", rw_lock),
    ("BlockMutex", block_mutex),
    ("Semaphore", semaphore),
    ("Once", once),
    ("Combiner::apply", |soak| combiner(soak, false)),
    ("Combiner::apply_warp", |soak| combiner(soak, true)),
    ("apply_warp_merged", |soak| combiner_form(soak, form::WARP_MERGED)),
    ("apply_block", |soak| combiner_form(soak, form::BLOCK)),
    ("apply_block_by_warp", |soak| combiner_form(soak, form::BLOCK_BY_WARP)),
    ("apply_block_merged", |soak| combiner_form(soak, form::BLOCK_MERGED)),
    ("CellLock::lock", |soak| cell_lock(soak, way::LOCK)),
    ("CellLock::with_lock", |soak| cell_lock(soak, way::WITH_LOCK)),
    ("BoundedQueue", queue),
];

/// These need the whole GPU.
const COOPERATIVE: [Primitive; 2] = [("SyncGrid", grid_barrier), ("Latch", latch)];

const BLOCK: u64 = 120;

struct Soak {
    device: Device,
    blocks: u64,
    rounds: u32,
    operations: u64,
    time: Duration,
}

impl Soak {
    fn threads(&self) -> u64 {
        self.blocks * BLOCK
    }

    /// Launches until the limit, with `callers` operations in each round. Returns their number.
    fn repeat<'a>(
        &self,
        callers: u64,
        mut launch: impl FnMut(u32) -> Result<Launch<'a>>,
    ) -> Result<u64> {
        // Where only blocks call, more rounds fit in a launch of the same length.
        let rounds = self.rounds * if callers == self.blocks { self.rounds } else { 1 };
        let (start, mut done) = (Instant::now(), 0);
        while done < self.operations && start.elapsed() < self.time {
            crate::run(launch(rounds)?.grid(self.blocks).block(BLOCK))?;
            done += callers * u64::from(rounds);
        }
        Ok(done)
    }
}

/// The sum of the counts in these ledgers, each of which must be balanced.
fn total<T: Element, const N: usize>(locks: &Buffer<T>, ledger: fn(T) -> [u32; N]) -> Result<u64> {
    let count = |ledger: [u32; N]| {
        assert_eq!(ledger, [ledger[0]; N]);
        u64::from(ledger[0])
    };
    Ok(locks.to_vec()?.into_iter().map(ledger).map(count).sum())
}

fn mutex(soak @ Soak { device, .. }: &Soak, way: u32, locks: usize) -> Result<u64> {
    let locks = device.zeroed(locks)?;
    let done = soak.repeat(soak.threads(), |n| Ok(device.launch(soak_mutex(&locks, way, n))))?;
    let each = if way == way::LOCK_PAIR { 2 } else { 1 };
    assert_eq!(total(&locks, Mutex::into_inner)?, each * done);
    Ok(done)
}

fn spin_lock(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let (locks, ledgers) = (device.zeroed(32)?, device.zeroed::<Ledger>(32)?);
    let launch = |n| Ok(device.launch(soak_spin_lock(&locks, &ledgers, n)));
    let done = soak.repeat(soak.threads(), launch)?;
    assert_eq!(total(&ledgers, |ledger| ledger)?, done);
    Ok(done)
}

fn payload_mutex(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let locks = device.zeroed(32)?;
    let done = soak.repeat(soak.threads(), |n| Ok(device.launch(soak_payload_mutex(&locks, n))))?;
    assert_eq!(total(&locks, |lock| lock.into_inner().0)?, done);
    Ok(done)
}

fn rw_lock(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let locks = device.zeroed(8)?;
    let done = soak.repeat(soak.threads(), |n| Ok(device.launch(soak_rw_lock(&locks, n))))?;
    assert_eq!(total(&locks, RwLock::into_inner)?, done / 4);
    Ok(done)
}

fn block_mutex(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let locks = device.zeroed(8)?;
    let done = soak.repeat(soak.blocks, |n| Ok(device.launch(soak_block_mutex(&locks, n))))?;
    assert_eq!(total::<_, ITEMS>(&locks, BlockMutex::into_inner)?, done);
    Ok(done)
}

fn semaphore(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let gates = device.upload(&(1..=16).map(Semaphore::new).collect::<Vec<_>>())?;
    let inside = device.zeroed(16)?;
    let launch = |n| Ok(device.launch(soak_semaphore(&gates, &inside, n)));
    let done = soak.repeat(soak.threads(), launch)?;
    assert!(gates.to_vec()?.into_iter().map(Semaphore::into_inner).eq(1..=16));
    Ok(done)
}

fn once(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let len = soak.rounds as usize * 29;
    let (onces, ledgers) = (device.zeroed(len)?, device.zeroed::<Ledger>(len)?);
    let done = soak.repeat(soak.threads(), |n| {
        onces.clear()?;
        ledgers.clear()?;
        Ok(device.launch(soak_once(&onces, &ledgers, n)))
    })?;
    assert_eq!(total(&ledgers, |ledger| ledger)?, len as u64);
    Ok(done)
}

fn combiner(soak @ Soak { device, .. }: &Soak, warps: bool) -> Result<u64> {
    let (books, sums) = (device.zeroed(1)?, device.zeroed(soak.threads() as usize)?);
    let launch = |n| Ok(device.launch(soak_combiner(&books, &sums, warps.into(), n)));
    let done = soak.repeat(soak.threads(), launch)?;
    assert_eq!(total(&books, |books| books.into_inner().0)?, done);
    assert_eq!(sums.to_vec()?.into_iter().sum::<u64>(), done * (done + 1) / 2);
    Ok(done)
}

fn combiner_form(soak @ Soak { device, .. }: &Soak, form: u16) -> Result<u64> {
    let (maps, sums) = (device.zeroed(1)?, device.zeroed(soak.threads() as usize)?);
    let launch = |n| Ok(device.launch(soak_combiner_form(&maps, &sums, form, n)));
    let done = soak.repeat(soak.threads(), launch)?;
    assert_eq!(total(&maps, |maps| [maps.into_inner().0[0]])?, done);
    assert_eq!(sums.to_vec()?.into_iter().sum::<u64>(), done * (done - 1) / 2);
    Ok(done)
}

fn cell_lock(soak @ Soak { device, .. }: &Soak, way: u32) -> Result<u64> {
    let locks = device.zeroed(8)?;
    let done =
        soak.repeat(soak.threads(), |n| Ok(device.launch(soak_cell_lock(&locks, way, n))))?;
    assert_eq!(total(&locks, CellLock::into_inner)?, done);
    Ok(done)
}

/// An operation is a push and a pop.
fn queue(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let (queue, sums) = (device.zeroed(1)?, device.zeroed(soak.threads() as usize)?);
    let done = soak.repeat(soak.threads(), |n| Ok(device.launch(soak_queue(&queue, &sums, n))))?;
    // Each launch pushes the numbers below this once.
    let each = soak.threads() * u64::from(soak.rounds);
    assert_eq!(sums.to_vec()?.into_iter().sum::<u64>(), done * (each - 1) / 2);
    assert_eq!(queue.read(0)?.pop_mut(), None);
    Ok(done)
}

/// An operation is one block's arrival.
fn grid_barrier(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let words = device.zeroed(2 * soak.threads() as usize)?;
    let done = soak.repeat(soak.blocks, |n| Ok(device.launch(soak_grid_barrier(&words, n))))?;
    assert_eq!(total(&words, |word| [word])?, done * BLOCK);
    Ok(done)
}

fn latch(soak @ Soak { device, .. }: &Soak) -> Result<u64> {
    let armed: Vec<_> = (0..soak.rounds).map(|_| Latch::new(soak.threads() as u32)).collect();
    let (words, latches) = (device.zeroed(2 * soak.threads() as usize)?, device.upload(&armed)?);
    let done = soak.repeat(soak.threads(), |_| {
        latches.copy_from(&armed)?;
        Ok(device.launch(soak_latch(&words, &latches)).cooperative())
    })?;
    assert_eq!(total(&words, |word| [word])?, done);
    Ok(done)
}

#[test]
#[ignore = "it needs a GPU for half a minute"]
fn every_primitive_on_the_gpu() {
    let run = |(name, body): Primitive, blocks_per_multiprocessor: u64| {
        let device = gpu().expect("the soak needs `--features cuda`");
        let blocks = u64::from(device.info().multiprocessors) * blocks_per_multiprocessor;
        let (operations, time) = (100_000_000, Duration::from_secs(20));
        let (soak, start) = (Soak { device, blocks, rounds: 24, operations, time }, Instant::now());
        let done = body(&soak).unwrap_or_else(|error| panic!("{name}: {error}"));
        let seconds = start.elapsed().as_secs_f64();
        println!("{name:22} {done:>10} operations in {seconds:4.1} s on {}", soak.device);
    };
    COOPERATIVE.into_iter().for_each(|primitive| run(primitive, 8));
    thread::scope(|scope| {
        for primitive in TOGETHER {
            scope.spawn(move || run(primitive, 1));
        }
    });
}

#[test]
fn one_launch_of_each_has_no_fault_on_the_simulator() {
    for (seed, device) in simulators(0..3) {
        let soak = Soak { device, blocks: 2, rounds: 3, operations: 1, time: Duration::MAX };
        for (name, body) in TOGETHER.into_iter().chain(COOPERATIVE) {
            let done = body(&soak).unwrap_or_else(|error| panic!("{name}, seed {seed}: {error}"));
            assert!(done > 0);
        }
    }
}
