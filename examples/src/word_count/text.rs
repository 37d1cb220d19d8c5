//! From the bytes of a file to its words.

use anyhow::{Result, anyhow, bail, ensure};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

const ADVICE: &str = "convert it to UTF-8 first, as with `iconv -f WINDOWS-1252 -t UTF-8`";

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark. Other encodings are not guessed.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => utf8(rest)?,
    };
    ensure!(
        !text.contains('\0'),
        "it holds zero bytes, so it is binary, UTF-32, or UTF-16 without a byte-order mark: \
         convert it to UTF-8 first"
    );
    Ok(text)
}

fn utf8(bytes: &[u8]) -> Result<String> {
    str::from_utf8(bytes).map(String::from).map_err(|error| {
        let (valid, rest) = bytes.split_at(error.valid_up_to());
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        anyhow!("line {line} is not UTF-8 (byte {:#04x}): {ADVICE}", rest[0])
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, []) = bytes.as_chunks() else {
        bail!("it is UTF-16, but ends in half a character")
    };
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
    text.map_err(|error| anyhow!("it is not valid UTF-16: {error}"))
}

/// Words laid end to end, as the kernel takes them.
pub struct Words {
    pub(super) text: String,
    /// Where each word starts, and then where the last one ends.
    pub(super) starts: Vec<u32>,
}

impl Words {
    /// Splits at Unicode's word boundaries. Spellings that differ only in case, in the kind of
    /// apostrophe or in how an accent is encoded are one word.
    pub fn split(text: &str) -> Result<Self> {
        let text: String = text.to_lowercase().replace('’', "'").nfc().collect();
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
