//! Writes the kernels of the seeds in `WARPSYNC_KERNELS` to `target/differential`, and compiles them.

#[cfg(feature = "rust-cuda")]
#[path = "../common/rust_cuda.rs"]
mod rust_cuda;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const SEEDS: &str = "WARPSYNC_KERNELS";
const KNOWN: &str = "tests/known.rs";
/// Each crate is one test, and one module for the driver to compile.
const KERNELS_IN_A_CRATE: u64 = 64;

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed={SEEDS}");
    if !cfg!(feature = "ptx") {
        return Ok(());
    }
    let (first, end) = match env::var(SEEDS) {
        Ok(range) => {
            parse(&range).with_context(|| format!("{SEEDS} is a range such as 0..2048"))?
        }
        Err(_) => (0, warpsync_generator::seeds_for_every_operation()),
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    let target = out.ancestors().nth(4).context("OUT_DIR is inside the target folder")?;
    let crates = target.join("differential");
    println!("cargo::rerun-if-changed={KNOWN}");
    compile(&crates.join("known"), &fs::read_to_string(KNOWN)?, &out)?;
    let mut tests = String::new();
    for first in (first..end).step_by(KERNELS_IN_A_CRATE as usize) {
        let seeds = first..end.min(first + KERNELS_IN_A_CRATE);
        let name = format!("from_seed_{first}");
        compile(&crates.join(&name), &warpsync_generator::kernels(seeds.clone()), &out)?;
        let calls: Vec<_> = seeds.map(|seed| format!("{seed} kernel_{seed}")).collect();
        let source = crates.join(&name).join("src/kernels.rs");
        tests += &format!("compare!({name} in {source:?}: {});\n", calls.join(", "));
    }
    Ok(fs::write(out.join("tests.rs"), tests)?)
}

/// Leaves `NAME-smNN.ptx` in `out`, where `NAME` is the folder's.
#[cfg(not(feature = "rust-cuda"))]
fn compile(folder: &Path, kernels: &str, out: &Path) -> Result<()> {
    warpsync_generator::write_crate(folder, kernels)?;
    let name = folder.file_name().unwrap_or_default().display();
    for image in warpsync_build::Builder::new(folder).targets(&[75, 80]).line_info(false).build()? {
        fs::write(out.join(format!("{name}-sm{}.ptx", image.target)), &image.ptx)?;
        for input in image.inputs.iter().filter(|input| !input.starts_with(folder)) {
            println!("cargo::rerun-if-changed={}", input.display());
        }
    }
    Ok(())
}

#[cfg(feature = "rust-cuda")]
fn compile(folder: &Path, kernels: &str, _out: &Path) -> Result<()> {
    warpsync_generator::write_crate(folder, kernels)?;
    rust_cuda::embed(folder, &folder.file_name().unwrap_or_default().to_string_lossy(), &[75, 80]);
    Ok(())
}

fn parse(range: &str) -> Result<(u64, u64)> {
    let (first, end) = range.split_once("..").context("it has no `..`")?;
    let (first, end) = (first.parse()?, end.parse()?);
    ensure!(first < end, "it is empty");
    Ok((first, end))
}
