//! Decodes arithmetic on floats, and conversions.

use super::Decoder;
use super::instruction::Instruction;
use crate::interpreter::Result;
use crate::interpreter::code::Action;
use crate::interpreter::compute::{FloatOperation, Form, Operation, Rounding, Type, float_bits};

const ROUNDINGS: [(&str, Rounding); 4] = [
    ("rn", Rounding::Nearest),
    ("rz", Rounding::Zero),
    ("rm", Rounding::Down),
    ("rp", Rounding::Up),
];

/// The classes that pass each test of `testp`.
const CLASSES: [(&str, u8); 6] = [
    ("notanumber", 0b00001),
    ("infinite", 0b00010),
    ("subnormal", 0b01000),
    ("normal", 0b10100),
    ("finite", 0b11100),
    ("number", 0b11110),
];

fn form_of(i: &mut Instruction, ty: Type) -> Form {
    let rounding = i.choose(&ROUNDINGS).unwrap_or(Rounding::Nearest);
    Form { rounding, flushes: i.has("ftz"), saturates: i.has("sat"), ..Form::of(ty) }
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn float(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        use FloatOperation::*;
        let ty = i.ty()?;
        let (mut form, roughly) = (form_of(i, ty), i.has("approx"));
        let (operation, count) = match i.opcode {
            "add" => (Add, 2),
            "sub" => (Subtract, 2),
            "mul" => (Multiply, 2),
            "fma" | "mad" => (MultiplyAdd, 3),
            "div" if roughly => (DivideRoughly, 2),
            "div" => {
                i.has("full");
                (Divide, 2)
            }
            "rcp" if !ty.packed => {
                let from = [self.constant(float_bits(ty, 1.0)), self.sources(i, ty, 1)?[0]];
                return self.assign(&i.operands[0], Operation::Float(Divide), form, &from);
            }
            "sqrt" => (Root, 1),
            "rsqrt" => (ReciprocalRoot, 1),
            "sin" => (Sine, 1),
            "cos" => (Cosine, 1),
            "ex2" => (Exp2, 1),
            "lg2" => (Log2, 1),
            "tanh" => (Tanh, 1),
            "abs" => (Absolute, 1),
            "neg" => (Negate, 1),
            "copysign" => (CopySign, 2),
            "min" => (Min { keeps_nan: i.has("NaN") }, 2),
            "max" => (Max { keeps_nan: i.has("NaN") }, 2),
            "testp" => {
                form.result = Type::PREDICATE;
                (Classify(i.require(&CLASSES)?), 1)
            }
            _ => return Err(i.lacked()),
        };
        self.simply(i, Operation::Float(operation), form, count)
    }

    /// `cvt`.
    pub(super) fn convert(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let (result, ty) = (i.ty()?, i.ty()?);
        let whole =
            i.take(|name| ROUNDINGS.iter().find(|mode| Some(mode.0) == name.strip_suffix('i')));
        let mut form = form_of(i, ty).giving(result);
        form.rounding = whole.map_or(form.rounding, |mode| mode.1);
        let operation = match (ty.is_float(), result.is_float(), whole) {
            _ if ty.packed => return Err(i.lacked()),
            (false, false, None) => Operation::Move,
            (false, true, None) => Operation::Float(FloatOperation::FromInteger),
            (true, true, None) => Operation::Float(FloatOperation::Convert),
            (true, _, Some(_)) => Operation::Float(FloatOperation::RoundToWhole),
            _ => return Err(i.lacked()),
        };
        if !result.packed {
            return self.simply(i, operation, form, 1);
        }
        // Two floats become a pair, with the first on top.
        let (half, from) = (Type { bits: 16, packed: false, ..result }, self.sources(i, ty, 2)?);
        let narrow = Action::Compute(operation, form.giving(half));
        let halves = [from[1], from[0]].map(|value| self.result_of(narrow, &[value]));
        self.assign(&i.operands[0], Operation::Pack, Form::of(half).giving(Type::U32), &halves)
    }
}
