//! Kernels that are easy on the simulator, and that a compiler can break.

use crate::verify::kernels::allowed_races::pass_the_turn;
use crate::verify::kernels::divergence::*;

use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] = &[
    Case::new("return-under-block-lock", early_return),
    Case::new("helper-in-both-arms", both_arms),
    Case::new("barrier-in-other-rounds", other_rounds),
    Case::new("allowed-race", allowed_race),
];

/// Each shape, with a small random value for each thread, so that every warp diverges.
fn inputs(trial: &mut Trial) -> Step<Vec<(Shape, Vec<u32>)>> {
    let shapes = trial.shapes([Shape::new(3, 64), Shape::new(2, [5, 7, 3]), Shape::new(1, 256)])?;
    let mut draw = |shape: Shape| shape.ranks().map(|_| trial.rng.u32(..12)).collect();
    Ok(shapes.into_iter().map(|shape| (shape, draw(shape))).collect())
}

fn early_return(trial: &mut Trial) -> Step {
    for (shape, values) in inputs(trial)? {
        let mut expected = vec![0; shape.block_size()];
        for (rank, value) in shape.ranks().zip(&values).filter(|(_, value)| *value % 2 == 0) {
            expected[rank] += value;
        }
        let device = trial.device;
        let (values, sums) = (device.upload(&values)?, device.zeroed(expected.len())?);
        trial.launch(return_under_block_lock(&values, &sums, &device.zeroed(1)?), shape)?;
        trial.compare("the sum for each rank", &expected, &sums.to_vec()?);
    }
    Ok(())
}

fn both_arms(trial: &mut Trial) -> Step {
    for (shape, values) in inputs(trial)? {
        let device = trial.device;
        let (of_odd, of_even) = (device.zeroed(values.len())?, device.zeroed(values.len())?);
        trial.launch(helper_in_both_arms(&device.upload(&values)?, &of_odd, &of_even), shape)?;
        let results = [of_even.to_vec()?, of_odd.to_vec()?];
        let arms = values.iter().enumerate();
        let observed: Vec<_> = arms.map(|(at, value)| results[*value as usize % 2][at]).collect();
        let given: Vec<u32> = values.iter().map(|value| value % 2 * value).collect();
        let expected: Vec<_> = given.chunks(shape.block_size()).flat_map(collectives).collect();
        let what = "[sorted, sum, prefix, all, any, count, warp's maximum, ballot, match]";
        trial.compare(what, &expected, &observed);

        let taken = device.zeroed(values.len())?;
        trial.launch(grid_barrier_in_both_arms(&device.upload(&values)?, &taken), shape)?;
        let opposite: Vec<u32> = given.into_iter().rev().collect();
        trial.compare("the value from across the grid", &opposite, &taken.to_vec()?);
    }
    Ok(())
}

/// What the helper gives each thread of a block with these values.
fn collectives(block: &[u32]) -> Vec<[u32; 9]> {
    let mut sorted = block.to_vec();
    sorted.sort_unstable();
    let count = block.iter().filter(|&&value| value != 0).count() as u32;
    let results = |rank: usize| {
        let warp = &block[rank / 32 * 32..block.len().min(rank / 32 * 32 + 32)];
        let lanes = |wanted: &dyn Fn(u32) -> bool| {
            warp.iter().rfold(0, |mask, &value| mask << 1 | u32::from(wanted(value)))
        };
        [
            sorted[rank],
            block.iter().sum(),
            block[..=rank].iter().sum(),
            (count as usize == block.len()).into(),
            count.min(1),
            count,
            warp.iter().copied().fold(0, u32::max),
            lanes(&|value| value != 0),
            lanes(&|value| value == block[rank]),
        ]
    };
    (0..block.len()).map(results).collect()
}

fn other_rounds(trial: &mut Trial) -> Step {
    for (shape, values) in inputs(trial)? {
        let counts = trial.device.unwritten(values.len())?;
        trial.launch(barrier_in_other_rounds(&trial.device.upload(&values)?, &counts), shape)?;
        let size = shape.block_size() as u32;
        let expected: Vec<u32> = values.iter().map(|value| size + value % 3).collect();
        trial.compare("the count plus the round", &expected, &counts.to_vec()?);
    }
    Ok(())
}

fn allowed_race(trial: &mut Trial) -> Step {
    let (shape, turn) = (trial.shape(Shape::new(4, 128))?, trial.device.zeroed(1)?);
    trial.launch(pass_the_turn(&turn), shape)?;
    let warps = shape.blocks() * shape.block_size().div_ceil(32);
    trial.count("the turns that were taken", warps, turn.to_vec()?[0]);
    Ok(())
}
