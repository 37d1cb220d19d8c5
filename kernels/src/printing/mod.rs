//! [`print!`] and [`println!`] for kernels, on either device.
//!
//! They take `std`'s format strings and give `std`'s text, for numbers, `bool`, `char` and `str`,
//! and with `{:?}` for arrays, slices, tuples and `Option`s of those. `core`'s formatting would
//! add a megabyte of PTX, so they do not call `Display` or `Debug`: print a struct by its fields.
//!
//! ```
//! # use warpsync_kernels::*;
//! use warpsync_kernels::printing::println;
//!
//! #[kernel]
//! fn show(data: Global<f32>) {
//!     let value = data.read(grid().rank());
//!     println!("thread {:?} has {value:.2}", block().thread_xyz());
//! }
//! # let device = warpsync::Device::simulator();
//! # let data = device.upload(&[0.5, 1.0])?;
//! device.launch(show(&data)).block(2).simulate()?;
//! # Ok::<(), warpsync::Error>(())
//! ```
//!
//! Up to 500 bytes of one call stay together, if at most 15 of them are NULs. A GPU's text appears
//! when the host next waits for it.

mod digits;
mod line;
mod number;
mod printable;

pub use warpsync_macros::{print, println};

pub(crate) mod private {
    pub use super::line::{Align, Line, Spec, Style};
    pub use super::printable::Printable;
}
