//! Keeps the even numbers of an array and adds them up, under either crate's `#[kernel]`.

#[cfg(target_arch = "nvptx64")]
mod with_cuda_std;

use warpsync_kernels::collective::{Sum, scan_scratch};
use warpsync_kernels::{
    Collective, Combine, Combiner, Global, Group, Lanes, Mutex, Shared, block, grid, kernel, plain,
    warp, warp_indexed_ballot_sync,
};

/// The most threads that a block may have.
pub const THREADS: usize = 256;
const SCRATCH: usize = scan_scratch::<u64>(THREADS);

/// Hands out consecutive places in the output.
#[plain]
pub struct Places {
    /// How many are taken.
    pub taken: u32,
}

impl Combine for Places {
    type Request = u32; // How many.
    type Reply = u32; // The first of them.

    fn apply(&mut self, count: u32) -> u32 {
        self.taken += count;
        self.taken - count
    }
}

/// What all blocks add to.
#[plain]
#[derive(Debug, PartialEq)]
pub struct Totals {
    /// The number of even numbers.
    pub count: u64,
    /// Their sum.
    pub sum: u64,
}

/// The work of both kernels. Every thread of the block calls it, with its number if it has one.
fn keep_if_even(
    number: Option<u32>,
    kept: Global<u32>,
    places: &Combiner<Places>,
    totals: &Mutex<Totals>,
    scratch: Shared<u32>,
) {
    let even = number.filter(|number| number.is_multiple_of(2));
    let (in_warp, index) = warp_indexed_ballot_sync(even.is_some());
    let first = warp().broadcast(if warp().rank() == 0 { places.apply(in_warp) } else { 0 });
    if let Some(even) = even {
        kept.write((first + index) as usize, even);
    }

    let count = block().count(even.is_some());
    let sum = block().using(scratch).reduce(u64::from(even.unwrap_or(0)), Sum);
    if block().rank() == 0 {
        let mut totals = totals.lock();
        totals.count += count as u64;
        totals.sum += sum;
    }
}

/// With warpsync's `#[kernel]`, which the simulator checks.
#[kernel(max_threads = THREADS)]
pub fn keep_even_checked(
    numbers: Global<u32>,
    kept: Global<u32>,
    places: Global<Combiner<Places>>,
    totals: Global<Mutex<Totals>>,
    #[shared(SCRATCH)] scratch: Shared<u32>,
) {
    keep_if_even(numbers.get(grid().rank()), kept, places.at(0), totals.at(0), scratch);
}
