//! From a text to its words.

use anyhow::{Result, anyhow};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// What keyboards, word processors and other alphabets put for an apostrophe.
const APOSTROPHES: [char; 12] = ['’', '‘', '‛', 'ʼ', 'ʻ', 'ʹ', '`', '´', '′', '＇', 'ꞌ', '՚'];
/// Marks that cannot be seen inside a word: a soft hyphen, and those of direction and of no break.
const INVISIBLE: [char; 5] = ['\u{ad}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}'];

/// Drops a terminal's escape sequences, whose digits and letter would join the next word.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| {
        let end = piece.trim_start_matches(|letter| matches!(letter, ' '..='?'));
        end.strip_prefix(|letter| matches!(letter, '@'..='~')).unwrap_or(end)
    });
    first.into_iter().chain(rest).collect()
}

/// Words laid end to end, as the kernel takes them.
pub struct Words {
    pub(super) text: String,
    /// Where each word starts, and then where the last one ends.
    pub(super) starts: Vec<u32>,
}

impl Words {
    /// Splits at Unicode's word boundaries. Spellings that differ only in case, in the kind of
    /// apostrophe, in colour codes, in invisible marks or in how an accent is encoded are one word.
    pub fn split(text: &str) -> Result<Self> {
        let text = without_colours(text);
        let text: String =
            text.replace(INVISIBLE, "").to_lowercase().replace(APOSTROPHES, "'").nfc().collect();
        let mut words = Self { text: String::new(), starts: vec![0] };
        for word in text.unicode_words() {
            words.text += word;
            let end = words.text.len().try_into();
            words.starts.push(end.map_err(|_| anyhow!("its words are more than 4 GiB in all"))?);
        }
        Ok(words)
    }

    /// The number of words.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The word with this number.
    pub fn get(&self, number: usize) -> &str {
        &self.text[self.starts[number] as usize..self.starts[number + 1] as usize]
    }
}
