//! Reduce and scan in every form.

use std::fmt::Debug;

use crate::verify::kernels::collectives::compose;
use crate::verify::kernels::collectives::reduce_scan::*;
use warpsync_kernels::{Call, Plain};

use super::oracle::expected_forms;
use super::{Shape, Step, Trial, awkward_shapes, groups, random, random_map};
use crate::Buffer;

/// A type with an operator.
struct Algebra<T> {
    draw: fn(&mut fastrand::Rng) -> T,
    op: fn(T, T) -> T,
    agree: fn(T, T) -> bool,
}

const SUM: Algebra<u32> =
    Algebra { draw: |rng| rng.u32(..), op: u32::wrapping_add, agree: |a, b| a == b };
const WIDE_SUM: Algebra<u64> =
    Algebra { draw: |rng| rng.u64(..), op: u64::wrapping_add, agree: |a, b| a == b };
const MAX: Algebra<i32> = Algebra { draw: |rng| rng.i32(..), op: i32::max, agree: |a, b| a == b };
const MAPS: Algebra<[u32; 2]> = Algebra { draw: random_map, op: compose, agree: |a, b| a == b };
const FLOATS: Algebra<f32> = Algebra {
    draw: |rng| rng.f32() + 0.5,
    op: |a, b| a + b,
    agree: |a, b| (a - b).abs() <= 2e-5 * a,
};

/// Which threads work together.
#[derive(Clone, Copy)]
enum Grouping {
    Runs(usize),
    /// Runs in which a random number of threads count.
    FirstOf(usize),
    /// The lanes of a warp whose keys are 0, and the others.
    Partitions,
}

type Kernel<T> =
    for<'a> fn(&'a Buffer<Items<T>>, &'a Buffer<u32>, T, u32, &'a Buffer<[T; RESULTS]>) -> Call<'a>;

/// Calls [`check`] with a kernel's name, and a closure that fixes its argument types.
macro_rules! check {
    ($trial:expr, $shape:expr, $kernel:ident, $algebra:expr, $grouping:expr) => {
        let kernel: Kernel<_> = |a, b, c, d, e| $kernel(a, b, c, d, e);
        check($trial, $shape, (stringify!($kernel), kernel), $algebra, $grouping)?;
    };
}

pub(super) fn in_warps(trial: &mut Trial) -> Step {
    for shape in awkward_shapes(trial)? {
        check!(trial, shape, forms_warp_sum, SUM, Grouping::Runs(32));
        check!(trial, shape, forms_warp_compose, MAPS, Grouping::Runs(32));
        check!(trial, shape, forms_first_lanes_max, MAX, Grouping::FirstOf(32));
        check!(trial, shape, forms_tile_float, FLOATS, Grouping::Runs(8));
        check!(trial, shape, forms_partition_compose, MAPS, Grouping::Partitions);
    }
    Ok(())
}

pub(super) fn in_blocks(trial: &mut Trial) -> Step {
    for shape in awkward_shapes(trial)? {
        let size = shape.block_size();
        check!(trial, shape, forms_block_sum, SUM, Grouping::Runs(size));
        check!(trial, shape, forms_block_float, FLOATS, Grouping::Runs(size));
        check!(trial, shape, forms_raking_compose, MAPS, Grouping::Runs(size));
        check!(trial, shape, forms_block_wide_sum, WIDE_SUM, Grouping::Runs(size));
        check!(trial, shape, forms_first_threads_compose, MAPS, Grouping::FirstOf(size));
        if shape.block == EXACT_THREADS.into() {
            check!(trial, shape, forms_exact_compose, MAPS, Grouping::Runs(size));
        }
    }
    Ok(())
}

fn check<T: Plain + Debug>(
    trial: &mut Trial,
    shape: Shape,
    (name, kernel): (&str, Kernel<T>),
    Algebra { draw, op, agree }: Algebra<T>,
    grouping: Grouping,
) -> Step {
    let items = random(trial, shape.threads(), |rng| [draw(rng), draw(rng)]);
    // Segments of a few threads, or of several warps.
    let spacing = if trial.rng.bool() { 4 } else { 70 };
    let marks =
        random(trial, shape.threads(), |rng| 2 * rng.u32(..3) + u32::from(rng.u32(..spacing) == 0));
    let initial = draw(&mut trial.rng);
    let (groups, count) = match grouping {
        Grouping::Runs(width) => (groups(shape, width, |_| 0), width),
        Grouping::FirstOf(width) => (groups(shape, width, |_| 0), trial.rng.usize(1..=width + 1)),
        Grouping::Partitions => (groups(shape, 32, |thread| (marks[thread] / 2).min(1)), 32),
    };

    let device = trial.device;
    let (inputs, results) =
        ((device.upload(&items)?, device.upload(&marks)?), device.unwritten(shape.threads())?);
    trial.launch(kernel(&inputs.0, &inputs.1, initial, count as u32, &results), shape)?;
    let results = results.to_vec()?;

    for threads in groups {
        let members: Vec<_> =
            threads.iter().map(|&thread| (items[thread], marks[thread] & HEAD != 0)).collect();
        for (thread, expected) in
            threads.into_iter().zip(expected_forms(&members, count, initial, op))
        {
            let what = format_args!("{name} with a count of {count}, thread {thread}");
            trial.compare_by(what, &expected, &results[thread], |&a, &b| agree(a, b));
        }
    }
    Ok(())
}
