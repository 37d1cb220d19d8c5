//! An operation's input, whose length may be on the device.

use warpsync_kernels::Plain;

use crate::{Buffer, Slice};

/// What an operation reads: a `&Buffer`, a [`Slice`], or the front of one from [`Slice::up_to`].
#[derive(Clone, Copy, Debug)]
pub struct Input<'a, T> {
    pub(super) slice: Slice<'a, T>,
    pub(super) count: Option<Slice<'a, u64>>,
}

impl<'a, T, S: Into<Slice<'a, T>>> From<S> for Input<'a, T> {
    fn from(slice: S) -> Self {
        Self { slice: slice.into(), count: None }
    }
}

impl<'a, T: Plain> Slice<'a, T> {
    /// The first elements, as many as `count` says when the operation runs. It has one element.
    ///
    /// So one operation can follow another with no trip to the host. Lengths that must agree are
    /// still those of the whole slices, and outputs are left as they were past the count. A count
    /// above the length is an [error](crate::Error::CountTooLarge) of the next call that waits.
    ///
    /// ```
    /// use warpsync::{Device, Op};
    ///
    /// let device = Device::best()?;
    /// let (data, flags) = (device.upload(&[3, 1, 4, 1, 5])?, device.upload(&[1, 0, 1, 0, 0])?);
    /// let (kept, count) = (device.unwritten(5)?, device.unwritten(1)?);
    /// device.select_into(&data, &flags, &kept, &count)?;
    /// assert_eq!(device.reduce(kept.up_to(&count), 0, Op::Sum)?, 7);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    pub fn up_to(self, count: impl Into<Slice<'a, u64>>) -> Input<'a, T> {
        Input { slice: self, count: Some(count.into()) }
    }
}

impl<T: Plain> Buffer<T> {
    /// The first elements, as many as `count` says on the device: see [`Slice::up_to`].
    pub fn up_to<'a>(&'a self, count: impl Into<Slice<'a, u64>>) -> Input<'a, T> {
        self.as_slice().up_to(count)
    }
}
