//! The mutex's relatives. Their kernels also check, inside each lock, that no writer is halfway.

use crate::verify::kernels::barrier::token;
use crate::verify::kernels::locks_and_gates::*;
use warpsync_kernels::{Latch, PayloadMutex, RwLock, Semaphore};

use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] = &[
    Case::new("block-mutex", block_mutex),
    Case::new("payload-mutex", payload_mutex),
    Case::new("rw-lock", rw_lock),
    Case::new("semaphore", semaphore),
    Case::new("latch", latch),
    Case::new("once", once),
];

/// Counters that start here wrap during the launch.
const NEAR_WRAP: u32 = u32::MAX - 5;

/// How many threads use each of `locks` locks, if each `run` in a row share one.
pub(super) fn users(threads: usize, run: usize, locks: usize) -> Vec<u32> {
    let mut counts = vec![0; locks];
    (0..threads).for_each(|rank| counts[rank / run % locks] += 1);
    counts
}

fn block_mutex(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let (lock, places) = (device.zeroed(1)?, device.unwritten(shape.blocks())?);
    trial.launch(hold_as_block(&lock, &places), shape)?;
    for item in lock.read(0)?.into_inner() {
        trial.count("an item", shape.blocks(), item);
    }
    trial.compare_to_range("the blocks' places", 0..shape.blocks(), places.to_vec()?);
    Ok(())
}

fn payload_mutex(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let mut scores: Vec<u32> = (0..shape.threads()).map(|_| trial.rng.u32(..)).collect();
    let (input, best) = (device.upload(&scores)?, device.zeroed(1)?);
    trial.launch(keep_best_four(&input, &best), shape)?;
    scores.sort_unstable();
    let four = [(); 4].map(|()| scores.pop().unwrap_or(0));
    let kept = best.read(0)?.into_inner();
    trial.compare("(the best four, the payload)", &[(four, four[3].into())], &[kept]);

    let locks = device.zeroed(shape.threads() / 512 + 2)?;
    trial.launch(count_with_payload(&locks), shape)?;
    let counts = users(shape.threads(), 8, locks.len()).into_iter();
    let expected: Vec<_> = counts.map(|n| ([n; 12], u64::from(n) * PAYLOAD_STEP)).collect();
    let observed: Vec<_> = locks.to_vec()?.into_iter().map(PayloadMutex::into_inner).collect();
    trial.compare("(the ledger, the payload)", &expected, &observed);
    Ok(())
}

fn rw_lock(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let (threads, len) = (shape.threads(), shape.threads() / 4096 + 2);
    let locks: Vec<_> = (0..len).map(|_| RwLock::starting_at([0; 12], NEAR_WRAP)).collect();
    let (locks, counts) = (device.upload(&locks)?, device.unwritten(threads)?);
    trial.launch(read_and_write(&locks, &counts), shape)?;
    let ledgers: Vec<Ledger> = locks.to_vec()?.into_iter().map(RwLock::into_inner).collect();
    let mut written = vec![Vec::new(); len];
    for (rank, count) in counts.to_vec()?.into_iter().enumerate() {
        let (lock, role) = (rank / 8 % len, rank % 8);
        let failed_try = count == u32::MAX && (1..4).contains(&role);
        let possible = failed_try || count <= ledgers[lock][0];
        trial.check(possible, format_args!("thread {rank} saw {count}, which was never written"));
        written[lock].extend((role < 2 && !failed_try).then_some(count));
    }
    for (ledger, written) in ledgers.iter().zip(written) {
        trial.compare("a ledger", &[written.len() as u32; 12], ledger);
        trial.compare_to_range("the counts written", 1..written.len() + 1, written);
    }

    let (locks, results) = (device.zeroed(threads)?, device.unwritten(threads)?);
    trial.launch(try_own_rw_lock(&locks, &results), shape)?;
    let expected = vec![[[1, 1], [1, 0], [0, 0]]; threads];
    trial.compare("[read, write] when free, read and written", &expected, &results.to_vec()?);
    Ok(())
}

fn semaphore(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let threads = shape.threads();
    let upload = |permits: &[u32]| {
        let gates = permits.iter().map(|&permits| Semaphore::starting_at(permits, NEAR_WRAP));
        device.upload(&gates.collect::<Vec<_>>())
    };
    let free = |gates: Vec<Semaphore>| gates.into_iter().map(Semaphore::into_inner);

    let permits = [1, 2, 10, 120].repeat(threads / 32_768 + 1);
    let (gates, inside) = (upload(&permits)?, device.zeroed(permits.len())?);
    let results = device.unwritten(threads)?;
    trial.launch(pass_gates(&gates, &inside, &results), shape)?;
    let most: Vec<u32> = permits.iter().copied().cycle().take(threads).collect();
    let allowed = |most: &u32, crowd: &u32| (1..=*most).contains(crowd);
    trial.compare_by("the crowd inside, at most", &most, &results.to_vec()?, allowed);
    trial.compare("the permits left", &permits, &free(gates.to_vec()?).collect::<Vec<_>>());

    for scarce in [0, 100] {
        let (gates, drained) = (upload(&vec![1; permits.len()])?, upload(&[scarce])?);
        let ledgers = device.zeroed(gates.len())?;
        trial.launch(guard_and_drain(&gates, &ledgers, &drained, &results), shape)?;
        let expected = users(threads, 1, gates.len()).into_iter().map(|count| [count; 12]);
        trial.compare("the ledgers", &expected.collect::<Vec<_>>(), &ledgers.to_vec()?);
        let winners = scarce.min(threads as u32);
        let observed = [results.to_vec()?.into_iter().sum(), free(drained.to_vec()?).sum()];
        trial.compare("[tries that won, permits left]", &[winners, scarce - winners], &observed);
    }
    Ok(())
}

fn latch(trial: &mut Trial) -> Step {
    let device = trial.device;
    let shape = Shape::new(trial.by_device(5, 4 * device.info().multiprocessors), 250);
    let shape = trial.shape(shape)?;
    let (threads, size) = (shape.threads(), shape.block_size());
    let everyone = device.upload(&[Latch::new(threads as u32)])?;
    let (tokens, results) = (device.zeroed(threads)?, device.unwritten(threads)?);
    let launch = device.launch(exchange_across_latches(&everyone, &tokens, &results));
    trial.run(launch.cooperative(), shape)?;
    let expect = |(thread, rank): (usize, usize)| {
        [token(thread - rank + size - 1 - rank, 0), token(threads - 1 - thread, 0), 1]
    };
    let expected: Vec<_> = shape.ranks().enumerate().map(expect).collect();
    trial.compare("[block's token, grid's token, tries right]", &expected, &results.to_vec()?);
    Ok(())
}

fn once(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    for len in [1, shape.threads().div_ceil(30)] {
        let (onces, ledgers) = (device.zeroed(len)?, device.zeroed(len)?);
        let counts = device.unwritten(shape.threads())?;
        // The second launch finds them all done.
        for _ in 0..2 {
            trial.launch(run_once(&onces, &ledgers, &counts), shape)?;
            trial.compare("the runs seen", &vec![1; shape.threads()], &counts.to_vec()?);
        }
    }
    Ok(())
}
