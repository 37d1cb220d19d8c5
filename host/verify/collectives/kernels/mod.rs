//! The groups and their collectives.

pub mod data_movement;
#[macro_use]
mod forms;
pub mod reduce_scan;
pub mod sorts;

/// Composes maps `x -> a x + b` of 32-bit integers. It is associative, and does not commute.
#[inline(always)]
pub fn compose([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}
