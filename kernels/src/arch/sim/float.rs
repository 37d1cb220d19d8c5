//! The GPU's float instructions, as exact as the host can make them.

extern crate std;

use half::{bf16, f16};

use crate::arch::Approximation;

pub(crate) fn approximate(function: Approximation, x: f32) -> f32 {
    let flushed = |x: f32| if x.is_subnormal() { 0_f32.copysign(x) } else { x };
    let exact = match function {
        Approximation::Exp2 => f32::exp2,
        Approximation::Log2 => f32::log2,
        Approximation::Sin => f32::sin,
        Approximation::Cos => f32::cos,
        Approximation::Tanh => return x.tanh(),
        Approximation::Sqrt => f32::sqrt,
        Approximation::Rsqrt => rsqrt_f32,
        Approximation::Recip => f32::recip,
    };
    flushed(exact(flushed(x)))
}

pub(crate) fn rsqrt_f32(x: f32) -> f32 {
    rsqrt_f64(x.into()) as f32
}

pub(crate) fn rsqrt_f64(x: f64) -> f64 {
    x.sqrt().recip()
}

pub(crate) fn widen_f16(x: f16) -> f32 {
    x.to_f32()
}

pub(crate) fn narrow_f16(x: f32) -> f16 {
    f16::from_f32(x)
}

pub(crate) fn narrow_bf16(x: f32) -> bf16 {
    bf16::from_f32(x)
}

pub(crate) fn add_f16(left: f16, right: f16) -> f16 {
    left + right
}

pub(crate) fn add_bf16(left: bf16, right: bf16) -> bf16 {
    left + right
}
