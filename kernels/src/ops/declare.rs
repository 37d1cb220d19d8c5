//! The constants that `#[operation]` makes.

use core::marker::PhantomData;

#[cfg(not(target_arch = "nvptx64"))]
use warpsync_kernels::Call;
use warpsync_kernels::collective::RadixKey;
use warpsync_kernels::{Global, Plain, grid, views};

use super::job::{Extent, MOST_BYTES, typed};
#[cfg(not(target_arch = "nvptx64"))]
use super::{by_key::ByKeyArgs, merge::MergeArgs, reduce::ReduceArgs, scan::ScanArgs};

/// An operator on `T`, for reductions, scans, and merges into a hash map.
///
/// Its value is any [`Operator<T>`](crate::collective::Operator) that is `Copy`: a function, a
/// closure whose parameters have their types, or one such as `Sum`. It must be associative. It needs
/// no identity, and need not commute unless it merges into a hash map.
///
/// `T` has from 1 to 128 bytes, and is aligned to at most 16.
///
/// ```compile_fail,E0080
/// # use warpsync_kernels::{operation, ops::Reducer};
/// #[operation]
/// const FIRST: Reducer<[u32; 33]> = |first: [u32; 33], _: [u32; 33]| first;
/// ```
#[derive(Clone, Copy)]
pub struct Reducer<T> {
    #[doc(hidden)]
    pub kernels: ReducerKernels,
    #[doc(hidden)]
    pub element: PhantomData<T>,
}

/// A test of a `T`, for selection. Its value is a function of an element and an argument, which the
/// host gives with each call. With no `A`, it is a function of the element alone.
///
/// `T` has from 1 to 128 bytes, and is aligned to at most 16.
#[derive(Clone, Copy)]
pub struct Predicate<T, A = ()> {
    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    pub kernel: for<'a> fn(super::select::SelectArgs<'a>, A) -> Call<'a>,
    #[doc(hidden)]
    pub types: PhantomData<(T, A)>,
}

/// The number by which a `T` is sorted. Its value is a function from `T` to the [`RadixKey`] `K`.
#[derive(Clone, Copy)]
pub struct SortKey<T, K> {
    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    pub kernel: for<'a> fn(ExtractArgs<'a>) -> Call<'a>,
    #[doc(hidden)]
    pub types: PhantomData<(T, K)>,
}

/// What calls each kernel of a [`Reducer`].
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each is named after its job")]
pub struct ReducerKernels {
    #[cfg(not(target_arch = "nvptx64"))]
    pub reduce: for<'a> fn(ReduceArgs<'a>) -> Call<'a>,
    #[cfg(not(target_arch = "nvptx64"))]
    pub scan: for<'a> fn(ScanArgs<'a>) -> Call<'a>,
    /// With the places of a block's chunks.
    #[cfg(not(target_arch = "nvptx64"))]
    pub by_key: for<'a> fn(ByKeyArgs<'a>, usize) -> Call<'a>,
    /// With the words of a block's own table.
    #[cfg(not(target_arch = "nvptx64"))]
    pub merge: for<'a> fn(MergeArgs<'a>, usize) -> Call<'a>,
}

/// The size of an element, which must be within the limits.
pub const fn checked_size<T: Plain>() -> usize {
    assert!(
        size_of::<T>() > 0 && size_of::<T>() <= MOST_BYTES && align_of::<T>() <= 16,
        "an operation's element has from 1 to 128 bytes, and is aligned to at most 16"
    );
    size_of::<T>()
}

/// Gives each element's key, for a sort.
#[views]
pub struct Extract<'a> {
    /// The elements.
    pub input: Global<'a, u8>,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// A key for each.
    pub keys: Global<'a, u8>,
}

impl Extract<'_> {
    /// The kernel's body, with a thread for each element.
    #[inline(always)]
    pub fn run<T: Plain, K: RadixKey>(self, key: impl Fn(T) -> K) {
        if let Some(element) = typed::<T>(self.input).slice(..self.extent.get()).get(grid().rank())
        {
            typed(self.keys).write(grid().rank(), key(element));
        }
    }
}
