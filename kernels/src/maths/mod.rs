//! Float maths beyond `std`'s: [`rsqrt`](Rsqrt::rsqrt), [fast forms](fast), 16-bit floats, and
//! [one trait](Float) over all four types.
//!
//! `std`'s own methods of `f32` and `f64` need no import, on the GPU either. The manual's page on
//! maths gives the accuracy of each.
//!
//! ```
//! # use warpsync_kernels::*;
//! use warpsync_kernels::maths::{Half, Rsqrt, f16, fast};
//!
//! #[kernel]
//! fn forms(data: Global<f16>) {
//!     let x = data.read(0).widen();
//!     data.write(0, f16::narrow(x.sqrt().mul_add(x.rsqrt(), fast::exp2(x))));
//! }
//! # let device = warpsync::Device::simulator();
//! let data = device.upload(&[f16::from_f32(4.0)])?;
//! device.launch(forms(&data)).simulate()?;
//! assert_eq!(data.to_vec()?, [f16::from_f32(17.0)]);
//! # Ok::<(), warpsync::Error>(())
//! ```

pub mod fast;
mod float;

pub use float::Float;
pub use half::{bf16, f16};

use crate::{Plain, arch};

/// The reciprocal square root of an `f32` or an `f64`.
pub trait Rsqrt: sealed::Sealed {
    /// `1 / self.sqrt()`, to within 2 ulp, and faster.
    #[must_use]
    fn rsqrt(self) -> Self;
}

impl Rsqrt for f32 {
    #[inline(always)]
    fn rsqrt(self) -> Self {
        arch::rsqrt_f32(self)
    }
}

impl Rsqrt for f64 {
    #[inline(always)]
    fn rsqrt(self) -> Self {
        arch::rsqrt_f64(self)
    }
}

/// The GPU's conversions of [`f16`](struct@f16) and [`bf16`].
///
/// They give what `to_f32` and `from_f32` give, except that a NaN may become another NaN. They are
/// instructions whatever compiles the kernel. Generic code gets them through [`Float`].
pub trait Half: Plain + sealed::Sealed {
    /// The same number as an `f32`.
    #[must_use]
    fn widen(self) -> f32;

    /// The nearest value, or the even one of two. For `bf16` it is an instruction from sm_80.
    #[must_use]
    fn narrow(value: f32) -> Self;
}

impl Half for f16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        arch::widen_f16(self)
    }

    #[inline(always)]
    fn narrow(value: f32) -> Self {
        arch::narrow_f16(value)
    }
}

impl Half for bf16 {
    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn narrow(value: f32) -> Self {
        arch::narrow_bf16(value)
    }
}

/// An operation of the wide type as one of `F`. An `f32` has over twice the digits of a 16-bit float,
/// so a sum that is rounded twice is still the nearest.
#[inline(always)]
pub(crate) fn widened<F: Float>(f: impl Fn(F::Wide, F::Wide) -> F::Wide) -> impl Fn(F, F) -> F {
    move |left, right| F::from_wide(f(left.to_wide(), right.to_wide()))
}

mod sealed {
    use half::{bf16, f16};

    use crate::arch;

    pub trait Sealed: core::ops::Add<Output = Self> + Sized {
        /// The sum, by one instruction where the GPU has it.
        #[inline(always)]
        fn native_sum(self, other: Self) -> Self {
            self + other
        }
    }

    impl Sealed for f32 {}
    impl Sealed for f64 {}

    impl Sealed for f16 {
        #[inline(always)]
        fn native_sum(self, other: Self) -> Self {
            arch::add_f16(self, other)
        }
    }

    impl Sealed for bf16 {
        #[inline(always)]
        fn native_sum(self, other: Self) -> Self {
            arch::add_bf16(self, other)
        }
    }
}
