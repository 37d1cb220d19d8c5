//! The host API: copies, threads and other libraries' memory, on the simulator and on the GPU.

#[cfg(feature = "cuda")]
mod captures;
#[path = "../common/mod.rs"]
mod common;
mod copies;
mod graphs;
#[cfg(feature = "cuda")]
mod interop;
mod simulator;
mod streams;
mod threads;

use warpsync::{Launch, ptx};

/// Runs a kernel of the `cases` module.
fn run(launch: Launch) -> warpsync::Result<()> {
    // SAFETY: the PTX is that of the cases, and no test gives one a shape in which it races.
    unsafe { launch.run(&ptx::CASES) }
}

/// The same, without waiting.
fn enqueue(launch: Launch) -> warpsync::Result<()> {
    // SAFETY: as above, and each test orders its streams.
    unsafe { launch.enqueue(&ptx::CASES) }
}
