//! Prints a text with changes.

use std::ops::Range;

/// Changes to a text, whose places do not overlap.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    /// Puts `text` in place of these bytes.
    pub fn replace(&mut self, span: Range<usize>, text: impl Into<String>) {
        self.0.push((span, text.into()));
    }

    /// Puts `text` at this offset, after all that was put there before.
    pub fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.replace(offset..offset, text);
    }

    /// The text with the changes.
    pub fn print(mut self, text: &str) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut output, mut copied) = (String::with_capacity(text.len()), 0);
        for (span, new) in self.0 {
            output += &text[copied..span.start];
            output += &new;
            copied = span.end;
        }
        output + &text[copied..]
    }
}
