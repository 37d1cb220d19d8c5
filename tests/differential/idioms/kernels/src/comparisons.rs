//! One comparison of a number inside another, each with a sign or without.

use core::fmt;

use crate::family::{Family, digits, operations};

macro_rules! nested {
    ($name:ident, $word:ty, $unsigned:ty, $signed:ty) => {
        /// Every two comparisons at this width, against each of four pairs of bounds.
        pub struct $name;

        const _: () = {
            operations!(TESTS, test(x: $signed, bound: $signed) -> bool {
                0 x < bound,
                1 x <= bound,
                2 x > bound,
                3 x >= bound,
                4 (x as $unsigned) < bound as $unsigned,
                5 x as $unsigned <= bound as $unsigned,
                6 x as $unsigned > bound as $unsigned,
                7 x as $unsigned >= bound as $unsigned,
            });
            operations!(BOUNDS, bounds(y: $signed) -> [$signed; 2] {
                0 [32, 32],
                1 [-5, -5],
                2 [0, 32],
                3 [y, y],
            });

            impl Family for $name {
                type Word = $word;
                const IDIOMS: usize = BOUNDS.len() * TESTS.len().pow(2);

                fn result(number: usize, [x, y, b, c]: [$word; 4]) -> $word {
                    let [pair, outer, inner] = digits(number, TESTS.len());
                    let (x, [wide, narrow]) = (x as $signed, bounds(pair, y as $signed));
                    match test(outer, x, wide) {
                        true if test(inner, x, narrow) => c ^ 6,
                        true => b | 210,
                        false => b << 9,
                    }
                }

                fn describe(number: usize, to: &mut dyn fmt::Write) -> fmt::Result {
                    let [pair, outer, inner] = digits(number, TESTS.len());
                    write!(to, "`{}` inside `{}`, for {}", TESTS[inner], TESTS[outer], BOUNDS[pair])
                }
            }
        };
    };
}

nested!(Nested16, u32, u16, i16);
nested!(Nested32, u32, u32, i32);
nested!(Nested64, u64, u64, i64);
