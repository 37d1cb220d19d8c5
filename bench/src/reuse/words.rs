//! The word count example's table, on text whose words follow Zipf's law as real text's do.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::{Result, ensure};
use warpsync_bench_kernels::top::{MAX_TOP, find_top};
use warpsync_bench_kernels::word_table::count_words;

use crate::PTX;
use crate::harness::Bench;
use crate::raw::peers;

const WORKLOAD: &str = "word-count";
const WORDS: u32 = 500_000;
const VOCABULARY: u32 = 50_000;
/// What the example chooses.
const BUCKETS: u32 = 2 * WORDS;

/// A peer's: its key, and its count above the complement of the word's first number.
type Bucket = [u64; 2];

unsafe extern "C" {
    fn peer_count_words_on_cpu(
        bytes: *const u8,
        starts: *const u32,
        words: u32,
        table: *mut u64,
        buckets: u32,
    );
}

/// The word of rank `r` has a share in proportion to `1 / r`, and rarer words are longer.
fn skewed_text() -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut total, mut vocabulary) = (0.0, Vec::new());
    for rank in 1..=VOCABULARY {
        total += 1.0 / f64::from(rank);
        let letters = 2 + rank.ilog(3) + random.u32(0..2);
        vocabulary.push((total, (0..letters).map(|_| random.lowercase()).collect::<String>()));
    }
    let draw = |_| {
        let point = random.f64() * total;
        vocabulary[vocabulary.partition_point(|(end, _)| *end < point)].1.clone()
    };
    (0..WORDS).map(draw).collect()
}

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(WORKLOAD, "") {
        return Ok(());
    }
    let (text, mut starts, mut counts) = (skewed_text(), vec![0], HashMap::new());
    for (number, word) in (0..).zip(&text) {
        starts.push(starts[number as usize] + word.len() as u32);
        counts.entry(word).or_insert((number, 0)).1 += 1;
    }
    let mut expected: Vec<(u32, u32)> = counts.into_values().collect();
    expected.sort_unstable();
    let check_counts = |mut found: Vec<(u32, u32)>| {
        found.retain(|&(_, count)| count > 0);
        found.sort_unstable();
        ensure!(found == expected, "the table differs from a plain count");
        Ok(())
    };
    let check = |table: &[Bucket]| {
        check_counts(table.iter().map(|&[_, both]| (!both as u32, (both >> 32) as u32)).collect())
    };

    let (device, letters, peers) = (&bench.device, text.concat(), peers!(bench, "words"));
    let (bytes, offsets) = (device.upload(letters.as_bytes())?, device.upload(&starts)?);
    let (table, full) = (device.zeroed(BUCKETS as usize)?, device.zeroed(1)?);
    let empty: Vec<Bucket> = table.to_vec()?;
    let (reset, check_gpu) = (|| Ok(table.clear()?), || check(&table.to_vec()?));
    let shape @ [blocks, threads] = [WORDS.div_ceil(256), 256];
    let (owners, counters) =
        (device.hash_map(BUCKETS as usize / 2)?, device.zeroed(WORDS as usize)?);
    let ours = device.launch(count_words(&bytes, &offsets, &owners, &counters, &full));
    let ours = ours.grid(blocks).block(threads);
    let reset_ours = || Ok(owners.clear().and(counters.clear())?);
    let check_ours =
        || check_counts(counters.to_vec()?.iter().map(|it| (it.first(), it.count)).collect());
    // SAFETY: `PTX` holds this kernel, which the example's tests run under the checker.
    let run = || Ok(unsafe { ours.enqueue(&PTX) }?);
    bench.measure(WORKLOAD, "warpsync", reset_ours, run, check_ours)?;

    reset_ours().and_then(|()| run())?;
    let (top, mut best) = (device.zeroed(1)?, expected.clone());
    best.sort_by_key(|&(_, count)| Reverse(count));
    let finding = device.launch(find_top(&counters, &top));
    let finding = finding.grid(device.info().multiprocessors);
    let check_top = || {
        let found = top.read(0)?.into_inner().entries.map(|it| (it.first, it.count));
        ensure!(found == best[..MAX_TOP], "the top words differ from a plain count's");
        Ok(())
    };
    // SAFETY: as above.
    let run = || Ok(unsafe { finding.enqueue(&PTX) }?);
    bench.measure(WORKLOAD, "top-100", || Ok(top.clear()?), run, check_top)?;

    let locks = device.zeroed::<u32>(BUCKETS as usize)?;
    peers.init_libcu(locks.as_slice(), BUCKETS, 1)?;
    let arguments = [
        bytes.as_slice().address(),
        offsets.as_slice().address(),
        WORDS.into(),
        table.as_slice().address(),
        BUCKETS.into(),
        locks.as_slice().address(),
    ];
    for (subject, kernel) in
        [("lock-free-table", "count_words_lock_free"), ("libcu++", "count_words_libcu")]
    {
        // SAFETY: the buffers have the sizes that the peer is told, and outlive the launch.
        let run = || unsafe { peers.launch(kernel, shape, &arguments.map(u128::from)) };
        bench.measure(WORKLOAD, subject, reset, run, check_gpu)?;
    }

    let table = RefCell::new(empty.clone());
    let reset = || {
        table.borrow_mut().copy_from_slice(&empty);
        Ok(())
    };
    let run = || {
        // The clock is the GPU's, and has started once this returns.
        device.synchronize()?;
        let table = table.borrow_mut().as_mut_ptr().cast();
        // SAFETY: the arrays have the sizes that the peer is told, and the table has room.
        unsafe {
            peer_count_words_on_cpu(letters.as_ptr(), starts.as_ptr(), WORDS, table, BUCKETS)
        };
        Ok(())
    };
    bench.measure(WORKLOAD, "one-cpu-core", reset, run, || check(&table.borrow()))
}
