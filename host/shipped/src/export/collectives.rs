//! Warp and block reductions and scans, for each number type of CUDA's own warp functions.

use core::cell::UnsafeCell;

use super::Function;
use super::abi::{device_functions, opaque_types};
use warpsync_kernels::collective::{Max, Min, Sum, Team, scratch_for};
use warpsync_kernels::{Collective, View, block, warp};

/// Fixed for ever by the header, so it has room to spare.
const SCRATCH_WORDS: usize = 128;
const _: () = assert!(scratch_for::<u64>() <= SCRATCH_WORDS);

#[repr(C, align(8))]
pub struct Scratch(UnsafeCell<[u32; SCRATCH_WORDS]>);

impl Scratch {
    #[inline(always)]
    fn team(&self) -> Team<'_> {
        // SAFETY: the words are the caller's shared memory, in a cell that lends no reference.
        block().using(unsafe { View::from_raw_parts(self.0.get().cast(), SCRATCH_WORDS) })
    }
}

opaque_types! {
    /// Room for the block collectives to work in. Declare one `__shared__`; it needs no zeroing.
    warpsync_scratch_t = Scratch;
}

macro_rules! collectives {
    ($($module:ident: $type:ident),*) => {
        $(pub mod $module {
            use super::*;

            device_functions! {
                suffix = concat!("_", stringify!($type));

                /// Every lane of the warp calls these; a block's last warp may be short. Every lane
                /// gets the result. Integers wrap, and a NaN loses to any number in min and max.
                fn warp_reduce_sum(value: $type) -> $type {
                    warp().reduce(value, Sum)
                }
                fn warp_reduce_min(value: $type) -> $type {
                    warp().reduce(value, Min)
                }
                fn warp_reduce_max(value: $type) -> $type {
                    warp().reduce(value, Max)
                }

                /// The sum over lower lanes, with the caller's value (inclusive) or without it.
                fn warp_inclusive_sum(value: $type) -> $type {
                    warp().inclusive_scan(value, Sum)
                }
                fn warp_exclusive_sum(value: $type) -> $type {
                    warp().exclusive_scan(value, <$type>::default(), Sum)
                }

                /// The same over a block of any shape. Every thread calls these, with the same
                /// scratch. Each is a block barrier, and the scratch can be used again at once.
                fn block_reduce_sum(value: $type, scratch: &Scratch) -> $type {
                    scratch.team().reduce(value, Sum)
                }
                fn block_reduce_min(value: $type, scratch: &Scratch) -> $type {
                    scratch.team().reduce(value, Min)
                }
                fn block_reduce_max(value: $type, scratch: &Scratch) -> $type {
                    scratch.team().reduce(value, Max)
                }
                fn block_inclusive_sum(value: $type, scratch: &Scratch) -> $type {
                    scratch.team().inclusive_scan(value, Sum)
                }
                fn block_exclusive_sum(value: $type, scratch: &Scratch) -> $type {
                    scratch.team().exclusive_scan(value, <$type>::default(), Sum)
                }
            }
        })*

        /// The same functions, in the same order, for each type.
        pub(super) const BY_TYPE: [&[Function]; 6] = [$($module::FUNCTIONS),*];
    };
}

collectives!(of_i32: i32, of_u32: u32, of_i64: i64, of_u64: u64, of_f32: f32, of_f64: f64);
