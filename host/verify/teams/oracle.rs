//! A team of some warps gets what a block of its size would, whatever the other warps do.

use warpsync_kernels::collective::look_back_state;

use super::kernels::teams::*;
use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] =
    &[Case::new("team-combiner", combiner), Case::new("team-collectives", collectives)];

/// Each launch, with the block's threads that are in its team. Some teams lack warp 0, have gaps, or
/// are only a short last warp.
fn launches(trial: &Trial) -> Step<Vec<(Shape, Cast, Vec<usize>)>> {
    let blocks = trial.by_device(2, 2 * trial.device.info().multiprocessors);
    let mut launches = Vec::new();
    for shape in trial.shapes([Shape::new(1, 128), Shape::new(blocks, [5, 7, 3])])? {
        for (warps, others_stay) in [(0b11, 0), (0b11, 1), (!0b101, 0), (!1, 1), (0b1000, 1)] {
            let is_member = |thread: &usize| warps >> (thread / 32) & 1_u32 != 0;
            let members = Vec::from_iter((0..shape.block_size()).filter(is_member));
            if !members.is_empty() {
                launches.push((shape, Cast { warps, others_stay }, members));
            }
        }
    }
    Ok(launches)
}

fn combiner(trial: &mut Trial) -> Step {
    for (shape, cast, members) in launches(trial)? {
        for form in 0..3 {
            let (maps, places) = (trial.device.zeroed(1)?, trial.device.zeroed(shape.threads())?);
            trial.launch(combine_in_team(&maps, &places, form, cast), shape)?;
            let what = format!("form {form} by the warps {:#b}", cast.warps);
            let requests = shape.threads() + shape.blocks() * members.len();
            trial.count(
                format_args!("requests in {what}"),
                requests,
                maps.read(0)?.into_inner().0[0],
            );
            for block in places.to_vec()?.chunks(shape.block_size()) {
                let own = Vec::from_iter(members.iter().map(|&thread| block[thread]));
                let in_turn = (0..own.len() as u32).map(|rank| own[0].wrapping_add(rank));
                trial.compare(format_args!("places in {what}"), &Vec::from_iter(in_turn), &own);
            }
        }
    }
    Ok(())
}

fn collectives(trial: &mut Trial) -> Step {
    let device = trial.device;
    for (shape, cast, members) in launches(trial)? {
        let values = Vec::from_iter(members.iter().map(|_| trial.rng.u32(..256)));
        let odd = Vec::from_iter(values.iter().copied().filter(|value| value % 2 == 1));
        let (mut sorted, size) = (values.clone(), values.len());
        sorted.sort_unstable();
        let sum = |start: usize, end: usize| values[start..end].iter().sum();
        let mut expected = vec![Collected::default(); shape.block_size()];
        for (rank, thread) in members.into_iter().enumerate() {
            expected[thread] = [
                sum(0, size),
                sum(0, size.min(40)),
                sum(0, rank + 1),
                sum(0, rank + 1),
                sum(rank / 50 * 50, rank + 1),
                rank as u32 / 32,
                odd.get(rank).copied().unwrap_or(0),
                values[size - 1 - rank],
                sorted[rank],
                sorted[rank],
                0,
            ];
        }
        let (values, results) = (device.upload(&values)?, device.zeroed(shape.threads())?);
        let state = device.zeroed(look_back_state::<u32>(shape.blocks()))?;
        trial.launch(collect_in_team(&values, &results, &state, cast), shape)?;
        let what = format!("the results of the warps {:#b}", cast.warps);
        trial.compare(what, &expected.repeat(shape.blocks()), &results.to_vec()?);
    }
    Ok(())
}
