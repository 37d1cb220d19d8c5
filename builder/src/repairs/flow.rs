//! Where the values of a function's registers come from and go to.
//!
//! Registers are told apart by name alone. Two of one name in different scopes are taken for one,
//! which at worst repairs what needs no repair.

use std::collections::{HashMap, HashSet};

use warpsync_module::ptx::{Instruction, Statement, StatementKind, elements};

/// What ptxas sees through when it looks for a value's origin.
const COPIES: [&str; 3] = ["mov", "cvt", "selp"];
/// What gives the same number, whatever the sign of a NaN that it reads.
const ARITHMETIC: [&str; 17] = [
    "add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos",
    "setp", "min", "max", "cvt",
];

#[derive(Default)]
pub struct Flow<'a, 'b> {
    /// The instructions that write each register.
    writers: HashMap<&'a str, Vec<&'b Instruction<'a>>>,
    feeds_extremum: HashSet<&'a str>,
    shows_sign: HashSet<&'a str>,
}

/// The registers and constants in these operands.
fn values<'a>(operands: &[&'a str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    for &operand in operands {
        match operand.starts_with('{').then(|| elements(operand)).flatten() {
            Some(elements) => values.extend(elements),
            None => values.extend(operand.split('|')),
        }
    }
    values
}

/// Whether it becomes a minimum or a maximum of integers. An absolute value is repaired into one.
pub fn is_extremum(instruction: &Instruction) -> bool {
    ["min", "max", "abs"].contains(&instruction.operation())
        && instruction.has(&["s16", "u16", "s32", "u32"])
}

impl<'a, 'b> Flow<'a, 'b> {
    pub fn new(body: &'b [Statement<'a>]) -> Self {
        let (mut flow, mut fed) = (Self::default(), Vec::new());
        for statement in body {
            let StatementKind::Instruction(instruction) = &statement.kind else { continue };
            let Some((first, rest)) = instruction.operands.split_at_checked(1) else { continue };
            for result in values(first) {
                flow.writers.entry(result).or_default().push(instruction);
            }
            let (operation, sources) = (instruction.operation(), values(rest));
            // ptxas inlines functions, and keeps local memory in registers.
            let may_come_back = operation == "st" && instruction.has(&["param", "local"]);
            if is_extremum(instruction) || may_come_back {
                fed.extend(&sources);
            }
            let is_on_floats = instruction.modifiers().last().is_some_and(|ty| ty.contains('f'));
            if !(is_on_floats && ARITHMETIC.contains(&operation)) {
                flow.shows_sign.extend(sources);
            }
        }
        while let Some(register) = fed.pop() {
            if flow.feeds_extremum.insert(register) {
                let writers = flow.writers.get(register).into_iter().flatten();
                let copies = writers.filter(|writer| COPIES.contains(&writer.operation()));
                fed.extend(copies.flat_map(|copy| values(&copy.operands[1..])));
            }
        }
        flow
    }

    /// Whether the register, or a copy of it, may be an operand of a minimum or a maximum.
    pub fn feeds_extremum(&self, register: &str) -> bool {
        self.feeds_extremum.contains(register)
    }

    /// Whether anything but float arithmetic reads it.
    pub fn shows_sign(&self, register: &str) -> bool {
        self.shows_sign.contains(register)
    }

    /// Whether it only ever gets constants, and copies of them.
    pub fn is_constant(&self, register: &'a str) -> bool {
        let (mut pending, mut seen) = (vec![register], HashSet::new());
        while let Some(value) = pending.pop() {
            let is_number = value.starts_with(|first: char| first == '-' || first.is_ascii_digit());
            if is_number || !seen.insert(value) {
                continue;
            }
            let Some(writers) = self.writers.get(value) else { return false };
            for writer in writers {
                if !COPIES.contains(&writer.operation()) {
                    return false;
                }
                // The last operand of `selp` only chooses.
                pending.extend(values(&writer.operands[1..writer.operands.len().min(3)]));
            }
        }
        true
    }
}
