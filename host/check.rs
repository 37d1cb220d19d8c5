//! The simulator's options and reports.

pub use warpsync_sim::{Fault, Options, Outcome, Report};
