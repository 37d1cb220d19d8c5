//! Writes safe kernels from seeds. Each has one right result, whatever runs it and in whatever order.
//!
//! Every thread reads a row of `input` and writes a row of `output`, in slots of 16 bytes.

mod control;
mod operations;
mod types;
mod values;

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use fastrand::Rng;

use control::Together;
use operations::Operation;
use values::Body;

/// The slots in a row of `output`.
pub const OUTPUTS: usize = 64;
/// The length of `locks`.
pub const LOCKS: usize = 64;
const INPUTS_OF_A_TYPE: usize = 3;
/// Kernels take the operations in turn, so that none is left to chance.
const OPERATIONS_IN_TURN: usize = 8;

/// Any run of this many seeds from 0 has every operation and cast on every type.
pub fn seeds_for_every_operation() -> u64 {
    operations::arithmetic().len().div_ceil(OPERATIONS_IN_TURN) as u64
}

/// The number of blocks, and of threads in each. Some have a short warp.
pub fn shape(seed: u64) -> (u32, u32) {
    [(2, 128), (2, 100), (3, 64), (5, 33)][Rng::with_seed(seed).usize(..4)]
}

/// The contents of `input`.
pub fn input(seed: u64) -> Vec<u128> {
    let (mut rng, (blocks, threads)) = (Rng::with_seed(seed), shape(seed));
    let row: Vec<_> = types::plain().into_iter().flat_map(|of| [of; INPUTS_OF_A_TYPE]).collect();
    row.repeat((blocks * threads) as usize)
        .into_iter()
        .map(|of| types::edge(&mut rng, of))
        .collect()
}

/// The operations whose turn it is. Each pass over them has an order of its own.
fn in_turn(seed: u64, all: &[Operation]) -> Vec<&Operation> {
    let seeds = all.len().div_ceil(OPERATIONS_IN_TURN) as u64;
    let mut order: Vec<_> = all.iter().collect();
    Rng::with_seed(seed / seeds).shuffle(&mut order);
    order.chunks(OPERATIONS_IN_TURN).nth((seed % seeds) as usize).unwrap_or_default().into()
}

/// The source of `kernel_SEED`.
fn kernel(seed: u64) -> String {
    let all = operations::arithmetic();
    let mut body = Body::new(Rng::with_seed(seed), &all);
    in_turn(seed, &all).into_iter().for_each(|operation| body.chain(operation));
    body.put_unused();
    // Collectives and locks take most of the compilers' time, so not every kernel has them.
    match seed % 4 {
        0 => {}
        2 => control::between_like_branches(&mut body, Together::Block),
        _ => control::statement(&mut body, Together::Block, 2),
    }
    body.put_unused();
    if seed % 16 == 4 {
        control::guarded(&mut body, Together::Block, "return");
    }
    let inputs = types::plain().len() * INPUTS_OF_A_TYPE;
    format!(
        "
#[kernel]
pub fn kernel_{seed}(
    input: Global<u128>,
    output: Global<u128>,
    parameter: Odd7,
    locks: Global<Mutex<u64>>,
    block_lock: Global<BlockMutex<u64>>,
    #[shared(128)] tile: Shared<u128>,
    #[shared(scan_scratch::<u64>(128))] scratch: Shared<u32>,
) {{
    let rank = grid().rank();
    let row = input.slice(rank * {inputs}..rank * {inputs} + {inputs});
    let results = output.slice(rank * {OUTPUTS}..rank * {OUTPUTS} + {OUTPUTS});
{}}}
",
        body.text
    )
}

/// The source of a module with the kernels of these seeds.
pub fn kernels(seeds: Range<u64>) -> String {
    format!("use crate::support::*;\n{}", seeds.map(kernel).collect::<String>())
}

/// Writes a plain kernel crate, named after its folder, with that module as `src/kernels.rs`.
pub fn write_crate(folder: &Path, kernels: &str) -> io::Result<()> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..").canonicalize()?;
    let (name, library) = (folder.file_name().unwrap_or_default(), checkout.join("kernels"));
    let manifest = format!(
        "[package]\nname = {name:?}\nedition = \"2024\"\n\n[lib]\ncrate-type = [\"cdylib\"]\n\n\
         [features]\nrust-cuda = [\"warpsync-kernels/rust-cuda\"]\n\n\
         [dependencies]\nwarpsync-kernels = {{ path = {library:?} }}\n\n[workspace]\n"
    );
    let root = "#![no_std]\n#![allow(warnings)]\n\nmod kernels;\nmod support;\n\n\
                warpsync_kernels::panic_handler!();\n";
    fs::create_dir_all(folder.join("src"))?;
    fs::copy(checkout.join("Cargo.lock"), folder.join("Cargo.lock"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("src/lib.rs"), root)?;
    fs::write(folder.join("src/support.rs"), include_str!("support.rs"))?;
    fs::write(folder.join("src/kernels.rs"), kernels)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_sample_has_every_operation_and_every_kind_of_statement() {
        let (all, seeds) = (operations::arithmetic(), 0..seeds_for_every_operation());
        let taken = seeds.clone().flat_map(|seed| in_turn(seed, &all));
        assert_eq!(taken.map(std::ptr::from_ref).collect::<HashSet<_>>().len(), all.len());
        let source = kernels(seeds);
        let kinds =
            ["for round", "match ", "part.", ".using(", "from_next(", ".shuffle", "with_lock"];
        for kind in kinds.into_iter().chain(["let held", "break;", "continue;", "return;"]) {
            assert!(source.contains(kind), "no kernel has `{kind}`");
        }
    }
}
