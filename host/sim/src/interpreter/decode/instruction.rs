//! One instruction as it is written. Its modifiers are a set, from which decoding takes.

use crate::interpreter::compute::Type;
use crate::interpreter::{Refusal, Result};
use warpsync_module::ptx;
pub use warpsync_module::ptx::Operand;

pub struct Instruction<'a> {
    /// The opcode with all its modifiers.
    text: &'a str,
    pub opcode: &'a str,
    modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
    pub line: u32,
}

impl<'a> Instruction<'a> {
    pub fn new(written: &ptx::Instruction<'a>, line: u32) -> Result<Instruction<'a>> {
        let operands = written.operands.iter().map(|operand| Operand::parse(operand, line));
        let (opcode, modifiers) = (written.operation(), written.modifiers().collect());
        Ok(Instruction {
            text: written.opcode,
            opcode,
            modifiers,
            operands: operands.collect::<Result<_>>()?,
            line,
        })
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
