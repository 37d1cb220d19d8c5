//! The kernels of warpsync's examples.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]

pub mod components;
#[cfg(target_arch = "nvptx64")]
mod handwritten;
pub mod sales;
pub mod softmax;
pub mod top;
pub mod word_table;

warpsync_kernels::panic_handler!();
