//! A kernel so small that the host's work shows.

use warpsync_kernels::{Global, grid, kernel};

/// Each thread adds `amount` to its element.
#[kernel]
pub fn add_to_each(data: Global<u32>, amount: u32) {
    data.write(grid().rank(), data.read(grid().rank()).wrapping_add(amount));
}
