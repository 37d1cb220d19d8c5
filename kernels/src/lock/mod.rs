//! The locks and the semaphore. Each is written once, over `arch`, and is valid when all zero.

mod block;
mod cell;
mod deferred;
mod mutex;
mod payload;
mod raw;
mod rw;
mod semaphore;
mod spin;
mod ticket;

pub use block::{BlockGuard, BlockMutex};
pub use cell::{CellGuard, CellLock, FencedCellLock};
pub use deferred::{Deferred, Lock};
pub use mutex::{Mutex, MutexGuard};
pub use payload::{PayloadGuard, PayloadMutex};
pub use rw::{ReadGuard, RwLock, WriteGuard};
pub use semaphore::Semaphore;
pub use spin::{SpinGuard, SpinLock};
