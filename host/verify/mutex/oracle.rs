//! Mutual exclusion: no update made under a lock is lost.

use crate::verify::kernels::mutex::*;
use warpsync_kernels::Mutex;

use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] =
    &[Case::new("mutex", one_per_block), Case::new("mutex-all-lanes", all_lanes)];

fn one_per_block(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.shape(Shape::new(262_144, 32))?);
    let (word, count) = (device.zeroed(1)?, device.zeroed(1)?);
    if !trial.synchronized() {
        trial.launch(count_with_no_lock(&count), shape)?;
        trial.count("with no lock", shape.blocks(), count.to_vec()?[0]);
        return Ok(());
    }
    let mutex = device.zeroed(1)?;
    trial.launch(count_with_mutex(&mutex), shape)?;
    trial.count("under the mutex", shape.blocks(), mutex.read(0)?.into_inner());

    trial.launch(count_with_spin_lock(&word, &count), shape)?;
    trial.count("under the spin lock", shape.blocks(), count.to_vec()?[0]);
    trial.compare("the spin lock's word", &[0], &word.to_vec()?);
    Ok(())
}

fn all_lanes(trial: &mut Trial) -> Step {
    let shape = trial.shape(Shape::new(132, 256))?;
    let plans = [("all lanes", 1, 0), ("some lanes exited", 1, 3), ("several locks", 5, 1)];
    for (plan, locks, exits_in_eight) in plans {
        let rng = &mut trial.rng;
        let choose = |_| if rng.u32(..8) < exits_in_eight { EXIT } else { rng.u32(..locks) };
        let choices: Vec<u32> = (0..shape.threads()).map(choose).collect();
        let takers = |lock| choices.iter().filter(|&&choice| choice == lock).count();
        let takers: Vec<usize> = (0..locks).map(takers).collect();
        for (form, words) in add_to_pairs(trial, shape, &choices, takers.len())? {
            for (index, word) in words.into_iter().enumerate() {
                trial.count(format_args!("{form}, {plan}, word {index}"), takers[index / 2], word);
            }
        }
    }
    Ok(())
}

/// The words of the pairs, after a launch with each form of locking.
fn add_to_pairs(
    trial: &mut Trial,
    shape: Shape,
    choices: &[u32],
    locks: usize,
) -> Step<Vec<(&'static str, Vec<u32>)>> {
    let device = trial.device;
    let choices = device.upload(choices)?;
    let mut results = Vec::new();
    for (form, in_turns) in [("Mutex::lock", false), ("Mutex::with_lock", true)] {
        let pairs = device.zeroed(locks)?;
        let kernel = if in_turns { pairs_with_mutex_in_turns } else { pairs_with_mutex };
        trial.launch(kernel(&choices, &pairs), shape)?;
        results.push((form, pairs.to_vec()?.into_iter().flat_map(Mutex::into_inner).collect()));
    }
    for (form, in_turns) in [("SpinLock::guard", false), ("SpinLock::with_lock", true)] {
        let (words, pairs) = (device.zeroed(locks)?, device.zeroed(2 * locks)?);
        let kernel = if in_turns { pairs_with_spin_lock_in_turns } else { pairs_with_spin_lock };
        trial.launch(kernel(&choices, &words, &pairs), shape)?;
        results.push((form, pairs.to_vec()?));
    }
    Ok(results)
}
