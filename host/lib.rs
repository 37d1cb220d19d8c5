//! Runs warpsync kernels, on an NVIDIA GPU or on a CPU simulator that checks them.
//!
//! Kernels are written with [`warpsync_kernels`]. This crate opens a [`Device`], fills its
//! [`Buffer`]s and [launches](Launch) them.
//!
//! ```
//! use warpsync::Device;
//! use warpsync_kernels::{Global, Mutex, kernel};
//!
//! #[kernel]
//! fn count(total: Global<Mutex<u32>>) {
//!     *total.at(0).lock() += 1;
//! }
//!
//! let device = Device::simulator();
//! let total = device.zeroed(1)?;
//! device.launch(count(&total)).grid(4).block(64).simulate()?;
//! assert_eq!(total.read(0)?.into_inner(), 256);
//! # Ok::<(), warpsync::Error>(())
//! ```
//!
//! The `cuda` feature adds GPUs, through [`cust`](https://docs.rs/cust).

mod backend;
mod buffer;
pub mod check;
mod device;
#[cfg(feature = "cuda")]
mod dlpack;
mod error;
mod graph;
mod identity;
mod info;
#[cfg(feature = "cuda")]
mod interop;
mod launch;
mod ops;
mod order;
pub mod ptx;
mod queue;
mod shape;
mod streams;
#[cfg(feature = "verify")]
pub mod verify;

pub use buffer::{Buffer, Pinned, Slice};
#[cfg(feature = "cuda")]
pub use cust;
pub use device::Device;
pub use error::{Error, KernelFault, Result, Wait};
pub use graph::Graph;
pub use info::DeviceInfo;
pub use launch::Launch;
pub use ops::{Choice, HashMap, Input, Number, Offset, Op, Operation, Order};
pub use ptx::Ptx;
pub use queue::Queue;
pub use shape::Dim;
pub use streams::Event;
