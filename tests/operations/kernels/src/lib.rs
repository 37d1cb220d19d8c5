//! An operator, a predicate and a sort key for types of awkward sizes.

#![no_std]

use warpsync_kernels::items::{set_word, word_of};
use warpsync_kernels::ops::{Predicate, Reducer, SortKey};
use warpsync_kernels::{Plain, operation};

/// A type that has them.
pub trait Sample: Plain + PartialEq + core::fmt::Debug {
    /// [`join`].
    const JOIN: Reducer<Self>;
    /// Whether the [`key`] is at least the argument.
    const AT_LEAST: Predicate<Self, i8>;
    /// [`key`].
    const KEY: SortKey<Self, i8>;
}

/// The exclusive or of the two, but for four bits, of which two come from each. So it does
/// not commute, and has no identity.
#[inline(always)]
pub fn join<T: Plain>(left: T, right: T) -> T {
    let mut both = left;
    for index in 0..size_of::<T>().div_ceil(4) {
        let (left, right) = (word_of(&left, index), word_of(&right, index));
        let ends = (left ^ right) & !0xc3 | left & 0xc0 | right & 0x03;
        set_word(&mut both, index, if index == 0 { ends } else { left ^ right });
    }
    both
}

/// The first byte.
#[inline(always)]
pub fn key<T: Plain>(element: T) -> i8 {
    word_of(&element, 0) as i8
}

macro_rules! samples {
    ($($type:ty: $join:ident $at_least:ident $key:ident;)*) => {$(
        #[operation]
        const $join: Reducer<$type> = join::<$type>;
        #[operation]
        const $at_least: Predicate<$type, i8> = |element, least| key(element) >= least;
        #[operation]
        const $key: SortKey<$type, i8> = key::<$type>;

        impl Sample for $type {
            const JOIN: Reducer<Self> = $join;
            const AT_LEAST: Predicate<Self, i8> = $at_least;
            const KEY: SortKey<Self, i8> = $key;
        }
    )*};
}

samples! {
    u8: JOIN_1 AT_LEAST_1 KEY_1;
    [u16; 3]: JOIN_6 AT_LEAST_6 KEY_6;
    [u32; 5]: JOIN_20 AT_LEAST_20 KEY_20;
    [u64; 16]: JOIN_128 AT_LEAST_128 KEY_128;
}

warpsync_kernels::panic_handler!();
