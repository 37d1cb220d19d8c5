//! The order of a sort.

use std::marker::PhantomData;
use std::ops::Range;

use warpsync_kernels::__private::ops::ExtractArgs;
use warpsync_kernels::Call;
use warpsync_kernels::collective::RadixKey;
use warpsync_kernels::ops::SortKey;
use warpsync_shipped::ops::sort::Digits;

use super::Operation;
use crate::{Error, Ptx, Result};

type Extract = for<'a> fn(ExtractArgs<'a>) -> Call<'a>;

/// How [`Device::sort`](crate::Device::sort) orders elements of type `T`: by a number, up or down.
///
/// Floats are ordered as by `total_cmp`: -0 before 0, and NaNs at the ends.
#[derive(Clone, Copy)]
pub struct Order<T> {
    /// The kernel that gives each element's number, unless the element is one.
    pub(super) extract: Option<(Extract, Ptx)>,
    /// The size of the number.
    pub(super) key_bytes: usize,
    flips: [u64; 2],
    bits: [u32; 2],
    element: PhantomData<fn(T)>,
}

impl<T: RadixKey> Order<T> {
    /// The least number first.
    pub fn ascending() -> Self {
        Self::of::<T>(0)
    }

    /// The greatest number first. Equal ones keep their order, as they do when ascending.
    pub fn descending() -> Self {
        Self::of::<T>(!0)
    }
}

impl<T> Order<T> {
    /// The element with the least `key` first.
    pub fn ascending_by<K: RadixKey>(key: Operation<SortKey<T, K>>) -> Self {
        Self { extract: Some((key.declared.kernel, key.ptx)), ..Self::of::<K>(0) }
    }

    /// The element with the greatest `key` first.
    pub fn descending_by<K: RadixKey>(key: Operation<SortKey<T, K>>) -> Self {
        Self { flips: Self::of::<K>(!0).flips, ..Self::ascending_by(key) }
    }

    /// This order, by these bits of the number alone, once its sign is dealt with.
    ///
    /// Each 8 take a pass. A sort skips the passes in which all keys agree, so small numbers need no
    /// range. One that is not inside the number is an error of the sort.
    #[must_use]
    pub fn bits(self, bits: Range<u32>) -> Self {
        Self { bits: [bits.start, bits.end], ..self }
    }

    fn of<K: RadixKey>(reversal: u64) -> Self {
        let (key_bytes, width) = (size_of::<K>(), 8 * size_of::<K>() as u32);
        let key = |bits: u64| bytemuck::pod_read_unaligned::<K>(&bits.to_le_bytes()[..key_bytes]);
        let flips = [0, 1 << (width - 1)].map(|bits| key(bits).ordered() ^ bits ^ reversal);
        Self { extract: None, key_bytes, flips, bits: [0, width], element: PhantomData }
    }

    pub(super) fn digits(&self) -> Result<Digits> {
        let (flips, [start, end], width) = (self.flips, self.bits, 8 * self.key_bytes as u32);
        if start > end || end > width {
            return Err(Error::InvalidBits { start, end, width });
        }
        let is_negative = !flips[0] >> (width - 1) & 1;
        Ok(Digits { flips, last: !flips[is_negative as usize], bits: [start, end - start] })
    }
}

impl<T> std::fmt::Debug for Order<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Order").field("bits", &(self.bits[0]..self.bits[1])).finish_non_exhaustive()
    }
}
