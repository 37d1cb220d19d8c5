//! The conformance cases and the host's guarantees, on the simulator and on the GPU.

mod cases;
#[path = "../common/mod.rs"]
mod common;
