//! The block sorts, against the standard library's.

use crate::verify::kernels::collectives::sorts::*;

use super::{Shape, Step, Trial, awkward_shapes, random};

pub(super) fn by_radix(trial: &mut Trial) -> Step {
    let device = trial.device;
    for shape in awkward_shapes(trial)? {
        // Few distinct keys test stability, and many test the order.
        let distinct = if trial.rng.bool() { 5 } else { 5000 };
        let pool = random(trial, distinct, |rng| rng.i32(..));
        let keys =
            random(trial, shape.threads(), |rng| [(); PAIRS].map(|()| pool[rng.usize(..distinct)]));
        let values = random(trial, shape.threads(), |rng| [(); PAIRS].map(|()| rng.u32(..)));
        let (start, end) =
            if trial.rng.bool() { (0, 32) } else { (trial.rng.u32(..=16), trial.rng.u32(16..=32)) };
        let sorted = (device.upload(&keys)?, device.upload(&values)?);
        trial.launch(radix_sort_pairs(&sorted.0, &sorted.1, start, end), shape)?;

        let pairs = |keys: &[[i32; PAIRS]], values: &[[u32; PAIRS]]| -> Vec<(i32, u32)> {
            keys.concat().into_iter().zip(values.concat()).collect()
        };
        let bits = |pair: &(i32, u32)| ((i64::from(pair.0) + (1 << 31)) % (1 << end)) >> start;
        let mut expected = pairs(&keys, &values);
        expected.chunks_mut(PAIRS * shape.block_size()).for_each(|block| block.sort_by_key(bits));
        let observed = pairs(&sorted.0.to_vec()?, &sorted.1.to_vec()?);
        trial.compare(format_args!("pairs by bits {start}..{end}"), &expected, &observed);
        wide_pairs(trial, shape, distinct)?;
    }
    for shape in trial.shapes([17, 45, 96].map(|threads| Shape::new(1, threads)))? {
        let special = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::MIN_POSITIVE / 4.0];
        let draw = |rng: &mut fastrand::Rng| {
            special.get(rng.usize(..20)).copied().unwrap_or(rng.f64() - 0.5)
        };
        let keys = random(trial, shape.threads(), |rng| [draw(rng), draw(rng)]);
        let (sorted, mut expected) = (device.upload(&keys)?, keys.concat());
        trial.launch(radix_sort_floats(&sorted), shape)?;
        expected
            .chunks_mut(2 * shape.block_size())
            .for_each(|block| block.sort_by(|a, b| b.total_cmp(a)));
        let same = |a: &f64, b: &f64| a.to_bits() == b.to_bits();
        trial.compare_by("floats", &expected, sorted.to_vec()?.as_flattened(), same);
    }
    Ok(())
}

/// Each value is the place that its key came from.
fn wide_pairs(trial: &mut Trial, shape: Shape, distinct: usize) -> Step {
    let pool = random(trial, distinct, |rng| rng.i64(..));
    let keys = random(trial, shape.threads(), |rng| [(); 2].map(|()| pool[rng.usize(..distinct)]));
    let places: Vec<_> = (0..keys.len() as u32).map(|rank| [2 * rank, 2 * rank + 1]).collect();
    let sorted = (trial.device.upload(&keys)?, trial.device.upload(&places)?);
    trial.launch(radix_sort_wide_pairs(&sorted.0, &sorted.1), shape)?;

    let mut expected: Vec<(i64, u32)> = keys.concat().into_iter().zip(0..).collect();
    expected.chunks_mut(2 * shape.block_size()).for_each(<[_]>::sort_unstable);
    let (keys, places) = (sorted.0.to_vec()?.concat(), sorted.1.to_vec()?.concat());
    trial.compare("wide pairs", &expected, &Vec::from_iter(keys.into_iter().zip(places)));
    Ok(())
}

pub(super) fn by_comparison(trial: &mut Trial) -> Step {
    let device = trial.device;
    let shapes = awkward_shapes(trial)?;
    for (shape, lens) in shapes.into_iter().flat_map(|shape| [(shape, 0..4), (shape, 4..300)]) {
        let len = trial.rng.usize(lens);
        let keys = random(trial, shape.blocks() * len, |rng| rng.u32(..200));
        let (sorted, places) = (device.upload(&keys)?, device.unwritten(keys.len())?);
        trial.launch(sort_slices(&sorted, &places), shape)?;
        let (ascending, places) = (sorted.to_vec()?, places.to_vec()?);
        trial.launch(sort_slices_in_a_warp(&sorted), shape)?;
        let descending = sorted.to_vec()?;

        for block in 0..shape.blocks() {
            let share = |all: &[u32]| all[block * len..][..len].to_vec();
            let mut expected: Vec<(u32, u32)> = share(&keys).into_iter().zip(0..).collect();
            expected.sort_unstable();
            let mut observed: Vec<_> = share(&ascending).into_iter().zip(share(&places)).collect();
            // Equal keys may come in any order.
            observed.chunk_by_mut(|a, b| a.0 == b.0).for_each(<[_]>::sort_unstable);
            trial.compare("the pairs", &expected, &observed);
            let expected: Vec<u32> = expected.iter().rev().map(|pair| pair.0).collect();
            trial.compare("the keys, sorted by one warp", &expected, &share(&descending));
        }
    }
    Ok(())
}
