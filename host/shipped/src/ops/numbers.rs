//! Sums, minima and maxima of the common number types, declared as a user's operators are.
//!
//! Eight serve all twenty-four. Signed sums are unsigned sums, and any order is that of unsigned
//! numbers once their bits are changed.

use warpsync_kernels::__private::ops::Fold;
use warpsync_kernels::collective::{Min, Sum};
use warpsync_kernels::maths::{Float, bf16, f16};
use warpsync_kernels::operation;
use warpsync_kernels::ops::Reducer;

macro_rules! reducers {
    ($($name:ident: $type:ty = $fold:expr;)*) => {$(
        #[doc = concat!("`", stringify!($fold), "` of `", stringify!($type), "`.")]
        #[operation]
        pub const $name: Reducer<$type> = $fold;
    )*};
}

reducers! {
    SUM_32: u32 = Sum;
    SUM_64: u64 = Sum;
    SUM_F16: u16 = HalfSum { is_brain: false };
    SUM_F32: f32 = FloatSum;
    SUM_F64: f64 = FloatSum;
    LEAST_16: u16 = Least::UNSIGNED;
    LEAST_32: u32 = Least::UNSIGNED;
    LEAST_64: u64 = Least::UNSIGNED;
}

/// [`Sum`], in any order. The order is still the same in every run.
#[derive(Clone, Copy)]
struct FloatSum;

/// The sum of 16-bit floats, made in 32 bits. The setting is 1 for `bf16`.
#[derive(Clone, Copy)]
struct HalfSum {
    is_brain: bool,
}

/// The least number in some order. The setting has the bits to flip in any number, and those of
/// infinity, which are all ones for integers. A NaN comes last.
#[derive(Clone, Copy)]
struct Least {
    flip: u64,
    infinity: u64,
}

impl Least {
    const UNSIGNED: Self = Self { flip: 0, infinity: !0 };
}

/// Implements [`Fold`] from its types and the bodies of its functions.
macro_rules! fold {
    (
        $fold:ty: $element:ty => $total:ty, $op:ident,
        |$setting:pat_param| $set:expr, |$this:pat_param, $value:ident| $lift:expr, $lower:expr
    ) => {
        impl Fold<$element> for $fold {
            type Total = $total;
            type Op = $op;

            const COMMUTES: bool = true;

            #[inline(always)]
            fn set(self, $setting: [u64; 2]) -> Self {
                $set
            }

            #[inline(always)]
            fn op(self) -> $op {
                $op
            }

            #[inline(always)]
            fn lift(self, $value: $element) -> $total {
                let $this = self;
                $lift
            }

            #[inline(always)]
            fn lower(self, $value: $total) -> $element {
                let $this = self;
                $lower
            }
        }
    };
}

fold!(FloatSum: f32 => f32, Sum, |_| Self, |_, value| value, value);
fold!(FloatSum: f64 => f64, Sum, |_| Self, |_, value| value, value);
fold! {
    HalfSum: u16 => f32, Sum,
    |[is_brain, _]| Self { is_brain: is_brain != 0 },
    |Self { is_brain }, value|
    if is_brain { bf16::from_bits(value).to_wide() } else { f16::from_bits(value).to_wide() },
    if is_brain { bf16::from_wide(value).to_bits() } else { f16::from_wide(value).to_bits() }
}

macro_rules! least {
    ($($bits:ty => $total:ty),*) => {$(
        fold! {
            Least: $bits => $total, Min,
            |[flip, infinity]| Self { flip, infinity },
            |Self { flip, infinity }, value|
            match value & <$bits>::MAX >> 1 > infinity as $bits {
                true => <$bits>::MAX,
                false => value ^ flip as $bits ^ least!(@negative $bits, value, infinity),
            }.into(),
            {
                let value = value as $bits ^ flip as $bits;
                value ^ least!(@negative $bits, value, infinity)
            }
        }
    )*};
    // A negative float has its other bits flipped, so that a greater size comes first.
    (@negative $bits:ty, $value:ident, $infinity:ident) => {
        if $value.cast_signed() < 0 && $infinity != !0 { <$bits>::MAX >> 1 } else { 0 }
    };
}

least!(u16 => u32, u32 => u32, u64 => u64);
