//! The Rust side of the GPU benchmarks, written with the public API alone.

#![no_std]

pub mod hopper;
pub mod host;
pub mod locks;
pub mod maths;
pub mod operations;
pub mod overlap;
#[path = "../../../examples/kernels/src/softmax.rs"]
pub mod softmax;
pub mod structures;
#[path = "../../../examples/kernels/src/top.rs"]
pub mod top;
#[path = "../../../examples/kernels/src/word_table.rs"]
pub mod word_table;

warpsync_kernels::panic_handler!();
