//! Short *idioms*: ptxas goes wrong on these, where it joins instructions, and not on long random code.
//!
//! A kernel works out each of its idioms twice: with a first input that differs from lane to lane, and
//! with one that is a parameter, for which ptxas takes other paths.

#![no_std]

mod comparisons;
mod family;
mod integers;
mod known;
mod signs;

pub use comparisons::{Nested16, Nested32, Nested64};
pub use family::{Family, IDIOMS, INPUTS, THREADS};
pub use integers::{Carries, Chains, Constants};
pub use known::Known;
pub use signs::{Signs32, Signs64};
use warpsync_kernels::{Global, kernel};

macro_rules! idioms {
    ($name:ident $family:ident $group:literal) => {
        /// Works out one group of idioms.
        #[kernel(max_threads = 32)]
        pub fn $name(
            uniform: [<$family as Family>::Word; IDIOMS],
            inputs: Global<<$family as Family>::Word>,
            results: Global<<$family as Family>::Word>,
        ) {
            family::work_out::<$family, $group>(uniform, inputs, results);
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

warpsync_kernels::panic_handler!();
