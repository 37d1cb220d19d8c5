//! Counts words in a hash map, and finds the top ones through a combiner.

mod text;

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
pub use text::Words;
use warpsync::Device;
pub use warpsync_example_kernels::top::MAX_TOP;
use warpsync_example_kernels::top::{TOP_BLOCK, find_top};
use warpsync_example_kernels::word_table::count_words;

use crate::PTX;
pub use crate::program::decode;

const BLOCK: usize = 256;
/// The largest table that is chosen by default. It takes 128 MiB.
const DEFAULT_BUCKET_LIMIT: usize = 1 << 22;

/// The result of a count.
#[derive(Debug, PartialEq, Eq)]
pub struct Tally<'a> {
    /// The number of different words.
    pub distinct: usize,
    /// Up to [`MAX_TOP`] words with their counts: most frequent first, and then earliest first.
    pub top: Vec<(&'a str, u32)>,
}

/// Counts on `device`, and checks the result against a count on the CPU.
///
/// The default number of buckets is twice the number of words, up to about four million.
pub fn count<'a>(device: &Device, words: &'a Words, buckets: Option<u32>) -> Result<Tally<'a>> {
    let default = (2 * words.count()).clamp(1, DEFAULT_BUCKET_LIMIT);
    let buckets = buckets.map_or(default, |buckets| buckets as usize);
    ensure!(buckets > 0, "the table needs at least one bucket");

    let (bytes, starts) = (device.upload(words.text.as_bytes())?, device.upload(&words.starts)?);
    let sizes = || format!("cannot count {} words with `--buckets {buckets}`", words.count());
    // A map has two slots for each key of its capacity.
    let owners = device.hash_map(buckets.div_ceil(2)).with_context(sizes)?;
    let table = device.zeroed(words.count())?;
    let (full, top) = (device.zeroed(1)?, device.zeroed(1)?);
    let counting = device.launch(count_words(&bytes, &starts, &owners, &table, &full));
    let counting = counting.grid(words.count().div_ceil(BLOCK).max(1)).block(BLOCK);
    // SAFETY: `PTX` is built from these kernels, which the tests run under the checker.
    unsafe { counting.run(&PTX) }.with_context(sizes)?;
    ensure!(
        full.to_vec()? == [0],
        "the table of {buckets} buckets is full: pass a larger `--buckets`, such as {}",
        default.max(2 * buckets)
    );
    let blocks = table.len().div_ceil(TOP_BLOCK).clamp(1, device.info().multiprocessors as usize);
    // SAFETY: as above.
    unsafe { device.launch(find_top(&table, &top)).grid(blocks).run(&PTX)? };

    let expected = count_on_cpu(words);
    let mut found = table.to_vec()?;
    found.retain(|counter| counter.count > 0);
    found.sort_by_key(|counter| (Reverse(counter.count), counter.first()));
    let found = found.iter().map(|counter| (words.get(counter.first() as usize), counter.count));
    ensure!(found.eq(expected.iter().copied()), "the table on {device} differs from the CPU's");

    let top = top.read(0)?.into_inner();
    let entries = top.entries.iter().filter(|entry| entry.count > 0);
    let tally = Tally {
        distinct: expected.len(),
        top: entries.map(|entry| (words.get(entry.first as usize), entry.count)).collect(),
    };
    ensure!(
        tally.top == expected[..expected.len().min(MAX_TOP)],
        "the top words on {device} differ from the CPU's"
    );
    Ok(tally)
}

/// Every distinct word, in the order of [`Tally::top`].
fn count_on_cpu(words: &Words) -> Vec<(&str, u32)> {
    let (mut counts, mut places) = (Vec::new(), HashMap::new());
    for word in (0..words.count()).map(|number| words.get(number)) {
        let place = *places.entry(word).or_insert(counts.len());
        if place == counts.len() {
            counts.push((word, 0));
        }
        counts[place].1 += 1;
    }
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}
