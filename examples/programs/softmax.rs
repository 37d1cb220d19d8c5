//! `cargo run --release --example softmax -- FILE`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use warpsync_examples::softmax::{Storage, parse, softmax};
use warpsync_examples::{DeviceChoice, exit_with};

/// Prints the softmax of each row of a table of numbers.
#[derive(Parser)]
#[command(name = "softmax")]
struct Arguments {
    /// A row on each line, with commas, semicolons, tabs or spaces between its numbers
    file: PathBuf,
    /// Store the numbers as f16
    #[arg(long)]
    half: bool,
    /// Where to run
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
}

fn run(Arguments { file, half, device }: Arguments) -> Result<String> {
    let read = || parse(&std::fs::read(&file)?);
    let rows = read().with_context(|| format!("cannot read {}", file.display()))?;
    let device = device.open()?;
    let shares = softmax(&device, &rows, if half { Storage::Half } else { Storage::Single })?;
    eprintln!("{} rows, on {device}; the CPU agrees", rows.len());
    let line =
        |row: &Vec<f32>| Vec::from_iter(row.iter().map(|x| format!("{x:?}"))).join(",") + "\n";
    Ok(shares.iter().map(line).collect())
}

fn main() -> ExitCode {
    exit_with(run(Arguments::parse()))
}
