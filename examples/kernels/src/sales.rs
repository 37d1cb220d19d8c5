//! All the device code of the join example: how the totals of two groups add up.

use warpsync_kernels::ops::Reducer;
use warpsync_kernels::{operation, plain};

/// What is known of a group of orders. One order is a group too.
#[plain]
#[derive(Debug, PartialEq, Eq)]
pub struct Total {
    /// Their sum.
    pub cents: u64,
    /// Their number.
    pub orders: u32,
    /// The largest, in cents.
    pub largest: u32,
}

/// Two groups as one.
#[operation]
pub const ADD: Reducer<Total> = |a: Total, b: Total| Total {
    cents: a.cents + b.cents,
    orders: a.orders + b.orders,
    largest: a.largest.max(b.largest),
};
