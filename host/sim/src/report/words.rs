//! How messages name threads, blocks and places.

use super::parts::{Enqueued, Place, ThreadAt};
use std::fmt;

/// How many groups of waiting threads, holders of a lock or runs of numbers a message spells out.
pub const SHOWN: usize = 8;

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.shared { "shared " } else { "" };
        write!(f, "{space}`{}[{}]`", self.buffer, self.index)
    }
}

pub fn point(at: [u32; 3]) -> String {
    match at {
        [x, 0, 0] => x.to_string(),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

pub fn name(block: [u32; 3], thread: [u32; 3]) -> String {
    format!("block {}, thread {}", point(block), point(thread))
}

pub fn who(by: &ThreadAt) -> String {
    match &by.launch {
        None => name(by.block, by.thread),
        Some(copy) if copy.is_copy => work(copy),
        Some(launch) => format!("{} of {}", name(by.block, by.thread), work(launch)),
    }
}

pub fn work(work: &Enqueued) -> String {
    if work.is_copy { format!("the {}", work.name) } else { format!("`{}`", work.name) }
}

/// "thread 3", or "threads 0-39, 42" for sorted numbers.
pub fn list(noun: &str, numbers: impl IntoIterator<Item = impl Into<u64>>) -> String {
    let numbers: Vec<u64> = numbers.into_iter().map(Into::into).collect();
    let runs: Vec<&[u64]> = numbers.chunk_by(|a, b| a + 1 == *b).collect();
    let shown = runs.iter().take(2 * SHOWN).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let mut text = shown.collect::<Vec<_>>().join(", ");
    if runs.len() > 2 * SHOWN {
        text += &format!(", ... ({} in all)", numbers.len());
    }
    format!("{noun}{} {text}", if numbers.len() == 1 { "" } else { "s" })
}

pub fn threads(indices: &[u32]) -> String {
    list("thread", indices.iter().copied())
}
