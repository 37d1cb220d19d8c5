//! What is new in sm_90. An older target skips the clusters, and has other ways to do the rest.

use warpsync_kernels::Call;

use super::kernels::barrier::{ROUNDS, token};
use super::kernels::clusters::*;
use super::kernels::overlap::{last_round, partner};
use super::{Case, Shape, Step, Trial};
use crate::Buffer;

pub(super) const CASES: &[Case] = &[
    Case::new("cluster-barrier", barrier),
    Case::new("cluster-scope", scope),
    Case::new("cluster-split-barrier", split_barrier),
    Case::new("cluster-reduce", reduce),
    Case::new("bulk-copy", bulk_copies),
    Case::new("dependent-launch", chain),
];

/// The caller's grid counts clusters. A GPU gets more than it can hold at once.
fn in_clusters(trial: &Trial, cluster: usize, threads: &[[u32; 3]]) -> Step<Vec<Shape>> {
    let clusters = trial.by_device(2, 4 * trial.device.info().multiprocessors);
    let widened = |Shape { grid, block }| {
        let [x, y, z] = grid.xyz();
        trial.admitted(Shape::new([x * cluster as u64, y, z], block))
    };
    let shapes = trial.shapes(threads.iter().map(|&threads| Shape::new(clusters, threads)))?;
    shapes.into_iter().map(widened).collect()
}

fn shapes(trial: &Trial) -> Step<Vec<Shape>> {
    in_clusters(trial, BLOCKS, &[[1; 3], [5, 7, 2], [trial.by_device(33, 1024), 1, 1]])
}

/// Compares what each thread has recorded in each round with what `seen` makes of the rank of its
/// block, its own rank, and the round.
fn compare_rounds(
    trial: &mut Trial,
    kernel: for<'a> fn(&'a Buffer<u32>) -> Call<'a>,
    seen: fn([usize; 3], usize) -> u32,
) -> Step {
    for shape in shapes(trial)? {
        let size = shape.block_size();
        let seen = |at: usize| seen([at / ROUNDS / size, at / ROUNDS % size, at % ROUNDS], size);
        let expected = Vec::from_iter((0..BLOCKS * size * ROUNDS).map(seen));
        let results = trial.device.zeroed(shape.threads() * ROUNDS)?;
        trial.launch(kernel(&results), shape)?;
        trial.compare("the tokens", &expected.repeat(shape.blocks() / BLOCKS), &results.to_vec()?);
    }
    Ok(())
}

fn barrier(trial: &mut Trial) -> Step {
    let seen = |[block, rank, round]: [usize; 3], size| {
        let from = (block + [BLOCKS - 1, 1][round % 2]) % BLOCKS;
        let token = token(from * size + partner(rank, round, size), round);
        if round < last_round(rank) { token } else { 0 }
    };
    compare_rounds(trial, |results| swap_in_cluster(results), seen)
}

fn split_barrier(trial: &mut Trial) -> Step {
    let seen = |[block, rank, round]: [usize; 3], size| {
        token((block + BLOCKS - 1) % BLOCKS * size + size - 1 - rank, round)
    };
    compare_rounds(trial, |results| hand_on_by_split_barriers(results), seen)
}

fn scope(trial: &mut Trial) -> Step {
    for shape in shapes(trial)? {
        let (device, size, clusters) =
            (trial.device, BLOCKS * shape.block_size(), shape.blocks() / BLOCKS);
        let (locks, notes) = (device.zeroed(clusters)?, device.unwritten(clusters)?);
        let results = device.unwritten(shape.threads())?;
        trial.launch(tickets_in_cluster(&locks, &notes, &results), shape)?;
        for (index, rows) in results.to_vec()?.chunks(size).enumerate() {
            let column = |column: usize| Vec::from_iter(rows.iter().map(|row| row[column]));
            trial.compare_to_range("the tickets from a peer", 0..size, column(0));
            trial.compare_to_range("the tickets from the lock", 0..size, column(1));
            trial.compare("the note", &vec![token(index, 0); size], &column(2));
        }
    }
    Ok(())
}

fn reduce(trial: &mut Trial) -> Step {
    reduce_by::<2, 1>(trial)?;
    reduce_by::<3, 40>(trial)?;
    reduce_by::<8, 96>(trial)
}

fn reduce_by<const SIZE: usize, const THREADS: usize>(trial: &mut Trial) -> Step {
    let shape = Shape::new(in_clusters(trial, SIZE, &[[1; 3]])?[0].grid, THREADS);
    let shape = trial.admitted(shape)?;
    let random = |_| [trial.rng.u32(..) | 1, trial.rng.u32(..)];
    let mut expected = Vec::from_iter((0..shape.threads()).map(random));
    let maps = trial.device.upload(&expected)?;
    for cluster in expected.chunks_mut(SIZE * THREADS) {
        for _ in 0..ROUNDS {
            let all = cluster.iter().copied().fold([1, 0], compose);
            cluster.iter_mut().for_each(|map| *map = compose(*map, all));
        }
    }
    trial.launch(compose_in_cluster::<SIZE, THREADS>(&maps), shape)?;
    trial.compare(format_args!("the maps of {SIZE} blocks"), &expected, &maps.to_vec()?);
    Ok(())
}

fn bulk_copies(trial: &mut Trial) -> Step {
    let shape = trial.shape(Shape::new(trial.by_device(2, 264), 70))?;
    // Whole copies, each thing that keeps one from being so, and nothing at all.
    let whole = trial.by_device(160, STAGE);
    for [start, offset, len] in
        [[0, 0, whole], [16, 32, 16], [4, 0, 64], [0, 8, 64], [0, 0, 99], [0; 3]]
    {
        let size = start + shape.blocks() * TILES * len;
        let mut bytes = Vec::from_iter((0..size).map(|_| trial.rng.u8(..)));
        let data = trial.device.upload(&bytes)?;
        trial.launch(invert_in_bulk(data.slice(start..)?, len, offset), shape)?;
        bytes[start..].iter_mut().for_each(|byte| *byte = !*byte);
        trial.compare(
            format_args!("tiles of {len} from {start} to {offset}"),
            &bytes,
            &data.to_vec()?,
        );
    }
    Ok(())
}

fn chain(trial: &mut Trial) -> Step {
    let (device, shape) = (trial.device, trial.shape(Shape::new(trial.by_device(2, 16), 70))?);
    let mut expected = Vec::from_iter((0..shape.threads()).map(|_| trial.rng.u32(..)));
    let buffers = [device.upload(&expected)?, device.unwritten(expected.len())?];
    for step in 0..trial.by_device(4, 100) {
        let call = step_in_chain(&buffers[step % 2], &buffers[1 - step % 2], step as u32);
        trial.enqueue(device.launch(call).dependent(), shape)?;
        expected.reverse();
        expected.iter_mut().for_each(|it| *it = it.wrapping_mul(3).wrapping_add(step as u32));
    }
    trial.compare("the values", &expected, &buffers[0].to_vec()?);
    Ok(())
}
