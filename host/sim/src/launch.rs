//! What a launch is made of, and what a good one returns.

use crate::{Memory, Seat};
use std::ops::Range;

/// A kernel argument in global memory. Buffers may be empty, and may overlap.
#[derive(Clone, Debug)]
pub struct Buffer<'a> {
    /// Its name in reports.
    pub name: &'a str,
    /// The allocation that holds it.
    pub memory: &'a Memory,
    /// Its bytes within `memory`.
    pub range: Range<usize>,
    /// The size of an element, by which reports turn an address into an index.
    pub element_bytes: usize,
}

/// An array in shared memory, of which each block gets a copy.
#[derive(Clone, Debug)]
pub struct SharedArray<'a> {
    /// Its name in reports.
    pub name: &'a str,
    /// Its size.
    pub bytes: usize,
    /// Its alignment.
    pub align: usize,
    /// The size of an element, by which reports turn an address into an index.
    pub element_bytes: usize,
    /// Whether it holds zeros, not poison, when a block starts. It counts as unwritten either way.
    pub zeroed: bool,
}

/// The shape and the memory of a launch.
#[derive(Clone, Debug)]
pub struct Launch<'a> {
    /// The kernel's name in reports.
    pub kernel: &'a str,
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z; at most 1,024 in all.
    pub block: [u32; 3],
    /// How many neighbours along x make a cluster; 1 for no clusters.
    pub cluster: u32,
    /// Whether every block must be resident at once.
    pub cooperative: bool,
    /// The global memory that the kernel can reach.
    pub buffers: &'a [Buffer<'a>],
    /// The shared memory of each block.
    pub shared: &'a [SharedArray<'a>],
    /// Its place among the launches of other streams, unless it runs alone.
    pub seat: Option<&'a Seat>,
}

/// The number of cells in a box of these dimensions, saturating.
pub(crate) fn volume(dim: [u32; 3]) -> u64 {
    (u64::from(dim[0]) * u64::from(dim[1])).saturating_mul(dim[2].into())
}

/// The coordinates of a linear index, x varying fastest.
pub(crate) fn coordinates(linear: u64, dim: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(dim[0]), u64::from(dim[1]));
    if linear < x {
        return [linear as u32, 0, 0];
    }
    [(linear % x) as u32, (linear / x % y) as u32, (linear / x / y) as u32]
}
