//! Decodes loads, stores, atomic operations, fences and conversions of addresses.

use super::Decoder;
use super::instruction::{Instruction, Operand};
use super::names::Name;
use crate::interpreter::Result;
use crate::interpreter::code::{Access, Action, Space, Strength, Value, Width, window};
use crate::interpreter::compute::{Form, Kind, Operation, Type, outcome};
use crate::program::Operator;
use crate::{Order, Scope};

const SPACES: [(&str, Space); 7] = [
    ("global", Space::Global),
    ("const", Space::Global),
    ("shared", Space::Shared),
    ("shared::cta", Space::Shared),
    ("shared::cluster", Space::Cluster),
    ("local", Space::Local),
    ("param", Space::Parameter),
];
const SCOPES: [(&str, Scope); 4] = [
    ("cta", Scope::Block),
    ("cluster", Scope::Cluster),
    ("gpu", Scope::Device),
    ("sys", Scope::System),
];
const ORDERS: [(&str, Order); 4] = [
    ("relaxed", Order::Relaxed),
    ("acquire", Order::Acquire),
    ("release", Order::Release),
    ("acq_rel", Order::AcqRel),
];

/// Takes the modifiers that are only about caches.
pub(super) fn drop_hints(i: &mut Instruction) {
    let hint = |name: &str| {
        let operator = ["ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1", "L2"].contains(&name);
        (operator || name.starts_with("L1::") || name.starts_with("L2::")).then_some(())
    };
    while i.take(hint).is_some() {}
}

/// The operators that atomic operations and warp reductions share.
pub(super) fn operator(i: &mut Instruction, ty: Type) -> Option<Operator> {
    let (add, min, max) = match (ty.kind, ty.bits == 16 || ty.packed) {
        (Kind::Unsigned, _) => (Operator::Add, Operator::Min, Operator::Max),
        (Kind::Signed, _) => (Operator::Add, Operator::SignedMin, Operator::SignedMax),
        (Kind::Float, false) => return i.choose(&[("add", Operator::FloatAdd)]),
        (Kind::Float, true) => {
            return i.has("noftz").then(|| i.choose(&[("add", Operator::F16Add)]))?;
        }
        (Kind::Brain, _) => {
            return i.has("noftz").then(|| i.choose(&[("add", Operator::Bf16Add)]))?;
        }
    };
    i.choose(&[
        ("add", add),
        ("min", min),
        ("max", max),
        ("and", Operator::And),
        ("or", Operator::Or),
        ("xor", Operator::Xor),
        ("exch", Operator::Swap),
        ("inc", Operator::Increment),
        ("dec", Operator::Decrement),
    ])
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn memory(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let space = i.choose(&SPACES).unwrap_or(Space::Generic);
        drop_hints(i);
        match i.opcode {
            "ld" | "ldu" | "st" => self.transfer(i, space),
            "atom" | "red" => self.atomic(i, space),
            "cvta" | "isspacep" => self.window(i, space),
            "prefetch" => Ok(()),
            _ => {
                let (order, scope) = match (i.opcode, i.has("sc")) {
                    ("membar", _) => (Order::SeqCst, i.choose(&[("gl", Scope::Device)])),
                    (_, true) => (Order::SeqCst, None),
                    _ => (i.choose(&ORDERS[1..]).unwrap_or(Order::AcqRel), None),
                };
                let scope = scope.map_or_else(|| i.require(&SCOPES), Ok)?;
                self.emit(Action::Fence(order, scope), Value::SINK, &[]);
                Ok(())
            }
        }
    }

    /// `ld` and `st`. Each element of a vector is a step, as it is an access to the memory model.
    fn transfer(&mut self, i: &mut Instruction<'a>, space: Space) -> Result<()> {
        let (ty, count) = (i.ty()?, i.choose(&[("v2", 2), ("v4", 4)]).unwrap_or(1));
        let stores = i.opcode == "st";
        let strength = match i.choose(&[ORDERS[0], ORDERS[if stores { 2 } else { 1 }]]) {
            Some(order) => Strength::Strong(order, i.require(&SCOPES)?),
            None if i.has("volatile") => Strength::Volatile,
            None if i.opcode == "ldu" || (!stores && i.has("nc")) => Strength::ReadOnly,
            None => Strength::Weak,
        };
        i.has("weak");
        let [first, second] = i.operands()?;
        let (address, data) = if stores { (first, second) } else { (second, first) };
        if data.items().len() != count {
            return Err(i.refusal(&format!("takes {count} values")));
        }
        let (mut base, mut access) = self.access(i, &address, space, ty, strength)?;
        access.align *= count as u8;
        if count > 1 && !stores {
            // The first element may overwrite the address.
            base = self.computed(Operation::Move, Type::U64, &[base]);
        }
        for item in data.items() {
            if stores {
                let value = self.source(item, ty)?;
                self.emit(Action::Store(access), Value::SINK, &[base, value]);
            } else {
                let to = self.destination(item)?;
                self.emit(Action::Load(access, None), to, &[base]);
            }
            access.offset = access.offset.wrapping_add(access.bytes.into());
            access.align = access.bytes;
        }
        Ok(())
    }

    /// `atom` and `red`.
    fn atomic(&mut self, i: &mut Instruction<'a>, space: Space) -> Result<()> {
        let (ty, returns) = (i.ty()?, i.opcode == "atom");
        let operator = operator(i, ty);
        if ty.bits < 16 || (operator.is_none() && !i.has("cas")) {
            return Err(i.lacked());
        }
        let (order, scope) = (i.choose(&ORDERS).unwrap_or(Order::Relaxed), i.choose(&SCOPES));
        let strength = Strength::Strong(order, scope.unwrap_or(Scope::Device));
        // The library's own always name their scope.
        let is_bitwise = matches!(operator, Some(Operator::And | Operator::Or | Operator::Xor));
        let width = if is_bitwise && scope.is_none() && ty.bits == 32 {
            Width::Unknown
        } else {
            Width::Whole
        };
        if !returns {
            i.operands.insert(0, Operand::Name("_", 0));
        }
        if operator.is_some() {
            i.operands.extend(i.operands.last().cloned());
        }
        let [to, address, operand, new] = i.operands()?;
        let (base, access) = self.access(i, &address, space, ty, strength)?;
        let from = [base, self.source(&operand, ty)?, self.source(&new, ty)?];
        let to = self.destination(&to)?;
        self.emit(Action::Atomic { access, operator, returns, width }, to, &from);
        Ok(())
    }

    pub(super) fn access(
        &mut self,
        i: &Instruction<'a>,
        address: &Operand<'a>,
        space: Space,
        ty: Type,
        strength: Strength,
    ) -> Result<(Value, Access)> {
        let &Operand::Address(name, mut offset) = address else {
            return Err(i.refusal("takes an address in brackets"));
        };
        let (base, space) = match (name, name.and_then(|name| self.names.find(name)), space) {
            (_, Some(Name::InFrame(bytes)), Space::Local | Space::Parameter) => {
                (self.constant(bytes.start.into()), Space::Frame)
            }
            // A function's parameter is in local memory once its address is taken.
            (Some(name), _, Space::Parameter) if !self.is_kernel => {
                (self.named(name)?, Space::Local)
            }
            (Some(name), ..) => (self.named(name)?, space),
            (None, ..) => (self.constant(std::mem::take(&mut offset)), space),
        };
        let offset =
            i32::try_from(offset as i64).map_err(|_| i.refusal("has too large an offset"))?;
        let (bytes, signed) = (ty.bytes() as u8, ty.kind == Kind::Signed);
        Ok((base, Access { space, offset, bytes, align: bytes, signed, strength }))
    }

    /// `cvta` and `isspacep`.
    fn window(&mut self, i: &mut Instruction<'a>, space: Space) -> Result<()> {
        let start = match space {
            Space::Global => 0,
            Space::Shared => window::SHARED,
            Space::Local => window::LOCAL,
            Space::Parameter => window::PARAMETER,
            Space::Generic | Space::Cluster | Space::Frame => return Err(i.lacked()),
        };
        let (address, form) = (self.sources(i, Type::U64, 1)?[0], Form::of(Type::U64));
        if i.opcode == "cvta" {
            i.require(&[("u64", ())])?;
            let operation = if i.has("to") { Operation::Subtract } else { Operation::Add };
            let start = self.constant(start);
            return self.assign(&i.operands[0], operation, form, &[address, start]);
        }
        let ignored = if space == Space::Global { window::VARIABLES } else { 0 };
        let from = [
            self.with(Operation::And, form.ty, address, window::MASK & !ignored),
            self.constant(start),
        ];
        self.assign(
            &i.operands[0],
            Operation::Compare(outcome::EQUAL),
            form.giving(Type::PREDICATE),
            &from,
        )
    }
}
