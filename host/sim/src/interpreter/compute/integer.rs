//! Arithmetic and logic on integers.

use super::{Form, Kind, Operation};
use crate::program::ShuffleMode;

/// The caller cuts the result to its type.
#[inline(always)]
pub fn apply(operation: Operation, form: &Form, [a, b, c]: [u64; 3]) -> u64 {
    use Operation::*;
    let (ty, bits) = (form.ty, u32::from(form.ty.bits));
    let unsigned = |value: u64| value << (64 - bits) >> (64 - bits);
    let ones = |count: u32| u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0);
    let amount =
        |value: u64, clamps| if clamps { (value as u32).min(32) } else { value as u32 & 31 };
    match operation {
        Move if form.saturates => form.result.clamp(ty.number(a)),
        Move => ty.extend(a),
        Add if form.saturates => ty.clamp(ty.number(a) + ty.number(b)),
        Add => a.wrapping_add(b).wrapping_add(c),
        Subtract if form.saturates => ty.clamp(ty.number(a) - ty.number(b)),
        Subtract => a.wrapping_sub(b).wrapping_sub(c),
        Carry => {
            ((u128::from(unsigned(a)) + u128::from(unsigned(b)) + u128::from(c)) >> bits) as u64
        }
        Borrow => (u128::from(unsigned(a)) < u128::from(unsigned(b)) + u128::from(c)).into(),
        MultiplyAdd => ty.extend(a).wrapping_mul(ty.extend(b)).wrapping_add(c),
        MultiplyHigh => ((ty.number(a).wrapping_mul(ty.number(b)) >> bits) as u64).wrapping_add(c),
        // The ISA leaves a division by zero open. A GPU gives all ones.
        Divide => ty.number(a).checked_div(ty.number(b)).map_or(!0, |value| value as u64),
        Remainder => ty.number(a).checked_rem(ty.number(b)).map_or(!0, |value| value as u64),
        Absolute => ty.number(a).unsigned_abs() as u64,
        Min => ty.number(a).min(ty.number(b)) as u64,
        Max => ty.number(a).max(ty.number(b)) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Logic(table) => (0..8).filter(|row| table >> row & 1 == 1).fold(0, |result, row| {
            let where_is = |value: u64, bit: u8| if row & bit == 0 { !value } else { value };
            result | where_is(a, 4) & where_is(b, 2) & where_is(c, 1)
        }),
        ShiftLeft => a.checked_shl(b as u32).unwrap_or(0),
        ShiftRight => (ty.number(a) >> (b as u32).min(64)) as u64,
        Funnel { left: true, clamps } => (b << 32 | unsigned(a)) << amount(c, clamps) >> 32,
        Funnel { left: false, clamps } => (b << 32 | unsigned(a)) >> amount(c, clamps),
        Permute => (0..4).fold(0, |result, place| {
            let selector = c >> (4 * place);
            let byte = (b << 32 | unsigned(a)).to_le_bytes()[selector as usize & 7];
            let byte = if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 };
            result | u64::from(byte) << (8 * place)
        }),
        CountOnes => unsigned(a).count_ones().into(),
        LeadingZeros => (unsigned(a).leading_zeros() - (64 - bits)).into(),
        HighestBit { as_shift } => {
            let magnitude = if ty.number(a) < 0 { !ty.extend(a) } else { ty.extend(a) };
            let place = magnitude.checked_ilog2();
            place.map_or(!0, |place| if as_shift { bits - 1 - place } else { place }.into())
        }
        Reverse => a.reverse_bits() >> (64 - bits),
        Extract => {
            let (place, len) = (b as u8 as u32, c as u8 as u32);
            let field = (ty.number(a) >> place.min(64)) as u64 & ones(len);
            let top = len.min(64).checked_sub(1).map_or(0, |top| field >> top & 1);
            if ty.kind == Kind::Signed && top == 1 { field | !ones(len) } else { field }
        }
        Insert => {
            let shifted = |value: u64| value.checked_shl((c as u8).into()).unwrap_or(0);
            let field = shifted(ones((c >> 8) as u8 as u32));
            shifted(a) & field | b & !field
        }
        Extend { clamps } => match amount(b, clamps) {
            0 => 0,
            bits => super::Type { bits: bits as u8, ..ty }.extend(a),
        },
        Mask { clamps } => ones(amount(b, clamps)) << amount(a, clamps),
        Pack => unsigned(a) | b << bits,
        Select => [b, a][c as usize & 1],
        Compare(outcomes) => u64::from(outcomes) >> (ty.number(a).cmp(&ty.number(b)) as i8 + 1),
        ShuffleSource(mode) => shuffle_source(mode, a as i32, b as i32 & 31, c as i32),
        Float(_) => unreachable!("not an integer operation"),
    }
}

fn shuffle_source(mode: ShuffleMode, lane: i32, operand: i32, control: i32) -> u64 {
    let segment = control >> 8 & 31;
    let bound = lane & segment | control & 31 & !segment;
    let source = match mode {
        ShuffleMode::Up => lane - operand,
        ShuffleMode::Down => lane + operand,
        ShuffleMode::Xor => lane ^ operand,
        ShuffleMode::Index => lane & segment | operand & !segment,
    };
    let in_range = if mode == ShuffleMode::Up { source >= bound } else { source <= bound };
    if in_range { source as u64 | 32 } else { lane as u64 }
}
