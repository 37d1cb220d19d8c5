//! A kernel that prints. It is no `verify` case, whose output it would spoil.

use warpsync_kernels::printing::println;
use warpsync_kernels::{Global, grid, kernel};

/// Each thread prints one line about one word.
#[kernel]
pub fn print_words(words: Global<u64>) {
    let index = grid().rank();
    let word = words.read(index);
    let (single, double) = (f32::from_bits(word as u32), f64::from_bits(word));
    println!(
        "{index:03} {:é^8} 100% {word:#x} {} {single} {double:?} {double:.3e}",
        "word", word as i64
    );
}
