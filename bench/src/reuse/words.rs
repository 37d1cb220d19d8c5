//! The word count example's table, on text whose words follow Zipf's law as real text's do.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use warpsync::cust::sys::CUstream;
use warpsync_bench_kernels::word_table::count_words;

use crate::PTX;
use crate::harness::{Bench, peer};

const WORKLOAD: &str = "word-count";
const WORDS: u32 = 500_000;
const VOCABULARY: u32 = 50_000;
/// What the example chooses.
const BUCKETS: u32 = 2 * WORDS;

unsafe extern "C" {
    fn peer_init_word_table(table: u64, buckets: u32, stream: CUstream) -> i32;
    fn peer_count_words(
        bytes: u64,
        starts: u64,
        words: u32,
        table: u64,
        buckets: u32,
        full: u64,
        stream: CUstream,
    ) -> i32;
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

    let device = &bench.device;
    let (bytes, starts) = (device.upload(text.concat().as_bytes())?, device.upload(&starts)?);
    let (table, full) = (device.zeroed(BUCKETS as usize)?, device.zeroed(1)?);
    let ours = device.launch(count_words(&bytes, &starts, &table, &full));
    let ours = ours.grid(WORDS.div_ceil(256)).block(256);
    let check = || {
        let buckets = table.to_vec()?.into_iter().map(|lock| lock.into_inner());
        let mut found: Vec<_> =
            buckets.filter(|b| b.count > 0).map(|b| (b.first, b.count)).collect();
        found.sort_unstable();
        ensure!(found == expected, "the table differs from the CPU's");
        Ok(())
    };
    // SAFETY: `PTX` holds this kernel, which the example's tests run under the checker.
    let run = || Ok(unsafe { ours.enqueue(&PTX) }?);
    bench.measure(WORKLOAD, "with-lock", || Ok(table.clear()?), run, check)?;

    let (table_at, stream) = (table.as_slice().address(), bench.stream());
    let reset = || {
        table.clear()?;
        // SAFETY: the table has that many buckets, in the peer's layout.
        peer(unsafe { peer_init_word_table(table_at, BUCKETS, stream) })
    };
    let (bytes, starts) = (bytes.as_slice().address(), starts.as_slice().address());
    let full = full.as_slice().address();
    // SAFETY: the buffers have the sizes that the peer is told, and outlive the launch.
    let run =
        || peer(unsafe { peer_count_words(bytes, starts, WORDS, table_at, BUCKETS, full, stream) });
    bench.measure(WORKLOAD, "libcu++", reset, run, check)
}
