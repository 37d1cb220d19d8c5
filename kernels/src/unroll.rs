//! Loops that must be unrolled, because they index arrays that have to stay in registers.

/// Runs the body with 0, 1, ... below a constant count of at most 16.
macro_rules! unroll {
    ($count:expr, |$index:ident| $body:expr) => {
        $crate::unroll::unroll!($count, |$index| $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($count:expr, |$index:ident| $body:expr, $($number:literal)*) => {{
        const { assert!($count <= 16) };
        #[allow(unused_mut)]
        let mut step = core::convert::identity(#[inline(always)] |$index: usize| $body);
        $(if const { $number < $count } {
            step($number);
        })*
    }};
}
pub(crate) use unroll;
