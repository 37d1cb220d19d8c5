//! The seam between the engine and whatever runs a thread's own code.
//!
//! A [`Program`] runs a thread until that needs something of the engine, and says what as a
//! [`Request`]. There are two: `fibers` runs Rust that was compiled for the host, and `interpreter`
//! interprets what was compiled for the GPU.

mod operator;
mod origin;
mod request;
mod split;

pub use operator::Operator;
pub use origin::Origin;
pub use request::{
    ABSENT, Atomic, Barrier, Chain, ClusterStep, Collective, Copying, Memories, Named, Op, Request,
    ShuffleMode, Transfer, Update, Vote,
};
pub use split::{SplitEvent, SplitWord};

use crate::{Fault, Source};

/// A resident thread: its block's slot times the padded block size, plus its index in the block.
/// Blocks are padded to whole warps, so `slot / 32` is a warp and `slot % 32` a lane.
pub type Slot = u32;

/// A fault that ends the launch.
pub type Fatal = Box<Fault>;

pub type Sources = std::rc::Rc<dyn Fn(Origin) -> Source>;

/// The code of every thread of one launch.
pub trait Program {
    /// Gives these slots to the threads of the block at these coordinates.
    fn start_block(&mut self, slots: std::ops::Range<Slot>, block: [u32; 3]);

    /// Runs a thread from the `reply` to its last request up to its next, which it puts in `next`.
    /// Returns whether there is one, as against the thread exiting.
    fn resume(&mut self, slot: Slot, reply: u64, next: &mut Option<Request>)
    -> Result<bool, Fatal>;

    /// A hash of all that a suspended thread's future depends on, other than the launch's memory.
    fn fingerprint(&self, slot: Slot) -> u64;

    /// What the thread's [`Update::Computed`] stores in place of `old`, if anything.
    fn compute(&mut self, slot: Slot, old: u64) -> Option<u64>;

    /// Whether `address` is in the thread's own stack.
    fn is_local(&self, slot: Slot, address: usize) -> bool;

    /// What tells the place that one of its requests came from, also after the launch.
    fn sources(&self) -> Sources;
}
