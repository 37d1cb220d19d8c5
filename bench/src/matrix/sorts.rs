//! Block sorts of keys, and of pairs with 32-bit values.

use std::ffi::c_char;

use anyhow::Result;
use fastrand::Rng;
use warpsync::cust::sys::CUstream;

use super::{Likeness, Modules, Trial};
use crate::harness::Bench;

unsafe extern "C" {
    fn cub_sort(
        shape: *const c_char,
        algorithm: u32,
        input: u64,
        output: u64,
        rounds: u32,
        blocks: u32,
        threads: u32,
        stream: CUstream,
    ) -> i32;
}

const KEYS: usize = 132 * 64 * 1024;
/// The input repeats after this many keys: a whole number of blocks in every shape.
const PERIOD: usize = 3 * 4096;

/// Threads and the items of each: for every type, and for 32-bit keys alone.
const SHAPES: [(usize, usize); 3] = [(128, 16), (256, 4), (384, 8)];
const MORE_SHAPES: [(usize, usize); 4] = [(128, 4), (256, 16), (512, 8), (1024, 4)];

pub(super) fn run(bench: &Bench, modules: &Modules) -> Result<()> {
    for (what, bits) in [("keys", 32), ("pairs", 32), ("keys", 64), ("pairs", 64)] {
        let more = MORE_SHAPES.into_iter().filter(|_| (what, bits) == ("keys", 32));
        let mut shapes: Vec<_> = SHAPES.into_iter().chain(more).collect();
        shapes.sort_unstable();
        if bench.wants_some("block-sort-") {
            measure(bench, modules, what, bits, &shapes)?;
        }
    }
    Ok(())
}

fn measure(
    bench: &Bench,
    modules: &Modules,
    what: &str,
    bits: usize,
    shapes: &[(usize, usize)],
) -> Result<()> {
    let (device, mut rng, mask) = (&bench.device, Rng::with_seed(1), u64::MAX >> (64 - bits));
    let pairs: Vec<(u64, u32)> = (0..PERIOD).map(|_| (rng.u64(..) & mask, rng.u32(..))).collect();
    // The words of the keys, and then those of any values.
    let parts = |pairs: &[(u64, u32)]| {
        let words =
            |&(key, _): &(u64, u32)| [key as u32, (key >> 32) as u32].into_iter().take(bits / 32);
        let values = (what == "pairs").then(|| pairs.iter().map(|pair| pair.1).collect());
        [pairs.iter().flat_map(words).collect()]
            .into_iter()
            .chain(values)
            .collect::<Vec<Vec<u32>>>()
    };
    let whole: Vec<_> = parts(&pairs).iter().map(|part| part.repeat(KEYS / PERIOD)).collect();
    let input = device.upload(&whole.concat())?;
    let output = device.zeroed(input.len())?;

    for &(threads, items) in shapes {
        let shape = format!("{what}-u{bits}-{threads}x{items}");
        for (mode, rounds) in [("", 4), ("once-", 1)] {
            let mut sorted = pairs.clone();
            for block in sorted.chunks_mut(threads * items) {
                (0..rounds).for_each(|_| sort_and_scramble(block, mask));
            }
            let upload = |part: &Vec<u32>| Ok((part.len() * (KEYS / PERIOD), device.upload(part)?));
            let trial = Trial {
                bench,
                modules,
                workload: &format!("block-sort-{mode}{shape}"),
                blocks: KEYS / (threads * items),
                threads,
                rounds,
                input: &input,
                output: &output,
                len: input.len(),
                expected: parts(&sorted).iter().map(upload).collect::<Result<_>>()?,
                likeness: Likeness::Equal,
            };
            trial.theirs(cub_sort, &shape)?;
            trial.ours("team", &format!("sort_{shape}").replace('-', "_"))?;
        }
    }
    Ok(())
}

fn sort_and_scramble(block: &mut [(u64, u32)], mask: u64) {
    block.sort_by_key(|pair| pair.0);
    for (place, (key, _)) in (0..).zip(block) {
        *key = key.wrapping_add(place).wrapping_mul(0x9E37_79B9_7F4A_7C15) & mask;
    }
}
