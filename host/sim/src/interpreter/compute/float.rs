//! Arithmetic on floats, and conversions to and from them.
//!
//! An `f64` holds a number of any format exactly, and has so many more bits than the others that
//! rounding a sum, product, quotient or root twice is rounding it once. All else goes through
//! software floats of 128 bits.

use super::{Form, Kind, Type, outcome};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};
use std::cmp::Ordering;
use std::num::FpCategory;

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FloatOperation {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
    /// `div.approx`, which gives 0 for a huge divisor.
    DivideRoughly,
    Root,
    // The ISA only bounds the errors of these six. Here they have none.
    ReciprocalRoot,
    Sine,
    Cosine,
    Exp2,
    Log2,
    Tanh,
    Absolute,
    Negate,
    /// `b`, with the sign of `a`.
    CopySign,
    Min {
        keeps_nan: bool,
    },
    Max {
        keeps_nan: bool,
    },
    /// Whether the outcome is in this set.
    Compare(u8),
    /// Whether the operand is among these: NaN, infinite, zero, subnormal and normal, from bit 0.
    Classify(u8),
    Convert,
    /// To a whole number, in a float or an integer type.
    RoundToWhole,
    FromInteger,
}

pub fn apply(operation: FloatOperation, form: Form, operands: [u64; 3]) -> u64 {
    if !form.ty.packed {
        return scalar(operation, form, operands);
    }
    let form = Form { ty: Type { bits: 16, packed: false, ..form.ty }, ..form };
    let half = |shift: u32| scalar(operation, form.giving(form.ty), operands.map(|x| x >> shift));
    half(0) & 0xffff | half(16) << 16
}

fn scalar(operation: FloatOperation, form: Form, operands: [u64; 3]) -> u64 {
    use FloatOperation::*;
    let Form { ty, result, rounding, .. } = form;
    if operation == FromInteger {
        return finish(
            form,
            encode(result, Quad::from_i128(ty.number(operands[0])).value, rounding),
        );
    }
    // In a conversion, `.ftz` is about `f32` alone.
    let flushes =
        |ty: Type| form.flushes && (form.ty == result || !result.is_float() || ty.bits == 32);
    let bits = operands.map(|bits| if flushes(ty) { flush(ty, bits) } else { bits });
    let ([a, b, c], sign) = (bits.map(|bits| decode(ty, bits)), 1 << (ty.bits - 1));
    let quickly = rounding == Rounding::Nearest;
    let value = match operation {
        Absolute => return bits[0] & !sign,
        Negate => return bits[0] ^ sign,
        CopySign => return bits[0] & sign | bits[1] & !sign,
        Compare(outcomes) => {
            let found =
                a.partial_cmp(&b).map_or(outcome::UNORDERED, |order| 1 << (order as i8 + 1));
            return (outcomes & found != 0).into();
        }
        Classify(classes) => {
            let class = if ty.bits == 32 { (a as f32).classify() } else { a.classify() };
            let all =
                [FpCategory::Nan, FpCategory::Infinite, FpCategory::Zero, FpCategory::Subnormal];
            return u64::from(classes) >> all.iter().position(|&one| one == class).unwrap_or(4);
        }
        RoundToWhole if !result.is_float() => return to_integer(form, whole(a, rounding)),
        RoundToWhole => Ok(whole(a, rounding)),
        Min { keeps_nan } | Max { keeps_nan } if a.is_nan() || b.is_nan() => {
            Ok(if keeps_nan { f64::NAN } else { a.min(b) })
        }
        Min { .. } => Ok(std::cmp::min_by(a, b, f64::total_cmp)),
        Max { .. } => Ok(std::cmp::max_by(a, b, f64::total_cmp)),
        ReciprocalRoot => Ok(a.sqrt().recip()),
        Sine => Ok(a.sin()),
        Cosine => Ok(a.cos()),
        Exp2 => Ok(a.exp2()),
        Log2 => Ok(a.log2()),
        Tanh => Ok(a.tanh()),
        DivideRoughly if b.abs() > 2f64.powi(126) => Ok(a * 0f64.copysign(b)),
        Divide | DivideRoughly if quickly => Ok(a / b),
        Add if quickly => Ok(a + b),
        Subtract if quickly => Ok(a - b),
        Multiply if quickly => Ok(a * b),
        Root if quickly => Ok(a.sqrt()),
        Convert if quickly => Ok(a),
        MultiplyAdd if quickly && ty.bits == 64 => Ok(a.mul_add(b, c)),
        MultiplyAdd if quickly && ty.bits == 32 => {
            Ok((a as f32).mul_add(b as f32, c as f32).into())
        }
        _ => Err(precisely(operation, rounding, [a, b, c])),
    };
    let bits = value.map_or_else(|wide| encode(result, wide, rounding), |x| float_bits(result, x));
    finish(form, if flushes(result) { flush(result, bits) } else { bits })
}

/// A result that rounds to any narrower format as the true one would.
fn precisely(operation: FloatOperation, rounding: Rounding, operands: [f64; 3]) -> Quad {
    let [a, b, c] = operands.map(widen);
    let round = if rounding == Rounding::Nearest { Round::TowardZero } else { rounding.into() };
    let StatusAnd { status, value } = match operation {
        FloatOperation::Add => a.add_r(b, round),
        FloatOperation::Subtract => a.sub_r(b, round),
        FloatOperation::Multiply => a.mul_r(b, round),
        FloatOperation::MultiplyAdd => a.mul_add_r(b, c, round),
        FloatOperation::Divide => a.div_r(b, round),
        FloatOperation::Root => {
            // The nearest root, moved a hair toward the true one.
            let root = widen(operands[0].sqrt());
            return match (root * root).value.partial_cmp(&a) {
                Some(Ordering::Less) => root.next_up().value,
                Some(Ordering::Greater) => root.next_down().value,
                _ => root,
            };
        }
        _ => Status::OK.and(a),
    };
    // An odd last bit stands for all that was cut off.
    let cut = rounding == Rounding::Nearest && status.contains(Status::INEXACT);
    Quad::from_bits(value.to_bits() | u128::from(cut))
}

impl From<Rounding> for Round {
    fn from(rounding: Rounding) -> Round {
        match rounding {
            Rounding::Nearest => Round::NearestTiesToEven,
            Rounding::Zero => Round::TowardZero,
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
        }
    }
}

fn whole(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

fn to_integer(Form { ty, result, .. }: Form, value: f64) -> u64 {
    match value.is_nan() {
        true if ty.bits == 64 || result.bits == 64 => 1 << (result.bits - 1),
        _ => result.clamp(value as i128),
    }
}

fn convert<F: FloatConvert<T>, T: Float>(value: F, rounding: Rounding) -> T {
    value.convert_r(rounding.into(), &mut false).value
}

fn widen(value: f64) -> Quad {
    convert(Double::from_bits(value.to_bits().into()), Rounding::Nearest)
}

fn decode(ty: Type, bits: u64) -> f64 {
    match (ty.kind, ty.bits) {
        (Kind::Brain, _) => f32::from_bits((bits as u32) << 16).into(),
        (_, 16) => {
            let wide: Double = convert(Half::from_bits((bits as u16).into()), Rounding::Nearest);
            f64::from_bits(wide.to_bits() as u64)
        }
        (_, 32) => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn encode(ty: Type, value: Quad, rounding: Rounding) -> u64 {
    let bits = match (ty.kind, ty.bits) {
        (Kind::Brain, _) => convert::<_, BFloat>(value, rounding).to_bits(),
        (_, 16) => convert::<_, Half>(value, rounding).to_bits(),
        (_, 32) => convert::<_, Single>(value, rounding).to_bits(),
        _ => convert::<_, Double>(value, rounding).to_bits(),
    };
    bits as u64
}

/// The nearest number to `value` in a float type.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    match ty.bits {
        64 => value.to_bits(),
        32 => (value as f32).to_bits().into(),
        _ => encode(ty, widen(value), Rounding::Nearest),
    }
}

fn flush(ty: Type, bits: u64) -> u64 {
    let fraction = match (ty.kind, ty.bits) {
        (Kind::Brain, _) => 7,
        (_, 16) => 10,
        (_, 32) => 23,
        _ => 52,
    };
    let sign = 1 << (ty.bits - 1);
    if (bits & (sign - 1)) >> fraction == 0 { bits & sign } else { bits }
}

/// Applies `.sat`, and gives the one NaN that a GPU makes, unless an `f64` passes its own on.
fn finish(Form { ty, result, saturates, .. }: Form, bits: u64) -> u64 {
    let keeps_nan = result.bits == 64 || (ty.bits, result.bits) == (64, 32);
    match decode(result, bits) {
        value if saturates => float_bits(result, if value > 0.0 { value.min(1.0) } else { 0.0 }),
        value if value.is_nan() && !keeps_nan => (1 << (result.bits - 1)) - 1,
        _ => bits,
    }
}
