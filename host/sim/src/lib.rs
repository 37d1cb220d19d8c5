//! The CPU simulator and race checker behind warpsync.
//!
//! [`run_kernel`] gives every thread of a launch a coroutine and interleaves them at each operation
//! in [`ops`], in an order that a seed decides. It knows PTX-level operations and nothing of locks.
//!
//! The crate is internal to warpsync. Only what `warpsync::check` re-exports is stable.

mod checker;
mod copy;
mod engine;
mod explore;
mod fibers;
#[cfg(test)]
mod growth;
pub mod interpreter;
mod launch;
pub mod litmus;
mod memory;
mod model;
pub mod mutation;
pub mod ops;
mod options;
mod program;
mod report;
mod residency;
mod schedule;
mod seat;
pub mod streams;

pub use copy::check_copy;
pub use explore::explore;
pub use fibers::run_kernel;
pub use launch::{Buffer, Launch, SharedArray};
pub use memory::Memory;
pub use model::{Order, Scope, Site, Until};
pub use options::{Options, Policy, Strategy};
pub use program::{ClusterStep, Memories, Operator, ShuffleMode, SplitEvent};
pub use report::*;
pub use seat::Seat;
