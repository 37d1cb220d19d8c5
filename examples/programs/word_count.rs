//! `cargo run --release --example word_count -- FILE`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, value_parser};
use warpsync_examples::word_count::{self, MAX_TOP, Words};
use warpsync_examples::{DeviceChoice, exit_with};

/// Counts the words of a text file, and lists the most frequent.
#[derive(Parser)]
#[command(name = "word_count")]
struct Arguments {
    /// UTF-8 text, or UTF-16 with a byte-order mark
    file: PathBuf,
    /// How many words to list
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u8).range(0..=MAX_TOP as i64))]
    top: u8,
    /// The size of the hash table [default: twice the number of words, up to 4194304]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    buckets: Option<u32>,
    /// Where to run
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
}

/// Longer words are cut short in the list.
const SHOWN_LETTERS: usize = 60;

fn run(Arguments { file, top, buckets, device }: Arguments) -> Result<String> {
    let read = || Words::split(&word_count::decode(&std::fs::read(&file)?)?);
    let words = read().with_context(|| format!("cannot read {}", file.display()))?;
    let device = device.open()?;
    let tally = word_count::count(&device, &words, buckets)?;

    let (total, distinct) = (words.count(), tally.distinct);
    let mut output = format!("{total} words, {distinct} distinct, on {device}; the CPU agrees\n");
    for (word, count) in tally.top.into_iter().take(top.into()) {
        let cut = if word.chars().count() > SHOWN_LETTERS { "..." } else { "" };
        output += &format!("{count:>10}  {word:.SHOWN_LETTERS$}{cut}\n");
    }
    Ok(output)
}

fn main() -> ExitCode {
    exit_with(run(Arguments::parse()))
}
