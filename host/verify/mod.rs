//! The conformance cases: kernels that use one primitive each, and host-side oracles that do not.
//!
//! `warpsync verify` and the project's tests both run these.
//!
//! ```
//! use warpsync::Device;
//! use warpsync::verify::{self, Settings, Status};
//!
//! let case = verify::case("mutex").unwrap();
//! let verdict = case.run(&Device::simulator(), &Settings::default().grid(100))?;
//! assert_eq!((verdict.status, verdict.observed), (Status::Passed, 100));
//! # Ok::<(), warpsync::Error>(())
//! ```

#[path = "atomics/oracle.rs"]
mod atomics;
#[path = "ballot/oracle.rs"]
mod ballot;
#[path = "barrier/oracle.rs"]
mod barrier;
#[path = "cells/oracle.rs"]
mod cells;
#[path = "clusters/oracle.rs"]
mod clusters;
mod collectives;
#[path = "combiner/oracle.rs"]
mod combiner;
#[path = "combiner_forms/oracle.rs"]
mod combiner_forms;
#[path = "compiled/oracle.rs"]
mod compiled;
mod driver;
#[path = "generic/oracle.rs"]
mod generic;
#[path = "guards/oracle.rs"]
mod guards;
mod kernels;
#[path = "locks_and_gates/oracle.rs"]
mod locks_and_gates;
#[path = "map/oracle.rs"]
mod map;
#[path = "maths/oracle.rs"]
mod maths;
mod models;
#[path = "mutex/oracle.rs"]
mod mutex;
mod operations;
#[path = "overlap/oracle.rs"]
mod overlap;
#[path = "queue/oracle.rs"]
mod queue;
mod settings;
#[path = "signatures/oracle.rs"]
mod signatures;
#[path = "teams/oracle.rs"]
mod teams;
mod trial;

use std::fmt;
use std::time::Duration;

pub use driver::untested_gpu;
pub use settings::Settings;
use trial::{Shape, Step, Trial};

use crate::{Device, Result};

/// Each module's table of cases, in the order in which they run.
#[rustfmt::skip]
const TABLES: &[&[Case]] = &[
    mutex::CASES,
    ballot::CASES,
    barrier::CASES,
    atomics::CASES,
    guards::CASES,
    locks_and_gates::CASES,
    cells::CASES,
    queue::CASES,
    combiner::CASES,
    combiner_forms::CASES,
    collectives::CASES,
    operations::CASES,
    map::CASES,
    overlap::CASES,
    teams::CASES,
    clusters::CASES,
    compiled::CASES,
    signatures::CASES,
    generic::CASES,
    maths::CASES,
];

/// Every case. Later releases may add more.
pub fn cases() -> impl Iterator<Item = &'static Case> {
    TABLES.iter().copied().flatten()
}

/// The case with this name.
pub fn case(name: &str) -> Option<&'static Case> {
    cases().find(|case| case.name == name)
}

/// One property of one primitive, with the launches that test it.
#[derive(Debug)]
pub struct Case {
    name: &'static str,
    body: fn(&mut Trial) -> Step,
}

impl Case {
    const fn new(name: &'static str, body: fn(&mut Trial) -> Step) -> Self {
        Self { name, body }
    }

    /// The name, such as `ballot-exit`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs the case's launches and checks what they wrote.
    ///
    /// A wrong value or a fault in a kernel gives a failed verdict, and a limit of the device a
    /// skipped one. The error is for an invalid shape, or a driver that refuses to work.
    pub fn run(&self, device: &Device, settings: &Settings) -> Result<Verdict> {
        Trial::conduct(device, settings, self.body)
    }
}

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Every value was right.
    Passed,
    /// A value was wrong, or a kernel faulted.
    Failed,
    /// The device cannot run the case, so nothing is known.
    Skipped,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        })
    }
}

/// What running a case showed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// How it ended.
    pub status: Status,
    /// For people: the launch shapes, as blocks x threads.
    pub shape: String,
    /// The number of blocks in its largest launch.
    pub blocks: u64,
    /// The count that the case must reach; if it has none, the number of values that it checks.
    pub expected: u64,
    /// The count that it reached, or the number of values that were right.
    pub observed: u64,
    /// Why it failed or was skipped.
    pub reason: Option<String>,
    /// The time that it took, host work included.
    pub elapsed: Duration,
}
