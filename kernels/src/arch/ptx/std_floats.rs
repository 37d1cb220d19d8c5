//! The methods of `f32` and `f64` that are in `std` and not in `core`.
//!
//! They are added to the types themselves, as `std` adds its own. A trait would need an import,
//! which the host, where `std`'s methods come first, would call unused.

use core::f32::consts::LOG2_E;

use super::float::{approximate, exp2, saturated, sqrt_f32, sqrt_f64};
use crate::arch::Approximation;

macro_rules! methods {
    ($type:ident: $($(#[$attribute:meta])* [$($signature:tt)*] $body:block)*) => {
        #[allow(missing_docs, reason = "these are documented in `std`")]
        impl $type {$(
            #[rustc_allow_incoherent_impl]
            #[must_use = "method returns a new number and does not mutate the original value"]
            $(#[$attribute])*
            pub $($signature)* $body
        )*}
    };
}

/// Those that are written alike for both types. Most are an instruction, or a few.
macro_rules! alike {
    ($type:ident, $sqrt:ident: $($rounding:ident)*) => {
        methods! { $type:
            $(#[inline(always)] [const fn $rounding(self) -> Self] {
                core::$type::math::$rounding(self)
            })*
            #[inline(always)] [const fn mul_add(self, a: Self, b: Self) -> Self] {
                core::$type::math::mul_add(self, a, b)
            }
            #[inline(always)] [fn sqrt(self) -> Self] { $sqrt(self) }
            #[inline] [fn div_euclid(self, by: Self) -> Self] {
                let whole = (self / by).trunc();
                if self % by < 0.0 { whole - by.signum() } else { whole }
            }
            #[inline] [fn rem_euclid(self, by: Self) -> Self] {
                let rest = self % by;
                if rest < 0.0 { rest + by.abs() } else { rest }
            }
            // `libm` gives a number for some operands far below the domain.
            #[inline(never)] [fn acosh(self) -> Self] {
                if self < 1.0 { Self::NAN } else { libm::Libm::<Self>::acosh(self) }
            }
            #[inline] [fn log(self, base: Self) -> Self] { self.ln() / base.ln() }
            #[inline] [fn powi(self, exponent: i32) -> Self] {
                let (mut square, mut power, mut bits) = (self, 1.0, exponent.unsigned_abs());
                while bits != 0 {
                    if bits & 1 != 0 {
                        power *= square;
                    }
                    (square, bits) = (square * square, bits >> 1);
                }
                if exponent < 0 { 1.0 / power } else { power }
            }
        }
    };
}

alike!(f32, sqrt_f32: floor ceil round round_ties_even trunc fract);
alike!(f64, sqrt_f64: floor ceil round round_ties_even trunc fract);

macro_rules! from_libm {
    ($($(#[$attribute:meta])* $name:ident($($other:ident)?) -> $result:ty = $single:ident, $double:ident;)*) => {
        methods! { f32: $($(#[$attribute])* [fn $name(self $(, $other: Self)?) -> $result] {
            libm::$single(self $(, $other)?)
        })* }
        methods! { f64: $($(#[$attribute])* [fn $name(self $(, $other: Self)?) -> $result] {
            libm::$double(self $(, $other)?)
        })* }
    };
}

// The long ones stay out of line, or each use would add hundreds of instructions.
from_libm! {
    #[inline] ln() -> Self = logf, log;
    #[inline] log2() -> Self = log2f, log2;
    #[inline] log10() -> Self = log10f, log10;
    #[inline] ln_1p() -> Self = log1pf, log1p;
    #[inline] exp_m1() -> Self = expm1f, expm1;
    #[inline] hypot(other) -> Self = hypotf, hypot;
    #[inline] asin() -> Self = asinf, asin;
    #[inline] acos() -> Self = acosf, acos;
    #[inline] atan() -> Self = atanf, atan;
    #[inline(never)] atan2(other) -> Self = atan2f, atan2;
    #[inline(never)] powf(exponent) -> Self = powf, pow;
    #[inline(never)] cbrt() -> Self = cbrtf, cbrt;
    #[inline(never)] sin() -> Self = sinf, sin;
    #[inline(never)] cos() -> Self = cosf, cos;
    #[inline(never)] tan() -> Self = tanf, tan;
    #[inline(never)] sin_cos() -> (Self, Self) = sincosf, sincos;
    #[inline(never)] sinh() -> Self = sinhf, sinh;
    #[inline(never)] cosh() -> Self = coshf, cosh;
    #[inline(never)] tanh() -> Self = tanhf, tanh;
    #[inline(never)] asinh() -> Self = asinhf, asinh;
    #[inline(never)] atanh() -> Self = atanhf, atanh;
    #[deprecated = "you probably meant `(self - other).abs()`"]
    #[inline] abs_sub(other) -> Self = fdimf, fdim;
}

methods! { f64:
    #[inline] [fn exp(self) -> Self] { libm::exp(self) }
    #[inline] [fn exp2(self) -> Self] { libm::exp2(self) }
}

methods! { f32:
    #[inline(always)] [fn exp(self) -> Self] { exp(self) }
    #[inline(always)] [fn exp2(self) -> Self] { exp2(self) }
}

/// `2^whole * 2^rest`. Rounding `x * LOG2_E` would cost as many digits as `whole` has, so `rest`
/// comes straight from `x`. Past the limits of `whole` it takes the excess, and any NaN.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// What `LOG2_E` lacks.
    const LOG2_E_LOW: f32 = (core::f64::consts::LOG2_E - LOG2_E as f64) as f32;
    /// Adding this rounds to an integer, and leaves it in the low bits as an exponent is stored.
    const ROUNDER: f32 = (3 << 22 | 127) as f32;
    // From -126 to 127. Keeping a result between 0 and 1 is free, and other limits are not.
    let share = saturated(x.mul_add(LOG2_E / 253.0, 126.0 / 253.0));
    let rounded = share.mul_add(253.0, ROUNDER - 126.0);
    let rest = x.mul_add(LOG2_E_LOW, x.mul_add(LOG2_E, ROUNDER - rounded));
    f32::from_bits(rounded.to_bits() << 23) * approximate(Approximation::Exp2, rest)
}
