//! What the simulator says about a launch that went wrong.

mod describe;
mod diagnostic;
mod fault;

pub use fault::{Access, Arrivals, Awaited, Cause, Fault, Place, Repair, Source, Stuck, ThreadAt};

use crate::options::REPLAY_VARIABLE;
use crate::{Launch, Options};

use std::fmt;

/// The faults of one launch. It prints like a compiler's diagnostics.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The kernel's name.
    pub kernel: String,
    /// The faults in the order in which they were found; at least one.
    pub faults: Vec<Fault>,
    /// What was suspect, but not an error under the launch's options.
    pub warnings: Vec<Fault>,
    /// The seed that gives this report again.
    pub seed: u64,
}

impl Report {
    pub(crate) fn new(
        launch: &Launch,
        options: &Options,
        faults: Vec<Fault>,
        warnings: Vec<Fault>,
    ) -> Report {
        Report { kernel: launch.kernel.to_owned(), faults, warnings, seed: options.seed }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for fault in &self.faults {
            writeln!(f, "error: {fault}\n")?;
        }
        for warning in &self.warnings {
            writeln!(f, "warning: {warning}\n")?;
        }
        let kernel = diagnostic::printable(&self.kernel);
        if let [Fault::TooLarge { .. } | Fault::CannotRun { .. }] = self.faults[..] {
            return write!(f, "kernel `{kernel}` did not run");
        }
        write!(f, "kernel `{kernel}` failed; replay it with {REPLAY_VARIABLE}={}", self.seed)
    }
}

/// The same as `Display`, so that `unwrap` and `?` in a test show the diagnostics.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

impl std::error::Error for Report {}
