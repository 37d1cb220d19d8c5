//! Chains of integer operations. `x` is the value so far, `y` a fresh input, and `first` the first.

use core::fmt;

use warpsync_kernels::items::opaque;

use crate::family::{Family, digits, operations};

operations!(NARROW, narrow(x: u32, y: u32, first: u32) -> u32 {
    0 x.wrapping_neg(),
    1 (x as i32).wrapping_abs() as u32,
    2 !x,
    3 (x as i32).max(y as i32) as u32,
    4 (x as i32).min(y as i32) as u32,
    5 x.max(y),
    6 x.min(y),
    7 x.max(7),
    8 (x as i32).min(99) as u32,
    9 (x as i32).max(0) as u32,
    10 (x as i16).min(y as i16) as u32,
    11 u32::from((x as u16).max(300)),
    12 x & 255,
    13 x | y,
    14 x ^ first,
    15 x as i8 as u32,
    16 x as i16 as u32,
    17 x << 12,
    18 x >> 7,
    19 (x as i32 >> 31) as u32,
    20 x.wrapping_shr(y),
    21 x.rotate_left(13),
    22 x.wrapping_add(y),
    23 y.wrapping_sub(x),
    24 x.wrapping_add(0x8000_0021),
    25 x.wrapping_mul(y),
    26 ((i64::from(x as i32) * i64::from(y as i32)) >> 32) as u32,
    27 x.abs_diff(y),
    28 x.saturating_sub(y),
    29 x.leading_zeros(),
    30 x.reverse_bits(),
    31 if (x as i32) < y as i32 { first } else { 3 },
});

operations!(WIDE, wide(x: u128, y: u128, first: u128) -> u128 {
    0 x.wrapping_add(y),
    1 y.wrapping_sub(x),
    2 x.wrapping_neg(),
    3 x.wrapping_add(u64::MAX.into()),
    4 x.wrapping_add(y).wrapping_add(x.overflowing_add(y).1.into()),
    5 (x as i128).saturating_sub(first as i128) as u128,
    6 (u128::from(x as u64) * u128::from(y as u64)).wrapping_add(x >> 64),
    7 x.wrapping_mul(y),
});

macro_rules! chains {
    ($(#[$doc:meta])* $name:ident, $word:ty, $texts:ident, $apply:ident) => {
        $(#[$doc])*
        pub struct $name;

        impl Family for $name {
            type Word = $word;
            const IDIOMS: usize = $texts.len().pow(3);

            fn result(number: usize, [first, b, c, d]: [$word; 4]) -> $word {
                let [one, two, three] = digits(number, $texts.len());
                $apply(three, $apply(two, $apply(one, first, b, first), c, first), d, first)
            }

            fn describe(number: usize, to: &mut dyn fmt::Write) -> fmt::Result {
                write!(to, "{:?}", digits(number, $texts.len()).map(|digit| $texts[digit]))
            }
        }
    };
}

chains! {
    /// Every three operations on 32 bits.
    Chains, u32, NARROW, narrow
}
chains! {
    /// Every three operations on 128 bits, which pass carries from word to word.
    Carries, u128, WIDE, wide
}

/// Every two operations on a constant that LLVM does not know, which ptxas would then fold.
pub struct Constants;

impl Constants {
    /// Seven, so that each operation meets them all.
    const VALUES: [u32; 7] = [0, 4, 0x8000, 0x7fff_ffff, 0x8000_0000, 0xffff_fffe, 0xffff_ffff];
}

impl Family for Constants {
    type Word = u32;
    const IDIOMS: usize = NARROW.len().pow(2);

    fn result(number: usize, [first, _, y, _]: [u32; 4]) -> u32 {
        let [_, one, two] = digits(number, NARROW.len());
        let constant = opaque(Self::VALUES[number % Self::VALUES.len()]);
        narrow(two, narrow(one, constant, first, first), y, constant)
    }

    fn describe(number: usize, to: &mut dyn fmt::Write) -> fmt::Result {
        let [_, one, two] = digits(number, NARROW.len()).map(|digit| NARROW[digit]);
        write!(to, "{:?} of opaque({:#x})", [one, two], Self::VALUES[number % Self::VALUES.len()])
    }
}
