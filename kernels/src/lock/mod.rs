//! Locks and their relatives. Each is written once, over `arch`, and is unlocked when all zero.

mod cohort;
mod deferred;
mod mutex;
mod pause;
mod spin;
mod ticket;

pub use deferred::{Deferred, Lock};
pub use mutex::{Mutex, MutexGuard};
pub use spin::{SpinGuard, SpinLock};
