//! Reorders a thread's instructions as a compiler or an out-of-order core may.
//!
//! The engine never runs an operation ahead of an earlier one of its thread, so by itself it cannot
//! show load buffering. Every swap here keeps all the order that the model promises, so the result
//! behaves in no way that the original may not.

use super::instruction::{Instruction, Value};
use crate::{Order, Scope};
use fastrand::Rng;

/// What an instruction that can move touches.
struct Footprint {
    location: Option<usize>,
    order: Order,
    uses: [Option<Value>; 2],
    sets: Option<usize>,
}

fn footprint(instruction: &Instruction) -> Option<Footprint> {
    let (location, strength, uses, sets) = match *instruction {
        Instruction::Compute { to, operands, .. } => (None, None, operands.map(Some), Some(to)),
        Instruction::Load { to, location, strength } => {
            (Some(location), strength, [None; 2], Some(to))
        }
        Instruction::Store { location, value, strength } => {
            (Some(location), strength, [Some(value), None], None)
        }
        Instruction::Update { to, location, operand, expected, strength, .. } => {
            (Some(location), Some(strength), [Some(operand), expected], to)
        }
        _ => return None,
    };
    let order = strength.map_or(Order::Relaxed, |(order, _)| order);
    Some(Footprint { location, order, uses, sets })
}

fn may_swap(first: &Instruction, second: &Instruction) -> bool {
    let (Some(first), Some(second)) = (footprint(first), footprint(second)) else { return false };
    let feeds = |a: &Footprint, b: &Footprint| {
        a.sets.is_some_and(|set| {
            b.sets == a.sets
                || b.uses.iter().any(|v| matches!(*v, Some(Value::Register(r)) if r == set))
        })
    };
    let ordered = first.location == second.location
        || matches!(first.order, Order::Acquire | Order::AcqRel)
        || matches!(second.order, Order::Release | Order::AcqRel);
    let both_access = first.location.is_some() && second.location.is_some();
    !(feeds(&first, &second) || feeds(&second, &first) || (both_access && ordered))
}

/// `alone` says that the thread has its block to itself, so that block-scope fences do nothing.
pub fn reorder(code: &mut Vec<Instruction>, alone: bool, rng: &mut Rng) {
    code.retain(|instruction| {
        !(alone && matches!(instruction, Instruction::Fence((_, Scope::Block))))
    });
    for mut index in 1..code.len() {
        for _ in 0..rng.u32(..8).saturating_sub(3) {
            if index > 0 && may_swap(&code[index - 1], &code[index]) {
                code.swap(index - 1, index);
                index -= 1;
            }
        }
    }
}
