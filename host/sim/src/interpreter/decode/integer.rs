//! Decodes arithmetic and logic on integers, and comparisons.

use super::Decoder;
use super::instruction::{Instruction, Operand};
use crate::interpreter::Result;
use crate::interpreter::code::{Action, Value};
use crate::interpreter::compute::outcome::{EQUAL, GREATER, LESS, UNORDERED};
use crate::interpreter::compute::{FloatOperation, Form, Operation, Type, float_bits};
use warpsync_module::ptx::Number;

const CLAMPS: [(&str, bool); 2] = [("clamp", true), ("wrap", false)];

/// The tests that every type has. A float has each with a `u` too, which NaN passes.
const TESTS: [(&str, u8); 12] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("lo", LESS),
    ("ls", LESS | EQUAL),
    ("hi", GREATER),
    ("hs", GREATER | EQUAL),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];

impl<'a> Decoder<'a, '_> {
    pub(super) fn integer(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        use Operation::*;
        let ty = i.ty()?;
        let (mut form, word) = (Form::of(ty), ty.bits == 32);
        let (operation, count) = match i.opcode {
            "add" | "sub" | "addc" | "subc" => {
                let from = self.sources(i, ty, 2)?;
                return self.sum(i, ty, i.opcode.starts_with("add"), [from[0], from[1]]);
            }
            "mul" | "mad" | "madc" => return self.product(i, ty),
            "neg" | "not" | "cnot" => {
                let a = self.sources(i, ty, 1)?[0];
                let (operation, form, from) = match i.opcode {
                    "neg" => (Subtract, form, [Value::ZERO, a]),
                    "not" => (Xor, form, [self.constant(!0), a]),
                    _ => (Compare(EQUAL), form.giving(Type::PREDICATE), [Value::ZERO, a]),
                };
                return self.assign(&i.operands[0], operation, form, &from);
            }
            "bfi" => {
                let from = self.sources(i, ty, 4)?;
                let pack = Action::Compute(Pack, Form::of(Type::unsigned(8)).giving(Type::U32));
                let field = self.result_of(pack, &from[2..]);
                return self.assign(&i.operands[0], Insert, form, &[from[0], from[1], field]);
            }
            "lop3" => match i.operands.pop() {
                Some(Operand::Number(Number::Integer(table))) => (Logic(table as u8), 3),
                _ => return Err(i.lacked()),
            },
            "div" => (Divide, 2),
            "rem" => (Remainder, 2),
            "abs" => (Absolute, 1),
            "min" => (Min, 2),
            "max" => (Max, 2),
            "and" => (And, 2),
            "or" => (Or, 2),
            "xor" => (Xor, 2),
            "shl" => (ShiftLeft, 2),
            "shr" => (ShiftRight, 2),
            "shf" if word => {
                let left = i.require(&[("l", true), ("r", false)])?;
                (Funnel { left, clamps: i.require(&CLAMPS)? }, 3)
            }
            "prmt" if word => (Permute, 3),
            "popc" => (CountOnes, 1),
            "clz" => (LeadingZeros, 1),
            "bfind" => (HighestBit { as_shift: i.has("shiftamt") }, 1),
            "brev" => (Reverse, 1),
            "bfe" => (Extract, 3),
            "szext" if word => (Extend { clamps: i.require(&CLAMPS)? }, 2),
            "bmsk" if word => (Mask { clamps: i.require(&CLAMPS)? }, 2),
            "selp" => (Select, 3),
            _ => return Err(i.lacked()),
        };
        if matches!(operation, CountOnes | LeadingZeros | HighestBit { .. }) {
            form.result = Type::U32;
        }
        self.simply(i, operation, form, count)
    }

    /// A sum or difference, which may take and leave the carry flag.
    fn sum(
        &mut self,
        i: &mut Instruction<'a>,
        ty: Type,
        adds: bool,
        [a, b]: [Value; 2],
    ) -> Result<()> {
        let (operation, flag) = match adds {
            true => (Operation::Add, Operation::Carry),
            false => (Operation::Subtract, Operation::Borrow),
        };
        let from = [a, b, if i.opcode.ends_with('c') { self.carry } else { Value::ZERO }];
        let form = Form { saturates: i.has("sat"), ..Form::of(ty) };
        // The result may overwrite an operand, and the flag is one too.
        let carried = i.has("cc").then(|| self.computed(flag, ty, &from));
        self.assign(&i.operands[0], operation, form, &from)?;
        if let Some(carried) = carried {
            self.emit(
                Action::Compute(Operation::Move, Form::of(Type::U32)),
                self.carry,
                &[carried],
            );
        }
        Ok(())
    }

    fn product(&mut self, i: &mut Instruction<'a>, ty: Type) -> Result<()> {
        let (operation, bits) = i.require(&[
            ("lo", (Operation::MultiplyAdd, ty.bits)),
            ("hi", (Operation::MultiplyHigh, ty.bits)),
            ("wide", (Operation::MultiplyAdd, 2 * ty.bits)),
        ])?;
        if bits > 64 {
            return Err(i.lacked());
        }
        let form = Form::of(ty).giving(Type { bits, ..ty });
        let from = self.sources(i, ty, if i.opcode == "mul" { 2 } else { 3 })?;
        if i.opcode == "mul" || (i.opcode == "mad" && i.finish().is_ok()) {
            return self.assign(&i.operands[0], operation, form, &from);
        }
        let product = self.result_of(Action::Compute(operation, form), &from[..2]);
        self.sum(i, form.result, true, [product, from[2]])
    }

    /// `setp` and `set`.
    pub(super) fn compare(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let result = if i.opcode == "set" { i.ty()? } else { Type::PREDICATE };
        let ty = i.ty()?;
        let unordered =
            |name: &str| TESTS.iter().find(|test| Some(test.0) == name.strip_suffix('u'));
        let outcomes = i.choose(&TESTS).or_else(|| Some(i.take(unordered)?.1 | UNORDERED));
        let outcomes = outcomes.filter(|_| !result.packed).ok_or_else(|| i.lacked())?;
        let joined = [("and", Operation::And), ("or", Operation::Or), ("xor", Operation::Xor)];
        let joined = i.choose(&joined);
        let from = self.sources(i, ty, 2 + usize::from(joined.is_some()))?;
        let (half, flushes) = (Type { bits: 16, packed: false, ..ty }, i.has("ftz"));
        let form = Form { flushes, ..Form::of(if ty.packed { half } else { ty }) };
        let test = |outcomes| {
            let on_floats = Operation::Float(FloatOperation::Compare(outcomes));
            let operation = if ty.is_float() { on_floats } else { Operation::Compare(outcomes) };
            Action::Compute(operation, form.giving(Type::PREDICATE))
        };
        if let ([to], None, "setp", false) = (i.operands[0].items(), joined, i.opcode, ty.packed) {
            let to = self.destination(to)?;
            self.emit(test(outcomes), to, &from);
            return Ok(());
        }
        // A second result is the opposite of the first, or of a pair of floats the second's.
        let mut found = Vec::new();
        for second in (0..i.operands[0].items().len()).map(|index| index > 0) {
            let mut pair = [from[0], from[1]];
            if second && ty.packed {
                pair = pair.map(|both| self.with(Operation::ShiftRight, Type::U32, both, 16));
            }
            let holds = self
                .result_of(test(if second && !ty.packed { !outcomes } else { outcomes }), &pair);
            found.push(
                joined.map_or(holds, |op| self.computed(op, Type::PREDICATE, &[holds, from[2]])),
            );
        }
        let truth = self.constant(if result.is_float() { float_bits(result, 1.0) } else { !0 });
        i.operands[0].items().iter().zip(found).try_for_each(|(to, holds)| {
            self.assign(to, Operation::Select, Form::of(result), &[truth, Value::ZERO, holds])
        })
    }
}
