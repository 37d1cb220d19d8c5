//! The float instructions that `core` cannot name.

use core::arch::asm;

use half::{bf16, f16};

use crate::arch::Approximation;

/// An instruction of one operand. That is `inout`, since LLVM would write a constant in its place
/// as an integer.
macro_rules! unary {
    ($instruction:literal, $class:ident, $value:expr) => {{
        let mut value = $value;
        // SAFETY: it only computes.
        unsafe {
            asm!(concat!($instruction, " {0}, {0};"), inout($class) value, options(pure, nomem, nostack));
        }
        value
    }};
}

#[inline(always)]
pub(crate) fn approximate(function: Approximation, x: f32) -> f32 {
    match function {
        Approximation::Exp2 => unary!("ex2.approx.ftz.f32", reg32, x),
        Approximation::Log2 => unary!("lg2.approx.ftz.f32", reg32, x),
        Approximation::Sin => unary!("sin.approx.ftz.f32", reg32, x),
        Approximation::Cos => unary!("cos.approx.ftz.f32", reg32, x),
        Approximation::Tanh => unary!("tanh.approx.f32", reg32, x),
        Approximation::Sqrt => unary!("sqrt.approx.ftz.f32", reg32, x),
        Approximation::Rsqrt => unary!("rsqrt.approx.ftz.f32", reg32, x),
        Approximation::Recip => unary!("rcp.approx.ftz.f32", reg32, x),
    }
}

#[inline(always)]
pub(super) fn exp2(x: f32) -> f32 {
    unary!("ex2.approx.f32", reg32, x)
}

/// The nearest number from 0 to 1, and 0 for a NaN.
#[inline(always)]
pub(super) fn saturated(x: f32) -> f32 {
    unary!("cvt.sat.f32.f32", reg32, x)
}

/// Not LLVM's own root, after which it drops an `if` that replaces a NaN by a certain NaN.
#[inline(always)]
pub(super) fn sqrt_f32(x: f32) -> f32 {
    unary!("sqrt.rn.f32", reg32, x)
}

#[inline(always)]
pub(super) fn sqrt_f64(x: f64) -> f64 {
    unary!("sqrt.rn.f64", reg64, x)
}

#[inline(always)]
pub(crate) fn rsqrt_f32(x: f32) -> f32 {
    unary!("rsqrt.approx.f32", reg32, x)
}

#[inline(always)]
pub(crate) fn rsqrt_f64(x: f64) -> f64 {
    unary!("rsqrt.approx.f64", reg64, x)
}

/// A conversion. The operand goes through a register of its own, for the reason given at `unary!`.
macro_rules! convert {
    ($instruction:literal, $to:ident, $from:ident $bits:literal, $value:expr) => {{
        let result;
        // SAFETY: it only computes.
        unsafe {
            asm!(
                concat!("{{ .reg .b", $bits, " t; mov.b", $bits, " t, {1}; ", $instruction, " {0}, t; }}"),
                lateout($to) result,
                in($from) $value,
                options(pure, nomem, nostack),
            );
        }
        result
    }};
}

#[inline(always)]
pub(crate) fn widen_f16(x: f16) -> f32 {
    convert!("cvt.f32.f16", reg32, reg16 16, x.to_bits())
}

#[inline(always)]
pub(crate) fn narrow_f16(x: f32) -> f16 {
    f16::from_bits(convert!("cvt.rn.f16.f32", reg16, reg32 32, x.to_bits()))
}

#[inline(always)]
pub(crate) fn narrow_bf16(x: f32) -> bf16 {
    if cfg!(sm_80) {
        bf16::from_bits(convert!("cvt.rn.bf16.f32", reg16, reg32 32, x.to_bits()))
    } else {
        bf16::from_f32(x)
    }
}

/// An instruction on the 16 bits of two floats, which it has as `a` and `b` for the same reason.
macro_rules! on_halves {
    ($instructions:literal, $left:expr, $right:expr) => {{
        let result;
        // SAFETY: it only computes.
        unsafe {
            asm!(
                concat!("{{ .reg .b16 a, b, one; mov.b16 a, {1}; mov.b16 b, {2}; ", $instructions, " }}"),
                lateout(reg16) result,
                in(reg16) $left.to_bits(),
                in(reg16) $right.to_bits(),
                options(pure, nomem, nostack),
            );
        }
        result
    }};
}

#[inline(always)]
pub(crate) fn add_f16(left: f16, right: f16) -> f16 {
    f16::from_bits(on_halves!("add.rn.f16 {0}, a, b;", left, right))
}

/// sm_80 has no addition, but multiplying by 1 changes nothing.
#[inline(always)]
pub(crate) fn add_bf16(left: bf16, right: bf16) -> bf16 {
    if !cfg!(sm_80) {
        return left + right;
    }
    bf16::from_bits(on_halves!("mov.b16 one, 0x3F80; fma.rn.bf16 {0}, a, one, b;", left, right))
}
