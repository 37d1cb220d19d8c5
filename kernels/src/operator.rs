//! The operators of reductions and scans.

use crate::arch::{self, Redux};
use crate::maths::{Float, widened};

/// An associative way to combine two values. It need not commute.
///
/// Any `Fn(T, T) -> T` is one; give a closure's parameters their type. The named operators are
/// faster: from sm_80 they reduce a warp's 32-bit integers in one instruction, and its 64-bit ones
/// in two or three. An operator of your own can be faster too, if it sets the constants that are
/// true of it.
pub trait Operator<T> {
    /// Combines `left`, which comes from lower ranks, with `right`.
    fn apply(&self, left: T, right: T) -> T;

    /// The warp instruction that does the same.
    #[doc(hidden)]
    const REDUX: Option<Redux> = None;

    /// A value that changes no other. It saves the branches around an absent operand.
    const IDENTITY: Option<T> = None;

    /// Whether it has an identity, and gives the same value in any order and any bracketing.
    const EXACT: bool = false;

    /// Recovers `left` from `apply(left, right)` and `right`. It saves a shuffle.
    const UNDO: Option<fn(T, T) -> T> = None;
}

impl<T, F: Fn(T, T) -> T> Operator<T> for F {
    #[inline(always)]
    fn apply(&self, left: T, right: T) -> T {
        arch::callback(|| self(left, right))
    }
}

/// Combines two values, either of which may be absent.
#[inline(always)]
pub(crate) fn join<T>(left: Option<T>, right: Option<T>, op: &impl Operator<T>) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(op.apply(left, right)),
        (left, right) => left.or(right),
    }
}

/// Combines a value with what comes before it, if anything does.
#[inline(always)]
pub(crate) fn after<T>(left: Option<T>, right: T, op: &impl Operator<T>) -> T {
    match left {
        Some(left) => op.apply(left, right),
        None => right,
    }
}

/// Addition of numbers. Integers wrap.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// The least number. A NaN loses to any other.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest number. A NaN loses to any other.
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// Bitwise and of integers.
#[derive(Clone, Copy, Debug)]
pub struct And;

/// Bitwise or of integers.
#[derive(Clone, Copy, Debug)]
pub struct Or;

/// Bitwise exclusive or of integers.
#[derive(Clone, Copy, Debug)]
pub struct Xor;

macro_rules! operator {
    ($name:ident, $type:ty, $apply:expr, $identity:expr, $exact:expr, $redux:expr, $undo:expr) => {
        impl Operator<$type> for $name {
            const REDUX: Option<Redux> = if size_of::<$type>() >= 4 { $redux } else { None };
            const IDENTITY: Option<$type> = Some($identity);
            const EXACT: bool = $exact;
            const UNDO: Option<fn($type, $type) -> $type> = $undo;

            #[inline(always)]
            fn apply(&self, left: $type, right: $type) -> $type {
                $apply(left, right)
            }
        }
    };
}

macro_rules! integers {
    ($min:ident, $max:ident: $($type:ty),*) => {$(
        operator!(Sum, $type, <$type>::wrapping_add, 0, true, Some(Redux::Add), Some(<$type>::wrapping_sub));
        operator!(Min, $type, <$type>::min, <$type>::MAX, true, Some(Redux::$min), None);
        operator!(Max, $type, <$type>::max, <$type>::MIN, true, Some(Redux::$max), None);
        operator!(And, $type, core::ops::BitAnd::bitand, !0, true, Some(Redux::And), None);
        operator!(Or, $type, core::ops::BitOr::bitor, 0, true, Some(Redux::Or), None);
        operator!(Xor, $type, core::ops::BitXor::bitxor, 0, true, Some(Redux::Xor), Some(core::ops::BitXor::bitxor));
    )*};
}

macro_rules! floats {
    ($($name:ident: $apply:expr, $identity:ident, $exact:expr;)*) => {$(
        impl<F: Float> Operator<F> for $name {
            const IDENTITY: Option<F> = Some(F::$identity);
            const EXACT: bool = $exact;

            #[inline(always)]
            fn apply(&self, left: F, right: F) -> F {
                $apply(left, right)
            }
        }
    )*};
}

integers!(Min, Max: u8, u16, u32, u64, usize);
integers!(SignedMin, SignedMax: i8, i16, i32, i64, isize);
floats! {
    Sum: F::native_sum, NEG_ZERO, false;
    Min: widened(Float::min), NAN, true;
    Max: widened(Float::max), NAN, true;
}
