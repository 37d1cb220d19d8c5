//! A numbered set of idioms, and the kernel body that works out some of them.

use warpsync_kernels::*;

/// The idioms in a kernel.
pub const IDIOMS: usize = 32;
/// The inputs of an idiom.
pub const INPUTS: usize = 4;
/// The threads of a block.
pub const THREADS: usize = 32;

/// Idioms of one kind. The host runs the same code for its answer.
pub trait Family {
    /// The type of the inputs and the result.
    type Word: Plain + PartialEq + core::fmt::LowerHex;
    /// How many there are. Higher numbers start again.
    const IDIOMS: usize;

    /// The result of the idiom with this number. In a kernel the number is a constant.
    fn result(number: usize, inputs: [Self::Word; INPUTS]) -> Self::Word;

    /// Writes what the idiom is.
    fn describe(number: usize, to: &mut dyn core::fmt::Write) -> core::fmt::Result;
}

/// Defines a list of expressions, and a function that works out the one with a number.
macro_rules! operations {
    ($texts:ident, $name:ident($($input:ident: $of:ty),*) -> $result:ty { $($number:literal $code:expr,)* }) => {
        const $texts: &[&str] = &[$(stringify!($code)),*];

        fn $name(number: usize, $($input: $of),*) -> $result {
            match number % $texts.len() {
                $($number => $code,)*
                _ => unreachable!(),
            }
        }
    };
}

pub(crate) use operations;

/// The three lowest digits of a number, the highest first.
pub fn digits(number: usize, base: usize) -> [usize; 3] {
    [number / base / base % base, number / base % base, number % base]
}

/// Each thread has a row of inputs and of results. No two idioms read one input, so that they share
/// no instruction.
pub fn work_out<F: Family, const GROUP: usize>(
    uniform: [F::Word; IDIOMS],
    inputs: Global<F::Word>,
    results: Global<F::Word>,
) {
    let row = grid().rank() * 2 * IDIOMS;
    let inputs = inputs.split_at(row * INPUTS).1.slice(0..2 * IDIOMS * INPUTS);
    let results = results.split_at(row).1.slice(0..2 * IDIOMS);
    items::unroll::<IDIOMS>(|idiom| {
        let read = |at: usize| items::each(|input| inputs.read(at * INPUTS + input));
        let (own, mut other) = (read(2 * idiom), read(2 * idiom + 1));
        other[0] = uniform[idiom];
        results.write(2 * idiom, F::result(GROUP * IDIOMS + idiom, own));
        results.write(2 * idiom + 1, F::result(GROUP * IDIOMS + idiom, other));
    });
}
