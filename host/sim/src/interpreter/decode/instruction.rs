//! One instruction as it is written. Its modifiers are a set, from which decoding takes.

use crate::interpreter::compute::Type;
use crate::interpreter::read::{Lexer, Number};
use crate::interpreter::{Refusal, Result};

#[derive(Clone, Debug)]
pub enum Operand<'a> {
    /// A register, a variable, a function or a label, with an offset.
    Name(&'a str, u64),
    Number(Number),
    /// `!p`.
    Not(&'a str),
    /// `[name + offset]`, or `[offset]`.
    Address(Option<&'a str>, u64),
    /// `{a, b}`, `(a, b)` or `a|b`.
    List(Vec<Operand<'a>>),
}

pub struct Instruction<'a> {
    /// The opcode with all its modifiers.
    text: &'a str,
    pub opcode: &'a str,
    modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
    pub line: u32,
}

impl<'a> Instruction<'a> {
    /// Reads the operands that follow `text`, and the semicolon.
    pub fn read(text: &'a str, line: u32, lexer: &mut Lexer<'a>) -> Result<Instruction<'a>> {
        let mut parts = text.split('.');
        let (opcode, modifiers) = (parts.next().unwrap_or(text), parts.collect());
        Ok(Instruction { text, opcode, modifiers, operands: lexer.list(';', operand)?, line })
    }

    pub fn refusal(&self, reason: &str) -> Refusal {
        Refusal { line: self.line, reason: format!("`{}` {reason}", self.text) }
    }

    pub fn lacked(&self) -> Refusal {
        Refusal { line: self.line, reason: format!("the interpreter lacks `{}`", self.text) }
    }

    /// Takes the first modifier that means something to `meaning`.
    pub fn take<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (index, found) = modifiers.find_map(|(index, name)| Some((index, meaning(name)?)))?;
        self.modifiers.remove(index);
        Some(found)
    }

    pub fn has(&mut self, modifier: &str) -> bool {
        self.choose(&[(modifier, ())]).is_some()
    }

    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|name| choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1))
    }

    pub fn require<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        self.choose(choices).ok_or_else(|| self.lacked())
    }

    /// Takes the first type.
    pub fn ty(&mut self) -> Result<Type> {
        self.take(Type::named).ok_or_else(|| self.lacked())
    }

    pub fn is_on_floats(&self) -> bool {
        self.modifiers.iter().rev().find_map(|name| Type::named(name)).is_some_and(Type::is_float)
    }

    /// Refuses it if a modifier was not understood.
    pub fn finish(&self) -> Result<()> {
        if self.modifiers.is_empty() { Ok(()) } else { Err(self.lacked()) }
    }

    pub fn operands<const N: usize>(&self) -> Result<[Operand<'a>; N]> {
        let reason =
            || format!("with {} operands is lacking from the interpreter", self.operands.len());
        self.operands.clone().try_into().map_err(|_| self.refusal(&reason()))
    }
}

impl<'a> Operand<'a> {
    /// The items of a list, or else the operand itself.
    pub fn items(&self) -> &[Operand<'a>] {
        match self {
            Operand::List(items) => items,
            one => std::slice::from_ref(one),
        }
    }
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
            _ => return Err(lexer.refusal("expected an address")),
        };
        // Textures have more in the brackets, and are refused by name once the operands are read.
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
    let signed = lexer.eat('+') || lexer.token == crate::interpreter::read::Token::Mark('-');
    Ok(Operand::Name(name, if signed { lexer.integer()? } else { 0 }))
}
