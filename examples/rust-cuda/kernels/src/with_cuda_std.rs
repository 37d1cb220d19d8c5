//! The same kernel with the `#[kernel]`, slices, indices and shared memory of `cuda_std`.

use core::mem::MaybeUninit;

use cuda_std::{address_space, kernel, thread};
use warpsync_kernels::{Combiner, Mutex, View};

use crate::{Places, SCRATCH, Totals, keep_if_even};

/// # Safety
///
/// `kept` has room for as many numbers as `numbers` holds, and the block is one-dimensional.
#[kernel]
#[allow(improper_ctypes_definitions, reason = "Rust-CUDA passes a slice as a pointer and a length")]
pub unsafe fn keep_even(
    numbers: &[u32],
    kept: *mut u32,
    places: &Combiner<Places>,
    totals: &Mutex<Totals>,
) {
    #[address_space(shared)]
    static mut WORDS: MaybeUninit<[u32; SCRATCH]> = MaybeUninit::uninit();

    // SAFETY: the caller's promise; the shared words are this block's, and only this view names them.
    let (kept, scratch) = unsafe {
        let scratch = View::from_raw_parts((&raw mut WORDS).cast(), SCRATCH);
        (View::from_raw_parts(kept, numbers.len()), scratch)
    };
    let number = numbers.get(thread::index_1d() as usize).copied();
    keep_if_even(number, kept, places, totals, scratch);
}
