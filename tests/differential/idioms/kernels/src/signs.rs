//! The operations that change only a float's sign, and so must keep every other bit of a NaN.

use core::fmt;

use warpsync_kernels::items::opaque;

use crate::family::{Family, digits, operations};

macro_rules! signs {
    ($name:ident, $word:ty, $float:ty) => {
        /// Every two of them, on the bits of floats of this width.
        pub struct $name;

        const _: () = {
            operations!(SIGNS, sign(x: $float, y: $float) -> $float {
                0 -x,
                1 x.abs(),
                2 x.copysign(y),
                3 y.copysign(x),
                4 x.copysign(-1.0),
                5 <$float>::copysign(1.0, x),
                6 opaque(x),
                7 if y.is_sign_negative() { -x } else { x },
            });

            impl Family for $name {
                type Word = $word;
                const IDIOMS: usize = SIGNS.len().pow(2);

                fn result(number: usize, [x, y, z, _]: [$word; 4]) -> $word {
                    let ([_, one, two], float) = (digits(number, SIGNS.len()), <$float>::from_bits);
                    sign(two, sign(one, float(x), float(y)), float(z)).to_bits()
                }

                fn describe(number: usize, to: &mut dyn fmt::Write) -> fmt::Result {
                    let [_, one, two] = digits(number, SIGNS.len());
                    write!(to, "{:?}", [SIGNS[one], SIGNS[two]])
                }
            }
        };
    };
}

signs!(Signs32, u32, f32);
signs!(Signs64, u64, f64);
