//! The simulator's options and reports.

pub use warpsync_sim::{
    Access, Arrivals, Awaited, Cause, Fault, Options, Outcome, Place, Policy, Repair, Report,
    Scope, Source, Strategy, Stuck, ThreadAt,
};
