//! The module `cases`: the kernels of `warpsync::verify`, and those that only the tests launch.

#![no_std]

pub mod faults;
pub mod parameters;
pub mod printing;
pub mod soak;
pub mod streams;
#[path = "../../../../host/verify/kernels.rs"]
mod verify;

pub use verify::*;

warpsync_kernels::panic_handler!();
