//! The Rust side of the GPU benchmarks, written with the public API alone.

#![no_std]

pub mod locks;

warpsync_kernels::panic_handler!();
