//! The device-wide operations, against sequential loops. They choose their own launch shapes.

mod folds;
mod sorts;

use warpsync_kernels::Plain;

use super::kernels::operations::Stretch;
use super::{Case, Step, Trial};
use crate::{Buffer, Operation, ptx};

pub(super) const CASES: &[Case] = &[
    Case::new("device-wide", folds::of_numbers),
    Case::new("device-wide-own", folds::of_stretches),
    Case::new("segmented-reduce", folds::in_segments),
    Case::new("reduce-by-key", folds::by_key),
    Case::new("sort-keys", sorts::of_keys),
    Case::new("sort-pairs", sorts::of_pairs),
];

fn ready<O>(declared: O) -> Operation<O> {
    // SAFETY: the constant is of the cases' own kernels, and only computes.
    unsafe { Operation::new(declared, &ptx::CASES) }
}

/// Elements that [`extend`](super::kernels::operations::extend) joins only in order.
fn stretches(trial: &mut Trial, len: usize) -> Vec<Stretch> {
    let one = |start| Stretch { start, end: start + 1, weight: trial.rng.i32(..) };
    (1..=len as u32).map(one).collect()
}

fn front<T: Plain>(buffer: &Buffer<T>, len: usize) -> Step<Vec<T>> {
    Ok(buffer.slice(..len)?.to_vec()?)
}
