//! Reductions, scans and selections.

use super::{Step, Trial, front, ready, stretches};
use crate::verify::kernels::operations::{EXTEND, Stretch, WEIGHS, extend};
use crate::{Error, Op};

pub(super) fn of_numbers(trial: &mut Trial) -> Step {
    let device = trial.device;
    let longest = if device.is_simulator() { 30_001 } else { 3_000_001 };
    for len in [0, 1, 1000, longest] {
        let values = Vec::from_iter((0..len).map(|_| trial.rng.i32(..)));
        let (input, output) = (device.upload(&values)?, device.unwritten(len)?);

        let greatest = values.iter().fold(-7, |greatest, &value| value.max(greatest));
        trial.compare("the maximum", &[greatest], &[device.reduce(&input, -7, Op::Max)?]);

        device.exclusive_scan(&input, &output, 5, Op::Sum)?;
        let before = |sum: &mut i32, &value| Some(std::mem::replace(sum, sum.wrapping_add(value)));
        trial.compare(
            "the scan",
            &values.iter().scan(5, before).collect::<Vec<_>>(),
            &output.to_vec()?,
        );

        let flags: Vec<u8> = values.iter().map(|&value| (value > 0).into()).collect();
        let count = device.select(&input, &device.upload(&flags)?, &output)?;
        let positive: Vec<i32> = values.into_iter().filter(|&value| value > 0).collect();
        trial.compare("the selection", &positive, &front(&output, count)?);
    }
    Ok(())
}

/// With an operator that has no identity and does not commute, and a length on the device.
pub(super) fn of_stretches(trial: &mut Trial) -> Step {
    let (device, op) = (trial.device, ready(EXTEND));
    let first = Stretch { start: 0, end: 1, weight: 5 };
    for len in [0, 33, trial.by_device(2500, 3_000_001)] {
        let all = stretches(trial, len + trial.by_device(40, 5000));
        let (buffer, count) = (device.upload(&all)?, device.upload(&[len as u64])?);
        let (input, output) = (buffer.up_to(&count), device.unwritten(all.len())?);
        let through = |total: &mut Stretch, &next| {
            *total = extend(*total, next);
            Some(*total)
        };
        let totals =
            Vec::from_iter([first].into_iter().chain(all[..len].iter().scan(first, through)));

        trial.compare("the total", &totals[len..], &[device.reduce(input, first, op)?]);
        device.exclusive_scan(input, &output, first, op)?;
        trial.compare("the exclusive scan", &totals[..len], &front(&output, len)?);

        let least = trial.rng.i32(..0);
        let kept = Vec::from_iter(all[..len].iter().copied().filter(|it| it.weight >= least));
        let count = device.select(input, (ready(WEIGHS), least), &output)?;
        trial.compare("the selection", &kept, &front(&output, count)?);
        let flags = Vec::from_iter(all.iter().map(|it| u8::from(it.weight >= least)));
        output.clear()?;
        let count = device.select(input, &device.upload(&flags)?, &output)?;
        trial.compare("the selection by flags", &kept, &front(&output, count)?);

        device.inclusive_scan(input, &buffer, op)?;
        let alone =
            |total: &Stretch| Stretch { start: 1, weight: total.weight.wrapping_sub(5), ..*total };
        let expected =
            Vec::from_iter(totals[1..].iter().map(alone).chain(all[len..].iter().copied()));
        trial.compare("the scan in place", &expected, &buffer.to_vec()?);
    }
    Ok(())
}

/// Offsets from 0 to `len`: of crowds of empty segments, of short ones, and of some of any length.
fn awkward_offsets(trial: &mut Trial, len: usize) -> Vec<usize> {
    let mut offsets = vec![0];
    while offsets[offsets.len() - 1] < len {
        let (longest, repeats) = match trial.rng.u32(..8) {
            0 => (0, 70),
            1..=4 => (1 << trial.rng.u32(..6), 20),
            _ => (len >> trial.rng.u32(1..8), 1),
        };
        for _ in 0..trial.rng.usize(1..=repeats) {
            let end =
                offsets[offsets.len() - 1] + trial.rng.usize(..=longest + usize::from(longest > 0));
            // Ends at the edges of a warp's share are the delicate ones.
            offsets.push(len.min(if longest > 100 { end.next_multiple_of(32) } else { end }));
        }
    }
    offsets
}

pub(super) fn in_segments(trial: &mut Trial) -> Step {
    let (device, len) = (trial.device, trial.by_device(9000, 5_000_000));
    let all = stretches(trial, len + 9);
    let mut offsets =
        Vec::from_iter(awkward_offsets(trial, len).into_iter().map(|it| it as u32 + 5));
    let (input, output) = (device.upload(&all)?, device.unwritten(offsets.len() - 1)?);
    // It is next to no element, so a total is right if it has the right end and weight.
    let first = Stretch { start: 7, end: 0, weight: 5 };
    let totals = offsets.windows(2).map(|ends| {
        let own = all[ends[0] as usize..ends[1] as usize].iter().copied().reduce(extend);
        own.map_or(first, |own| extend(first, own))
    });
    device.segmented_reduce(&input, &device.upload(&offsets)?, &output, first, ready(EXTEND))?;
    trial.compare("the totals", &Vec::from_iter(totals), &output.to_vec()?);

    let wrong = trial.rng.usize(1..offsets.len());
    offsets[wrong] = if trial.rng.bool() { 0 } else { u32::MAX };
    let (input, output) = (device.zeroed::<u32>(all.len())?, device.unwritten(output.len())?);
    device.segmented_reduce(&input, &device.upload(&offsets)?, &output, 0, Op::Sum)?;
    match device.synchronize() {
        Err(Error::InvalidSegment { segment, .. }) => {
            trial.check(
                (wrong - 1..=wrong).contains(&(segment as usize)),
                "another segment was named",
            );
        }
        other => trial.check(other.map(|()| false)?, "a wrong offset was not refused"),
    }
    Ok(())
}

pub(super) fn by_key(trial: &mut Trial) -> Step {
    let device = trial.device;
    // The longest is a whole number of tiles.
    for len in [0, 300, trial.by_device(3 << 11, 1 << 22)] {
        let (values, mut keys, mut runs) = (stretches(trial, len), Vec::new(), Vec::new());
        for ends in awkward_offsets(trial, len).windows(2).filter(|ends| ends[0] < ends[1]) {
            // Neighbours differ in one half only.
            let key = keys.last().unwrap_or(&0_u64) ^ 1 << trial.rng.u32(..64);
            keys.resize(ends[1], key);
            runs.extend(
                values[ends[0]..ends[1]].iter().copied().reduce(extend).map(|it| (key, it)),
            );
        }
        let (keys, values) = (device.upload(&keys)?, device.upload(&values)?);
        let (unique, totals) = (device.unwritten(runs.len())?, device.unwritten(runs.len())?);
        let count = device.reduce_by_key(&keys, &values, &unique, &totals, ready(EXTEND))?;
        let found = front(&unique, count)?.into_iter().zip(front(&totals, count)?);
        trial.compare("the runs", &runs, &Vec::from_iter(found));
    }
    Ok(())
}
