//! Decodes branches, calls, the ends of threads, and the guard that any instruction can have.

use super::instruction::{Instruction, Operand};
use super::names::Name;
use super::{Decoder, Jump};
use crate::interpreter::code::{Access, Action, Signature, Slice, Space, Value};
use crate::interpreter::compute::Type;
use crate::interpreter::{Refusal, Result};

impl<'a> Decoder<'a, '_> {
    /// An instruction behind `@p` or `@!p`.
    pub(super) fn guarded(
        &mut self,
        mut instruction: Instruction<'a>,
        predicate: &'a str,
        when: bool,
    ) -> Result<()> {
        let predicate = self.named(predicate)?;
        if instruction.opcode == "bra" {
            self.branch(&mut instruction, predicate, when)?;
            return instruction.finish();
        }
        let skip = self.next_step();
        self.emit(Action::Exit, Value::SINK, &[predicate]);
        self.instruction(instruction)?;
        let target = self.next_step() as u32;
        self.linker.kernel.steps[skip].action = Action::Branch { when: !when, target };
        Ok(())
    }

    pub(super) fn control(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        i.has("uni");
        let action = match i.opcode {
            "bra" => return self.branch(i, Value::ZERO, false),
            "call" => return self.call(i),
            "brx" => {
                let ((), [index, targets]) = (i.require(&[("idx", ())])?, i.operands()?);
                let index = self.source(&index, Type::U32)?;
                return self.jump(i, &targets, Action::Switch(0), index);
            }
            "nanosleep" => i.ty().map(|_| Action::Sleep)?,
            "ret" => Action::Return,
            "exit" => Action::Exit,
            _ => Action::Trap,
        };
        self.emit(action, Value::SINK, &[]);
        Ok(())
    }

    fn branch(&mut self, i: &mut Instruction<'a>, predicate: Value, when: bool) -> Result<()> {
        i.has("uni");
        let [label] = i.operands()?;
        self.jump(i, &label, Action::Branch { when, target: 0 }, predicate)
    }

    fn jump(
        &mut self,
        i: &Instruction,
        label: &Operand<'a>,
        action: Action,
        on: Value,
    ) -> Result<()> {
        let &Operand::Name(label, 0) = label else { return Err(i.refusal("takes a label")) };
        self.jumps.push(Jump {
            step: self.next_step(),
            label,
            scope: self.names.scope,
            line: i.line,
        });
        self.emit(action, Value::SINK, &[on]);
        Ok(())
    }

    pub(super) fn resolve_jumps(&mut self) -> Result<()> {
        let kernel = &mut self.linker.kernel;
        for &Jump { step, label, scope, line } in &self.jumps {
            let undefined =
                |label: &str| Refusal { line, reason: format!("`{label}` is no label") };
            match (&mut kernel.steps[step].action, self.names.find_from(scope, label)) {
                (Action::Branch { target, .. }, Some(Name::Label(step))) => *target = step,
                (Action::Switch(table), Some(Name::Targets(labels))) => {
                    let step = |label| match self.names.find_from(scope, label) {
                        Some(Name::Label(step)) => Ok(step),
                        _ => Err(undefined(label)),
                    };
                    *table = kernel.tables.len() as u32;
                    kernel.tables.push(labels.into_iter().map(step).collect::<Result<_>>()?);
                }
                _ => return Err(undefined(label)),
            }
        }
        Ok(())
    }

    /// The address that a `.param` variable holds.
    fn argument(&mut self, i: &Instruction<'a>, operand: &Operand<'a>) -> Result<Value> {
        let &Operand::Name(name, 0) = operand else { return Err(i.refusal("takes a name")) };
        let Some(Name::InFrame(bytes)) = self.names.find(name) else {
            return Err(i.refusal("takes only `.param` variables"));
        };
        let start = self.constant(bytes.start.into());
        Ok(self.result_of(Action::Load(Access::weak(Space::Frame, 8), None), &[start]))
    }

    /// `call (results), function, (arguments), prototype`, of which only the function is needed.
    fn call(&mut self, i: &Instruction<'a>) -> Result<()> {
        let (results, rest) = match &i.operands[..] {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let (function, arguments) = match rest {
            [function, Operand::List(arguments), ..] => (function, &arguments[..]),
            [function, ..] => (function, &[][..]),
            [] => return Err(i.refusal("takes a function")),
        };
        if let (Operand::Name("vprintf", 0), [format, values]) = (function, arguments) {
            let from = [self.argument(i, format)?, self.argument(i, values)?];
            self.emit(Action::Print, Value::SINK, &from);
            return Ok(());
        }
        let mut variables = |operands: &[Operand<'a>]| -> Result<Vec<Slice>> {
            let variable = |operand: &Operand<'a>| match *operand {
                Operand::Name(name, 0)
                    if let Some(Name::InFrame(bytes)) = self.names.find(name) =>
                {
                    Ok(bytes)
                }
                _ => Err(i.refusal("takes only `.param` variables")),
            };
            operands.iter().map(variable).collect()
        };
        let signature =
            Signature { arguments: variables(arguments)?, results: variables(results)? };
        let (function, calls) = (self.source(function, Type::U64)?, &mut self.linker.kernel.calls);
        calls.push(signature);
        let call = Action::Call(calls.len() as u32 - 1);
        self.emit(call, Value::SINK, &[function]);
        Ok(())
    }
}
