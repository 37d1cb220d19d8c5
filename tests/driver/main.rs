//! What warpsync asks of the CUDA driver, and makes of its answers. It needs no GPU.

#![cfg(feature = "cuda")]

mod calls;
#[path = "../common/mod.rs"]
mod common;
mod deadlines;
mod dlpack;
mod hopper;
mod mock;
mod statuses;
mod streams;

use warpsync::{Device, Launch, Ptx, Result};
use warpsync_kernels::kernel;

#[kernel]
fn nothing(_unused: u32) {}

fn launch(device: &Device) -> Launch<'_> {
    device.launch(nothing(0))
}

/// To the mock, a module's text begins with the bytes of stack that it needs.
fn run(launch: Launch, stack: &str) -> Result<()> {
    run_text(launch, format!("{stack} warpsync_stack warpsync_fault_record").leak())
}

fn run_text(launch: Launch, text: &'static str) -> Result<()> {
    // SAFETY: the mock runs nothing.
    unsafe { launch.run(&Ptx::new(Box::leak(Box::new([(75, text)])))) }
}
