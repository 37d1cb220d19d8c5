//! A user's operation, with the PTX that has its kernels.

use std::fmt;

use crate::Ptx;

/// A constant marked [`#[operation]`](warpsync_kernels::ops), ready for the methods of a `Device`.
#[derive(Clone, Copy)]
pub struct Operation<O> {
    pub(super) declared: O,
    pub(super) ptx: Ptx,
    /// What tells a shipped operator which type and order it serves.
    pub(super) setting: [u64; 2],
}

impl<O> Operation<O> {
    /// Joins the constant to its crate's PTX. The calls that take the result are safe.
    ///
    /// # Safety
    ///
    /// As for [`Launch::run`](crate::Launch::run): `ptx` was compiled from the constant's current
    /// source, and its function has none of the faults that the simulator reports, other than
    /// panics. One that only computes with its arguments has none.
    pub const unsafe fn new(declared: O, ptx: &Ptx) -> Self {
        Self { declared, ptx: *ptx, setting: [0; 2] }
    }
}

impl<O> fmt::Debug for Operation<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<Self>())
    }
}
