//! What the simulator says about a launch that went wrong.

mod barriers;
mod describe;
mod diagnostic;
mod fault;
mod parts;
mod stalls;
mod words;

pub use fault::Fault;
pub use parts::{
    Access, AddressError, Arrivals, Awaited, BarrierError, Cause, Enqueued, Exited, Place, Repair,
    Source, Stuck, ThreadAt,
};

use crate::schedule::{REPLAY_VARIABLE, Replay};
use std::fmt;

/// The result of a launch without faults.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What was suspect, but not an error under the launch's options.
    pub warnings: Vec<Fault>,
    /// How many times the scheduler let a thread take a step.
    pub steps: u64,
}

/// The faults of one launch. It prints like a compiler's diagnostics.
///
/// `serde_json::to_string(&report)` gives it as JSON, with each public field under its own name. A
/// [`Fault`], an [`Awaited`] and a [`BarrierError`] are objects whose `kind` is the variant's name.
/// Any other enum is that name alone. Later releases may add fields and variants.
#[derive(Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The kernel's name.
    pub kernel: String,
    /// The faults in the order in which they were found; at least one.
    pub faults: Vec<Fault>,
    /// What was suspect, but not an error under the launch's options.
    pub warnings: Vec<Fault>,
    /// The launch's seed.
    pub seed: u64,
    /// What gives this report again, in `WARPSYNC_REPLAY` or `Options::replay`: the seed, the
    /// resident blocks if `explore` chose them, and the schedule if that was shrunk.
    pub replay: String,
    /// How often, before the first fault, a thread that could have gone on was set aside.
    pub preemptions: u64,
    /// For a shrunk schedule, where the first 16 of those threads were.
    pub preempted: Vec<ThreadAt>,
    /// How the host made the launch, if it ran among those of other streams.
    pub launch: Option<Enqueued>,
    /// If it then got stuck: up to 8 launches and copies that have its buffers too, and had not ended.
    pub unfinished: Vec<Enqueued>,
    /// The number to which `explore` cut the resident blocks down.
    #[serde(skip)]
    pub(crate) few_resident: Option<u32>,
}

impl Report {
    pub(crate) fn blank(kernel: &str, replay: &Replay) -> Report {
        Report {
            kernel: kernel.to_owned(),
            faults: Vec::new(),
            warnings: Vec::new(),
            seed: replay.seed,
            replay: replay.to_string(),
            preemptions: 0,
            preempted: Vec::new(),
            launch: None,
            unfinished: Vec::new(),
            few_resident: None,
        }
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.faults.iter().any(|it| matches!(it, Fault::Deadlock { .. } | Fault::StepLimit { .. }))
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
        if !self.preempted.is_empty() {
            writeln!(f, "note: {}\n", describe::preemptions(self))?;
        }
        if let Some(launch) = self.launch.as_ref().filter(|_| !self.unfinished.is_empty()) {
            writeln!(f, "note: {}\n", stalls::unfinished(launch, &self.unfinished))?;
        }
        if let Some(blocks) = self.few_resident.filter(|_| self.is_stuck()) {
            writeln!(
                f,
                "note: this run had room for {blocks} of the blocks at a time, which is all that \
                 a launch needs unless it is cooperative\n"
            )?;
        }
        let what = match &self.launch {
            Some(copy) if copy.is_copy => words::work(copy),
            _ => format!("kernel `{}`", diagnostic::printable(&self.kernel)),
        };
        if let [Fault::TooLarge { .. } | Fault::CannotRun { .. }] = self.faults[..] {
            return write!(f, "{what} did not run");
        }
        write!(f, "{what} failed; replay it with {REPLAY_VARIABLE}={}", self.replay)
    }
}

/// The same as `Display`, so that `unwrap` and `?` in a test show the diagnostics.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

impl std::error::Error for Report {}
