//! The barriers and the warp queries: what is written before a barrier is seen after it.

use crate::verify::kernels::barrier::*;

use super::{Case, Shape, Step, Trial};
use crate::ptx;

pub(super) const CASES: &[Case] = &[
    Case::new("block-barrier", block_barrier),
    Case::new("sub-group", sub_group),
    Case::new("sub-group-barrier-shared", |trial| sub_group_barrier(trial, true)),
    Case::new("sub-group-barrier-global", |trial| sub_group_barrier(trial, false)),
    Case::new("grid-barrier", grid_barrier),
];

fn block_barrier(trial: &mut Trial) -> Step {
    let blocks = [[1, 1, 1], [33, 1, 1], [200, 1, 1], [1024, 1, 1], [8, 8, 1], [5, 7, 3]];
    for shape in trial.shapes(blocks.map(|block| Shape::new(2, block)))? {
        let (device, size) = (trial.device, shape.block_size());
        // One bit a round: none, all, one, every other, all but one, and three random ones.
        let one = trial.rng.usize(..size);
        let bits = |rank: usize| {
            let fixed = [false, true, rank == one, rank.is_multiple_of(2), rank != one];
            fixed.into_iter().rfold(trial.rng.u32(..8), |bits, bit| bits << 1 | u32::from(bit))
        };
        let predicates: Vec<u32> = shape.ranks().map(bits).collect();
        let (mut votes, mut exchanges) = (Vec::new(), Vec::new());
        for (index, block) in predicates.chunks(size).enumerate() {
            let count = |round| block.iter().map(|bits| bits >> round & 1).sum::<u32>();
            let all_any_count = |count: u32| [u32::from(count == size as u32), count.min(1), count];
            let rounds: Vec<[u32; 3]> = (0..ROUNDS).map(count).map(all_any_count).collect();
            for opposite in (index * size..(index + 1) * size).rev() {
                votes.extend(&rounds);
                let results = rounds.iter().flat_map(|&[all, any, count]| [all, any, count, 0]);
                for (step, result) in results.enumerate() {
                    exchanges.push([result, token(opposite, step), !token(opposite, step)]);
                }
            }
        }
        let predicates = device.upload(&predicates)?;
        let results = device.unwritten(votes.len())?;
        trial.launch(votes_back_to_back(&predicates, &results), shape)?;
        trial.compare("[all, any, count]", &votes, &results.to_vec()?);

        let scratch = device.zeroed(2 * shape.threads())?;
        let (results, meet) = (device.unwritten(exchanges.len())?, trial.synchronized().into());
        trial
            .launch(exchange_across_block_barriers(&predicates, &scratch, &results, meet), shape)?;
        trial.compare("[result, shared token, global token]", &exchanges, &results.to_vec()?);
    }
    Ok(())
}

fn sub_group(trial: &mut Trial) -> Step {
    let launches = [(240, 80), (8, 4), (24, 12), (1024, 256)];
    for shape in trial.shapes(launches.map(|(threads, size)| Shape::new(threads / size, size)))? {
        let results = trial.device.unwritten(shape.threads())?;
        trial.launch(sub_group_queries(&results), shape)?;
        let size = shape.block_size();
        let answers = |rank: usize| {
            let lanes = if rank / 32 < size / 32 { 32 } else { size % 32 };
            [rank % 32, rank / 32, size.div_ceil(32), lanes, 32].map(|answer| answer as u32)
        };
        let expected: Vec<_> = shape.ranks().map(answers).collect();
        trial.compare("[lane, warp, warps, size, largest size]", &expected, &results.to_vec()?);
    }
    Ok(())
}

fn sub_group_barrier(trial: &mut Trial, shared: bool) -> Step {
    // In the second shape, the warp that meets is a short one.
    for shape in trial.shapes([Shape::new(10, 200), Shape::new(3, 20)])? {
        let device = trial.device;
        let mut values: Vec<i32> = (0..shape.threads()).map(|_| trial.rng.i32(..)).collect();
        for index in [0, shape.block_size() - 1] {
            values[index] = i32::MIN;
        }
        let (data, places) = (device.upload(&values)?, device.unwritten(values.len())?);
        let (scratch, meet) = (device.zeroed(32 * shape.blocks())?, trial.synchronized().into());
        let call = match shared {
            true => reverse_through_shared(&data, &places, meet),
            false => reverse_through_global(&data, &places, meet, &scratch),
        };
        trial.launch(call, shape)?;

        for block in values.chunks_mut(shape.block_size()) {
            let (first_warp, others) = block.split_at_mut(block.len().min(32));
            first_warp.reverse();
            others.iter_mut().for_each(|value| *value = value.wrapping_neg());
        }
        trial.compare("the output", &values, &data.to_vec()?);
        let place = |rank: usize| [rank as u32 % 32, rank as u32 / 32];
        let expected: Vec<_> = shape.ranks().map(place).collect();
        trial.compare("[lane, warp]", &expected, &places.to_vec()?);
    }
    Ok(())
}

fn grid_barrier(trial: &mut Trial) -> Step {
    let device = trial.device;
    let none = device.zeroed(0)?;
    let wide = device.launch(exchange_across_grid_barriers(&none, &none, 1)).block(256);
    let fit = wide.resident_blocks(&ptx::CASES)?;
    let full = Shape::new(if device.is_simulator() { fit.min(6) } else { fit }, 256);
    let sparse = Shape::new(device.info().multiprocessors, 33);
    for shape in trial.shapes([Shape::new([3, 2, 2], [5, 7, 3]), sparse, full])? {
        let threads = shape.threads();
        let (scratch, results) = (device.zeroed(2 * threads)?, device.unwritten(ROUNDS * threads)?);
        let meet = trial.synchronized().into();
        trial.launch(exchange_across_grid_barriers(&scratch, &results, meet), shape)?;
        let tokens = |opposite| (0..ROUNDS).map(move |round| token(opposite, round));
        let expected: Vec<u32> = (0..threads).rev().flat_map(tokens).collect();
        trial.compare("the token from across the grid", &expected, &results.to_vec()?);
    }
    Ok(())
}
