//! Inputs and checks on the device, since a copy to the host would take far longer than a run.

use pastey::paste;
use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{Global, grid, kernel};

fn indices(len: usize) -> impl Iterator<Item = usize> {
    (grid().rank()..len).step_by(grid().size())
}

/// Counts the places at which `found` differs from `expected`, repeated to its length. A `likeness` of
/// 1, 2 or 3 allows for the rounding of sums of `f16`, `f32` or `f64`.
#[kernel]
pub fn count_wrong(found: Global<u32>, expected: Global<u32>, likeness: u32, wrong: Global<u32>) {
    for index in indices(found.len()) {
        let (found, expected) = (found.read(index), expected.read(index % expected.len()));
        let is_near = match likeness {
            0 => found == expected,
            1 => [0, 16]
                .iter()
                .all(|bits| ((found >> bits) as u16).abs_diff((expected >> bits) as u16) <= 8),
            2 => found.abs_diff(expected) <= 400,
            _ => index % 2 == 0 || found.abs_diff(expected) <= 1,
        };
        if !is_near {
            wrong.atomic(0).fetch_add(1, Relaxed);
        }
    }
}

/// The sum of a scan's input before `index`. It is so small that float sums are exact in any order.
fn height(index: usize) -> i32 {
    ((index as u32).wrapping_mul(2_654_435_761) >> 22) as i32
}

macro_rules! scans {
    ($($type:ident),*) => {
        paste! {$(
            /// Fills the input of a device-wide scan.
            #[kernel]
            pub fn [<fill_ $type>](input: Global<$type>) {
                for index in indices(input.len()) {
                    input.write(index, (height(index + 1) - height(index)) as $type);
                }
            }

            /// Counts the mistakes in an exclusive scan of that input.
            #[kernel]
            pub fn [<count_wrong_ $type>](output: Global<$type>, wrong: Global<u32>) {
                for index in indices(output.len()) {
                    if output.read(index) != height(index) as $type {
                        wrong.atomic(0).fetch_add(1, Relaxed);
                    }
                }
            }
        )*}
    };
}

scans!(u32, f32, u64, f64);
