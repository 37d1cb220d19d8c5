//! The expressions that kernels are made of. None can panic, or give a result that Rust leaves open.
//!
//! In a template, `$u32` stands for some value of that type, `#T` for a type's name, and `#B` for a
//! number below the width of `T`. `T` is the type operated on; `U` and `S` are the unsigned and the
//! signed integer of its width.

use crate::types::{self, FLOATS, ODD, SIGNED, Type, UNSIGNED};

/// The type of the results, and the templates.
type Table = &'static [(Type, &'static [&'static str])];

#[derive(Clone)]
pub struct Operation {
    pub on: Type,
    pub result: Type,
    pub template: String,
}

#[rustfmt::skip]
const ON_NUMBERS: Table = &[
    ("bool", &["($T == $T)", "($T != $T)", "($T < $T)", "($T <= $T)", "!($T > $T)", "!($T >= $T)"]),
    ("i8", &["$T.partial_cmp(&$T).map_or(2, |order| order as i8)"]),
    ("T", &["$T.midpoint($T)", "(if $bool { $T } else { $T })", "[$T, $T, $T][$u8 as usize % 3]"]),
];

#[rustfmt::skip]
const ON_INTEGERS: Table = &[
    ("T", &[
        "$T.wrapping_add($T)", "$T.wrapping_sub($T)", "$T.wrapping_mul($T)", "$T.wrapping_neg()",
        "$T.wrapping_mul($T).wrapping_add($T)", "$T.wrapping_pow($u32 % 5)",
        "$T.saturating_add($T)", "$T.saturating_sub($T)", "$T.saturating_mul($T)",
        "$T.checked_add($T).unwrap_or($T)", "$T.checked_mul($T).unwrap_or($T)",
        "$T.checked_div($T).unwrap_or($T)", "$T.checked_rem($T).unwrap_or($T)",
        "$T.checked_div_euclid($T).unwrap_or(7)", "$T.checked_rem_euclid($T).unwrap_or(7)",
        "($T / (#B as #T).max(3))", "($T % (#B as #T).max(2))",
        "($T & $T)", "($T | $T)", "($T ^ $T)", "(!$T)", "($T << #B)", "($T >> #B)",
        "($T >> #B & (1 as #T).wrapping_shl(#B).wrapping_sub(1))", "($T << #B >> #B)",
        "$T.wrapping_shl($u32)", "$T.wrapping_shr($u32)", "$T.unbounded_shl($u32)", "$T.unbounded_shr($u32)",
        "$T.rotate_left($u32)", "$T.rotate_right($u32)", "$T.rotate_left(#B)",
        "$T.swap_bytes()", "$T.reverse_bits()", "$T.min($T)", "$T.max($T)", "$T.clamp(0, 100)",
        "#T::from($bool)",
    ]),
    ("U", &["$T.abs_diff($T)"]),
    ("u32", &[
        "$T.count_ones()", "$T.count_zeros()", "$T.leading_zeros()", "$T.trailing_zeros()",
        "$T.leading_ones()", "$T.trailing_ones()",
        "$T.checked_ilog2().unwrap_or(200)", "$T.checked_ilog10().unwrap_or(200)",
        // Bits that a float instruction wrote, and that are those of no NaN.
        "($T as f32 * 0.37).to_bits()",
    ]),
    ("u64", &["($T as f64 * 0.37).to_bits()"]),
    ("bool", &["$T.overflowing_add($T).1", "$T.overflowing_sub($T).1", "$T.overflowing_mul($T).1"]),
];

#[rustfmt::skip]
const ON_SIGNED: Table = &[
    ("T", &[
        "$T.wrapping_abs()", "$T.wrapping_abs().wrapping_neg()", "$T.saturating_abs()", "$T.saturating_neg()",
        "$T.signum()", "$T.checked_isqrt().unwrap_or(-1)", "$T.saturating_add_unsigned($U)",
        "(($T as i128).wrapping_mul($T as i128) >> (#T::BITS % 128)) as #T",
    ]),
    ("U", &["$T.unsigned_abs()"]),
];

#[rustfmt::skip]
const ON_UNSIGNED: Table = &[
    ("T", &[
        "$T.isqrt()", "$T.div_ceil($T | 1)", "$T.checked_next_power_of_two().unwrap_or(3)",
        "$T.saturating_add_signed($S)", "$T.carrying_mul($T, $T).1", "$T.carrying_add($T, $bool).0",
    ]),
    ("bool", &["$T.is_power_of_two()", "$T.borrowing_sub($T, $bool).1"]),
];

#[rustfmt::skip]
const ON_FLOATS: Table = &[
    ("T", &[
        "($T + $T)", "($T - $T)", "($T * $T)", "($T / $T)", "($T % $T)", "(-$T)", "($T * $T + $T)",
        "($T - $T * $T)", "$T.abs()", "$T.signum()", "$T.recip()", "$T.to_degrees()", "$T.to_radians()",
        "$T.next_up()", "$T.next_down()", "$T.copysign(settled_#T($T))", "$T.clamp(0.0, 1.0)",
        "$T.clamp(-1.5, 1e10)", "#T::from_bits($U)",
        "$T.sqrt()", "$T.mul_add($T, $T)", "$T.floor()", "$T.ceil()", "$T.round()", "$T.round_ties_even()",
        "$T.trunc()", "$T.fract()", "$T.div_euclid($T)", "$T.rem_euclid($T)",
        "#T::from(f16::narrow($T as f32).widen())", "#T::from(bf16::narrow($T as f32).widen())",
        "#T::from(f16::from_bits($u16) * f16::from_f32($T as f32))",
        "#T::from(bf16::from_bits($u16) + bf16::from_f32($T as f32))",
        // Of two zeroes they may return either, and the sum is the same for both.
        "($T.min($T) + 0.0)", "($T.max($T) + 0.0)",
    ]),
    ("U", &["settled_#T($T).to_bits()"]),
    ("u8", &["$T.classify() as u8"]),
    ("i8", &["settled_#T($T).total_cmp(&settled_#T($T)) as i8"]),
    ("bool", &[
        "$T.is_nan()", "$T.is_finite()", "$T.is_infinite()", "$T.is_normal()", "$T.is_subnormal()",
        "settled_#T($T).is_sign_negative()",
    ]),
];

#[rustfmt::skip]
const ON_STRUCTS: Table = &[
    ("T", &[
        "#T::new($u128)", "#T::new($u64.into())", "(if $bool { $T } else { $T })", "[$T, $T][$u8 as usize % 2]",
        "(#T { head: $u32 as _, ..$T })", "input.cast::<#T>().unwrap().read(rank)",
    ]),
    ("u128", &["$T.bits()", "parameter.bits() ^ $T.bits()"]),
    ("u32", &["$T.tail[$u8 as usize % 2] as u32"]),
    ("bool", &["($T == $T)", "($T == #T::new($u128))"]),
];

const ON_ALL: Table = &[("T", &["chosen($bool, $T, $T)"])];

/// Every operation and every cast.
pub fn arithmetic() -> Vec<Operation> {
    let numbers = types::numbers();
    let mut all = [
        instances(ON_NUMBERS, &numbers),
        instances(ON_INTEGERS, &types::integers()),
        instances(ON_SIGNED, &SIGNED),
        instances(ON_UNSIGNED, &UNSIGNED),
        instances(ON_FLOATS, &FLOATS),
        instances(ON_STRUCTS, &ODD),
        instances(ON_ALL, &types::plain()),
    ]
    .concat();
    for &on in &numbers {
        let cast = |&result: &Type| Operation { on, result, template: format!("($T as {result})") };
        all.extend(numbers.iter().filter(|&&result| result != on).map(cast));
    }
    all
}

/// What a group does, where `#G` names it.
#[rustfmt::skip]
const FOLDS: Table = &[
    ("T", &[
        "#G.reduce($T, Sum)", "#G.reduce($T, Min)", "#G.reduce($T, Xor)", "#G.inclusive_scan($T, Max)",
        "#G.exclusive_scan($T, 1, Sum)", "#G.reduce_to_first($T, Max).unwrap_or($T)",
        "#G.segmented_inclusive_scan($T, $bool, Sum)",
    ]),
];

#[rustfmt::skip]
const SHUFFLES: Table = &[
    ("T", &[
        "#G.shuffle($T, $u8 as usize % 40)", "#G.shuffle_up($T, 3)", "#G.shuffle_down($T, 1)",
        "#G.shuffle_xor($T, 5)", "#G.broadcast($T)",
    ]),
];

#[rustfmt::skip]
const VOTES: Table = &[
    ("u32", &["#G.count($bool)", "{ #G.sync(); $u32 }"]),
    ("bool", &["#G.any($bool)", "#G.all($bool)"]),
];

const MASKS: Table = &[("u32", &["#G.ballot($bool)", "#G.match_any($u8 as u64 % 4)"])];
const EXCHANGES: Table = &[("T", &["from_next(tile, $T)"])];

/// A kind of collective, which all of the block must call or else all of some lanes.
pub fn collectives(of_block: bool, kind: usize) -> Vec<Operation> {
    let (integers, plain) = (["i8", "u16", "i16", "u32", "i32", "u64", "i64"], types::plain());
    let mut all = match (kind % 4, of_block) {
        (0, _) => instances(FOLDS, &integers),
        (1, true) => instances(EXCHANGES, &plain),
        (1, false) => instances(SHUFFLES, &plain),
        (2, false) => instances(MASKS, &["u32"]),
        _ => instances(VOTES, &["u32"]),
    };
    if of_block && kind.is_multiple_of(4) {
        all.iter_mut()
            .for_each(|fold| fold.template = fold.template.replace("#G", "#G.using(scratch)"));
    }
    all
}

fn instances(table: Table, types: &[Type]) -> Vec<Operation> {
    let rows =
        table.iter().flat_map(|(result, all)| all.iter().map(move |template| (*result, *template)));
    let for_each_type = |(result, template): (Type, &'static str)| {
        types.iter().map(move |&on| Operation {
            on,
            result: resolve(result, on),
            template: template.into(),
        })
    };
    rows.flat_map(for_each_type).collect()
}

/// The type that a template means by `name`.
pub fn resolve(name: &str, on: Type) -> Type {
    match name {
        "T" => on,
        "U" => types::as_wide(on, UNSIGNED),
        "S" => types::as_wide(on, SIGNED),
        "bool" => "bool",
        _ => types::plain()
            .into_iter()
            .find(|known| *known == name)
            .expect("templates name known types"),
    }
}
