//! Structs of views and of locks, optional views, fields and vectors, against the host's own sums.

use std::fmt::Debug;

use crate::verify::kernels::signatures::*;
use warpsync_kernels::Plain;

use super::{Case, Shape, Step, Trial};
use crate::Buffer;

pub(super) const CASES: &[Case] = &[
    Case::new("signatures", bins),
    Case::new("vectors", vectors),
    Case::new("field-by-contents", field_by_contents),
];

const BINS: usize = 7;
const FACTOR: u8 = 3;
const SPARE_BYTES: u32 = 20;

fn bins(trial: &mut Trial) -> Step {
    let shape = trial.shape(trial.by_device(Shape::new(3, 40), Shape::new(132, 250)))?;
    let (device, threads) = (trial.device, shape.threads());
    for (enabled, has_weights) in [(true, false), (true, true), (false, true)] {
        let mut number = || trial.rng.u32(..16);
        let samples =
            Vec::from_iter((0..threads).map(|_| Sample { key: number(), weight: number() }));
        let weights = Vec::from_iter((0..threads).map(|_| number()));
        let buffers =
            (device.upload(&samples)?, device.upload(&weights)?, device.zeroed(BINS + 1)?);
        let (bins, spare) = (buffers.2.slice(1..)?, device.zeroed(1)?);
        let given = has_weights.then_some(&buffers.1 as _);
        let input = SamplesArgs { factor: FACTOR, samples: &buffers.0, enabled, weights: given };
        let job = JobArgs { input, bins: &bins };
        let call = bin_samples(has_weights, job, BINS, BINS, enabled.then_some(&spare));
        trial.run(device.launch(call).shared_bytes(SPARE_BYTES as usize), shape)?;

        let mut expected = [[0; 3]; BINS];
        let mut rewritten =
            Vec::from_iter(samples.iter().map(|sample| [sample.key, sample.weight]));
        for ([key, weight], given) in rewritten.iter_mut().zip(weights).filter(|_| enabled) {
            *weight = u32::from(FACTOR) * if has_weights { given } else { *weight };
            expected[*key as usize % BINS][*weight as usize % 2] += 1;
            expected[*key as usize % BINS][2] += *weight;
        }
        let found = bins.to_vec()?.into_iter().map(|Bin { counts: [even, odd], weight }| {
            [even.into_inner(), odd.into_inner(), weight.into_inner()]
        });
        trial.compare("bins", &expected, &Vec::from_iter(found));
        trial.compare("samples", &rewritten, bytemuck::cast_slice(&buffers.0.to_vec()?));
        let left = if has_weights { !SPARE_BYTES } else { SPARE_BYTES };
        trial.compare("spare memory", &[u32::from(enabled) * left], &spare.to_vec()?);
    }
    Ok(())
}

/// Each view starts `skip` elements into its buffer, and ends in part of a vector.
fn vectors(trial: &mut Trial) -> Step {
    const LEN: usize = 251;
    for skip in [0, 1, 2, 4, 16] {
        let bytes = trial.device.upload(&numbers::<u8>(LEN))?;
        let shorts = trial.device.upload(&numbers::<u16>(LEN))?;
        let words = trial.device.upload(&numbers::<u32>(LEN))?;
        let call =
            reverse_vectors(bytes.slice(skip..)?, shorts.slice(skip..)?, words.slice(skip..)?);
        trial.launch(call, Shape::new(2, 32))?;
        check_reversed(trial, &bytes, skip, 16, 16)?;
        check_reversed(trial, &shorts, skip, 6, 4)?;
        check_reversed(trial, &words, skip, 8, 16)?;
    }
    Ok(())
}

fn numbers<T: From<u8>>(len: usize) -> Vec<T> {
    (0..=u8::MAX).take(len).map(T::from).collect()
}

fn check_reversed<T: Plain + From<u8> + PartialEq + Debug>(
    trial: &mut Trial,
    buffer: &Buffer<T>,
    skip: usize,
    vector: usize,
    align: usize,
) -> Step {
    let mut expected = numbers(buffer.len());
    if (skip * size_of::<T>()).is_multiple_of(align) {
        expected[skip..].chunks_exact_mut(vector).for_each(<[T]>::reverse);
    }
    trial.compare(format_args!("vectors of {vector} from {skip}"), &expected, &buffer.to_vec()?);
    Ok(())
}

fn field_by_contents(trial: &mut Trial) -> Step {
    let (shape, rng) = (trial.shape(Shape::new(2, 40))?, &mut trial.rng);
    let shelf =
        |_| Shelf { next: rng.u32(1..=4), items: [(); 4].map(|()| rng.u32(1..1000)), spare: 0 };
    let mut expected = Vec::from_iter((0..shape.threads().div_ceil(2)).map(shelf));
    let shelves = trial.device.upload(&expected)?;
    for (index, shelf) in expected.iter_mut().enumerate() {
        shelf.items[shelf.next as usize - 1] *= 3;
        shelf.spare = (2 * index + 1 < shape.threads()).into();
    }
    trial.launch(triple_next_item(&shelves), shape)?;
    trial.compare("the shelves", &expected, &shelves.to_vec()?);
    Ok(())
}
