//! Loops that must be unrolled, because they index arrays that have to stay in registers.

/// Runs the body with 0, 1, ... below a constant count of at most 32.
macro_rules! unroll {
    ($count:expr, |$index:ident| $body:expr) => {
        $crate::unroll::unroll!($count, |$index| $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
            16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    ($count:expr, |$index:ident| $body:expr, $($number:literal)*) => {{
        const { assert!($count <= 32) };
        #[allow(unused_mut)]
        let mut step = core::convert::identity(#[inline(always)] |$index: usize| $body);
        $(if const { $number < $count } {
            step($number);
        })*
    }};
}
pub(crate) use unroll;
