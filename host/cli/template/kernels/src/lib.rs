//! The kernels. They are compiled twice: for the simulator, and with `--features ptx` to PTX.

#![no_std]

use warpsync_kernels::collective::Sum;
use warpsync_kernels::{BlockTeam, Collective, Global, Mutex, grid, kernel, plain};

warpsync_kernels::panic_handler!();

/// What is known of the samples with one last digit.
#[plain]
#[derive(Debug, PartialEq)]
pub struct Bin {
    pub count: u32,
    pub largest: u32,
}

/// Each thread adds one sample to its bin, under that bin's lock.
#[kernel]
pub fn tally(samples: Global<u32>, bins: Global<Mutex<Bin>>) {
    let Some(sample) = samples.get(grid().rank()) else {
        return;
    };
    let mut bin = bins.at(sample as usize % bins.len()).lock();
    bin.count += 1;
    bin.largest = bin.largest.max(sample);
}

/// Each block sums 256 samples as a team, and one of its threads adds that to the total.
#[kernel]
pub fn add_up(samples: Global<u32>, total: Global<Mutex<u64>>, team: BlockTeam<256, u64>) {
    let sample = samples.get(grid().rank()).unwrap_or(0);
    if let Some(sum) = team.reduce_to_first(u64::from(sample), Sum) {
        *total.at(0).lock() += sum;
    }
}
