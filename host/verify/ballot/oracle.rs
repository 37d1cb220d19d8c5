//! The indexed ballot and the shuffles, against loops over the lanes.

use crate::verify::kernels::ballot::*;
use crate::verify::kernels::mutex::EXIT;

use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] = &[
    Case::new("ballot", |trial| even_lanes(trial, 0)),
    Case::new("ballot-exit", |trial| even_lanes(trial, 16)),
    Case::new("ballot-random", random),
    Case::new("shuffle", shuffles),
];

/// What an exited lane leaves in its result.
const UNTOUCHED: [u32; 2] = [u32::MAX; 2];

/// Even lanes vote true, and lanes below `first` exit.
fn even_lanes(trial: &mut Trial, first: usize) -> Step {
    let shape = trial.shape(Shape::new(1, 32))?;
    let vote = |lane: usize| if lane < first { EXIT } else { lane.is_multiple_of(2).into() };
    let votes: Vec<u32> = shape.ranks().map(|rank| vote(rank % 32)).collect();
    let results = ballot(trial, shape, &votes)?;
    let lanes = shape.block_size().min(32);
    if first < lanes {
        trial.count("the first warp's total", (lanes - first).div_ceil(2), results[first][0]);
    }
    Ok(())
}

fn random(trial: &mut Trial) -> Step {
    let blocks = [[1, 1, 1], [33, 1, 1], [200, 1, 1], [5, 7, 3]];
    for shape in trial.shapes(blocks.map(|block| Shape::new(16, block)))? {
        for exits_in_eight in [0, 2, 7] {
            let rng = &mut trial.rng;
            let vote = |_| if rng.u32(..8) < exits_in_eight { EXIT } else { rng.u32(..2) };
            let votes: Vec<u32> = (0..shape.threads()).map(vote).collect();
            ballot(trial, shape, &votes)?;
        }
    }
    Ok(())
}

/// Checks every lane's total and index, and returns them.
fn ballot(trial: &mut Trial, shape: Shape, votes: &[u32]) -> Step<Vec<[u32; 2]>> {
    let device = trial.device;
    let (input, marks) = (device.upload(votes)?, device.zeroed(votes.len())?);
    let results = device.upload(&vec![UNTOUCHED; votes.len()])?;
    trial.launch(indexed_ballot(&input, &marks, &results), shape)?;

    let ayes = |votes: &[u32]| votes.iter().filter(|&&vote| vote == 1).count() as u32;
    let mut expected = Vec::new();
    for warp in votes.chunks(shape.block_size()).flat_map(|block| block.chunks(32)) {
        for (lane, &vote) in warp.iter().enumerate() {
            expected.push(if vote == EXIT { UNTOUCHED } else { [ayes(warp), ayes(&warp[..lane])] });
        }
    }
    let results = results.to_vec()?;
    trial.compare("[total, index]", &expected, &results);
    let mark = |(&vote, &[_, index]): (&u32, &[u32; 2])| if vote == 1 { 1 + index } else { 0 };
    let expected: Vec<u32> = votes.iter().zip(&expected).map(mark).collect();
    trial.compare("the branches around the ballot", &expected, &marks.to_vec()?);
    Ok(results)
}

fn shuffles(trial: &mut Trial) -> Step {
    let shape = trial.shape(Shape::new(1, 32))?;
    let results = trial.device.zeroed(shape.threads())?;
    trial.launch(four_shuffles(&results), shape)?;
    let in_full_warps = shape.block_size() / 32 * 32;
    let expect = |rank: usize| {
        let lane = rank as u32 % 32;
        let sources = [5, lane.saturating_sub(1), (lane + 1).min(31), lane ^ 1];
        if rank < in_full_warps { sources } else { [0; 4] }
    };
    let expected: Vec<_> = shape.ranks().map(expect).collect();
    trial.compare("[lane 5, up 1, down 1, xor 1]", &expected, &results.to_vec()?);
    Ok(())
}
