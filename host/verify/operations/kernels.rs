//! Operations on a type of our own, declared as a user declares them.

use warpsync_kernels::ops::{Predicate, Reducer, SortKey};
use warpsync_kernels::{operation, plain};

/// Some consecutive elements, and the sum of their weights.
#[plain]
#[derive(Debug, PartialEq)]
pub struct Stretch {
    /// The number of the first.
    pub start: u32,
    /// The number after the last.
    pub end: u32,
    /// It wraps.
    pub weight: i32,
}

/// Has no identity, and spoils its result unless `right` is just after `left`.
#[inline(always)]
pub fn extend(left: Stretch, right: Stretch) -> Stretch {
    // All zeroes are what pads a tile.
    assert!(left.start != left.end && right.start != right.end, "the operator was given padding");
    let start = if left.end == right.start { left.start } else { u32::MAX };
    Stretch { start, end: right.end, weight: left.weight.wrapping_add(right.weight) }
}

/// See [`extend`].
#[operation]
pub const EXTEND: Reducer<Stretch> = extend;

/// Whether the weight is at least the argument.
#[operation]
pub const WEIGHS: Predicate<Stretch, i32> = |stretch, least| stretch.weight >= least;

/// Many stretches have the same.
#[operation]
pub const LOW_WEIGHT: SortKey<Stretch, i8> = |stretch| stretch.weight as i8;
