//! The kernels that warpsync ships as PTX: an ordinary kernel crate, with a feature for each module.
//!
//! It is a part of the `warpsync` crate, which pins its version. Its Rust items may change in any
//! release; the symbols of `export` may not.

#![no_std]

#[cfg(feature = "export")]
pub mod export;
#[cfg(feature = "ops")]
pub mod ops;

warpsync_kernels::panic_handler!();
