//! Splits PTX into tokens.

use crate::interpreter::{Refusal, Result};

/// The comments that `allow_race` leaves around its closure.
const MARKERS: [(&str, bool); 2] =
    [("warpsync.races.allow", true), ("warpsync.races.check", false)];

/// The start of a comment that tells of a split barrier. The rest is read as an instruction.
const NOTE: &str = "// warpsync.split.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name, a directive, a number, or an opcode with its modifiers.
    Word(&'a str),
    Text(&'a str),
    Mark(char),
    AllowRaces(bool),
    End,
}

/// A place in the text, to come back to.
#[derive(Clone, Copy)]
pub struct Position {
    offset: usize,
    pub line: u32,
}

pub struct Lexer<'a> {
    text: &'a str,
    /// The next token, where it starts, and the position after it.
    pub token: Token<'a>,
    pub position: Position,
    after: Position,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        Lexer::at(text, Position { offset: 0, line: 1 })
    }

    pub fn at(text: &'a str, position: Position) -> Lexer<'a> {
        let mut lexer = Lexer { text, token: Token::End, position, after: position };
        lexer.next();
        lexer
    }

    pub fn next(&mut self) -> Token<'a> {
        let next = self.scan();
        std::mem::replace(&mut self.token, next)
    }

    fn scan(&mut self) -> Token<'a> {
        loop {
            self.position = self.after;
            let rest = &self.text[self.after.offset..];
            let until = |end: &str, from: usize| rest[from..].find(end).map(|at| at + from);
            let (len, token) = match rest.as_bytes() {
                [] => return Token::End,
                [b' ' | b'\t' | b'\r', ..] => (1, None),
                [b'\n', ..] => {
                    self.after.line += 1;
                    (1, None)
                }
                [b'/', b'/', ..] if rest.starts_with(NOTE) => (2, None),
                [b'/', b'/', ..] => {
                    let len = until("\n", 2).unwrap_or(rest.len());
                    let marker = MARKERS.iter().find(|(text, _)| rest[2..len].trim() == *text);
                    (len, marker.map(|&(_, allow)| Token::AllowRaces(allow)))
                }
                [b'/', b'*', ..] => {
                    let len = until("*/", 2).map_or(rest.len(), |at| at + 2);
                    self.after.line += rest[..len].matches('\n').count() as u32;
                    (len, None)
                }
                [b'"', ..] => {
                    match rest[1..].find(['"', '\n']).filter(|&at| rest[1 + at..].starts_with('"'))
                    {
                        Some(at) => (at + 2, Some(Token::Text(&rest[1..=at]))),
                        None => (1, Some(Token::Mark('"'))),
                    }
                }
                bytes => match word_length(bytes) {
                    0 => rest
                        .chars()
                        .next()
                        .map_or((0, None), |c| (c.len_utf8(), Some(Token::Mark(c)))),
                    len => (len, Some(Token::Word(&rest[..len]))),
                },
            };
            self.after.offset += len;
            if let Some(token) = token {
                return token;
            }
        }
    }

    pub fn refusal(&self, reason: impl Into<String>) -> Refusal {
        Refusal { line: self.position.line, reason: reason.into() }
    }

    pub fn expected(&self, what: &str) -> Refusal {
        self.refusal(match self.token {
            Token::Word(found) | Token::Text(found) => format!("expected {what}, not `{found}`"),
            Token::Mark(found) => format!("expected {what}, not `{found}`"),
            Token::AllowRaces(_) | Token::End => format!("expected {what}"),
        })
    }

    pub fn eat(&mut self, mark: char) -> bool {
        (self.token == Token::Mark(mark)).then(|| self.next()).is_some()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        (self.token == Token::Word(word)).then(|| self.next()).is_some()
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str> {
        let Token::Word(word) = self.token else { return Err(self.expected("a name")) };
        self.next();
        Ok(word)
    }

    /// The next token, if it starts with a dot.
    pub fn directive(&self) -> Option<&'a str> {
        let Token::Word(word) = self.token else { return None };
        word.starts_with('.').then_some(word)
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

    /// Passes over the rest of a directive that ends with its line.
    pub fn skip_line(&mut self, line: u32) {
        while self.position.line == line && self.next() != Token::End {}
    }

    /// Passes over everything up to and including the `close` that is not matched by a `{`.
    pub fn skip_to(&mut self, close: char) -> Result<()> {
        let mut depth = 0u32;
        while depth > 0 || !self.eat(close) {
            match self.token {
                Token::End => return Err(self.expected(&format!("`{close}`"))),
                Token::Mark('{') => depth += 1,
                Token::Mark('}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.next();
        }
        Ok(())
    }
}

fn word_length(bytes: &[u8]) -> usize {
    let mut len = 0;
    loop {
        match bytes[len..] {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.', ..] => len += 1,
            [b':', b':', ..] if len > 0 => len += 2,
            _ => return len,
        }
    }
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
