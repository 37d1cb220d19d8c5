//! A compiled module: its targets, its marks and symbols, its manifest, and its PTX as read and printed.
//!
//! This crate is internal to warpsync, and may change in any release. On the GPU target it holds
//! only the [`names`].

#![cfg_attr(target_arch = "nvptx64", no_std)]

#[cfg(not(target_arch = "nvptx64"))]
pub mod identity;
#[cfg(not(target_arch = "nvptx64"))]
pub mod manifest;
pub mod names;
#[cfg(not(target_arch = "nvptx64"))]
pub mod ptx;
#[cfg(not(target_arch = "nvptx64"))]
pub mod target;
#[cfg(not(target_arch = "nvptx64"))]
pub mod watch;
