//! Reads the declaration of a variable, a parameter or a register.

use super::lexer::{Lexer, Result, Token};

/// One name that is declared.
#[derive(Clone, Copy, Debug)]
pub struct Declaration<'a> {
    /// Its state space, such as `.reg`.
    pub space: &'a str,
    /// The name.
    pub name: &'a str,
    /// The type of an element, such as `b32`.
    pub ty: &'a str,
    /// The first qualifier that is not a number's type or an alignment, such as `.v2`.
    pub unusual: Option<&'a str>,
    /// The stated alignment, or that of an element.
    pub align: usize,
    /// `None` for an array of no stated length.
    pub bytes: Option<usize>,
    /// The `N` of `name<N>`, which declares `name0` and so on.
    pub count: Option<u64>,
    /// The line that it is on.
    pub line: u32,
}

/// The width of a type such as `b32`.
pub fn type_bits(ty: &str) -> Option<u32> {
    match ty {
        "pred" => Some(1),
        "bf16" => Some(16),
        "f16x2" | "bf16x2" => Some(32),
        _ => ty.strip_prefix(['b', 'u', 's', 'f'])?.parse().ok().filter(|&bits| bits <= 128),
    }
}

/// The qualifiers that the names of one declaration share.
pub struct Qualifiers<'a>(Declaration<'a>);

impl<'a> Qualifiers<'a> {
    /// Reads what follows the state space, up to the first name.
    pub fn read(space: &'a str, lexer: &mut Lexer<'a>) -> Result<Self> {
        let (mut ty, mut unusual, mut align, mut lanes, mut is_pointer) = ("", None, 1, 1, false);
        while let Some(qualifier) = lexer.directive() {
            match qualifier {
                ".align" => {
                    let value = lexer.integer()?;
                    if !value.is_power_of_two() {
                        return Err(lexer.error("an alignment is a power of two"));
                    }
                    // After `.ptr`, the rest is about what is pointed to.
                    align = if is_pointer { align } else { value as usize };
                }
                ".ptr" => is_pointer = true,
                ".global" | ".shared" | ".local" | ".const" if is_pointer => {}
                _ if type_bits(&qualifier[1..]).is_some() => ty = &qualifier[1..],
                _ => {
                    unusual = unusual.or(Some(qualifier));
                    let length = qualifier.strip_prefix(".v").and_then(|n| n.parse::<u8>().ok());
                    lanes = length.map_or(lanes, usize::from);
                    lexer.eat('(').then(|| lexer.skip_to(')')).transpose()?;
                }
            }
        }
        if ty.is_empty() && unusual.is_none() {
            return Err(lexer.expected("a type"));
        }
        let element = lanes * type_bits(ty).unwrap_or(64).div_ceil(8) as usize;
        let (align, bytes) = (align.max(element), Some(element));
        Ok(Self(Declaration { space, name: "", ty, unusual, align, bytes, count: None, line: 0 }))
    }

    /// Reads a name, with its dimensions.
    pub fn declare(&self, lexer: &mut Lexer<'a>) -> Result<Declaration<'a>> {
        let mut it = Declaration { line: lexer.position.line, name: lexer.word()?, ..self.0 };
        if lexer.eat('<') {
            it.count = Some(lexer.integer()?);
            lexer.expect('>')?;
        }
        while lexer.eat('[') {
            let len = if lexer.token == Token::Sign(']') { None } else { Some(lexer.integer()?) };
            it.bytes = it.bytes.zip(len).map(|(bytes, len)| bytes.saturating_mul(len as usize));
            lexer.expect(']')?;
        }
        Ok(it)
    }
}

impl Declaration<'_> {
    /// Where it ends, if it is put after `end`.
    pub fn end_after(&self, end: usize) -> usize {
        let start = end.checked_next_multiple_of(self.align).unwrap_or(usize::MAX);
        start.saturating_add(self.bytes.unwrap_or(0))
    }

    /// Whether it declares this name, alone or as one of a family.
    pub fn covers(&self, name: &str) -> bool {
        match (self.count, name.strip_prefix(self.name)) {
            (Some(count), Some(number)) => number.parse().is_ok_and(|number: u64| number < count),
            (_, rest) => rest == Some(""),
        }
    }
}
