//! Times warpsync beside its CUDA C++ peers, in one run on one card, and checks every result.
//!
//! `warpsync-bench [--out FILE] [--time-limit] [PATTERN...]` runs the rows whose `workload/subject` starts with a
//! pattern. With no pattern it runs them all, and writes `bench/results.json` unless told otherwise.
//! `--time-limit` gives each of our launches one, to show what that costs.
//! With the `rust-cuda` feature it compares the two compilers, in `bench/results-rust-cuda.json`.

mod compilers;
mod copies;
mod harness;
mod hopper;
mod host;
mod locks;
mod maths;
mod matrix;
mod operations;
mod overlap;
mod raw;
mod reuse;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::harness::Bench;

/// The kernels of `bench/kernels`.
static PTX: warpsync::Ptx = warpsync::include_ptx!();

fn main() -> Result<()> {
    let (mut out, mut patterns, mut is_limited) = (None, Vec::new(), false);
    let mut arguments = env::args().skip(1);
    while let Some(argument) = arguments.next() {
        if argument == "--out" {
            out = Some(PathBuf::from(arguments.next().context("--out needs a file")?));
        } else if argument == "--time-limit" {
            is_limited = true;
        } else {
            ensure!(
                !argument.starts_with('-'),
                "usage: warpsync-bench [--out FILE] [--time-limit] [PATTERN...]"
            );
            patterns.push(argument);
        }
    }
    // Part of a run must not replace the whole.
    let file = if compilers::ARE_COMPARED { "results-rust-cuda.json" } else { "results.json" };
    let out = out.or((patterns.is_empty() && !is_limited)
        .then(|| Path::new(env!("CARGO_MANIFEST_DIR")).join(file)));

    let mut bench = Bench::new(patterns)?;
    if is_limited {
        bench.device = bench.device.with_time_limit(Duration::from_secs(60));
    }
    println!("{}", bench.device);
    locks::run(&bench)?;
    matrix::run(&bench)?;
    if !compilers::ARE_COMPARED {
        operations::run(&bench)?;
        maths::run(&bench)?;
        overlap::run(&bench)?;
        hopper::run(&bench)?;
        reuse::run(&bench)?;
        copies::run(&bench)?;
        host::run(&bench)?;
    }

    let results = bench.results()?;
    if let Some(out) = out {
        fs::write(&out, results).with_context(|| format!("cannot write {}", out.display()))?;
    }
    Ok(())
}
