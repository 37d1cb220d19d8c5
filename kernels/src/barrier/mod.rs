//! Waits for other threads that own no data. The barriers of the groups are in [`crate::group`].

mod latch;
mod once;
mod split;
mod wait;

pub use latch::Latch;
pub use once::Once;
pub use split::{Arrival, SplitBarrier};
