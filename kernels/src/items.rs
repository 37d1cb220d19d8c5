//! The few items that one thread holds, in an array that should stay in registers.
//!
//! An array that a rolled loop indexes goes to local memory, so all loops here are written out, up
//! to 32 rounds. Nothing here involves another thread.
//!
//! ```
//! use warpsync_kernels::collective::Sum;
//! use warpsync_kernels::items;
//!
//! let squares: [u32; 4] = items::each(|index| (index * index) as u32);
//! assert_eq!(items::reduce(squares, &Sum), 14);
//! assert_eq!(items::inclusive_scan(squares, None, &Sum), [0, 1, 5, 14]);
//! assert_eq!(items::exclusive_scan(squares, 100, &Sum), [100, 100, 101, 105]);
//! ```

use crate::data::map_words;
pub use crate::data::{set_word, word_of};
use crate::operator::{Operator, after};
pub use crate::view::Vectors;
use crate::{Plain, arch};

/// Runs the body with 0, 1, ... below a count of at most 32, which may be any constant expression.
macro_rules! unrolled {
    ($count:expr, |$index:ident| $body:expr) => {
        $crate::items::unrolled!($count, |$index| $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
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
pub(crate) use unrolled;

/// Calls `f` with each of `0..N`.
#[inline(always)]
pub fn unroll<const N: usize>(mut f: impl FnMut(usize)) {
    unrolled!(if N < 32 { N } else { 32 }, |index| f(index));
    if const { N > 32 } {
        (32..N).for_each(f);
    }
}

/// The array of what `f` gives for each of `0..N`.
#[inline(always)]
pub fn each<T: Plain, const N: usize>(mut f: impl FnMut(usize) -> T) -> [T; N] {
    let mut items = [T::zeroed(); N];
    unroll::<N>(|item| items[item] = f(item));
    items
}

/// The same value, with its origin hidden from the compiler. It costs no instruction.
///
/// The work that made it then stays where it was written, such as before a wait.
#[inline(always)]
pub fn opaque<T: Plain>(value: T) -> T {
    map_words(value, arch::opaque)
}

/// As [`opaque`], and what is worked out from it is neither moved out of a loop nor kept from an
/// earlier call. That saves the registers that would hold it.
#[inline(always)]
pub fn afresh<T: Plain>(value: T) -> T {
    map_words(value, arch::afresh)
}

/// The items, combined from the left. There is at least one.
#[inline(always)]
pub fn reduce<T: Copy, const N: usize>(items: [T; N], op: &impl Operator<T>) -> T {
    const { assert!(N > 0, "each thread needs at least one item") };
    inclusive_scan(items, None, op)[N - 1]
}

/// For each item, `prefix` and the items up to and including it, combined.
#[inline(always)]
pub fn inclusive_scan<T: Copy, const N: usize>(
    mut items: [T; N],
    mut prefix: Option<T>,
    op: &impl Operator<T>,
) -> [T; N] {
    unroll::<N>(|index| {
        items[index] = after(prefix, items[index], op);
        prefix = Some(items[index]);
    });
    items
}

/// For each item, `initial` and the items before it, combined.
#[inline(always)]
pub fn exclusive_scan<T: Copy, const N: usize>(
    items: [T; N],
    initial: T,
    op: &impl Operator<T>,
) -> [T; N] {
    let mut scanned = [initial; N];
    unroll::<N>(|index| {
        if index > 0 {
            scanned[index] = op.apply(scanned[index - 1], items[index - 1]);
        }
    });
    scanned
}
