//! Guards, scopes and pairs of locks: no way of holding a lock loses an update.

use crate::verify::kernels::guards::*;
use warpsync_kernels::scope::Scope;
use warpsync_kernels::{Call, Mutex, SpinLock};

use super::locks_and_gates::users;
use super::{Case, Step, Trial};
use crate::Buffer;

pub(super) const CASES: &[Case] = &[
    Case::new("guards", |trial| global(trial, |m, l, w| guards_at_device_scope(m, l, w))),
    Case::new("system-scope", |trial| global(trial, |m, l, w| guards_at_system_scope(m, l, w))),
    Case::new("shared-locks", shared),
    Case::new("try-lock", tries),
    Case::new("with-lock-large", large_value),
    Case::new("lock-pair", pairs),
];

/// The pair of each of `locks` locks, after `threads` threads have each added 1 to theirs.
fn totals(threads: usize, locks: usize) -> Vec<Pair> {
    users(threads, WAYS, locks).into_iter().map(|count| [count; 2]).collect()
}

type Kernel<S> =
    for<'a> fn(&'a Buffer<Mutex<Pair, S>>, &'a Buffer<SpinLock<S>>, &'a Buffer<u32>) -> Call<'a>;

fn global<S: Scope>(trial: &mut Trial, kernel: Kernel<S>) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let len = shape.threads() / 1024 + 2;
    // The tickets of each mutex wrap during the launch.
    let mutexes: Vec<_> = (0..len).map(|_| Mutex::starting_at([0; 2], u32::MAX - 20)).collect();
    let (mutexes, locks) = (device.upload(&mutexes)?, device.zeroed(len)?);
    let words = device.zeroed(2 * len)?;
    trial.launch(kernel(&mutexes, &locks, &words), shape)?;
    let expected = totals(shape.threads(), len);
    let pairs: Vec<Pair> = mutexes.to_vec()?.into_iter().map(Mutex::into_inner).collect();
    trial.compare("the pairs in the mutexes", &expected, &pairs);
    trial.compare("the words under the spin locks", expected.as_flattened(), &words.to_vec()?);
    Ok(())
}

fn shared(trial: &mut Trial) -> Step {
    let shape = trial.full_load()?;
    let results = trial.device.unwritten(shape.blocks() * SHARED_LOCKS)?;
    trial.launch(guards_in_shared_memory(&results), shape)?;
    let block = totals(shape.block_size(), SHARED_LOCKS).into_iter().map(|pair| [pair; 2]);
    let expected = block.collect::<Vec<_>>().repeat(shape.blocks());
    trial.compare("[in the mutex, under the spin lock]", &expected, &results.to_vec()?);
    Ok(())
}

fn tries(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let len = shape.threads();
    let (mutexes, locks, results) = (device.zeroed(len)?, device.zeroed(len)?, device.zeroed(len)?);
    trial.launch(try_own_locks(&mutexes, &locks, &results), shape)?;
    trial.compare("[free, held, freed]", &vec![[[1, 0, 1]; 2]; len], &results.to_vec()?);
    Ok(())
}

fn large_value(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let (row, numbers) = (device.zeroed(1)?, device.unwritten(shape.threads())?);
    trial.launch(draw_from_large_value(&row, &numbers), shape)?;
    for word in row.read(0)?.into_inner() {
        trial.count("a word of the value", shape.threads(), word);
    }
    trial.compare_to_range("the numbers drawn", 1..shape.threads() + 1, numbers.to_vec()?);
    Ok(())
}

fn pairs(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.full_load()?);
    let len = shape.threads() / 256 + 3;
    let mut expected = vec![0_i64; len];
    let mut moves = Vec::new();
    for rank in 0..shape.threads() {
        let (from, amount) = (trial.rng.usize(..len), trial.rng.u32(..));
        let to = if rank % 5 == 0 { from } else { trial.rng.usize(..len) };
        if from != to {
            expected[from] -= i64::from(amount);
        }
        expected[to] += i64::from(amount);
        moves.push([from as u32, to as u32, amount]);
    }
    let (moves, accounts) = (device.upload(&moves)?, device.zeroed(len)?);
    trial.launch(transfer(&moves, &accounts), shape)?;
    let balances: Vec<i64> = accounts.to_vec()?.into_iter().map(Mutex::into_inner).collect();
    trial.compare("the balances", &expected, &balances);
    Ok(())
}
