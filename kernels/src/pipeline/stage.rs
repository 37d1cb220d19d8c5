//! A stage of a pipeline while it is loaded.

use core::ops::Range;
use core::ptr::NonNull;

use super::bulk::{Barrier, load_whole, loads_whole};
use super::copy::copy_share;
use crate::{Global, Plain, Shared};

/// Up to so many bytes for each thread that loads, `cp.async` is faster than a bulk copy.
const SMALL_SHARE: usize = 16;

/// A stage of a [`Pipeline`](super::Pipeline), or a part of one, that can be written but not read.
///
/// What is not written keeps what an earlier tile left there.
#[derive(Clone, Copy)]
pub struct Stage<'a, T> {
    view: Shared<'a, T>,
    /// The caller's rank among the threads that load it, and their number.
    rank: usize,
    size: usize,
    /// The barrier that can count a bulk copy. Only producers have one: where all threads load, it gains nothing.
    /// It is untyped, so that a stage stays `UnwindSafe`.
    full: Option<NonNull<()>>,
}

impl<'a, T: Plain> Stage<'a, T> {
    #[inline(always)]
    pub(super) fn new(
        view: Shared<'a, T>,
        rank: usize,
        size: usize,
        full: Option<&'a Barrier>,
    ) -> Self {
        Self { view, rank, size, full: full.map(|full| NonNull::from(full).cast()) }
    }

    #[inline(always)]
    fn full(self) -> Option<&'a Barrier> {
        // SAFETY: `new` made it of such a reference.
        self.full.map(|full| unsafe { full.cast().as_ref() })
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.view.len()
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.view.is_empty()
    }

    /// The elements in `range`, which must lie inside it.
    #[inline(always)]
    #[track_caller]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { view: self.view.slice(range), ..self }
    }

    /// The same bytes as elements of another type; see [`View::cast`](crate::View::cast).
    #[inline(always)]
    pub fn cast<U: Plain>(self) -> Option<Stage<'a, U>> {
        Some(Stage::new(self.view.cast()?, self.rank, self.size, self.full()))
    }

    /// Copies `from` to the front, as [`copy_async`](super::copy_async) does. All the threads that
    /// load must make the same call.
    ///
    /// From sm_90, producers make a large copy as [`load_bulk`](super::load_bulk) does.
    #[inline(always)]
    #[track_caller]
    pub fn copy_from(self, from: Global<T>) {
        let to = self.view.slice(..from.len());
        let is_large = size_of::<T>() * from.len() > SMALL_SHARE * self.size;
        match self.full().filter(|full| is_large && loads_whole(to, from, full)) {
            // SAFETY: just checked.
            Some(full) if self.rank == 0 => unsafe { load_whole(to, from, full) },
            Some(_) => {}
            None => copy_share(to, from, self.rank, self.size),
        }
    }

    /// Copies `from` to the front, by the caller alone: for a tile that is gathered in pieces.
    #[inline(always)]
    #[track_caller]
    pub fn copy_alone(self, from: Global<T>) {
        copy_share(self.view, from, 0, 1);
    }

    /// Stores `value` at `index`, where no copy goes: for padding, or for what is computed.
    #[inline(always)]
    #[track_caller]
    pub fn write(self, index: usize, value: T) {
        self.view.write(index, value);
    }
}
