//! Device-wide operations for your own types, operators and predicates.
//!
//! Mark a constant of one of these types [`#[operation]`](macro@crate::operation) in your kernel
//! crate, and its kernels are compiled with the rest. The host passes it to a method of `Device`.
//!
//! ```
//! use warpsync_kernels::ops::{Predicate, Reducer, SortKey};
//! use warpsync_kernels::{operation, plain};
//!
//! #[plain]
//! struct Sale {
//!     units: u32,
//!     price: f32,
//! }
//!
//! #[operation]
//! const DEAREST: Reducer<Sale> = |a: Sale, b: Sale| if b.price > a.price { b } else { a };
//! #[operation]
//! const AT_LEAST: Predicate<Sale, u32> = |sale, units| sale.units >= units;
//! #[operation]
//! const PRICE: SortKey<Sale, f32> = |sale| sale.price;
//!
//! # use warpsync::{Operation, Order};
//! # static PTX: warpsync::Ptx = warpsync::Ptx::new(&[]);
//! # let device = warpsync::Device::simulator();
//! // SAFETY: `PTX` is built from this crate, and the three functions touch no memory.
//! let (dearest, at_least, price) = unsafe {
//!     (Operation::new(DEAREST, &PTX), Operation::new(AT_LEAST, &PTX), Operation::new(PRICE, &PTX))
//! };
//! let sales = [(5, 2.5), (1, 9.0), (8, 1.5)].map(|(units, price)| Sale { units, price });
//! let (all, large) = (device.upload(&sales)?, device.zeroed(3)?);
//! assert_eq!(device.reduce(&all, sales[0], dearest)?.price, 9.0);
//! assert_eq!(device.select(&all, (at_least, 5), &large)?, 2);
//! device.sort(&all, &all, Order::ascending_by(price))?;
//! assert_eq!(all.read(0)?.units, 8);
//! # Ok::<(), warpsync::Error>(())
//! ```

// The files below use the crate's public API only, so they can serve as models for other operations.
mod by_key;
mod chunk;
mod declare;
mod elements;
mod fold;
mod job;
mod map;
mod merge;
mod parts;
mod reduce;
mod scan;
mod segmented;
mod select;
mod table;
mod tile;

pub use declare::{Predicate, Reducer, SortKey};

/// What the macro's output, the shipped kernels and the host use.
pub(crate) mod private {
    pub use super::by_key::*;
    pub use super::chunk::{MOST_PLACES, chunk_items, load_rows};
    pub use super::declare::*;
    pub use super::elements::*;
    pub use super::fold::Fold;
    pub use super::job::*;
    pub use super::map::GlobalMap;
    pub use super::merge::*;
    pub use super::parts::parts_bytes;
    pub use super::reduce::*;
    pub use super::scan::*;
    pub use super::select::*;
    pub use super::table::*;
    pub use super::tile::*;
}
