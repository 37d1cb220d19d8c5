//! Stores a count of bits as the `u32` that it is. Rust-CUDA stores it as wide as what was counted.

use super::text::{Assignment, beside, operands};
use crate::Error;

const COUNTS: [&str; 3] = ["@llvm.ctpop.", "@llvm.ctlz.", "@llvm.cttz."];
/// What makes the count of 128 bits from those of its halves.
const JOINS: [&str; 3] = ["add", "select", "zext"];

/// The counts of one function that are not stored yet.
#[derive(Default)]
pub struct Counts<'a>(Vec<&'a str>);

impl<'a> Counts<'a> {
    /// The lines to have in place of this one.
    pub fn stored(&mut self, line: &'a str) -> Option<String> {
        if let Some(Assignment { result, operation, rest, .. }) = Assignment::of(line) {
            let is_count = operation == "call"
                && !rest.starts_with("i32 ")
                && COUNTS.iter().any(|count| rest.contains(count));
            if is_count || JOINS.contains(&operation) && self.take(rest) {
                self.0.push(result);
            }
            return None;
        }
        let stored = line.strip_prefix("  store ").filter(|_| !self.0.is_empty())?;
        let [value, place, after @ ..] = &operands(stored)[..] else { return None };
        let (integer, count) = value.split_once(' ').filter(|_| self.take(value))?;
        let change = if ["i8", "i16"].contains(&integer) { "zext" } else { "trunc" };
        let (word, at) = (beside(count, "word"), beside(count, "at"));
        Some(format!(
            "  {word} = {change} {value} to i32\n  {at} = bitcast {place} to i32*\n  \
             store i32 {word}, i32* {at}, {}",
            after.join(", ")
        ))
    }

    /// Forgets the counts that this text reads, and says whether there was one.
    fn take(&mut self, text: &str) -> bool {
        let before = self.0.len();
        self.0.retain(|count| !text.split([' ', ',']).any(|word| word == *count));
        self.0.len() < before
    }

    /// A count that went elsewhere has not been mended.
    pub fn require_stored(&self) -> Result<(), Error> {
        self.0.is_empty().then_some(()).ok_or_else(|| Error::PatternGone("a count of bits".into()))
    }
}
