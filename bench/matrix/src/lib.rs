//! The collectives in every shape that is timed beside CUB, written with the public API alone.
//!
//! The benchmark launches these kernels by name, so it does not compile them for the host.

#![cfg(target_arch = "nvptx64")]
#![no_std]

#[cfg(feature = "whole")]
mod checks;
mod reduce_scan;
#[cfg(feature = "whole")]
mod sorts;

warpsync_kernels::panic_handler!();

/// The caller's number in a grid and block of one dimension, as CUB's side works it out.
#[inline(always)]
fn rank() -> usize {
    let block = warpsync_kernels::block();
    (block.xyz()[0] * block.dim()[0] + block.thread_xyz()[0]) as usize
}
