//! The hash map: no change is lost, no key is there twice, and erased slots are used again.

use std::collections::BTreeMap;
use std::fmt::Debug;

use warpsync_kernels::{GlobalMap, Plain};

use super::{Case, Step, Trial};
use crate::verify::kernels::map::{KINDS, ONE, churn};
use crate::{Error, HashMap, Op};

pub(super) const CASES: &[Case] = &[
    Case::new("hash-map", in_kernels::<u32, 1>),
    Case::new("hash-map-wide", in_kernels::<u64, 3>),
    Case::new("hash-map-bulk", |trial| in_bulk::<u32>(trial).and_then(|()| in_bulk::<u64>(trial))),
];

/// The keys whose hashes are 0, 1, 2 and so on: they share a bucket, and two have a special one.
fn colliding<K: Plain, V: Plain>(len: usize) -> Vec<K> {
    let key = |hash: u64| GlobalMap::<K, V>::FORMAT.key(hash << 32).to_le_bytes();
    (0..len as u64).map(|hash| bytemuck::pod_read_unaligned(&key(hash)[..size_of::<K>()])).collect()
}

fn sorted<K: Plain + Ord, V: Plain>(map: &HashMap<K, V>) -> Step<Vec<(K, V)>> {
    let mut pairs = map.to_vec()?;
    pairs.sort_by_key(|(key, _)| *key);
    Ok(pairs)
}

/// The map has fewer slots than there are keys, so they take each other's.
fn in_kernels<K: Plain + Ord + Debug, const N: usize>(trial: &mut Trial) -> Step {
    let (device, shape, keys) = (trial.device, trial.full_load()?, colliding::<K, [u32; N]>(60));
    let (map, balances) = (device.hash_map::<K, [u32; N]>(1)?, device.zeroed(keys.len())?);
    let on_device = device.upload(&keys)?;
    let run = |trial: &mut Trial, steps: Vec<u32>| {
        let steps = device.upload(&steps)?;
        trial.launch(churn::<K, N>(&map, &on_device, &steps, &balances), shape)?;
        let counts = (0..).zip(&keys).zip(balances.to_vec()?).filter(|(_, count)| *count != 0);
        let expected = counts.map(|((number, &key), count)| (key, [count * ONE + number; N]));
        let found = sorted(&map)?;
        trial.compare("the pairs", &Vec::from_iter(BTreeMap::from_iter(expected)), &found);
        Step::Ok(found.len())
    };
    let len = shape.threads().min(trial.by_device(1000, 40_000));
    let hot = Vec::from_iter((0..len).map(|_| trial.rng.u32(..3) * KINDS));
    run(trial, hot)?;
    // Threads in a row tend to want the same key.
    let mut number = 0;
    let mixed = Vec::from_iter((0..len.max(200) * 3).map(|_| {
        number = if trial.rng.u32(..3) == 0 { trial.rng.u32(..60) } else { number };
        number * KINDS + trial.rng.u32(..KINDS)
    }));
    run(trial, mixed)?;
    let left = run(trial, (0..60).map(|number| number * KINDS + 2).collect())?;
    trial.check(left == 0, "keys are left after erasing all");
    let taken =
        run(trial, (0..len.max(16) as u32).map(|it| (40 + it / 3 % 16) * KINDS + 1).collect())?;
    trial.count("keys in erased slots", 16.min(len.max(16).div_ceil(3)), taken as u64);
    Ok(())
}

fn in_bulk<K: Plain + Ord + Debug + From<u32>>(trial: &mut Trial) -> Step {
    let (device, len) = (trial.device, trial.by_device(700_usize, 1_000_000));
    // Key `n` is about `1 / n` as common as the first.
    let skewed = |_| K::from(((len as f64).powf(trial.rng.f64()) as u32 - 1).wrapping_neg());
    let keys = Vec::from_iter((0..len).map(skewed));
    let values = Vec::from_iter((0..len).map(|_| trial.rng.u32(..)));
    let mut sums = BTreeMap::new();
    for (&key, &value) in keys.iter().zip(&values) {
        sums.entry(key).and_modify(|sum| *sum = value.wrapping_add(*sum)).or_insert(value);
    }
    let (input, terms) = (device.upload(&keys)?, device.upload(&values)?);

    // Too small a map has some keys, each with all its values.
    let mut map = device.hash_map::<K, u32>(8)?;
    match map.upsert(&input, &terms, Op::Sum) {
        Err(Error::MapFull { .. }) => {}
        other => trial.check(other.map(|()| false)?, "a full map gave no error"),
    }
    let some = sorted(&map)?;
    trial.check(some.len() >= 8, "a map refused keys within its capacity");
    trial.compare(
        "a full map",
        &Vec::from_iter(some.iter().map(|(key, _)| (*key, sums[key]))),
        &some,
    );
    map.resize(sums.len())?;
    trial.compare("the resized map", &some, &sorted(&map)?);

    map.erase(&input)?;
    map.upsert(&input, &terms, Op::Sum)?;
    trial.compare("the sums", &Vec::from_iter(sums.clone()), &sorted(&map)?);

    let erased = &keys[..len / 8];
    map.erase(input.slice(..erased.len())?)?;
    erased.iter().for_each(|key| _ = sums.remove(key));
    let (found, flags) = (device.unwritten(len)?, device.unwritten(len)?);
    map.find(&input, &found, &flags)?;
    let expected =
        Vec::from_iter(keys.iter().map(|key| sums.get(key).map_or((0, 0), |&sum| (sum, 1))));
    trial.compare(
        "what was found",
        &expected,
        &Vec::from_iter(found.to_vec()?.into_iter().zip(flags.to_vec()?)),
    );

    terms.fill(9)?;
    map.insert(&input, &terms)?;
    sums.extend(erased.iter().map(|&key| (key, 9)));
    trial.compare("the pairs after inserting", &Vec::from_iter(sums), &sorted(&map)?);
    Ok(())
}
