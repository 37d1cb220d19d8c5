//! A team of some warps gets what a block of its size would, whatever the other warps do. So
//! does a `BlockTeam`, at a size for each of its algorithms.

use warpsync_kernels::collective::look_back_state;

use super::kernels::teams::*;
use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] = &[
    Case::new("team-combiner", combiner),
    Case::new("team-collectives", collectives),
    Case::new("block-team", block_teams),
];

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

fn block_teams(trial: &mut Trial) -> Step {
    block_team::<45>(trial)?;
    block_team::<96>(trial)?;
    block_team::<192>(trial)?;
    block_team::<384>(trial)
}

fn block_team<const THREADS: usize>(trial: &mut Trial) -> Step {
    let device = trial.device;
    let blocks = trial.by_device(2, 4 * device.info().multiprocessors);
    let shape = Shape { block: THREADS.into(), ..trial.shape(Shape::new(blocks, THREADS))? };
    let values = [(); THREADS].map(|()| trial.rng.u32(..256));
    let odd = Vec::from_iter(values.into_iter().filter(|value| value % 2 == 1));
    let mut sorted = values;
    sorted.sort_unstable();
    let sum = |end: usize| values[..end].iter().sum();
    let mapped =
        |end: usize| values[..end].iter().map(|&it| [1, it | 1, it]).fold([0, 1, 0], then)[2];
    let expected = Vec::from_iter((0..THREADS).map(|rank| {
        let (all, through) = (sum(THREADS), sum(rank + 1));
        let most = if rank == 0 { sorted[THREADS - 1] } else { 0 };
        let (packed, maps) =
            (odd.get(rank).copied().unwrap_or(0), [THREADS, rank, rank + 1].map(mapped));
        [
            packed,
            all,
            maps[0],
            all,
            through,
            most,
            maps[1],
            maps[2],
            sum(40),
            values[0],
            sorted[rank],
            through,
            0,
        ]
    }));
    let (values, results) = (device.upload(&values)?, device.zeroed(shape.threads())?);
    let (state, maps) = (device.zeroed(look_back_state::<u32>(shape.blocks()))?, device.zeroed(1)?);
    let rounds = trial.by_device(2, 50);
    trial.launch(
        collect_in_block_team::<THREADS>(&values, &results, &state, &maps, rounds),
        shape,
    )?;
    trial.compare("the results", &expected.repeat(shape.blocks()), &results.to_vec()?);
    trial.compare("the requests", &[shape.threads() as u32], &maps.read(0)?.into_inner().0[..1]);
    Ok(())
}
