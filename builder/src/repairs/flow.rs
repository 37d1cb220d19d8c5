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

    /// Whether it ever gets a constant, or a copy of one. Its other writers prove nothing: LLVM
    /// gives one register to a constant and to the loop's variable that starts from it.
    pub fn may_be_constant(&self, register: &'a str) -> bool {
        let (mut pending, mut seen) = (vec![register], HashSet::new());
        while let Some(value) = pending.pop() {
            if value.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
                return true;
            }
            let writers = self.writers.get(value).filter(|_| seen.insert(value));
            for copy in writers.into_iter().flatten().filter(|it| COPIES.contains(&it.operation()))
            {
                // The last operand of `selp` only chooses.
                pending.extend(values(&copy.operands[1..copy.operands.len().min(3)]));
            }
        }
        false
    }
}
