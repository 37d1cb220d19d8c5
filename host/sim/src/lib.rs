//! The CPU simulator and race checker behind warpsync.
//!
//! [`run`] gives every thread of a launch a coroutine and interleaves them at each operation in
//! [`ops`], in an order that a seed decides. It knows PTX-level operations and nothing of locks.
//! Kernel authors reach it through the `warpsync` crate.
//!
//! ```
//! use warpsync_sim::{Buffer, Launch, Memory, Options, Order, Scope, ops, run};
//!
//! let memory = Memory::zeroed(4, 4).unwrap();
//! let count = Buffer { name: "count", memory: &memory, range: 0..4, element_bytes: 4 };
//! let launch = Launch {
//!     kernel: "count",
//!     grid: [2, 1, 1],
//!     block: [48, 1, 1],
//!     cooperative: false,
//!     buffers: &[count],
//!     shared: &[],
//! };
//! let word = memory.as_ptr();
//! run(&launch, &Options::default(), &mut |_| {}, &|| {
//!     // SAFETY: `word` points to four aligned bytes that outlive the launch.
//!     unsafe { ops::update(word, 4, Order::Relaxed, Scope::Device, |n| Some(n + 1)) };
//! })?;
//! // SAFETY: as above.
//! assert_eq!(unsafe { word.cast::<u32>().read() }, 96);
//! # Ok::<(), Box<warpsync_sim::Report>>(())
//! ```

mod checker;
mod engine;
mod explore;
mod fibers;
pub mod interpreter;
mod launch;
#[doc(hidden)]
pub mod litmus;
mod memory;
mod model;
#[doc(hidden)]
pub mod mutation;
pub mod ops;
mod options;
mod program;
mod report;
mod residency;
mod schedule;

#[doc(hidden)]
pub use explore::explore;
pub use fibers::{run, run_kernel};
pub use launch::{Buffer, Launch, Outcome, SharedArray};
pub use memory::Memory;
pub use model::{Order, Scope, Site, Until};
pub use options::{Options, Policy, Strategy};
pub use program::{Operator, ShuffleMode, SplitEvent};
pub use report::*;
