//! The types and operators whose kernels are shipped.

use std::marker::PhantomData;

use warpsync_kernels::Plain;
use warpsync_kernels::maths::{bf16, f16};
use warpsync_kernels::ops::Reducer;
use warpsync_shipped::ops::numbers::*;

use super::Operation;
use crate::ptx;

/// A way to combine [`Number`]s that needs no kernel crate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op {
    /// Addition. Integers wrap on overflow; a NaN spreads to every later result. The sum of 16-bit
    /// floats is made in `f32`, and each result is rounded once.
    Sum,
    /// The least. A NaN loses to any other number, and -0 and 0 count as equal.
    Min,
    /// The greatest. A NaN loses to any other number, and -0 and 0 count as equal.
    Max,
}

/// `u32`, `i32`, `u64`, `i64`, `f16`, `bf16`, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`Op` has no kernels for `{Self}`",
    note = "declare them in your kernel crate: `#[operation] const TOTAL: Reducer<{Self}> = Sum;`"
)]
pub trait Number: Plain + Sealed {}

pub trait Sealed {
    const KIND: Kind;
    /// What adds them, and its setting.
    const SUM: (Reducer<()>, u64);
}

/// `u32` or `u64`: where a segment starts.
pub trait Offset: Number {}

impl Offset for u32 {}
impl Offset for u64 {}

#[derive(Clone, Copy)]
pub enum Kind {
    Unsigned,
    Signed,
    Float { infinity: u64 },
}

/// The same kernels, for another type of their size.
const fn for_any<T, U>(reducer: Reducer<T>) -> Reducer<U> {
    Reducer { kernels: reducer.kernels, element: PhantomData }
}

macro_rules! numbers {
    ($($type:ident: $kind:ident $(($infinity:ident))?, $sum:ident, $setting:literal;)*) => {$(
        impl Number for $type {}

        impl Sealed for $type {
            const KIND: Kind = Kind::$kind $({ infinity: $type::$infinity.to_bits() as u64 })?;
            const SUM: (Reducer<()>, u64) = (for_any($sum), $setting);
        }
    )*};
}

numbers! {
    u32: Unsigned, SUM_32, 0;
    i32: Signed, SUM_32, 0;
    u64: Unsigned, SUM_64, 0;
    i64: Signed, SUM_64, 0;
    f16: Float(INFINITY), SUM_F16, 0;
    bf16: Float(INFINITY), SUM_F16, 1;
    f32: Float(INFINITY), SUM_F32, 0;
    f64: Float(INFINITY), SUM_F64, 0;
}

impl<T: Number> From<Op> for Operation<Reducer<T>> {
    fn from(op: Op) -> Self {
        let sign = 1 << (8 * size_of::<T>() - 1);
        let (flip, infinity) = match T::KIND {
            Kind::Unsigned => (0, !0),
            Kind::Signed => (sign, !0),
            Kind::Float { infinity } => (sign, infinity),
        };
        let least = match size_of::<T>() {
            2 => for_any(LEAST_16),
            4 => for_any(LEAST_32),
            _ => for_any(LEAST_64),
        };
        let (declared, setting) = match op {
            Op::Sum => (for_any(T::SUM.0), [T::SUM.1, 0]),
            Op::Min => (least, [flip, infinity]),
            Op::Max => (least, [!flip, infinity]),
        };
        Self { declared, ptx: ptx::OPS, setting }
    }
}
