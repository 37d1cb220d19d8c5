//! The collectives, against sequential loops.

mod data_movement;
mod oracle;
mod reduce_scan;
mod sorts;

use super::kernels::collectives::reduce_scan::{Items, RESULTS};
use super::{Case, Shape, Step, Trial};

pub(super) const CASES: &[Case] = &[
    Case::new("groups", data_movement::groups),
    Case::new("warp-reduce-scan", reduce_scan::in_warps),
    Case::new("block-reduce-scan", reduce_scan::in_blocks),
    Case::new("radix-sort", sorts::by_radix),
    Case::new("slice-sort", sorts::by_comparison),
    Case::new("compact", data_movement::compact),
    Case::new("append", data_movement::append),
    Case::new("look-back", data_movement::look_back),
    Case::new("look-back-in-place", data_movement::in_place),
];

/// Blocks on both sides of each boundary, and in two and three dimensions.
fn awkward_shapes(trial: &Trial) -> Step<Vec<Shape>> {
    let rows = [1, 17, 31, 32, 33, 45, 96].map(|threads| Shape::new(2, threads));
    let rest = [Shape::new(1, [5, 7, 3]), Shape::new(1, [40, 25]), Shape::new(1, 1024)];
    trial.shapes(rows.into_iter().chain(rest))
}

fn random<T>(trial: &mut Trial, len: usize, draw: impl Fn(&mut fastrand::Rng) -> T) -> Vec<T> {
    (0..len).map(|_| draw(&mut trial.rng)).collect()
}

/// A map for `compose`. Its odd factor keeps long products from collapsing to zero.
fn random_map(rng: &mut fastrand::Rng) -> [u32; 2] {
    [rng.u32(..) | 1, rng.u32(..)]
}

/// The threads of each group: those in one aligned run of `width` in a block that agree on `key`.
fn groups(shape: Shape, width: usize, key: impl Fn(usize) -> u32) -> Vec<Vec<usize>> {
    let place = |&thread: &usize| {
        (thread / shape.block_size(), thread % shape.block_size() / width, key(thread))
    };
    let mut threads: Vec<usize> = (0..shape.threads()).collect();
    threads.sort_by_key(place);
    threads.chunk_by(|a, b| place(a) == place(b)).map(Vec::from).collect()
}
