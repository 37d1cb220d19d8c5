//! The idioms that ptxas is known to get wrong, unless the builder hides something from it.

use core::fmt;

use warpsync_kernels::items::opaque;

use crate::family::{Family, operations};

operations!(KNOWN, known(x: i32, y: i32, z: i32) -> i32 {
    0 x.wrapping_neg().max(y).max(z),
    1 x.wrapping_neg().min(y).min(z),
    2 ((x as u32).max(7) as i32).min(99) & 255,
    3 if x > 32 { y << 11 } else if (0..=32).contains(&x) { z ^ 9 } else { y | 345 },
    4 f32::from_bits(x as u32).copysign(-1.0).to_bits() as i32,
    5 1.0_f32.copysign(opaque(-f32::from_bits(x as u32))).to_bits() as i32,
    6 negated_in_a_loop(),
    7 negated_in_an_opaque_loop(),
    8 reversed_in_a_branch(x),
    9 if i32::from((opaque(4) as i16).min(x as i16)) == opaque(4) { y } else { z.wrapping_mul(26) },
    10 if i32::from((x as i16).max(opaque(0) as i16)) == opaque(0) { x } else { i32::from(y as u16).wrapping_mul(38971) },
    11 if opaque(i32::from((x as i16).min(4))) == 4 { y } else { z.wrapping_mul(26) },
    12 if opaque(i32::from((x as i16).max(0))) == 0 { x } else { i32::from(y as u16).wrapping_mul(38971) },
});

/// Two loops of one round each, in which ptxas would lose the negation.
fn negated_in_a_loop() -> i32 {
    let mut rounds = opaque(1);
    while rounds != 0 {
        rounds = opaque(rounds - 1);
    }
    let (mut rounds, mut value) = (opaque(1), opaque(i32::MAX));
    while rounds != 0 {
        (rounds, value) = (opaque(rounds - 1), opaque(value.wrapping_neg()));
    }
    value
}

/// The same, where what is opaque is a constant only in the first round.
fn negated_in_an_opaque_loop() -> i32 {
    let mut rounds = 1;
    while let left @ 1.. = opaque::<u32>(rounds) {
        rounds = left - 1;
    }
    let (mut rounds, mut value) = (1, i32::MAX);
    while let left @ 1.. = opaque::<u32>(rounds) {
        (rounds, value) = (left - 1, opaque(value).wrapping_neg());
    }
    value
}

/// ptxas would fold the reversal wrongly where the branches join.
fn reversed_in_a_branch(x: i32) -> i32 {
    let constant = opaque(-2_i32);
    let (a, b) =
        if x == 32 { (0, 0) } else { (constant, 32_i32.wrapping_sub(constant.reverse_bits())) };
    opaque(a).wrapping_add(opaque(b))
}

/// Each of them, several times over.
pub struct Known;

impl Family for Known {
    type Word = u32;
    const IDIOMS: usize = KNOWN.len();

    fn result(number: usize, [x, y, z, _]: [u32; 4]) -> u32 {
        known(number, x as i32, y as i32, z as i32) as u32
    }

    fn describe(number: usize, to: &mut dyn fmt::Write) -> fmt::Result {
        write!(to, "`{}`", KNOWN[number % KNOWN.len()])
    }
}
