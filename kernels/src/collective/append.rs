//! Appending to a vector in global memory, with one atomic for each warp.

use crate::atomic::{Atomic, Relaxed};
use crate::cohort::Cohort;
use crate::{Global, Plain, arch};

/// A buffer and a counter that any threads can append to, in no particular order.
///
/// The counter starts as the number of elements already there, and counts every push, refused ones
/// too. So afterwards the length is the lesser of the counter and the capacity, and a counter above
/// the capacity is the capacity that would have been enough. Pushing orders no memory: read the
/// elements after a barrier, or in a later launch.
///
/// ```
/// # use warpsync_kernels::{*, collective::GlobalVec};
/// #[kernel]
/// fn threes(found: Global<u32>, pushes: Global<u64>) {
///     let value = grid().rank() as u32;
///     if value % 3 == 0 {
///         // The host sees from the counter whether any were refused.
///         let _ = GlobalVec::new(found, pushes.atomic(0)).push(value);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (found, pushes) = (device.zeroed(10)?, device.zeroed(1)?);
/// device.launch(threes(&found, &pushes)).block(36).simulate()?;
/// assert_eq!(pushes.to_vec()?, [12]); // Two did not fit.
/// assert!(found.to_vec()?.iter().all(|value| value % 3 == 0));
/// # Ok::<(), warpsync::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct GlobalVec<'a, T> {
    elements: Global<'a, T>,
    pushes: &'a Atomic<u64>,
}

/// The value that a full [`GlobalVec`] refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full<T>(pub T);

impl<'a, T: Plain> GlobalVec<'a, T> {
    /// The vector whose capacity is all of `elements`.
    #[inline(always)]
    pub fn new(elements: Global<'a, T>, pushes: &'a Atomic<u64>) -> Self {
        Self { elements, pushes }
    }

    /// Appends `value` and returns its index. It refuses only if every element is taken.
    ///
    /// Call it from any branch: lanes that happen to push to one vector together share an atomic.
    #[inline(always)]
    #[track_caller]
    pub fn push(self, value: T) -> Result<usize, Full<T>> {
        arch::library(|| {
            let cohort = Cohort::wanting(self.pushes);
            let first =
                cohort.update_for_all(|| self.pushes.fetch_add(cohort.size().into(), Relaxed));
            let index = first.saturating_add(cohort.place().into()) as usize;
            if index >= self.elements.len() {
                return Err(Full(value));
            }
            self.elements.write(index, value);
            Ok(index)
        })
    }
}
