//! The loss of a classifier, for each row of its scores.

#![no_std]

use warpsync_kernels::collective::{Max, Sum};
use warpsync_kernels::maths::{Float, f16};
use warpsync_kernels::{BlockTeam, Collective, Global, Group, block, kernel};

/// The threads of a block.
const THREADS: usize = 128;

/// Sets each of `losses` to minus the log of the softmax of its row, at its label. Launch a block
/// for each row.
#[kernel(instances(<f16>, <f32>, <f64>))]
pub fn cross_entropy<T: Float>(
    scores: Global<T>,
    labels: Global<i64>,
    losses: Global<T>,
    classes: usize,
    team: BlockTeam<THREADS, T::Wide>,
) {
    let row = block().index();
    let label = labels.read(row) as usize;
    assert!(label < classes, "a label is not one of the classes");
    let scores = scores.slice(row * classes..(row + 1) * classes);
    let own = || (team.rank()..classes).step_by(THREADS).map(|class| scores.read(class).to_wide());
    let max = team.reduce(own().fold(T::Wide::NEG_INFINITY, Float::max), Max);
    let sum = own().fold(T::Wide::ZERO, |sum, score| sum + (score - max).exp());
    if let Some(sum) = team.reduce_to_first(sum, Sum) {
        losses.write(row, T::from_wide(max - scores.read(label).to_wide() + sum.ln()));
    }
}

warpsync_kernels::panic_handler!();
