//! Reads the declaration of a variable, a parameter or a register, and the numbers in operands.

use super::lexer::{self, Lexer, Token};
use crate::interpreter::Result;
use crate::interpreter::compute::{self, Kind, Type};

/// The most that anything can be aligned to.
pub const MOST_ALIGNMENT: usize = 1 << 12;
/// The size of the largest variable, and of all of a module's together.
pub const MOST_BYTES: usize = 1 << 28;

#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub name: &'a str,
    pub ty: Type,
    pub align: usize,
    /// `None` for an array of no stated length.
    pub bytes: Option<usize>,
    /// The `N` of `name<N>`.
    pub count: Option<u64>,
}

/// What follows the state space, up to the end of the first name.
pub fn declaration<'a>(lexer: &mut Lexer<'a>) -> Result<Declaration<'a>> {
    let (mut ty, mut align, mut pointer) = (None, 1, false);
    while let Some(directive) = lexer.directive() {
        match directive {
            ".align" => {
                lexer.next();
                let value = lexer.integer()?;
                if !value.is_power_of_two() || value > MOST_ALIGNMENT as u64 {
                    let reason = format!("an alignment is a power of two up to {MOST_ALIGNMENT}");
                    return Err(lexer.refusal(reason));
                }
                // After `.ptr`, the rest is about what is pointed to.
                align = if pointer { align } else { value as usize };
                continue;
            }
            ".ptr" => pointer = true,
            ".global" | ".shared" | ".local" | ".const" if pointer => {}
            _ => {
                let lacked = || lexer.refusal(format!("the interpreter lacks `{directive}`"));
                ty = Some(Type::named(&directive[1..]).ok_or_else(lacked)?);
            }
        }
        lexer.next();
    }
    let ty = ty.ok_or_else(|| lexer.expected("a type"))?;
    declarator(lexer, ty, align.max(ty.bytes()))
}

/// A name, with its dimensions.
pub fn declarator<'a>(lexer: &mut Lexer<'a>, ty: Type, align: usize) -> Result<Declaration<'a>> {
    let (name, mut bytes, mut count) = (lexer.word()?, Some(ty.bytes()), None);
    if lexer.eat('<') {
        count = Some(lexer.integer()?);
        lexer.expect('>')?;
    }
    while lexer.eat('[') {
        let length = if lexer.token == Token::Mark(']') { None } else { Some(lexer.integer()?) };
        bytes = bytes.zip(length).map(|(bytes, length)| bytes.saturating_mul(length as usize));
        lexer.expect(']')?;
    }
    if bytes > Some(MOST_BYTES) {
        return Err(lexer.refusal(format!("`{name}` has more than {MOST_BYTES} bytes")));
    }
    Ok(Declaration { name, ty, align, bytes, count })
}

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Integer(u64),
    Single(u32),
    Double(u64),
}

impl Number {
    /// Reads one, if one is next.
    pub fn read(lexer: &mut Lexer) -> Result<Option<Number>> {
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

    /// Its bits as an operand of this type.
    pub fn bits(self, ty: Type) -> u64 {
        let (bits, value) = match self {
            Number::Integer(value) if ty == Type::PREDICATE => return (value != 0).into(),
            Number::Integer(value) if ty.bits == 16 || ty.packed => return value,
            Number::Integer(value) => (value, value as i64 as f64),
            Number::Single(bits) if ty.bits == 32 => return bits.into(),
            Number::Single(bits) => (bits.into(), f32::from_bits(bits).into()),
            Number::Double(bits) => (bits, f64::from_bits(bits)),
        };
        if ty.kind == Kind::Float { compute::float_bits(ty, value) } else { bits }
    }
}
