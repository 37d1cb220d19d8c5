//! Device functions and kernels for CUDA C++ and Python programs.
//!
//! Each is written once, in a macro that also records its signature and its doc comment. The
//! headers are printed from those records. A symbol, once released, must keep its meaning for ever.

#![allow(missing_docs, reason = "a doc comment is header text, and covers the functions after it")]

mod abi;
pub mod barriers;
pub mod collectives;
mod header;
pub mod kernels;
pub mod locks;

pub use abi::{Function, Parameter, Type};
pub use header::{CHeader, CppHeader};

/// Every device function.
pub fn functions() -> impl Iterator<Item = &'static Function> {
    let collectives = collectives::BY_TYPE.into_iter().flatten();
    locks::FUNCTIONS.iter().chain(barriers::FUNCTIONS).chain(collectives)
}
