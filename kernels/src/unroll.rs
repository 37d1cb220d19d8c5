//! Loops that must be unrolled, because they index arrays that have to stay in registers.

/// Calls `f` with 0, 1, ... below `count`, which is at most 32 and known at compile time.
#[inline(always)]
pub(crate) fn unroll(count: usize, mut f: impl FnMut(usize)) {
    debug_assert!(count <= 32);
    macro_rules! steps {
        ($($index:literal)*) => {$(
            if count == $index {
                return;
            }
            f($index);
        )*};
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
}
