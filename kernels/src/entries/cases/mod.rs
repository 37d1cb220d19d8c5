//! The kernels of the conformance cases.

pub mod mutex;
