//! What the builder calls in place of the methods of 128-bit integers that Rust-CUDA gets wrong.

use warpsync_module::name;

#[unsafe(export_name = name!(ROTATE_LEFT))]
#[nvvm_internal::used]
fn rotate_left(value: u128, distance: u32) -> u128 {
    value.wrapping_shl(distance) | value.wrapping_shr(distance.wrapping_neg())
}

#[unsafe(export_name = name!(ROTATE_RIGHT))]
#[nvvm_internal::used]
fn rotate_right(value: u128, distance: u32) -> u128 {
    rotate_left(value, distance.wrapping_neg())
}

/// Only the unsigned product's overflow is right.
#[unsafe(export_name = name!(OVERFLOWING_MUL))]
#[nvvm_internal::used]
fn overflowing_mul(left: i128, right: i128) -> (i128, bool) {
    let (magnitude, wrapped) = left.unsigned_abs().overflowing_mul(right.unsigned_abs());
    let most = i128::MAX as u128 + u128::from((left < 0) != (right < 0));
    (left.wrapping_mul(right), wrapped | (magnitude > most))
}

/// Uses each operation that the builder repairs. A repair that finds nothing here no longer applies.
#[unsafe(export_name = name!(SAMPLES))]
#[nvvm_internal::used]
fn samples(value: i128, distance: u32) -> (i128, bool) {
    assert!(distance < i128::BITS);
    (value << distance).rotate_left(distance).overflowing_mul(value.rotate_right(distance))
}
