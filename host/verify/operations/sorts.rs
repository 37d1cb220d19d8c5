//! The device-wide sorts.

use std::cmp::Reverse;

use super::{Step, Trial, front, ready, stretches};
use crate::Order;
use crate::verify::kernels::operations::LOW_WEIGHT;

/// Keys whose digits are even, or mostly alike, or the same in all, in stretches of any length.
fn awkward_keys(trial: &mut Trial, len: usize, mask: u64) -> Vec<u64> {
    let mut keys = Vec::new();
    while keys.len() < len {
        let (base, varying) =
            (trial.rng.u64(..), [0, 0x0101_0101_0101_0101, !0, !0][trial.rng.usize(..4)]);
        let run = trial.rng.usize(..=len / 8);
        keys.extend((0..=run).map(|_| (base ^ trial.rng.u64(..) & varying) & mask));
    }
    keys[..len].to_vec()
}

pub(super) fn of_keys(trial: &mut Trial) -> Step {
    let device = trial.device;
    // Two passes are left out of the longest on the simulator, and one of the shortest.
    let (longest, mask) = trial.by_device((4500, 0xff00_00ff), (5_000_003, !0));
    for (len, mask) in [(0, 0), (70, 0xffff_00ff), (longest, mask)] {
        let mut bits =
            Vec::from_iter(awkward_keys(trial, len, mask).into_iter().map(|it| it as u32));
        let keys = device.upload(bytemuck::cast_slice::<u32, f32>(&bits))?;
        device.sort(&keys, &keys, Order::ascending())?;
        bits.sort_unstable_by(|a, b| f32::from_bits(*a).total_cmp(&f32::from_bits(*b)));
        trial.compare("the floats' bits", &bits, bytemuck::cast_slice(&keys.to_vec()?));
    }
    Ok(())
}

pub(super) fn of_pairs(trial: &mut Trial) -> Step {
    let (device, len) = (trial.device, trial.by_device(4300, 3_000_001));
    let keys = Vec::from_iter(awkward_keys(trial, len, !0).into_iter().map(u64::cast_signed));
    let mut places = Vec::from_iter(0..len as u32);
    let (input, values) = (device.upload(&keys)?, device.upload(&places)?);
    let (sorted, moved) = (device.unwritten(len)?, device.unwritten(len)?);
    let first = trial.by_device(58, 21);
    device.sort_pairs(&input, &values, &sorted, &moved, Order::descending().bits(first..64))?;
    places.sort_by_key(|&place| Reverse(keys[place as usize] >> first));
    trial.compare("the values", &places, &moved.to_vec()?);
    let expected = Vec::from_iter(places.iter().map(|&place| keys[place as usize]));
    trial.compare("the keys", &expected, &sorted.to_vec()?);

    // Structs, by a key of our own, in place, and as many as the device says.
    let len = trial.by_device(200, 1_000_001);
    let mut all = stretches(trial, len + 50);
    let (buffer, count) = (device.upload(&all)?, device.upload(&[len as u64])?);
    device.sort(buffer.up_to(&count), &buffer, Order::ascending_by(ready(LOW_WEIGHT)))?;
    all[..len].sort_by_key(|stretch| stretch.weight as i8);
    trial.compare("the structs", &all, &front(&buffer, all.len())?);
    Ok(())
}
