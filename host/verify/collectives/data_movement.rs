//! Shuffles and votes in groups, compaction, appending and look-back.

use std::fmt::Debug;

use crate::verify::kernels::collectives::compose;
use crate::verify::kernels::collectives::data_movement::*;
use warpsync_kernels::collective::look_back_state;
use warpsync_kernels::{Call, Plain};

use super::{Shape, Step, Trial, awkward_shapes, random, random_map};
use crate::Buffer;

pub(super) fn groups(trial: &mut Trial) -> Step {
    let device = trial.device;
    for shape in awkward_shapes(trial)? {
        let values = random(trial, shape.threads(), |rng| [(); 3].map(|()| rng.u16(..)));
        let (spread, reach) = (trial.rng.u32(2..40), if trial.rng.bool() { 4 } else { 40 });
        let (keys, distance) =
            (random(trial, shape.threads(), |rng| rng.u32(..spread)), trial.rng.u32(..reach));
        let (inputs, results) =
            ((device.upload(&values)?, device.upload(&keys)?), device.unwritten(shape.threads())?);
        trial.launch(exchange_in_groups(&inputs.0, &inputs.1, distance, &results), shape)?;
        let results = results.to_vec()?;
        for (kind, (width, modulus)) in [(32, 1), (4, 1), (32, 3)].into_iter().enumerate() {
            for threads in super::groups(shape, width, |thread| keys[thread] % modulus) {
                let members: Vec<_> =
                    threads.iter().map(|&thread| (keys[thread], values[thread])).collect();
                let observed: Vec<_> =
                    threads.iter().map(|&thread| results[thread][kind]).collect();
                let expected: Vec<_> = (0..members.len())
                    .map(|rank| exchanged(&members, rank, distance as usize))
                    .collect();
                trial.compare(
                    format_args!("the group of threads {threads:?}"),
                    &expected,
                    &observed,
                );
            }
        }
    }
    Ok(())
}

fn exchanged(members: &[(u32, Odd)], rank: usize, distance: usize) -> Exchanged {
    let (key, own) = members[rank];
    let ranks = |holds: &dyn Fn(u32) -> bool| {
        members.iter().rev().fold(0_u32, |mask, member| mask << 1 | u32::from(holds(member.0)))
    };
    let (odd, size) = (ranks(&|key| key % 2 == 1), members.len() as u32);
    let from = |rank: usize| members.get(rank).map_or(own, |member| member.1);
    let mut sorted = members.to_vec();
    sorted.sort_by_key(|member| member.0);
    let (any, all) = (odd != 0, odd.count_ones() == size);
    Exchanged {
        votes: [
            rank as u32,
            size,
            odd,
            odd.count_ones(),
            any.into(),
            all.into(),
            ranks(&|other| other == key),
        ],
        values: [
            from(key as usize),
            from(rank.wrapping_sub(distance)),
            from(rank + distance),
            from(rank ^ distance),
            from(0),
            sorted[rank].1,
        ],
    }
}

pub(super) fn compact(trial: &mut Trial) -> Step {
    for shape in awkward_shapes(trial)? {
        // From none kept to all.
        let odd_in_four = trial.rng.u32(..=4);
        let draw =
            |rng: &mut fastrand::Rng| rng.u32(..) << 1 | u32::from(rng.u32(..4) < odd_in_four);
        let values = random(trial, shape.threads(), |rng| [draw(rng), draw(rng)]);
        let data = trial.device.upload(&values)?;
        trial.launch(compact_odd(&data), shape)?;
        let mut expected = Vec::new();
        for block in values.as_flattened().chunks(2 * shape.block_size()) {
            let odd = block.iter().copied().filter(|value| value % 2 == 1);
            expected.extend(odd.chain(std::iter::repeat(0)).take(block.len()));
        }
        trial.compare("the packed values", &expected, data.to_vec()?.as_flattened());
    }
    Ok(())
}

pub(super) fn append(trial: &mut Trial) -> Step {
    let device = trial.device;
    for shape in awkward_shapes(trial)? {
        // Half of the threads choose vector 0, which overflows, and a sixth choose vector 1.
        let choices = random(trial, shape.threads(), |rng| rng.u32(..6).saturating_sub(2));
        let capacity = shape.threads() / 3;
        let (outcomes, elements, pushes) =
            (device.upload(&choices)?, device.zeroed(2 * capacity)?, device.zeroed(2)?);
        trial.launch(append_ranks(&outcomes, &elements, &pushes), shape)?;
        let (outcomes, elements, pushes) =
            (outcomes.to_vec()?, elements.to_vec()?, pushes.to_vec()?);
        for half in 0..2 {
            let pushers = (0_u32..).zip(&choices).filter(|(_, choice)| **choice as usize == half);
            let mut got: Vec<_> =
                pushers.map(|(rank, _)| (outcomes[rank as usize], rank)).collect();
            got.sort_unstable();
            trial.compare("the counter", &[got.len() as u64], &pushes[half..=half]);
            let stored = &elements[half * capacity..][..capacity];
            let expected = got.iter().enumerate().map(|(index, &(_, rank))| {
                stored.get(index).map_or((REFUSED, rank), |&stored| (index as u32, stored))
            });
            trial.compare("the indices and their pushers", &expected.collect::<Vec<_>>(), &got);
        }
    }
    Ok(())
}

pub(super) fn look_back(trial: &mut Trial) -> Step {
    let shapes =
        [Shape::new(1, 32), Shape::new(100, 3), Shape::new([7, 5, 2], 45), Shape::new(300, 32)];
    let shapes = trial.shapes(shapes)?;
    // One state serves every launch, and is never cleared.
    let most = shapes.iter().map(|shape| shape.blocks()).max().unwrap_or(0);
    let state = trial.device.zeroed(look_back_state::<u64>(most))?;
    for shape in shapes {
        let totals = random(trial, shape.blocks(), |rng| rng.u64(..));
        scan_tiles(trial, shape, &state, &totals, u64::wrapping_add, |a, b, c| {
            look_back_sum(a, b, c)
        })?;
        let totals = random(trial, shape.blocks(), random_map);
        scan_tiles(trial, shape, &state, &totals, compose, |a, b, c| look_back_compose(a, b, c))?;
        // Even floats must match the loop bit for bit.
        let totals = random(trial, shape.blocks(), |rng| rng.f32() - 0.3);
        scan_tiles(
            trial,
            shape,
            &state,
            &totals,
            |a, b| a + b,
            |a, b, c| look_back_float(a, b, c),
        )?;
    }
    Ok(())
}

fn scan_tiles<T: Plain + Debug + PartialEq>(
    trial: &mut Trial,
    shape: Shape,
    state: &Buffer<u64>,
    totals: &[T],
    op: fn(T, T) -> T,
    kernel: for<'a> fn(&'a Buffer<T>, &'a Buffer<T>, &'a Buffer<u64>) -> Call<'a>,
) -> Step {
    let (input, prefixes) = (trial.device.upload(totals)?, trial.device.zeroed(totals.len())?);
    trial.launch(kernel(&input, &prefixes, state), shape)?;
    let mut expected = vec![T::zeroed()];
    let mut prefix = totals[0];
    for &total in &totals[1..] {
        expected.push(prefix);
        prefix = op(prefix, total);
    }
    trial.compare("the prefixes", &expected, &prefixes.to_vec()?);
    Ok(())
}

pub(super) fn in_place(trial: &mut Trial) -> Step {
    let long = trial.by_device(Shape::new(20, 3), Shape::new(20_000, 250));
    for shape in trial.shapes([Shape::new(80, 32), long])? {
        let mut expected = random(trial, shape.threads(), |rng| rng.u32(..));
        let data = trial.device.upload(&expected)?;
        let odd = Vec::from_iter(expected.iter().copied().filter(|value| value % 2 == 1));
        expected[..odd.len()].copy_from_slice(&odd);
        let state = trial.device.zeroed(look_back_state::<u32>(shape.blocks()))?;
        trial.launch(compact_in_place(&data, &state), shape)?;
        trial.compare("the odd values, and then the old ones", &expected, &data.to_vec()?);
    }
    Ok(())
}
