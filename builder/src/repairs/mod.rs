//! What is done to the PTX text, whichever compiler wrote it.

mod bounds;
mod calls;
mod integers;
mod limits;
#[cfg(any(test, feature = "rust-cuda"))]
pub mod nvvm;
mod publishing;
mod statement;
mod stores;
mod version;

use crate::Error;
pub use limits::Limits;

/// The text as the driver gets it. A module that the driver would refuse is an error.
pub fn finish(ptx: &str, limits: &Limits) -> Result<String, Error> {
    limits.apply(version::raised(repair(ptx)?))
}

/// Adds launch bounds, and rewrites the instructions that ptxas is known to get wrong.
///
/// Everything else is kept, and text that cannot be read is an error.
fn repair(ptx: &str) -> Result<String, Error> {
    let code = statement::without_comments(ptx)?;
    let bounds = bounds::Bounds::find(ptx);
    let mut registers = stores::Registers::default();
    let (mut output, mut copied) = (String::with_capacity(ptx.len()), 0);
    for statement in statement::split(&code)? {
        registers.follow(&statement);
        let replacement = match statement.instruction() {
            Some(instruction) => match stores::narrowed(&instruction, &registers) {
                Ok(store) => store.or_else(|| integers::wrapped(&instruction)),
                Err(reason) => return Err(statement::unreadable(ptx, statement.start, &reason)),
            },
            None => bounds.added_to(&statement),
        };
        let guard = statement.instruction().as_ref().and_then(publishing::guard_after);
        let replacement = match guard {
            Some(guard) => {
                Some(format!("{}\n\t{guard}", replacement.as_deref().unwrap_or(statement.text)))
            }
            None => replacement,
        };
        if let Some(replacement) = replacement {
            output += &ptx[copied..statement.start];
            output += &replacement;
            copied = statement.start + statement.text.len();
        }
    }
    output += &ptx[copied..];
    if output.contains("[warpsync_zero]") {
        let header = ".address_size 64";
        output = output.replacen(header, &format!("{header}\n{}", publishing::ZERO), 1);
    }
    Ok(bounds::without_markers(&output))
}
