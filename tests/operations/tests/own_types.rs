//! Every operation on each sample type, at any alignment and with the length on the device.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fastrand::Rng;
use warpsync::{Device, Order, Result};
use warpsync_kernels::items::{set_word, word_of};
use warpsync_operations_kernels::{Sample, join, key};

use crate::{Padded, devices, random, ready};

/// Offsets from 0 to `len`, of segments that are empty, short or long.
fn offsets(rng: &mut Rng, len: usize) -> Vec<usize> {
    let (mut offsets, longest) = (vec![0], rng.u32(1..=len.max(2).ilog2()));
    while let Some(&last) = offsets.last().filter(|&&last| last < len) {
        let most = 1 << rng.u32(..=longest);
        offsets.push(len.min(last + rng.usize(..=most)));
    }
    offsets
}

fn check<T: Sample>(device: &Device, len: usize) -> Result<()> {
    let (rng, op) = (&mut Rng::with_seed(len as u64), ready(T::JOIN));
    let (room, what) = (len + rng.usize(..3), |name| format!("{name} of {len} on {device}"));
    let (all, first, stale) = (random::<T>(rng, room), random::<T>(rng, 1)[0], random(rng, room));
    let (source, output) = (Padded::new(device, rng, &all)?, Padded::new(device, rng, &stale)?);
    let (count, values) = (device.upload(&[len as u64])?, &all[..len]);
    let input = source.slice().up_to(&count);

    let mut totals = vec![first];
    values.iter().for_each(|&next| totals.push(join(totals[totals.len() - 1], next)));
    assert_eq!(device.reduce(input, first, op)?, totals[len], "{}", what("reduce"));
    device.exclusive_scan(input, output.slice(), first, op)?;
    output.assert_front(&totals[..len], &what("scan"))?;

    let kept = Vec::from_iter(values.iter().copied().filter(|&it| key(it) >= -40));
    assert_eq!(device.select(input, (ready(T::AT_LEAST), -40), output.slice())?, kept.len());
    output.assert_front(&kept, &what("select"))?;
    let flags = Vec::from_iter(all.iter().map(|&it| u8::from(key(it) >= -40)));
    let flags = Padded::new(device, rng, &flags)?;
    assert_eq!(device.select(input, flags.slice(), output.slice())?, kept.len());
    output.assert_front(&kept, &what("select by flags"))?;

    let mut sorted = values.to_vec();
    sorted.sort_by_key(|&it| Reverse(key(it)));
    device.sort(input, output.slice(), Order::descending_by(ready(T::KEY)))?;
    output.assert_front(&sorted, &what("sort"))?;

    let ends = offsets(rng, len);
    let segments = || ends.windows(2).map(|ends| &values[ends[0]..ends[1]]);
    let totals = Vec::from_iter(segments().map(|it| it.iter().copied().fold(first, join)));
    let each = Padded::new(device, rng, &vec![first; totals.len()])?;
    let ends_there = device.upload(&Vec::from_iter(ends.iter().map(|&end| end as u64)))?;
    device.segmented_reduce(input, &ends_there, each.slice(), first, op)?;
    each.assert_front(&totals, &what("segmented reduce"))?;

    // Keys of the same type, of which neighbours differ in one bit.
    let (mut keys, mut unique, mut totals, mut key) = (Vec::new(), Vec::new(), Vec::new(), first);
    for run in segments().filter(|run| !run.is_empty()) {
        bytemuck::bytes_of_mut(&mut key)[rng.usize(..size_of::<T>())] ^= 1 << rng.u32(..8);
        keys.resize(keys.len() + run.len(), key);
        unique.push(key);
        totals.extend(run.iter().copied().reduce(join));
    }
    keys.resize(room, key);
    let (keys, heads) = (Padded::new(device, rng, &keys)?, Padded::new(device, rng, &stale)?);
    let keys = keys.slice().up_to(&count);
    let runs = device.reduce_by_key(keys, source.slice(), heads.slice(), output.slice(), op)?;
    assert_eq!(runs, unique.len(), "{}", what("the runs"));
    heads.assert_front(&unique, &what("the keys"))?;
    output.assert_front(&totals, &what("reduce by key"))?;
    source.assert_front(&[], &what("the input"))
}

fn check_map<T: Sample, K: warpsync_kernels::Plain + Ord + From<u32>>(
    device: &Device,
    len: usize,
) -> Result<()> {
    let (rng, mut expected) = (&mut Rng::with_seed(3), BTreeMap::new());
    let keys = Vec::from_iter((0..len).map(|_| K::from(rng.u32(..len as u32) >> rng.u32(..12))));
    let mut values = random::<T>(rng, len);
    for (&key, value) in keys.iter().zip(&mut values) {
        // With these bits alike, the operator commutes.
        let word = word_of(value, 0) | 0xc3;
        set_word(value, 0, word);
        expected.entry(key).and_modify(|old| *old = join(*old, *value)).or_insert(*value);
    }
    let (map, there) = (device.hash_map(expected.len())?, Padded::new(device, rng, &keys)?);
    let (values, found) = (Padded::new(device, rng, &values)?, device.unwritten(len)?);
    map.upsert(there.slice(), values.slice(), ready(T::JOIN))?;
    map.insert(there.slice(), values.slice())?;
    assert!(BTreeMap::from_iter(map.to_vec()?) == expected, "the pairs on {device}");
    assert_eq!(map.count()?, expected.len());
    map.erase(there.slice().slice(..3)?)?;
    keys[..3].iter().for_each(|key| _ = expected.remove(key));
    map.find(there.slice(), values.slice(), &found)?;
    assert!(
        found.to_vec()?.into_iter().eq(keys.iter().map(|key| expected.contains_key(key).into()))
    );
    let value = |key| expected.get(key).copied().unwrap_or(T::zeroed());
    values.assert_front(&Vec::from_iter(keys.iter().map(value)), "what was found")
}

macro_rules! tests {
    ($($test:ident: $type:ty;)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            for device in devices() {
                let bytes: &[usize] = if device.is_simulator() { &[] } else { &[1 << 19, 1 << 22, 1 << 25] };
                let long = [70_000].iter().chain(bytes).map(|bytes| bytes / size_of::<$type>().max(4) + 1);
                [0, 1, 256].into_iter().chain(long).try_for_each(|len| check::<$type>(&device, len))?;
                let len = if device.is_simulator() { 200 } else { 300_000 };
                check_map::<$type, u32>(&device, len)?;
                check_map::<$type, u64>(&device, len)?;
            }
            Ok(())
        }
    )*};
}

tests! {
    of_1_byte: u8;
    of_6_bytes: [u16; 3];
    of_20_bytes: [u32; 5];
    of_128_bytes: [u64; 16];
}
