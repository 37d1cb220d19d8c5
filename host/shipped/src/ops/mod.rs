//! The device-wide operations that need nothing from the user's crate.

pub mod heads;
pub mod map;
pub mod numbers;
pub mod select;
pub mod sort;
