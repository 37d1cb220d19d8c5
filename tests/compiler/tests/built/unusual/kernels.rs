use core::sync::atomic::{Ordering, compiler_fence};

use warpsync_kernels::*;

#[repr(C, packed)]
struct Labelled {
    tag: u8,
    text: &'static str,
}

static LABELS: [Labelled; 2] = [Labelled { tag: 1, text: "ab" }, Labelled { tag: 2, text: "cde" }];

#[kernel]
pub fn packed(data: Global<u32>) {
    let Labelled { tag, text } = LABELS[data.read(0) as usize];
    data.write(1, u32::from(tag) + u32::from(text.as_bytes()[data.read(2) as usize]));
}

#[kernel]
pub fn fenced(data: Global<u32>) {
    data.write(0, 5);
    compiler_fence(Ordering::SeqCst);
    data.write(0, 6);
}

/// The name of a routine that this crate has no use for.
#[kernel]
pub fn fmod(data: Global<u32>) {
    data.write(0, (data.read(2) as f32 % 1.5).to_bits());
}

/// The name of an instruction.
#[kernel]
pub fn add(data: Global<u32>) {
    data.write(0, 3);
}

#[kernel]
pub fn warpsync_mine(data: Global<u32>) {
    data.write(0, 4);
}
