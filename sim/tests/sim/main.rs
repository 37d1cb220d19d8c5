//! Tests of the simulator through its own operations.

mod engine;
mod oracle;
mod rig;
mod stalls;
