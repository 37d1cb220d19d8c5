//! Reads what an instruction's operand stands for.

use super::lexer::{self, Lexer, Result, Token};

/// A number as it is written.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// With any sign, as 64 bits.
    Integer(u64),
    /// The bits of an `f32`.
    Single(u32),
    /// The bits of an `f64`.
    Double(u64),
}

impl Number {
    /// Reads one, if one is next.
    pub(super) fn read(lexer: &mut Lexer) -> Result<Option<Number>> {
        let negative = lexer.eat('-');
        let word = match lexer.token {
            Token::Word(word) if word.starts_with(|c: char| c.is_ascii_digit()) => word,
            _ if negative => return Err(lexer.expected("a number")),
            _ => return Ok(None),
        };
        let sign = u64::from(negative);
        let number = match word.as_bytes() {
            [b'0', b'f' | b'F', ..] => u32::from_str_radix(&word[2..], 16)
                .ok()
                .map(|bits| Number::Single(bits ^ (sign as u32) << 31)),
            [b'0', b'd' | b'D', ..] => u64::from_str_radix(&word[2..], 16)
                .ok()
                .map(|bits| Number::Double(bits ^ sign << 63)),
            _ if word.contains('.') => {
                word.parse::<f64>().ok().map(|value| Number::Double(value.to_bits() ^ sign << 63))
            }
            _ => lexer::integer(word)
                .map(|value| Number::Integer(if negative { value.wrapping_neg() } else { value })),
        };
        let number = number.ok_or_else(|| lexer.expected("a number"))?;
        lexer.next();
        Ok(Some(number))
    }
}

/// An operand with no arithmetic in it but an offset.
#[derive(Clone, Debug)]
pub enum Operand<'a> {
    /// A register, a variable, a function or a label, with an offset.
    Name(&'a str, u64),
    /// A constant.
    Number(Number),
    /// `!p`.
    Not(&'a str),
    /// `[name + offset]`, or `[offset]`.
    Address(Option<&'a str>, u64),
    /// `{a, b}`, `(a, b)` or `a|b`.
    List(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    /// Reads the text of one operand, which stands on this line.
    ///
    /// # Errors
    /// It is malformed, or is a constant expression.
    pub fn parse(text: &'a str, line: u32) -> Result<Self> {
        let mut lexer = Lexer::new(text, line);
        let operand = operand(&mut lexer)?;
        if lexer.token == Token::End { Ok(operand) } else { Err(lexer.expected("`,` or `;`")) }
    }

    /// The items of a list, or else the operand itself.
    pub fn items(&self) -> &[Operand<'a>] {
        match self {
            Operand::List(items) => items,
            one => std::slice::from_ref(one),
        }
    }
}

/// The texts of the elements of `{a, b}`, if the operand is such a vector.
pub fn elements(operand: &str) -> Option<Vec<&str>> {
    let mut lexer = Lexer::new(operand, 1);
    lexer.eat('{').then(|| lexer.list('}', Lexer::expression).ok())?
}

fn operand<'a>(lexer: &mut Lexer<'a>) -> Result<Operand<'a>> {
    for (open, close) in [('{', '}'), ('(', ')')] {
        if lexer.eat(open) {
            return lexer.list(close, scalar).map(Operand::List);
        }
    }
    if lexer.eat('[') {
        let address = match scalar(lexer)? {
            Operand::Name(name, offset) => Operand::Address(Some(name), offset),
            Operand::Number(Number::Integer(address)) => Operand::Address(None, address),
            _ => return Err(lexer.error("expected an address")),
        };
        // Textures have more in the brackets, which nothing here reads.
        return if lexer.eat(',') {
            lexer.skip_to(']').map(|()| Operand::List(Vec::new()))
        } else {
            lexer.expect(']').map(|()| address)
        };
    }
    let first = scalar(lexer)?;
    Ok(if lexer.eat('|') { Operand::List(vec![first, scalar(lexer)?]) } else { first })
}

fn scalar<'a>(lexer: &mut Lexer<'a>) -> Result<Operand<'a>> {
    if lexer.eat('!') {
        return lexer.word().map(Operand::Not);
    }
    if let Some(number) = Number::read(lexer)? {
        return Ok(Operand::Number(number));
    }
    let name = lexer.word()?;
    let signed = lexer.eat('+') || lexer.token == Token::Sign('-');
    Ok(Operand::Name(name, if signed { lexer.integer()? } else { 0 }))
}
