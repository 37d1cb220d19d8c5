//! Splits PTX into tokens.

use std::fmt;

use crate::names::MARK;

/// Why a text cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line of the PTX, from 1.
    pub line: u32,
    /// What is wrong with it.
    pub reason: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} of the PTX: {:.300}", self.line, self.reason)
    }
}

impl std::error::Error for Error {}

/// What reading gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, a directive, a number, or an opcode with its modifiers.
    Word(&'a str),
    Text(&'a str),
    Sign(char),
    /// One of our own comments.
    Mark(&'a str),
    End,
}

/// A place in the text, to come back to.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// The bytes before it.
    pub offset: usize,
    /// Its line, from 1.
    pub line: u32,
}

pub struct Lexer<'a> {
    pub text: &'a str,
    /// The next token, where it starts, and the position after it.
    pub token: Token<'a>,
    pub position: Position,
    after: Position,
    /// Where the last token that was taken ends.
    pub taken: usize,
}

impl<'a> Lexer<'a> {
    /// For a text that begins on this line.
    pub fn new(text: &'a str, line: u32) -> Lexer<'a> {
        Lexer::at(text, Position { offset: 0, line })
    }

    pub fn at(text: &'a str, position: Position) -> Lexer<'a> {
        let mut lexer = Lexer { text, token: Token::End, position, after: position, taken: 0 };
        lexer.next();
        lexer
    }

    pub fn next(&mut self) -> Token<'a> {
        self.taken = self.after.offset;
        let next = self.scan();
        std::mem::replace(&mut self.token, next)
    }

    fn scan(&mut self) -> Token<'a> {
        let bytes = self.text.as_bytes();
        loop {
            while let [blank @ (b' ' | b'\t' | b'\r' | b'\n'), ..] = bytes[self.after.offset..] {
                self.after.offset += 1;
                self.after.line += u32::from(blank == b'\n');
            }
            self.position = self.after;
            let rest = &self.text[self.after.offset..];
            let (len, token) = match rest.as_bytes() {
                [] => return Token::End,
                [b'/', b'/', ..] => {
                    let comment = rest.lines().next().unwrap_or(rest).trim_end();
                    (comment.len(), comment.starts_with(MARK).then_some(Token::Mark(comment)))
                }
                [b'/', b'*', ..] if let Some(len) = rest[2..].find("*/") => {
                    self.after.line += rest[..len + 2].matches('\n').count() as u32;
                    (len + 4, None)
                }
                [b'"', inside @ ..] if let Some(len) = text_length(inside) => {
                    (len + 2, Some(Token::Text(&rest[1..=len])))
                }
                bytes => match word_length(bytes) {
                    0 => {
                        let sign = rest.chars().next().unwrap_or_default();
                        (sign.len_utf8(), Some(Token::Sign(sign)))
                    }
                    len => (len, Some(Token::Word(&rest[..len]))),
                },
            };
            self.after.offset += len;
            if let Some(token) = token {
                return token;
            }
        }
    }

    pub fn error(&self, reason: impl Into<String>) -> Error {
        Error { line: self.position.line, reason: reason.into() }
    }

    pub fn expected(&self, what: &str) -> Error {
        self.error(match self.token {
            Token::Word(found) | Token::Text(found) => format!("expected {what}, not `{found}`"),
            Token::Sign(found) => format!("expected {what}, not `{found}`"),
            Token::Mark(_) | Token::End => format!("expected {what}"),
        })
    }

    pub fn eat(&mut self, sign: char) -> bool {
        (self.token == Token::Sign(sign)).then(|| self.next()).is_some()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        (self.token == Token::Word(word)).then(|| self.next()).is_some()
    }

    pub fn expect(&mut self, sign: char) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str> {
        let Token::Word(word) = self.token else { return Err(self.expected("a name")) };
        self.next();
        Ok(word)
    }

    /// Takes the next token, if it starts with a dot.
    pub fn directive(&mut self) -> Option<&'a str> {
        let Token::Word(word) = self.token else { return None };
        word.starts_with('.').then(|| self.next()).map(|_| word)
    }

    /// An integer with an optional sign, as 64 bits.
    pub fn integer(&mut self) -> Result<u64> {
        let negative = self.eat('-');
        let Token::Word(word) = self.token else { return Err(self.expected("a number")) };
        let value = integer(word).ok_or_else(|| self.expected("a number"))?;
        self.next();
        Ok(if negative { value.wrapping_neg() } else { value })
    }

    /// Items between commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(',') {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The text up to the first comma, semicolon or closing bracket that is outside all brackets.
    pub fn expression(&mut self) -> Result<&'a str> {
        let (start, mut depth) = (self.position.offset, 0_u32);
        loop {
            match self.token {
                Token::Sign('(' | '[' | '{') => depth += 1,
                Token::Sign(')' | ']' | '}') if depth > 0 => depth -= 1,
                Token::Sign(',') if depth > 0 => {}
                Token::Sign(',' | ';' | ')' | ']' | '}') | Token::End => break,
                _ => {}
            }
            self.next();
        }
        match (depth, self.text.get(start..self.taken)) {
            (0, Some(text)) if !text.is_empty() => Ok(text),
            (0, _) => Err(self.expected("an operand")),
            _ => Err(self.expected("a closing bracket")),
        }
    }

    /// Passes over the rest of a directive that ends with its line.
    pub fn skip_line(&mut self, line: u32) {
        while self.position.line == line && self.next() != Token::End {}
    }

    /// Passes over everything up to and including `close`.
    pub fn skip_to(&mut self, close: char) -> Result<()> {
        while !self.eat(close) {
            if self.next() == Token::End {
                return Err(self.expected(&format!("`{close}`")));
            }
        }
        Ok(())
    }

    /// Passes over the `{` that is next, and everything up to and including its `}`.
    ///
    /// It makes no tokens: most of a module is the bodies of functions that nobody asks for.
    pub fn skip_braces(&mut self) -> Result<()> {
        let (bytes, mut depth) = (self.text.as_bytes(), 0_u32);
        while self.token != Token::End {
            depth += u32::from(self.token == Token::Sign('{'));
            depth = depth.saturating_sub((self.token == Token::Sign('}')).into());
            if depth == 0 {
                self.next();
                return Ok(());
            }
            let Position { mut offset, mut line } = self.after;
            while offset < bytes.len() {
                match bytes[offset] {
                    b'{' | b'}' | b'/' | b'"' => break,
                    b'\n' => line += 1,
                    _ => {}
                }
                offset += 1;
            }
            self.after = Position { offset, line };
            self.next();
        }
        Err(self.expected("`}`"))
    }
}

/// The identifiers in a piece of PTX: its registers, labels, variables and functions.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let mut lexer = Lexer::new(text, 1);
    let tokens = std::iter::from_fn(move || Some(lexer.next()).filter(|it| *it != Token::End));
    tokens.filter_map(|token| match token {
        Token::Word(word) if !matches!(word.as_bytes()[0], b'.' | b'0'..=b'9') => Some(word),
        _ => None,
    })
}

fn word_length(bytes: &[u8]) -> usize {
    let mut len = 0;
    while len < bytes.len() {
        match bytes[len] {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.' => len += 1,
            b':' if len > 0 && bytes.get(len + 1) == Some(&b':') => len += 2,
            _ => break,
        }
    }
    len
}

/// The bytes before the quote that ends a string, if that is on the same line.
fn text_length(bytes: &[u8]) -> Option<usize> {
    let mut is_escaped = false;
    bytes.iter().take_while(|&&byte| byte != b'\n').position(|&byte| {
        let ends = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    })
}

pub fn integer(word: &str) -> Option<u64> {
    let word = word.strip_suffix('U').unwrap_or(word);
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}
