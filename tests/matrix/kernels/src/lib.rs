//! The kernels of the matrix. Each launch takes one *first* step, and then one *follower*.
//!
//! A primitive joins the matrix with a line in `table.rs`.

#![no_std]

pub mod frame;
pub mod pairs;
pub mod step;
mod steps;

warpsync_kernels::panic_handler!();
