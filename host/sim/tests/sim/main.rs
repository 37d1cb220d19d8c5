//! Tests of the simulator through its own operations.

mod engine;
mod litmus;
mod oracle;
mod races;
mod rig;
mod stalls;
mod stencils;
