//! The checker: its options, its reports, and the call that tries many schedules.
//!
//! Every launch on the simulator is checked, under one seed. [`explore`] tries many.
//!
//! ```
//! use warpsync::Error;
//! use warpsync::check::{Cause, Fault, Options, explore};
//! use warpsync_kernels::{Global, kernel};
//!
//! #[kernel]
//! fn count(total: Global<u32>) {
//!     total.write(0, total.read(0) + 1);
//! }
//!
//! let failure = explore(100, &Options::default(), |device| {
//!     let total = device.zeroed(1)?;
//!     device.launch(count(&total)).block(2).simulate()?;
//!     Ok(())
//! });
//! let Err(Error::Check(report)) = failure else { panic!("the race was missed") };
//! assert!(matches!(report.faults[0], Fault::Race { cause: Cause::NoSynchronization, .. }));
//! ```

use std::mem::discriminant;

pub use warpsync_sim::{
    Access, AddressError, Arrivals, Awaited, BarrierError, Cause, Enqueued, Exited, Fault, Options,
    Outcome, Place, Policy, Repair, Report, Scope, Source, Strategy, Stuck, ThreadAt,
};

use crate::backend::Simulator;
use crate::{Device, Error, Result};

/// Runs `test` on a fresh simulator for each of `seeds` seeds (at least one), across the cores.
///
/// The seeds count up from that of `options`. When `options` replays a report, as the default does
/// if `WARPSYNC_REPLAY` is set, only that one run is made. `test` must depend on nothing but the
/// device: a failing one is called again and again, to shrink its schedule.
///
/// Every third seed lets only a few blocks be resident, to find a block that waits for another. That
/// spares cooperative launches and those of up to four blocks, and [`Options::resident_blocks`]
/// turns it off. The same seeds run the launches of different streams one at a time.
///
/// Under every seed, a launch's [`Outcome`] has its warnings. Each is also printed, once in a
/// process, and where the test harness does not hide it.
///
/// # Errors
///
/// The error of the lowest seed that fails, under the schedule with the fewest context switches
/// that was found to fail likewise. Its report has that run's warnings.
///
/// # Panics
///
/// If `test` does, as on a wrong result. How to replay that is printed first.
pub fn explore(
    seeds: u64,
    options: &Options,
    test: impl Fn(&Device) -> Result<()> + Sync,
) -> Result<()> {
    warpsync_sim::explore(
        seeds,
        options,
        |options| to_the_end(&test, Device::simulator_with(options)),
        alike,
    )
}

/// As [`explore`], but `test` gets a fresh [`Device::interpreter`].
///
/// So host code that calls `run`, `enqueue` or a one-call operation is explored from its PTX.
///
/// # Errors
///
/// As for `explore`.
pub fn explore_ptx(
    seeds: u64,
    options: &Options,
    test: impl Fn(&Device) -> Result<()> + Sync,
) -> Result<()> {
    warpsync_sim::explore(
        seeds,
        options,
        |options| to_the_end(&test, Device::interpreter_with(options)),
        alike,
    )
}

/// Work that the test leaves on its streams is checked too.
fn to_the_end(test: impl Fn(&Device) -> Result<()>, device: Device) -> Result<()> {
    test(&device).and_then(|()| device.backend_as::<Simulator>("the simulator")?.drain())
}

/// Whether a shrunk schedule still shows the failure that was found.
fn alike(found: &Error, shrunk: &Error) -> bool {
    match (found, shrunk) {
        (Error::Check(found), Error::Check(shrunk)) => {
            let kept = |warning| shrunk.warnings.iter().any(|it| discriminant(it) == warning);
            found.warnings.iter().map(discriminant).all(kept)
                && match (&found.faults[0], &shrunk.faults[0]) {
                    (
                        Fault::Race { place, cause, .. },
                        Fault::Race { place: other, cause: why, .. },
                    ) => (&place.buffer, cause) == (&other.buffer, why),
                    (found, shrunk) => discriminant(found) == discriminant(shrunk),
                }
        }
        (Error::Panic { at, .. }, Error::Panic { at: other, .. })
        | (Error::OutOfBounds { at, .. }, Error::OutOfBounds { at: other, .. }) => {
            (&at.file, at.line) == (&other.file, other.line)
        }
        _ => discriminant(found) == discriminant(shrunk),
    }
}
