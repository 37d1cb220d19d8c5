//! Finds what the code after each atomic load waits for.
//!
//! A compiled wait polls. If every change of a ticket lock's word woke all who poll it, a hand-over
//! would cost as much as there are waiters. A watch only decides who is woken first, so a wrong one
//! costs time and changes no verdict.

use crate::interpreter::code::{Action, Step, Strength, Value, Watch};
use crate::interpreter::compute::{Operation, outcome};

/// How many steps after a load are searched for its test.
const REACH: usize = 12;

/// A register that holds some of the loaded word's bits, less `minus`.
#[derive(Clone, Copy)]
struct Field {
    register: Value,
    bits: u8,
    shift: u8,
    minus: Option<Value>,
}

pub fn find(steps: &mut [Step], constants: &[u64]) {
    for index in 0..steps.len() {
        let Step { action: Action::Load(access, _), to, .. } = steps[index] else { continue };
        let word = Field { register: to, bits: 8 * access.bytes, shift: 0, minus: None };
        if !matches!(access.strength, Strength::Weak | Strength::ReadOnly)
            && let Some((watch, other)) = test_of(word, &steps[index + 1..], constants)
        {
            steps[index].action = Action::Load(access, Some(watch));
            steps[index].from[1] = other;
        }
    }
}

/// The first comparison of `word`, with a value that is known before the load.
fn test_of(word: Field, steps: &[Step], constants: &[u64]) -> Option<(Watch, Value)> {
    let (mut fields, mut written) = (vec![word], vec![word.register]);
    for &Step { action, to, from: [a, b, _] } in steps.iter().take(REACH) {
        let Action::Compute(operation, form) = action else { return None };
        let field = |value| fields.iter().rfind(|field| field.register == value).copied();
        let found = field(a).map(|field| (field, b)).or_else(|| Some((field(b)?, a)));
        let known = found.filter(|(_, other)| !written.contains(other));
        fields.retain(|field| field.register != to);
        written.push(to);
        let Some((field, other)) = known else { continue };
        let field = Field { register: to, bits: field.bits.min(form.ty.bits), ..field };
        let constant = (!other.is_register()).then(|| constants[other.index()]);
        fields.extend(match (operation, constant, field.minus) {
            (Operation::Compare(_), _, Some(count)) => return Some((Watch::Reaches, count)),
            (Operation::Compare(test), ..)
                if test == outcome::EQUAL || test == outcome::LESS | outcome::GREATER =>
            {
                return Some((Watch::Equal { bits: field.bits, shift: field.shift }, other));
            }
            (Operation::Move, ..) => {
                Some(Field { bits: field.bits.min(form.result.bits), ..field })
            }
            // How the builder hides a value from ptxas.
            (Operation::Xor, Some(0), _) => Some(field),
            (Operation::And, Some(mask), None) if mask & mask.wrapping_add(1) == 0 && mask != 0 => {
                Some(Field { bits: field.bits.min(mask.count_ones() as u8), ..field })
            }
            (Operation::ShiftRight, Some(by), None) if by < field.bits.into() => {
                let bits = (field.bits - by as u8).min(form.result.bits);
                Some(Field { bits, shift: field.shift + by as u8, ..field })
            }
            (Operation::Subtract, _, None) if (field.bits, field.shift, other) == (32, 0, b) => {
                Some(Field { minus: Some(other), ..field })
            }
            _ => None,
        });
    }
    None
}
