//! No warp of the matrix waits above a write that precedes it, and some would without the cure.

mod images;

use std::collections::HashSet;

use images::{KNOWN, PAIRS};
use warpsync_machine_code::{NEWER, assert_no_hoist, listings, with_kernels, without_guards};

/// The kernels of adjacent pairs whose numbers are multiples of `stride`.
fn sample(target: u32, stride: usize) -> String {
    let number = |name: &str| name.strip_prefix("pairs_")?.parse::<usize>().ok();
    let is_kept = |name: &str| number(name).is_some_and(|it| it.is_multiple_of(stride));
    with_kernels(PAIRS.text(target).unwrap(), is_kept).unwrap()
}

#[test]
fn no_wait_passes_a_write_in_the_image_for_sm_80() {
    assert_no_hoist(&listings(&[&sample(80, 1)], &NEWER).unwrap());
}

/// The images differ in few instructions, so a sample must do.
#[test]
fn no_wait_passes_a_write_in_the_image_for_sm_75() {
    assert_no_hoist(&listings(&[&sample(75, 5)], &[90]).unwrap());
}

#[test]
fn no_wait_passes_a_write_in_a_cluster() {
    let clustered = with_kernels(PAIRS.text(90).unwrap(), |name| name.starts_with("clustered_"));
    assert_no_hoist(&listings(&[&clustered.unwrap()], &NEWER).unwrap());
}

#[test]
fn the_known_hangs_are_found_only_if_the_cure_is_taken_out() {
    for target in [75, 80] {
        let known = KNOWN.text(target).unwrap();
        assert_no_hoist(&listings(&[known], &NEWER).unwrap());
        for listing in listings(&[&without_guards(known).unwrap()], &NEWER).unwrap() {
            let found: HashSet<_> = listing.hoists().iter().map(|hoist| hoist.function).collect();
            assert_eq!(found.len(), known.matches(".entry").count(), "only {found:?}");
        }
    }
}

/// If few are found, the kernels have something between their steps, and no hang could show.
#[test]
#[cfg_attr(slice, ignore = "a slice need have no such pair")]
fn adjacent_pairs_would_hang_if_the_cure_is_taken_out() {
    let sample = sample(80, 10);
    let listing = &listings(&[&without_guards(&sample).unwrap()], &[90]).unwrap()[0];
    let found: HashSet<_> = listing.hoists().iter().map(|hoist| hoist.function).collect();
    assert!(4 * found.len() > sample.matches(".entry").count(), "only {found:?}");
}
