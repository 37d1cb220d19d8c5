//! Kernels that print. They are no `verify` cases, whose output they would spoil.

use warpsync_kernels::maths::f16;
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

/// Each thread prints one line about one character, and about the `f16` with its low bits.
#[kernel]
pub fn print_letters(codes: Global<u32>) {
    let code = codes.read(grid().rank());
    let (letter, half) = (char::from_u32(code).unwrap_or('?'), f16::from_bits(code as u16));
    println!("{code:06x} \0{letter}\0\0 {letter:?} {half:x}");
}

/// Prints a line with more NULs than the driver takes at once.
#[kernel]
pub fn print_nuls() {
    println!("{:\0^41}", "%s");
}
