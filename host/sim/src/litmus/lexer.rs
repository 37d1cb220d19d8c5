//! Turns a file into tokens, and offers them one by one.

use super::ParseError;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub type Parsed<T> = Result<T, ParseError>;

const SYMBOLS: [&str; 26] = [
    "/\\", "\\/", "==", "!=", "<=", ">=", "&&", "||", "=", "<", ">", "{", "}", "(", ")", "[", "]",
    "|", ";", ":", ",", ".", "@", "~", "-", "&",
];

/// The text of a file, with `\n` ending each line.
pub fn decode(file: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match file {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(file).into_owned(),
    };
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub struct Tokens<'a> {
    /// What is left of the text, from the next token on.
    rest: &'a str,
    /// The line of the next token, and of the last that was taken.
    line: usize,
    last_line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        let mut tokens = Tokens { rest: text, line: 1, last_line: 1 };
        tokens.advance(0);
        tokens
    }

    /// Passes `bytes`, and the spaces and comments after them.
    fn advance(&mut self, mut bytes: usize) {
        self.last_line = self.line;
        loop {
            self.line += self.rest[..bytes].matches('\n').count();
            self.rest = &self.rest[bytes..];
            let blank =
                |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}');
            bytes = match self.rest.strip_prefix("(*") {
                Some(comment) => comment.find("*)").map_or(0, |end| end + 4),
                None if self.rest.starts_with("//") => {
                    self.rest.find('\n').unwrap_or(self.rest.len())
                }
                None => self.rest.len() - self.rest.trim_start_matches(blank).len(),
            };
            if bytes == 0 {
                return;
            }
        }
    }

    /// Passes the test's name and its descriptions, up to the `{` of the initial state.
    pub fn skip_preamble(&mut self) {
        while let Some(first) = self.rest.chars().next().filter(|&c| c != '{') {
            let quoted = self.rest.strip_prefix('"').and_then(|text| text.find('"'));
            // A link is no comment, though it has `//` in it.
            let link = self.rest.starts_with("://").then_some(3);
            self.advance(quoted.map(|end| end + 2).or(link).unwrap_or(first.len_utf8()));
        }
    }

    /// The next token; empty at the end of the file.
    pub fn peek(&self) -> &'a str {
        let word = self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len());
        let symbol =
            || SYMBOLS.iter().find(|symbol| self.rest.starts_with(**symbol)).map(|s| s.len());
        let other = || self.rest.chars().next().map_or(0, char::len_utf8);
        &self.rest[..if word > 0 { word } else { symbol().unwrap_or_else(other) }]
    }

    /// The token after the next.
    pub fn peek_second(&self) -> &'a str {
        let mut ahead = Tokens { ..*self };
        ahead.take();
        ahead.peek()
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.advance(token.len());
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        // Between cells, two bars in a row are an empty cell.
        let found = self.peek() == token || (token == "|" && self.peek() == "||");
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    /// A name, which does not start with a digit.
    pub fn name(&mut self, what: &str) -> Parsed<&'a str> {
        let named = self.peek().starts_with(|c: char| is_word(c) && !c.is_ascii_digit());
        if named { Ok(self.take()) } else { self.expected(what) }
    }

    pub fn at_number(&self) -> bool {
        self.peek().starts_with(|c: char| c == '-' || c.is_ascii_digit())
    }

    /// A signed or unsigned 64-bit number, decimal or hexadecimal.
    pub fn number(&mut self) -> Parsed<i64> {
        let negative = self.eat("-");
        let (digits, radix) =
            self.peek().strip_prefix("0x").map_or((self.peek(), 10), |hex| (hex, 16));
        match u64::from_str_radix(digits, radix) {
            Ok(size) if !negative || size <= 1 << 63 => {
                self.take();
                Ok(if negative { size.wrapping_neg() } else { size } as i64)
            }
            _ => self.expected("a number of at most 64 bits"),
        }
    }

    /// The line of the token that was taken last.
    pub fn last_line(&self) -> usize {
        self.last_line
    }

    /// An error about the token that was taken last.
    pub fn error<T>(&self, message: String) -> Parsed<T> {
        Err(ParseError { line: self.last_line, message })
    }

    /// An error about the next token.
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        if self.rest.is_empty() {
            return self.error(format!("expected {what}, but the file ends"));
        }
        let found: String = self.peek().chars().take(40).flat_map(char::escape_debug).collect();
        Err(ParseError { line: self.line, message: format!("expected {what}, found `{found}`") })
    }
}

/// Numbers names in the order in which they turn up.
#[derive(Default)]
pub struct Names<'a> {
    numbers: FxHashMap<&'a str, usize>,
    /// By number, each name that nothing has given a value, with the line that first uses it.
    unset: BTreeMap<usize, (&'a str, usize)>,
}

impl<'a> Names<'a> {
    /// The number of a name that is given a value here.
    pub fn set(&mut self, name: &'a str) -> usize {
        let next = self.len();
        let number = *self.numbers.entry(name).or_insert(next);
        self.unset.remove(&number);
        number
    }

    /// The number of a name whose value is used on this line.
    pub fn used(&mut self, name: &'a str, line: usize) -> usize {
        self.get(name).unwrap_or_else(|| {
            let number = self.set(name);
            self.unset.insert(number, (name, line));
            number
        })
    }

    /// Refuses a name that is used and never set: it would read as 0, and is surely mistyped.
    pub fn all_set(&self, complaint: &str) -> Parsed<()> {
        match self.unset.values().next() {
            Some(&(name, line)) => {
                Err(ParseError { line, message: format!("{complaint} `{name:.40}`") })
            }
            None => Ok(()),
        }
    }

    pub fn get(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }
}
