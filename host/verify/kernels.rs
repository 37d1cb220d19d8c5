//! The kernels of the conformance cases, each of which lies beside its oracle.
//!
//! `tests/conformance/kernels` compiles this tree for the GPU, so it uses nothing else of this crate.

#[path = "compiled/kernels/allowed_races.rs"]
pub mod allowed_races;
#[path = "atomics/kernels.rs"]
pub mod atomics;
#[path = "ballot/kernels.rs"]
pub mod ballot;
#[path = "barrier/kernels.rs"]
pub mod barrier;
#[path = "cells/kernels.rs"]
pub mod cells;
#[path = "clusters/kernels.rs"]
pub mod clusters;
#[path = "collectives/kernels/mod.rs"]
pub mod collectives;
#[path = "combiner/kernels.rs"]
pub mod combiner;
#[path = "combiner_forms/kernels.rs"]
pub mod combiner_forms;
#[path = "compiled/kernels/divergence.rs"]
pub mod divergence;
#[path = "generic/kernels.rs"]
pub mod generic;
#[path = "guards/kernels.rs"]
pub mod guards;
#[path = "locks_and_gates/kernels.rs"]
pub mod locks_and_gates;
#[path = "map/kernels.rs"]
pub mod map;
#[path = "maths/kernels.rs"]
pub mod maths;
#[path = "mutex/kernels.rs"]
pub mod mutex;
#[path = "operations/kernels.rs"]
pub mod operations;
#[path = "overlap/kernels.rs"]
pub mod overlap;
#[path = "queue/kernels.rs"]
pub mod queue;
#[path = "signatures/kernels.rs"]
pub mod signatures;
#[path = "teams/kernels.rs"]
pub mod teams;
