//! Where the values of a function's registers come from and go to.
//!
//! Registers are told apart by name alone. Two of one name in different scopes are taken for one,
//! which at worst repairs what needs no repair.

use std::collections::{HashMap, HashSet};

use warpsync_module::names::OPAQUE;
use warpsync_module::ptx::{Instruction, Statement, StatementKind, elements, names_in};

/// What ptxas sees through when it looks for a value's origin.
const COPIES: [&str; 3] = ["mov", "cvt", "selp"];
/// What reads nothing but its operands, which are no special registers.
pub const COMPUTATIONS: &str =
    "add sub mul mad div rem neg min max and or xor not shl shr bfe cvt cvta setp selp";
/// What gives the same number, whatever the sign of a NaN that it reads.
const ARITHMETIC: [&str; 17] = [
    "add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos",
    "setp", "min", "max", "cvt",
];

#[derive(Default)]
pub struct Flow<'a, 'b> {
    /// The instructions that write each register.
    writers: HashMap<&'a str, Vec<&'b Instruction<'a>>>,
    /// What a minimum or maximum may read, and those of them that one reads which is not plain.
    feeds_extremum: HashSet<&'a str>,
    feeds_mixed: HashSet<&'a str>,
    shows_sign: HashSet<&'a str>,
    /// What passes through `items::opaque` right after it is written.
    made_opaque: HashSet<&'a str>,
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
        let (mut flow, mut extrema, mut passed) = (Self::default(), Vec::new(), Vec::new());
        let mut written = None;
        for statement in body {
            let instruction = match &statement.kind {
                StatementKind::Instruction(instruction) => instruction,
                StatementKind::Mark(mark) => {
                    let register = mark.strip_prefix(OPAQUE).map(str::trim);
                    flow.made_opaque.extend(register.filter(|_| register == written));
                    continue;
                }
                StatementKind::Label(_) => {
                    written = None;
                    continue;
                }
                _ => continue,
            };
            written = instruction.operands.first().copied();
            let Some((first, rest)) = instruction.operands.split_at_checked(1) else { continue };
            for result in values(first) {
                flow.writers.entry(result).or_default().push(instruction);
            }
            let (operation, sources) = (instruction.operation(), values(rest));
            // ptxas inlines functions, and keeps local memory in registers.
            if operation == "st" && instruction.has(&["param", "local"]) {
                passed.extend(&sources);
            }
            extrema.extend(is_extremum(instruction).then_some(instruction));
            let is_on_floats = instruction.modifiers().last().is_some_and(|ty| ty.contains('f'));
            if !(is_on_floats && ARITHMETIC.contains(&operation)) {
                flow.shows_sign.extend(sources);
            }
        }
        let read = |all: &[&Instruction<'a>]| {
            let operands = all.iter().flat_map(|it| values(&it.operands[1..]));
            flow.origins(operands.chain(passed.iter().copied()).collect())
        };
        let mixed = Vec::from_iter(extrema.iter().copied().filter(|it| !flow.is_plain(it)));
        (flow.feeds_extremum, flow.feeds_mixed) = (read(&extrema), read(&mixed));
        flow
    }

    /// These registers and constants, and all that they are copies of.
    fn origins(&self, values: Vec<&'a str>) -> HashSet<&'a str> {
        self.origins_up_to(values, |_| false)
    }

    fn origins_up_to(
        &self,
        mut pending: Vec<&'a str>,
        is_last: impl Fn(&str) -> bool,
    ) -> HashSet<&'a str> {
        let mut origins = HashSet::new();
        while let Some(value) = pending.pop() {
            if origins.insert(value) && !is_last(value) {
                let copies = self.writers_of(value).filter(|it| COPIES.contains(&it.operation()));
                // The last operand of `selp` only chooses.
                pending.extend(
                    copies.flat_map(|it| values(&it.operands[1..it.operands.len().min(3)])),
                );
            }
        }
        origins
    }

    pub fn writers_of(&self, value: &str) -> impl Iterator<Item = &'b Instruction<'a>> {
        self.writers.get(value).into_iter().flatten().copied()
    }

    /// Whether a minimum or maximum reads only what is loaded, shuffled or picked by another of its
    /// type. Then ptxas has no negation, constant or other sign to get wrong. So it is in a sort.
    fn is_plain(&self, extremum: &Instruction<'a>) -> bool {
        let is_plain = |writer: &Instruction| match writer.operation() {
            "min" | "max" => writer.modifiers().eq(extremum.modifiers()),
            "ld" => !writer.has(&["param", "local"]),
            other => ["mov", "selp", "shfl"].contains(&other),
        };
        let origins = self.origins(values(&extremum.operands[1..]));
        extremum.operation() != "abs"
            && origins
                .iter()
                .all(|it| self.writers.contains_key(it) && self.writers_of(it).all(is_plain))
    }

    /// Whether the result of this minimum or maximum may reach another, and one of the two is not plain.
    pub fn begins_risky_chain(&self, extremum: &Instruction<'a>) -> bool {
        let result = extremum.operands[0];
        self.feeds_mixed.contains(result)
            || self.feeds_extremum.contains(result) && !self.is_plain(extremum)
    }

    /// The instructions that give this register the address of a symbol, if nothing else writes it.
    pub fn constant_steps(&self, mut value: &'a str) -> Vec<&'b Instruction<'a>> {
        let mut steps = Vec::new();
        while value.starts_with('%') {
            let Some(&[step]) = self.writers.get(value).map(Vec::as_slice) else {
                return Vec::new();
            };
            if !["mov", "cvta"].contains(&step.operation()) || steps.len() > 4 {
                return Vec::new();
            }
            value = step.operands[1];
            steps.insert(0, step);
        }
        steps
    }

    /// This register and all that it is computed from, through the instructions that pass a test.
    pub fn sources(
        &self,
        register: &'a str,
        passes: impl Fn(&Instruction) -> bool,
    ) -> HashSet<&'a str> {
        let (mut sources, mut pending) = (HashSet::new(), vec![register]);
        while let Some(value) = pending.pop() {
            if sources.insert(value) {
                let steps = self.writers_of(value).filter(|it| passes(it));
                pending.extend(steps.flat_map(|it| &it.operands[1..]).flat_map(|it| names_in(it)));
            }
        }
        sources
    }

    /// Whether anything but float arithmetic reads it.
    pub fn shows_sign(&self, register: &str) -> bool {
        self.shows_sign.contains(register)
    }

    /// Whether it ever gets a constant, or a copy of one. Its other writers prove nothing: LLVM
    /// gives one register to a constant and to the loop's variable that starts from it.
    pub fn may_be_constant(&self, register: &'a str) -> bool {
        let is_number =
            |value: &&str| value.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        // Whatever reads such a value finds it hidden, if it has to be.
        let is_covered = |value: &str| {
            value != register
                && self.made_opaque.contains(value)
                && self.writers_of(value).count() == 1
        };
        self.origins_up_to(vec![register], is_covered).iter().any(is_number)
    }
}
