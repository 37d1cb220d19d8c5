//! Bounded queues, whose capacity is fixed by their type or by the host.

mod bounded;
mod global;
#[cfg(not(target_arch = "nvptx64"))]
pub mod image;
mod ring;

pub use bounded::BoundedQueue;
pub use global::GlobalQueue;
