//! Each instance of two generic kernels, against the host's own loops.

use std::cmp::Reverse;
use std::fmt::Debug;

use warpsync_kernels::maths::{Float, bf16, f16};
use warpsync_kernels::{Mutex, Plain};

use super::{Case, Shape, Step, Trial};
use crate::verify::kernels::generic::*;

pub(super) const CASES: &[Case] = &[
    Case::new("generic-floats", |trial| {
        rows::<f16, 8>(trial)?;
        rows::<bf16, 3>(trial)?;
        rows::<f32, 4>(trial)?;
        rows::<f64, 1>(trial)
    }),
    Case::new("generic-structs", |trial| {
        offers::<u32, true, 32>(trial, |number| number.into())?;
        offers::<[u16; 4], false, 16>(trial, |number| [number / 8, 1, 2, number % 8])
    }),
];

fn rows<T: Float, const ITEMS: usize>(trial: &mut Trial) -> Step {
    const EPSILON: f64 = 0.25;
    let shape = trial.shape(trial.by_device(Shape::new(2, 40), Shape::new(132, 250)))?;
    let columns = (shape.block_size() * ITEMS - 1).max(1);
    // Small integers, so that each type holds them, and each sum of their squares is exact.
    let given = Vec::from_iter((0..shape.blocks() * columns).map(|_| trial.rng.i8(-20..20).into()));
    let cells = trial.device.upload(&Vec::from_iter(given.iter().copied().map(T::from_f64)))?;
    let extents = trial.device.zeroed(shape.blocks())?;
    let (matrix, epsilon) = (MatrixArgs { cells: &cells, columns }, T::Wide::from_f64(EPSILON));
    trial.launch(normalize_rows::<T, ITEMS>(matrix, epsilon, &extents), shape)?;

    let (mut scaled, mut measured) = (Vec::new(), Vec::new());
    for row in given.chunks(columns) {
        let mean = row.iter().map(|it| it * it).sum::<f64>() / columns as f64;
        scaled.extend(row.iter().map(|it| it / (mean + EPSILON).sqrt()));
        measured.extend([mean.sqrt(), row.iter().fold(0.0, |most, it| it.abs().max(most))]);
    }
    let wide = 4.0 * T::Wide::EPSILON.to_f64();
    let within =
        |share: f64| move |right: &f64, it: &f64| (right - it).abs() <= share * right.abs();
    let found = Vec::from_iter(cells.to_vec()?.into_iter().map(T::to_f64));
    trial.compare_by("cells", &scaled, &found, within(wide + T::EPSILON.to_f64() / 2.0));
    let found = extents.to_vec()?.into_iter().flat_map(|it| [it.typical, it.greatest]);
    trial.compare_by("extents", &measured, &Vec::from_iter(found.map(Float::to_f64)), within(wide));
    Ok(())
}

fn offers<V, const GREATEST: bool, const WARPS: usize>(
    trial: &mut Trial,
    value: fn(u16) -> V,
) -> Step
where
    V: Plain + Ord + Debug,
    Offer<V>: Plain,
{
    const LOCKS: usize = 5;
    let shape = trial.shape(trial.by_device(Shape::new(2, 40), Shape::new(132, 250)))?;
    let shape = Shape::new(shape.blocks(), shape.block_size().min(32 * WARPS));
    let given = Vec::from_iter(shape.ranks().map(|_| value(trial.rng.u16(..30))));
    let (start, ignored) =
        (Offer { value: value(15), thread: u32::MAX }, value(29 * u16::from(GREATEST)));
    let best = trial.device.upload(&[start; LOCKS].map(Mutex::new))?;
    let values = trial.device.upload(&given)?;
    trial.launch(best_offers::<V, GREATEST, WARPS>(&values, ignored, &best), shape)?;

    let expected = (0..LOCKS).map(|lock| {
        let all = (0..)
            .zip(&given)
            .skip(lock)
            .step_by(LOCKS)
            .map(|(thread, &value)| Offer { value, thread });
        let all = all.filter(|it| it.value != ignored).chain([start]);
        let best = match GREATEST {
            true => all.min_by_key(|it| Reverse(it.value)),
            false => all.min_by_key(|it| it.value),
        };
        best.unwrap_or(start)
    });
    let found = Vec::from_iter(best.to_vec()?.into_iter().map(Mutex::into_inner));
    trial.compare("the best offers", &Vec::from_iter(expected), &found);
    Ok(())
}
