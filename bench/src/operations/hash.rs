//! The hash map, half full of `u32` keys and values. Each row makes 2^26 calls.

use anyhow::{Result, ensure};
use warpsync::{Buffer, HashMap, Op, Operation, Order};
use warpsync_bench_kernels::operations::{ADD, count_misfound, words};

use super::{beside_a_copy, everywhere, generated, require_none};
use crate::harness::Bench;
use crate::raw::{Peers, peers};

const LEN: usize = 1 << 26;

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.wants_some("hash-") {
        return Ok(());
    }
    let peers = peers!(bench, "hash");
    for power in [20, 26] {
        insert_and_find(&peers, power)?;
    }
    upsert(&peers, "hash-upsert-hot-256", words::DRAWN, 256)?;
    upsert(&peers, "hash-upsert-hot-zipf", words::ZIPF, 1 << 20)
}

/// Launches a peer with a thread for each call.
fn launch(
    peers: &Peers,
    kernel: &str,
    slots: &Buffer<u64>,
    streams: [&Buffer<u32>; 2],
) -> Result<()> {
    let [first, second] = streams.map(|stream| stream.as_slice().address());
    let arguments = [slots.as_slice().address(), slots.len() as u64, first, second].map(u128::from);
    ensure!(streams.iter().all(|stream| stream.len() == LEN), "a stream is too short");
    // SAFETY: these are the parameters of every kernel of the module, and the streams were checked.
    unsafe { peers.launch(kernel, [LEN as u32 / 256, 256], &arguments) }
}

fn insert_and_find(peers: &Peers, power: u32) -> Result<()> {
    let (bench, device, len) = (peers.bench, &peers.bench.device, 1 << power);
    let (keys, numbers) =
        (generated(bench, len, words::EVEN, 0)?, generated(bench, len, words::COUNTING, 0)?);
    let (map, slots): (HashMap<u32, u32>, _) =
        (device.hash_map(len)?, device.zeroed::<u64>(2 * len)?);
    let wanted = generated(bench, LEN, words::DRAWN, len)?;
    let (values, found) = (device.unwritten(LEN)?, device.unwritten(LEN)?);
    let are_right = |keys: &Buffer<u32>| {
        require_none(bench, |wrong| everywhere(bench, count_misfound(keys, &values, wrong)))
    };

    if len == LEN {
        let (workload, ours) = ("hash-insert-large", || Ok(map.insert(&keys, &numbers)?));
        let check =
            || map.find(&keys, &values, &found).map_err(Into::into).and_then(|()| are_right(&keys));
        bench.measure(workload, "warpsync", || Ok(map.clear()?), ours, check)?;
        let check = || {
            ensure!(
                device.reduce(&slots, 0, Op::Sum)? as u32 as usize == LEN,
                "an atomic was lost"
            );
            Ok(())
        };
        let limit = || launch(peers, "add_to_one", &slots, [&keys, &numbers]);
        bench.measure(workload, "limit", || Ok(slots.clear()?), limit, check)?;
        // The pairs are read, and the table is read and written.
        beside_a_copy(bench, workload, 8 * LEN + 2 * 8 * slots.len())?;
    }

    let (workload, reset) = (format!("hash-find-2^{power}"), || Ok(values.clear()?));
    map.insert(&keys, &numbers).and(slots.clear())?;
    bench.measure(
        &workload,
        "warpsync",
        reset,
        || Ok(map.find(&wanted, &values, &found)?),
        || are_right(&wanted),
    )?;
    let check = || super::require_equal(bench, values.as_slice(), &wanted);
    bench.measure(
        &workload,
        "limit",
        reset,
        || launch(peers, "load_one", &slots, [&wanted, &values]),
        check,
    )?;
    // Each call reads a key and a slot, and writes a value.
    beside_a_copy(bench, &workload, 16 * LEN)
}

/// With a merge of the user's, beside a table that is only able to add.
fn upsert(peers: &Peers, workload: &str, kind: u32, distinct: usize) -> Result<()> {
    let (bench, device) = (peers.bench, &peers.bench.device);
    if !bench.wants(workload, "") {
        return Ok(());
    }
    let (keys, values) =
        (generated(bench, LEN, kind, distinct)?, generated(bench, LEN, words::COUNTING, 0)?);
    // The other rows check these two operations.
    let [sorted, moved, unique, totals] = [(); 4].map(|()| device.unwritten::<u32>(LEN));
    let (sorted, moved, unique, totals) = (sorted?, moved?, unique?, totals?);
    device.sort_pairs(&keys, &values, &sorted, &moved, Order::ascending())?;
    let len = device.reduce_by_key(&sorted, &moved, &unique, &totals, Op::Sum)?;
    let sums = Vec::from_iter(
        unique.slice(..len)?.to_vec()?.into_iter().zip(totals.slice(..len)?.to_vec()?),
    );
    let check = |mut pairs: Vec<(u32, u32)>| {
        pairs.sort_unstable();
        ensure!(pairs == sums, "the table differs from a sort and a sum by key");
        Ok(())
    };
    let (map, slots) = (device.hash_map(distinct)?, device.zeroed::<u64>(2 * distinct)?);
    // SAFETY: `PTX` has this operator's kernels, and it only computes.
    let add = unsafe { Operation::new(ADD, &crate::PTX) };
    let ours = || Ok(map.upsert(&keys, &values, add)?);
    bench.measure_up_to(
        5,
        workload,
        "warpsync",
        || Ok(map.clear()?),
        ours,
        || check(map.to_vec()?),
    )?;
    let pair = |slot: u64| (slot != 0).then_some((!(slot as u32), (slot >> 32) as u32));
    let listed = || check(slots.to_vec()?.into_iter().filter_map(pair).collect());
    let theirs = || launch(peers, "add_to_table", &slots, [&keys, &values]);
    bench.measure_up_to(5, workload, "lock-free-table", || Ok(slots.clear()?), theirs, listed)?;
    beside_a_copy(bench, workload, 8 * LEN)
}
