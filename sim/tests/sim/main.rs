//! Tests of the simulator through its own operations.

mod engine;
mod rig;
mod stalls;
