//! Finds, with no GPU, a warp that waits for its lanes above a write which precedes that wait.
//!
//! A lane that needs the write then never arrives, and the GPU hangs. Each PTX instruction is given
//! a line number of its own, so that the machine code says where each of its instructions is from.
//!
//! It judges the ptxas of `WARPSYNC_CUDA`, and not the driver's. It looks within straight runs of
//! code, which is where ptxas schedules, and takes the order of the PTX for that of the program.

mod listing;
mod statements;
mod tools;

use std::panic::resume_unwind;
use std::thread;

use anyhow::Result;

pub use listing::{Hoist, Listing};
pub use statements::{with_kernels, without_guards};
pub use tools::run;

/// The generations on which ptxas moves a wait of any kind.
pub const NEWER: [u32; 3] = [90, 100, 120];

/// The machine code of one program for each generation. See [`Listing::new`].
pub fn listings(modules: &[&str], generations: &[u32]) -> Result<Vec<Listing>> {
    thread::scope(|scope| {
        let start = |&sm| scope.spawn(move || Listing::new(modules, sm));
        let jobs = Vec::from_iter(generations.iter().map(start));
        jobs.into_iter().map(|job| job.join().unwrap_or_else(|it| resume_unwind(it))).collect()
    })
}

/// Panics, naming each, if there is any.
#[track_caller]
pub fn assert_no_hoist(listings: &[Listing]) {
    let hoists = Vec::from_iter(listings.iter().flat_map(Listing::hoists).map(|it| it.to_string()));
    assert!(hoists.is_empty(), "{} waits are too early:\n{}", hoists.len(), hoists.join("\n"));
}
