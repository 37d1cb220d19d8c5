//! One trait over the four types of float.

use core::convert::identity as same;
use core::fmt::Debug;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use half::{bf16, f16};

use super::{Half, Rsqrt, sealed};
use crate::Plain;

/// Declares the trait, or implements it, with each method that every type takes from its wide one.
macro_rules! with_methods {
    ($then:ident $($arguments:tt)*) => {
        $then! {
            [$($arguments)*]
            abs() signum() copysign(sign) min(other) max(other) floor() ceil() round() trunc()
            recip() sqrt() mul_add(factor, term) exp() exp2() exp_m1() ln() ln_1p() log2()
            powf(exponent) sin() cos() tanh()
        }
    };
}

macro_rules! declare {
    ([] $($method:ident($($other:ident),*))*) => {
        /// [`f16`](struct@f16), [`bf16`], `f32` or `f64`, for a generic kernel.
        ///
        /// A 16-bit float computes each method as an `f32`, and rounds the result. So keep a long
        /// computation in [`Wide`](Self::Wide), and convert once at its end.
        /// [`Sum`](crate::collective::Sum), `Min` and `Max` take any `Float`.
        ///
        /// ```
        /// use warpsync_kernels::maths::{Float, f16};
        ///
        /// fn length<T: Float>(sides: [T; 2]) -> T {
        ///     let [x, y] = sides.map(T::to_wide);
        ///     T::from_wide((x * x + y * y).sqrt())
        /// }
        /// // The squares are too large for an `f16`.
        /// assert_eq!(length([300.0, 400.0].map(f16::from_f64)).to_f64(), 500.0);
        /// ```
        pub trait Float:
            Plain + Debug + Default + PartialOrd + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign + sealed::Sealed
        {
            /// The type to compute in: `f64` for itself, and else `f32`.
            type Wide: Float<Wide = Self::Wide> + Rsqrt;

            /// Positive zero.
            const ZERO: Self;
            /// Negative zero, which no sum notices.
            const NEG_ZERO: Self;
            /// One.
            const ONE: Self;
            /// The gap between one and the next number.
            const EPSILON: Self;
            /// Positive infinity.
            const INFINITY: Self;
            /// Negative infinity.
            const NEG_INFINITY: Self;
            /// Not a number.
            const NAN: Self;

            /// The same number, except that a NaN may become another NaN.
            #[must_use]
            fn to_wide(self) -> Self::Wide;
            /// The nearest value, or the even one of two.
            #[must_use]
            fn from_wide(value: Self::Wide) -> Self;
            /// The same number as an `f64`.
            #[must_use]
            fn to_f64(self) -> f64;
            /// A constant or a count. It is rounded to the wide type first.
            #[must_use]
            fn from_f64(value: f64) -> Self;
            /// Whether it is not a number.
            #[must_use]
            fn is_nan(self) -> bool;

            $(
                #[doc = concat!("As `f32::", stringify!($method), "`.")]
                #[must_use]
                fn $method(self $(, $other: Self)*) -> Self;
            )*
        }
    };
}

macro_rules! implement {
    (
        [$type:ty as $wide:ty: $to_wide:path, $from_wide:path, $constant:path]
        $($method:ident($($other:ident),*))*
    ) => {
        #[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "one type is `f64`")]
        impl Float for $type {
            type Wide = $wide;

            const ZERO: Self = $constant(0.0);
            const NEG_ZERO: Self = $constant(-0.0);
            const ONE: Self = $constant(1.0);
            const EPSILON: Self = <$type>::EPSILON;
            const INFINITY: Self = <$type>::INFINITY;
            const NEG_INFINITY: Self = <$type>::NEG_INFINITY;
            const NAN: Self = <$type>::NAN;

            #[inline(always)]
            fn to_wide(self) -> $wide {
                $to_wide(self)
            }

            #[inline(always)]
            fn from_wide(value: $wide) -> Self {
                $from_wide(value)
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.to_wide().into()
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                Self::from_wide(value as $wide)
            }

            #[inline(always)]
            fn is_nan(self) -> bool {
                <$type>::is_nan(self)
            }

            $(
                #[inline(always)]
                fn $method(self $(, $other: Self)*) -> Self {
                    Self::from_wide(<$wide>::$method(self.to_wide() $(, $other.to_wide())*))
                }
            )*
        }
    };
}

with_methods!(declare);
with_methods!(implement f16 as f32: Half::widen, Half::narrow, f16::from_f32_const);
with_methods!(implement bf16 as f32: Half::widen, Half::narrow, bf16::from_f32_const);
with_methods!(implement f32 as f32: same, same, same);
with_methods!(implement f64 as f64: same, same, same);
