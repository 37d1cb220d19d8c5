//! Reads PTX, and prints it with changes.
//!
//! [`Module::parse`] finds the functions and variables, and [`Function::body`] reads one function's
//! statements when they are wanted. Both take any instruction, known or not. All that is read keeps
//! its place in the text, so that what no change touches is printed as it was.

mod declaration;
mod edits;
mod item;
mod lexer;
mod module;
mod operand;
mod statement;
mod unit;

pub use declaration::{Declaration, type_bits};
pub use edits::Edits;
pub use item::{Function, Initial, Item, ItemKind, Variable};
pub use lexer::{Error, Position, Result, names_in};
pub use module::Module;
pub use operand::{Number, Operand, elements};
pub use statement::{Guard, Instruction, Statement, StatementKind};
pub use unit::Units;
