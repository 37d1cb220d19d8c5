//! Finds the atomic operations on one or two bytes that LLVM has widened to a word.
//!
//! A bitwise one stays one instruction, at an address that is rounded down. Any other becomes a
//! plain load, and a loop of compare-and-swap that writes the other bytes back as they were. Taken
//! literally, both would race with every access to those other bytes, and the load with the loop.

use crate::Scope;
use crate::interpreter::code::{Access, Action, Step, Strength, Value, Width};
use crate::interpreter::compute::Operation;

/// How many steps after a load are searched for its loop.
const REACH: usize = 24;

/// The function's steps are those from `start`.
pub fn find(steps: &mut [Step], start: usize, constants: &[u64]) {
    for index in start..steps.len() {
        match steps[index].action {
            Action::Load(access @ Access { strength: Strength::Weak, bytes: 4 | 8, .. }, _) => {
                if let Some((swap, kept)) = loop_after(steps, start, index, &access) {
                    (steps[index].action, steps[index].from[1]) = (Action::Guess(access), kept);
                    narrow(&mut steps[swap], Width::Guessed);
                }
            }
            Action::Atomic { access, width: Width::Unknown, .. } if access.offset == 0 => {
                if let Some(exact) = unrounded(&steps[start..], steps[index].from[0], constants) {
                    steps[index].from[2] = exact;
                    narrow(&mut steps[index], Width::Rounded);
                }
            }
            _ => {}
        }
    }
}

fn narrow(step: &mut Step, to: Width) {
    if let Action::Atomic { width, .. } = &mut step.action {
        *width = to;
    }
}

/// The value that `address` is, rounded down to a word.
fn unrounded(steps: &[Step], address: Value, constants: &[u64]) -> Option<Value> {
    let step = steps.iter().find(|step| step.to == address)?;
    let [exact, mask, _] = step.from;
    let rounds = !mask.is_register() && constants[mask.index()] == !3;
    (rounds && matches!(step.action, Action::Compute(Operation::And, _))).then_some(exact)
}

/// The compare-and-swap that the load at `load` is a guess for, and the mask of the bits it keeps.
fn loop_after(steps: &[Step], start: usize, load: usize, of: &Access) -> Option<(usize, Value)> {
    let Step { to: guess, from: [address, ..], .. } = steps[load];
    let (mut path, mut derived, mut kept) = (Vec::new(), vec![guess], None);
    let mut next = load + 1;
    while path.len() < REACH {
        let (at, Step { action, to, from }) = (next, *steps.get(next)?);
        path.push(at);
        next += 1;
        match action {
            Action::Branch { when: false, target } if from[0] == Value::ZERO => {
                next = target as usize;
            }
            Action::Compute(operation, _) if to != address => {
                let is_known = |mask: &Value| path.iter().all(|&at| steps[at].to != *mask);
                if matches!(operation, Operation::And) && from[..2].contains(&guess) {
                    kept = Some(from[usize::from(from[0] == guess)]).filter(is_known);
                }
                if from.iter().any(|value| derived.contains(value)) {
                    derived.push(to);
                }
            }
            Action::Atomic { access, operator: None, .. } => {
                let is_retried = (start..steps.len()).any(|at| {
                    matches!(steps[at].action, Action::Branch { target, .. }
                        if path.contains(&(target as usize)) && !path.contains(&at))
                });
                let fits = matches!(access.strength, Strength::Strong(_, Scope::System))
                    && (from[0], access.offset, access.bytes) == (address, of.offset, of.bytes)
                    && derived.contains(&from[1]);
                return kept.filter(|_| fits && is_retried).map(|kept| (at, kept));
            }
            _ => return None,
        }
    }
    None
}
