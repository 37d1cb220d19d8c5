//! A queue whose capacity the host chooses at run time.

use super::ring::{Ends, Ring, Slot, methods};
use crate::scope::Device;
use crate::{Global, Plain};

/// A kernel's view of a `warpsync::Queue`, for which the host passes `&queue`.
///
/// It is a [`BoundedQueue`](crate::BoundedQueue) with device scope, and has the same contract.
///
/// ```
/// # use warpsync_kernels::{*, atomic::{AcqRel, Relaxed}};
/// /// Halves each size until it is 1. `unfinished` starts as the sum of the sizes.
/// #[kernel]
/// fn halve(work: GlobalQueue<u32>, unfinished: Global<u32>) {
///     while let Some(size) = work.recv() {
///         if size > 1 {
///             work.push(size / 2);
///             work.push(size - size / 2);
///         } else if unfinished.atomic(0).fetch_sub(1, AcqRel) == 1 {
///             work.close();
///         }
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (work, unfinished) = (device.queue(20, &[13, 7])?, device.upload(&[20])?);
/// device.launch(halve(&work, &unfinished)).grid(2).block(4).simulate()?;
/// assert_eq!((work.to_vec()?, unfinished.read(0)?), (vec![], 0));
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// A buffer cannot stand in for the queue:
///
/// ```compile_fail,E0277
/// # use warpsync_kernels::*;
/// # #[kernel] fn serve(work: GlobalQueue<u32>) {}
/// serve(&warpsync::Device::simulator().zeroed(64).unwrap());
/// ```
#[derive(Clone, Copy)]
pub struct GlobalQueue<'a, T>(Ring<'a, T, Device>);

impl<'a, T: Plain> GlobalQueue<'a, T> {
    /// Where the slots start, and the size of one, in 64-bit words.
    pub(super) const LAYOUT: [usize; 2] = {
        assert!(align_of::<T>() <= 128, "a queue's item is aligned to at most 128 bytes");
        [size_of::<Ends<Device>>() / 8, size_of::<Slot<T>>() / 8]
    };

    /// # Safety
    ///
    /// The words are aligned to 128, were laid out by `image` for `T`, and only queues change them.
    #[inline(always)]
    pub(crate) unsafe fn new(words: Global<'a, u64>) -> Self {
        let ([first, size], start) = (Self::LAYOUT, words.as_ptr());
        let shift = (((words.len() - first) / size) as u32).trailing_zeros();
        // SAFETY: the caller's promise.
        Self(unsafe { Ring::new(&*start.cast(), start.add(first).cast(), shift) })
    }

    methods!();

    /// How many items it can hold.
    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline(always)]
    fn ring(&self) -> Ring<'a, T, Device> {
        self.0
    }
}
