//! The host side of warpsync's examples. The programs in `programs/` are thin shells around it.

pub mod components;
pub mod join;
mod program;
pub mod softmax;
pub mod word_count;

pub use program::{DeviceChoice, complaint, exit_with};

/// The example kernels, compiled for the GPU if the `gpu` feature is on.
pub static PTX: warpsync::Ptx = warpsync::include_ptx!();

// Each Rust snippet of the README and of `docs/` is a doctest of this crate, which is not published.
#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/manual.rs"));
