//! Turns operands into values, and decodes `mov`.

use super::Decoder;
use super::instruction::{Instruction, Operand};
use super::names::Name;
use crate::interpreter::code::{Action, Special, Value, window};
use crate::interpreter::compute::{Form, Operation, Type};
use crate::interpreter::{Result, read};

impl<'a> Decoder<'a, '_> {
    pub(super) fn constant(&mut self, value: u64) -> Value {
        self.linker.constant(value)
    }

    /// Has `action` put its result in a new register.
    pub(super) fn result_of(&mut self, action: Action, from: &[Value]) -> Value {
        let to = self.names.temporary();
        self.emit(action, to, from);
        to
    }

    pub(super) fn computed(&mut self, operation: Operation, ty: Type, from: &[Value]) -> Value {
        self.result_of(Action::Compute(operation, Form::of(ty)), from)
    }

    /// `operation` of `value` and a constant.
    pub(super) fn with(
        &mut self,
        operation: Operation,
        ty: Type,
        value: Value,
        other: u64,
    ) -> Value {
        let other = self.constant(other);
        self.computed(operation, ty, &[value, other])
    }

    pub(super) fn assign(
        &mut self,
        to: &Operand<'a>,
        operation: Operation,
        form: Form,
        from: &[Value],
    ) -> Result<()> {
        let to = self.destination(to)?;
        self.emit(Action::Compute(operation, form), to, from);
        Ok(())
    }

    /// Decodes `d, a, ...` with `count` sources, all of the form's type.
    pub(super) fn simply(
        &mut self,
        i: &Instruction<'a>,
        operation: Operation,
        form: Form,
        count: usize,
    ) -> Result<()> {
        let from = self.sources(i, form.ty, count)?;
        self.assign(&i.operands[0], operation, form, &from)
    }

    /// The `count` operands after the first, which must be all.
    pub(super) fn sources(
        &mut self,
        i: &Instruction<'a>,
        ty: Type,
        count: usize,
    ) -> Result<Vec<Value>> {
        if i.operands.len() != count + 1 {
            return Err(i.refusal(&format!("takes {} operands", count + 1)));
        }
        i.operands[1..].iter().map(|operand| self.source(operand, ty)).collect()
    }

    pub(super) fn destination(&mut self, operand: &Operand<'a>) -> Result<Value> {
        match *operand {
            Operand::Name("_", 0) => Ok(Value::SINK),
            Operand::Name(name, 0)
                if let Some(Name::Register(register)) = self.names.find(name)
                    && register.is_register() =>
            {
                Ok(register)
            }
            _ => Err(self.refusal("a result needs a register that is declared".to_owned())),
        }
    }

    pub(super) fn source(&mut self, operand: &Operand<'a>, ty: Type) -> Result<Value> {
        match *operand {
            Operand::Number(number) => Ok(self.constant(read::bits(number, ty))),
            Operand::Name(name, 0) => self.named(name),
            Operand::Name(name, offset) => {
                let address = self.named(name)?;
                Ok(self.with(Operation::Add, Type::U64, address, offset))
            }
            Operand::Not(name) => {
                let predicate = self.named(name)?;
                Ok(self.with(Operation::Xor, Type::PREDICATE, predicate, 1))
            }
            _ => Err(self.refusal("expected a register or a number".to_owned())),
        }
    }

    /// A register, or the address of a variable or function in its own state space.
    pub(super) fn named(&mut self, name: &'a str) -> Result<Value> {
        match self.names.find(name) {
            Some(Name::Register(register)) => Ok(register),
            Some(Name::InFrame(bytes)) => Ok(self.result_of(Action::InFrame(bytes.start), &[])),
            Some(Name::Parameter(bytes)) => {
                Ok(self.constant(window::FIRST + u64::from(bytes.start)))
            }
            None if let Some(value) = self.special(name) => Ok(value),
            None if let Some(address) = self.linker.address(name, self.line)? => {
                Ok(self.constant(address))
            }
            _ if name.starts_with('%') => {
                Err(self.refusal(format!("the interpreter lacks `{name}`")))
            }
            _ => Err(self.refusal(format!("`{name}` is not defined"))),
        }
    }

    pub(super) fn lane(&mut self) -> Value {
        self.result_of(Action::Special(Special::Lane), &[])
    }

    fn special(&mut self, name: &str) -> Option<Value> {
        if let Some(which) = name.strip_prefix("%lanemask_") {
            // The mask of lane 0, and what fills in from below.
            let (shifted, inverted) = match which {
                "eq" => (1, false),
                "ge" => (!0, false),
                "gt" => (!1, false),
                "lt" => (!0, true),
                "le" => (!1, true),
                _ => return None,
            };
            let from = [self.constant(shifted), self.lane()];
            let mask = self.computed(Operation::ShiftLeft, Type::U32, &from);
            return Some(if inverted {
                self.with(Operation::Xor, Type::U32, mask, !0)
            } else {
                mask
            });
        }
        let (stem, axis) = name.split_once('.').unwrap_or((name, ""));
        let axis = ["x", "y", "z"].iter().position(|&name| name == axis).map(|axis| axis as u8);
        let special = match (stem, axis) {
            ("%tid", Some(axis)) => Special::Thread(axis),
            ("%ntid", Some(axis)) => Special::BlockSize(axis),
            ("%ctaid", Some(axis)) => Special::Block(axis),
            ("%nctaid", Some(axis)) => Special::GridSize(axis),
            ("%laneid", None) => Special::Lane,
            ("%warpid", None) => Special::Warp,
            ("%dynamic_smem_size", None) => Special::DynamicShared,
            ("%cluster_ctarank", None) => Special::ClusterRank,
            ("%cluster_nctarank", None) => Special::ClusterSize,
            ("WARP_SZ", None) => return Some(self.constant(32)),
            _ => return None,
        };
        Some(self.result_of(Action::Special(special), &[]))
    }

    /// `mov`, which also packs and unpacks vectors.
    pub(super) fn copy(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let (ty, [to, from]) = (i.ty()?, i.operands()?);
        let whole = Form::of(Type::unsigned(ty.bits));
        let part = |count: usize| match count {
            1 => Ok(ty),
            2 | 4 if usize::from(ty.bits) >= 8 * count => Ok(Type::unsigned(ty.bits / count as u8)),
            _ => Err(i.lacked()),
        };
        let (from_part, to_part) = (part(from.items().len())?, part(to.items().len())?);
        let mut value = None;
        for item in from.items().iter().rev() {
            let low = self.source(item, from_part)?;
            let pack = Action::Compute(Operation::Pack, Form::of(from_part).giving(whole.ty));
            value = Some(value.map_or(low, |high| self.result_of(pack, &[low, high])));
        }
        let value = value.ok_or_else(|| i.lacked())?;
        if let [to] = to.items() {
            return self.assign(to, Operation::Move, whole, &[value]);
        }
        for (index, item) in to.items().iter().enumerate() {
            let shift = self.constant(index as u64 * u64::from(to_part.bits));
            self.assign(item, Operation::ShiftRight, whole.giving(to_part), &[value, shift])?;
        }
        Ok(())
    }
}
