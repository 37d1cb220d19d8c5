//! The entry points that warpsync ships. Each feature is one PTX module.

#[cfg(feature = "cases")]
pub mod cases;
#[cfg(feature = "export")]
pub mod export;
#[cfg(feature = "ops")]
pub mod ops;
