//! The last few small allocations that a stream of ours has freed. A temporary of the same size takes
//! one again, and the driver hears of neither.

use std::any::Any;
use std::sync::Mutex;

use cust::sys::CUstream;

use crate::backend::lock;

pub(super) trait Spare: Any + Send + Sync {
    /// Frees it on the stream that has kept it.
    fn release(&self, stream: CUstream);
}

/// Each with its bytes, the oldest first.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(usize, Box<dyn Spare>)>>);

impl Spares {
    const MOST: usize = 8;
    pub const MOST_BYTES: usize = 8 << 20;

    pub fn take(&self, bytes: usize) -> Option<Box<dyn Any>> {
        let mut all = lock(&self.0);
        let found = all.iter().rposition(|&(own, _)| own == bytes)?;
        Some(all.remove(found).1)
    }

    pub fn keep(&self, bytes: usize, spare: Box<dyn Spare>, stream: CUstream) {
        let mut all = lock(&self.0);
        if all.len() == Self::MOST {
            all.remove(0).1.release(stream);
        }
        all.push((bytes, spare));
    }

    pub fn release(&self, stream: CUstream) {
        lock(&self.0).drain(..).for_each(|(_, spare)| spare.release(stream));
    }
}
