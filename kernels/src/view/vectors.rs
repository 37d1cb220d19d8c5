//! Loads and stores of several elements at once.

use core::mem::transmute_copy;

use super::View;
use crate::data::map_words;
use crate::{Plain, arch};

/// A view that is read and written `N` elements at a time, from [`View::vectors`].
///
/// Indices and lengths count whole vectors. One of 2, 4, 8 or 16 bytes takes one instruction.
#[derive(Clone, Copy)]
pub struct Vectors<'a, T, const N: usize> {
    arrays: View<'a, [T; N]>,
}

/// `T`, aligned as `A` is.
#[derive(Clone, Copy)]
#[repr(C)]
struct Aligned<A, T>([A; 0], T);

/// Expands `$access!(a type whose size and alignment are the vector's alignment)`.
macro_rules! aligned {
    ($access:ident) => {
        match Self::ALIGN {
            16 => $access!(arch::FourWords),
            8 => $access!(arch::TwoWords),
            4 => $access!(u32),
            2 => $access!(u16),
            _ => $access!(u8),
        }
    };
}

impl<'a, T: Plain> View<'a, T> {
    /// The elements in runs of `N`, leaving out a remainder too short for one.
    ///
    /// `None` if the view does not start at a multiple of the vector's alignment: the greatest of
    /// 1, 2, 4, 8 and 16 that divides its size. A whole buffer or static shared array always does.
    ///
    /// ```
    /// # use warpsync_kernels::*;
    /// #[kernel]
    /// fn double(data: Global<f32>) {
    ///     let fours = data.vectors::<4>().expect("a whole buffer is aligned");
    ///     if let Some(four) = fours.get(grid().rank()) {
    ///         fours.write(grid().rank(), four.map(|x| x * 2.0));
    ///     }
    ///     let index = fours.len() * 4 + grid().rank();
    ///     if let Some(x) = data.get(index) {
    ///         data.write(index, x * 2.0);
    ///     }
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let data = device.upload(&[1.0, 2.0, 3.0, 4.0, 5.0])?;
    /// device.launch(double(&data)).block(32).simulate()?;
    /// assert_eq!(data.to_vec()?, [2.0, 4.0, 6.0, 8.0, 10.0]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    pub fn vectors<const N: usize>(self) -> Option<Vectors<'a, T, N>> {
        const { assert!(size_of::<[T; N]>() > 0, "a vector cannot be empty") };
        // SAFETY: the arrays are made of this view's elements.
        let arrays = unsafe { View::from_raw_parts(self.start.cast(), self.len / N) };
        self.start.addr().is_multiple_of(Vectors::<T, N>::ALIGN).then_some(Vectors { arrays })
    }
}

impl<T: Plain, const N: usize> Vectors<'_, T, N> {
    const ALIGN: usize = 1 << (size_of::<[T; N]>() | 16).trailing_zeros();
    const IS_ONE_ACCESS: bool = size_of::<[T; N]>() == Self::ALIGN;

    /// The number of vectors.
    #[inline(always)]
    pub const fn len(self) -> usize {
        self.arrays.len()
    }

    /// Whether there are none.
    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.arrays.is_empty()
    }

    /// The vector at `index`, or `None` past the end.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> Option<[T; N]> {
        if index < self.len() { Some(self.read(index)) } else { None }
    }

    /// The vector at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn read(self, index: usize) -> [T; N] {
        let at = self.arrays.element(index);
        macro_rules! read {
            ($whole:ty) => {
                if Self::IS_ONE_ACCESS {
                    transmute_copy(&arch::read(at.cast::<$whole>()))
                } else {
                    arch::read(at.cast::<Aligned<$whole, [T; N]>>()).1
                }
            };
        }
        // SAFETY: `element` checks the bounds. The alignment divides the first address and the
        // size, so it adds no padding. Any bytes are plain data.
        let values = unsafe { aligned!(read) };
        // Else LLVM would move each element's load to its use, and forget the alignment.
        map_words(values, arch::opaque)
    }

    /// Stores `values` as the vector at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn write(self, index: usize, values: [T; N]) {
        let at = self.arrays.element(index);
        macro_rules! write {
            ($whole:ty) => {
                if Self::IS_ONE_ACCESS {
                    arch::write(at.cast::<$whole>(), transmute_copy(&values))
                } else {
                    arch::write(at.cast(), Aligned::<$whole, _>([], values))
                }
            };
        }
        // SAFETY: as in `read`, and views lend no reference to plain data.
        unsafe { aligned!(write) }
    }
}
