//! The device-wide operations, each of which is one safe call.

mod fold;
mod input;
mod map;
mod number;
mod operation;
mod order;
mod refusals;
mod select;
mod sort;
mod work;
mod workspace;

pub use input::Input;
pub use map::HashMap;
pub use number::{Number, Offset, Op};
pub use operation::Operation;
pub use order::Order;
pub use select::Choice;
