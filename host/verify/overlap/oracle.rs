//! Named and split barriers, asynchronous copies, pipelines, and waits on an atomic.

use crate::verify::kernels::barrier::{ROUNDS, token};
use crate::verify::kernels::overlap::*;

use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] = &[
    Case::new("named-barrier", named_barrier),
    Case::new("named-barrier-exit", named_exit),
    Case::new("named-barrier-collectives", named_collectives),
    Case::new("split-barrier", split_in_block),
    Case::new("split-barrier-device", split_in_grid),
    Case::new("split-barrier-crowded", split_crowded),
    Case::new("async-copy", copies),
    Case::new("pipeline", |trial| pipeline(trial, false)),
    Case::new("producer-consumer", |trial| pipeline(trial, true)),
    Case::new("atomic-wait", atomic_wait),
];

/// Blocks of many sizes, and on a GPU enough of them to keep it busy.
fn shapes(trial: &Trial) -> Step<Vec<Shape>> {
    let blocks = trial.by_device(1, 2 * trial.device.info().multiprocessors);
    let sizes = [[33, 1, 1], [5, 7, 3], [trial.by_device(256, 1024), 1, 1]];
    trial.shapes(sizes.map(|size| Shape::new(blocks, size)))
}

fn named_barrier(trial: &mut Trial) -> Step {
    for shape in shapes(trial)? {
        let writers = 32 * shape.block_size().div_ceil(64);
        if writers >= shape.block_size() {
            continue;
        }
        let seen = |(thread, rank): (usize, usize)| {
            let sent = move |round| token(thread - rank + (rank + round) % writers, round);
            (0..ROUNDS).map(move |round| if rank < writers { 0 } else { sent(round) })
        };
        let expected: Vec<u32> = shape.ranks().enumerate().flat_map(seen).collect();
        let results = trial.device.zeroed(expected.len())?;
        trial.launch(hand_over_by_named_barriers(&results), shape)?;
        trial.compare("the tokens", &expected, &results.to_vec()?);
    }
    Ok(())
}

fn named_exit(trial: &mut Trial) -> Step {
    // On a GPU, enough blocks for later ones to take over the barriers of the first.
    let blocks = trial.by_device(2, 64 * trial.device.info().multiprocessors);
    for shape in trial.shapes([65, 128].map(|size| Shape::new(blocks, size)))? {
        if shape.block_size() <= 32 {
            continue;
        }
        let seen = |(thread, rank): (usize, usize)| {
            let block = thread / shape.block_size();
            [token(block, 0), if rank < 32 { 0 } else { token(block, 1) }]
        };
        let expected: Vec<u32> = shape.ranks().enumerate().flat_map(seen).collect();
        let results = trial.device.zeroed(expected.len())?;
        trial.launch(leave_named_barriers(&results), shape)?;
        trial.compare("the tokens", &expected, &results.to_vec()?);
    }
    Ok(())
}

fn named_collectives(trial: &mut Trial) -> Step {
    for shape in shapes(trial)? {
        let values: Vec<u32> = shape.ranks().map(|_| trial.rng.u32(..1 << 20)).collect();
        let mut expected = vec![[0; 6]; values.len()];
        for (block, rows) in
            values.chunks(shape.block_size()).zip(expected.chunks_mut(shape.block_size()))
        {
            for side in 0..2 {
                let members = || (0..block.len()).filter(|thread| thread / 32 % 2 == side);
                let own: Vec<u32> = members().map(|thread| block[thread]).collect();
                let (mut sorted, sum, mut scan) = (own.clone(), own.iter().sum(), 0);
                sorted.sort_unstable();
                for (rank, thread) in members().enumerate() {
                    scan += own[rank];
                    rows[thread] = [rank as u32, own.len() as u32, own[0], sum, scan, sorted[rank]];
                }
            }
        }
        let (values, results) =
            (trial.device.upload(&values)?, trial.device.unwritten(expected.len())?);
        trial.launch(collectives_of_alternate_warps(&values, &results), shape)?;
        trial.compare("[rank, size, first, sum, scan, sorted]", &expected, &results.to_vec()?);
    }
    Ok(())
}

/// What each of `size` threads at one split barrier records in each round.
fn swapped(size: usize) -> Vec<u32> {
    let seen = |(rank, round)| match round < last_round(rank) {
        true => token(partner(rank, round, size), round),
        false => 0,
    };
    (0..size * ROUNDS).map(|index| (index / ROUNDS, index % ROUNDS)).map(seen).collect()
}

fn split_in_block(trial: &mut Trial) -> Step {
    for shape in shapes(trial)? {
        let expected = swapped(shape.block_size()).repeat(shape.blocks());
        let results = trial.device.zeroed(expected.len())?;
        trial.launch(split_barrier_in_shared_memory(&results), shape)?;
        trial.compare("the tokens", &expected, &results.to_vec()?);
    }
    Ok(())
}

fn split_in_grid(trial: &mut Trial) -> Step {
    let device = trial.device;
    let shape = trial.shape(Shape::new(trial.by_device(3, device.info().multiprocessors), 75))?;
    if shape.threads() >= 1 << 20 {
        return Err(super::trial::Stop::Skip(format!("{shape} is too many for a split barrier")));
    }
    let expected = swapped(shape.threads());
    let (results, tokens) =
        (device.zeroed(expected.len())?, device.unwritten(2 * shape.threads())?);
    trial.launch(split_barrier_in_global_memory(&results, &tokens, &device.zeroed(1)?), shape)?;
    trial.compare("the tokens", &expected, &results.to_vec()?);
    Ok(())
}

fn split_crowded(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.shape(Shape::new(2, trial.by_device(70, 1024)))?);
    let values = Vec::from_iter((0..shape.block_size()).map(|_| trial.rng.u32(..)));
    let expected = Vec::from_iter(values.iter().rev().map(|&value| [0, value]));
    let (input, results) = (device.upload(&values)?, device.unwritten(shape.threads())?);
    // A million arrivals would take the simulator too long.
    trial
        .launch(copy_to_a_crowded_barrier(&input, &results, trial.by_device(false, true)), shape)?;
    trial.compare("[ended early, value]", &expected.repeat(shape.blocks()), &results.to_vec()?);
    Ok(())
}

fn copies(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.shape(Shape::new(trial.by_device(2, 264), 70))?);
    let bytes: Vec<u8> = (0..WINDOW).map(|_| trial.rng.u8(..)).collect();
    let input = device.upload(&bytes)?;
    // Each width of piece, for each reason, and nothing at all.
    let whole = trial.by_device(1200, WINDOW - 16);
    for [from, to, len] in
        [[16, 0, whole], [4, 0, 320], [0, 8, 320], [0, 0, 324], [1, 2, 99], [0; 3]]
    {
        let backwards: Vec<u8> = bytes[from..from + len].iter().rev().copied().collect();
        let results = device.unwritten(3 * len * shape.blocks())?;
        trial.launch(copy_three_ways(input.slice(from..from + len)?, to, &results), shape)?;
        let what = format!("{len} bytes from {from} to {to}");
        trial.compare(what, &backwards.repeat(3 * shape.blocks()), &results.to_vec()?);
    }
    Ok(())
}

fn pipeline(trial: &mut Trial, has_roles: bool) -> Step {
    let device = trial.device;
    let lengths = [0, 2 * TILE, trial.by_device(7, 100) * TILE + 31];
    for (shape, len) in shapes(trial)?.into_iter().flat_map(|shape| lengths.map(|len| (shape, len)))
    {
        let producers = if has_roles { shape.block_size().div_ceil(128) } else { 0 };
        if 32 * producers >= shape.block_size() {
            continue;
        }
        let values: Vec<u64> = (0..len).map(|_| trial.rng.u64(..)).collect();
        let hash = |rank: usize| {
            let value = |(tile, values): (usize, &[u64])| {
                values.get((rank + 37 * tile) % TILE).copied().unwrap_or(0)
            };
            let values = values.chunks(TILE).enumerate().map(value);
            if rank < 32 * producers { 0 } else { values.fold(0, mix) }
        };
        let expected = Vec::from_iter((0..shape.block_size()).map(hash)).repeat(shape.blocks());
        let (input, hashes) = (device.upload(&values)?, device.zeroed(shape.threads())?);
        let call = match has_roles {
            true => pipeline_of_roles(&input, &hashes, producers),
            false => pipeline_of_block(&input, &hashes),
        };
        trial.launch(call, shape)?;
        trial.compare(format_args!("the hashes of {len} values"), &expected, &hashes.to_vec()?);
    }
    Ok(())
}

fn atomic_wait(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.shape(Shape::new(trial.by_device(2, 264), 70))?);
    let size = shape.block_size() as u32;
    let row = |rank: usize| [(rank as u32 + 1..size).sum(), (0..=size).sum()];
    let expected = Vec::from_iter((0..shape.block_size()).map(row)).repeat(shape.blocks());
    let (words, results) = (device.zeroed(3 * shape.blocks())?, device.unwritten(shape.threads())?);
    trial.launch(relay_by_waits(&words, &results), shape)?;
    trial.compare("[the sum so far, the sum and the flag]", &expected, &results.to_vec()?);
    Ok(())
}
