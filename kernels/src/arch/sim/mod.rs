//! The simulator back end.
//!
//! Operations are `#[track_caller]`: the simulator tells barriers apart, and weakens operations in
//! the mutation tests, by the line that calls them.

mod asynchronous;
mod atomic;
mod bulk;
mod cluster;
mod entry;
mod float;
mod hint;
mod polling;
mod print;
mod warp;

use core::panic::Location;
pub(crate) use core::ptr::with_exposed_provenance_mut as global_pointer;

use warpsync_sim::ops;
pub(crate) use warpsync_sim::ops::{
    block_all, block_any, block_barrier, block_count, block_dim, block_index, grid_dim,
    out_of_bounds, thread_index,
};

pub(crate) use asynchronous::*;
pub(crate) use atomic::*;
pub(crate) use bulk::*;
pub(crate) use cluster::*;
pub(crate) use float::*;
pub(crate) use hint::*;
pub(crate) use polling::sleep;
pub(crate) use print::print;
pub(crate) use warp::*;

pub(crate) mod private {
    pub use super::polling::polling;
    pub use warpsync_sim::ops::shared_array as dynamic_shared;
}

/// # Safety
///
/// As for [`core::ptr::read`].
#[track_caller]
pub(crate) unsafe fn read<T: Copy>(at: *const T) -> T {
    note_read(at);
    // SAFETY: the caller's promise; simulated threads share one real thread.
    unsafe { *at }
}

/// # Safety
///
/// As for [`core::ptr::write`].
#[track_caller]
pub(crate) unsafe fn write<T: Copy>(at: *mut T, value: T) {
    note_write(at);
    // SAFETY: the caller's promise; simulated threads share one real thread.
    unsafe { *at = value }
}

/// Records a read of the whole value, for data that is reached through a reference.
#[track_caller]
pub(crate) fn note_read<T>(at: *const T) {
    if size_of::<T>() != 0 {
        ops::read(at.cast(), size_of::<T>());
    }
}

/// Records a write of the whole value, for data that is reached through a reference.
#[track_caller]
pub(crate) fn note_write<T>(at: *const T) {
    if size_of::<T>() != 0 {
        ops::write(at.cast(), size_of::<T>());
    }
}

/// Lets a deadlock report name this thread as the holder of the word that others wait on.
#[track_caller]
pub(crate) fn note_holding<T>(word: *const T) {
    ops::holding(word.cast());
}

#[track_caller]
pub(crate) fn note_released<T>(word: *const T) {
    ops::released(word.cast());
}

/// The user's call into the library. A guard keeps it, since `drop` has no caller to track.
#[derive(Clone, Copy)]
pub(crate) struct Site(&'static Location<'static>);

impl Site {
    #[track_caller]
    pub(crate) fn caller() -> Self {
        Self(ops::current_site().unwrap_or(Location::caller()))
    }

    pub(crate) fn enter<R>(self, f: impl FnOnce() -> R) -> R {
        with_site(Some(self.0), f)
    }
}

/// Runs the user's closure from library code, so that its own lines are reported again.
pub(crate) fn callback<R>(f: impl FnOnce() -> R) -> R {
    with_site(None, f)
}

fn with_site<R>(site: Option<&'static Location<'static>>, f: impl FnOnce() -> R) -> R {
    let outer = ops::replace_site(site);
    let result = f();
    ops::replace_site(outer);
    result
}

pub(crate) fn allowing_races<R>(f: impl FnOnce() -> R) -> R {
    let outer = ops::replace_races_allowed(true);
    let result = f();
    ops::replace_races_allowed(outer);
    result
}
