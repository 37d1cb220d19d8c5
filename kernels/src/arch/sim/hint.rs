//! Hints to the compiler and the scheduler, which change no result.

pub(crate) fn opaque(word: u32) -> u32 {
    core::hint::black_box(word)
}

pub(crate) use opaque as afresh;

pub(crate) type TwoWords = u64;
pub(crate) type FourWords = u128;

pub(crate) fn prefetch<T>(_at: *const T) {}

pub(crate) fn keep_conditional() {}

/// Passes the time between two tries: a GPU sleeps, and the simulator parks in `wait`.
pub(crate) fn idle(sleep: impl FnOnce(), wait: impl FnOnce()) {
    if super::polling::is_polling() { sleep() } else { wait() }
}

/// Runs the forms for targets with and without `redux`, which must have the same `outcome`.
pub(crate) fn by_target<R, K: PartialEq>(form: impl Fn(bool) -> R, outcome: impl Fn(&R) -> K) -> R {
    let (older, newer) = (form(false), form(true));
    assert!(outcome(&older) == outcome(&newer), "this collective differs between sm_75 and sm_80");
    newer
}

pub(crate) fn reconverge() {}
