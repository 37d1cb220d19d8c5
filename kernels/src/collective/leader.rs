//! A block's collective in which warp 0 works on what all have left in scratch, while they wait.

use super::Team;
use super::meeting::{Needed, meet};
use super::scratch::Slots;
use crate::data::words_in;
use crate::group::Block;
use crate::{Group, Plain, arch, lanes};

/// Where warp 0 leaves results for the others.
#[derive(Clone, Copy)]
pub(super) struct Results<'a, T> {
    pub slots: Slots<'a, T>,
    /// Whether they lie outside the scratch. The next call then cannot overwrite them before its own
    /// first barrier, so this one needs no last.
    pub are_apart: bool,
}

impl<'a, T: Plain> Results<'a, T> {
    /// The first `len` of the team's own, if it has any, and else `in_scratch`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn of(team: Team<'a>, len: usize, in_scratch: Slots<'a, T>) -> Self {
        match team.results.filter(|own| len * words_in::<T>() <= own.len()) {
            Some(mut own) => Self { slots: Slots::take(&mut own, len), are_apart: true },
            None => Self { slots: in_scratch, are_apart: false },
        }
    }
}

/// Waits for `needed` threads, and has warp 0 `combine`, for its lane 0. If there is a slot
/// `for_all`, every thread gets that result; else the others get `own`.
#[inline(always)]
#[track_caller]
pub(super) fn conclude<T: Plain>(
    block: Block,
    needed: Needed,
    for_all: Option<Results<T>>,
    own: T,
    combine: impl FnOnce() -> T,
) -> T {
    if let Some(Results { slots, are_apart }) = for_all {
        let work = |_| {
            let total = combine();
            if block.warp().lane() == 0 {
                slots.set(0, total);
            }
        };
        return lead(block, needed, are_apart, work, || slots.get(0));
    }
    let mut total = own;
    lead(block, needed, true, |_| total = combine(), || ());
    total
}

/// Waits for `needed` threads, has warp 0 `work`, and lets every thread `collect` its result.
///
/// `work` gets what [`meet`] returns. Unless the results [`are_apart`](Results::are_apart), a third
/// barrier frees the scratch.
#[inline(always)]
#[track_caller]
pub(super) fn lead<R>(
    block: Block,
    needed: Needed,
    are_apart: bool,
    work: impl FnOnce(u32),
    collect: impl FnOnce() -> R,
) -> R {
    // ptxas knows that a branch on a vote keeps a warp together, and one on the rank might not.
    let leads = arch::library(|| arch::any(lanes::ALL, block.rank() == 0));
    let present = meet(block, needed);
    arch::library(|| {
        if leads {
            work(present);
        }
        block.sync();
        let collected = collect();
        if !are_apart {
            block.sync();
        }
        collected
    })
}
