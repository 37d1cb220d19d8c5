//! Turns a function's text into steps: its declarations here, its instructions by family.

mod asynchronous;
mod cluster;
mod control;
mod float;
mod instruction;
mod integer;
mod memory;
mod names;
mod operands;
mod warp;

use super::code::{Action, Function, Signature, Slice, Step, Value};
use super::kernel::{MOST_STACK_BYTES, Place};
use super::linker::Linker;
use super::read::{Header, element_type, lacks};
use super::{Refusal, Result};
use instruction::{Instruction, Operand};
use names::{Name, Names, Scope};
use warpsync_module::names::{ALLOW_RACES, CHECK_RACES, INTERPRETED, LAST_ARRIVAL, SPLIT, ZERO};
use warpsync_module::ptx::{self, Declaration, Item, ItemKind, StatementKind};

/// How deep braces can be nested.
const MOST_SCOPES: usize = 64;

struct Decoder<'a, 'l> {
    linker: &'l mut Linker<'a>,
    names: Names<'a>,
    function: Function,
    is_kernel: bool,
    /// The end of the frame's variables in each open scope. Those of a closed one are reused.
    frame_ends: Vec<u32>,
    /// The labels that steps go to, which may stand further down.
    jumps: Vec<Jump<'a>>,
    /// The carry flag.
    carry: Value,
    /// Whether the next arrival at the cluster's barrier is its block's last.
    arrives_last: bool,
    /// The line of the current instruction, and the source that the last `.loc` named.
    line: u32,
    source: Option<Place>,
}

struct Jump<'a> {
    step: usize,
    label: &'a str,
    scope: Scope,
    line: u32,
}

/// Appends a function's steps to the kernel that is being linked. With the function come the
/// sizes of its registers, in words.
pub fn function(linker: &mut Linker, header: &Header) -> Result<(Function, Vec<u8>)> {
    let ItemKind::Function(written) = Item::at(&linker.module.text, header.position)?.kind else {
        unreachable!("a header is that of a function")
    };
    let (start, mut names) = (linker.kernel.steps.len() as u32, Names::new());
    let mut decoder = Decoder {
        linker,
        carry: names.temporary(),
        names,
        function: Function { start, frame_align: 16, ..Function::default() },
        is_kernel: header.is_kernel,
        frame_ends: vec![0],
        jumps: Vec::new(),
        arrives_last: false,
        line: header.position.line,
        source: None,
    };
    decoder.header(&written)?;
    for statement in written.body()? {
        decoder.line = statement.line;
        decoder.statement(statement.kind)?;
    }
    decoder.emit(Action::Return, Value::SINK, &[]);
    decoder.resolve_jumps()?;
    let (end, words) = (decoder.next_step() as u32, decoder.names.words);
    Ok((Function { end, registers: words.len() as u32, ..decoder.function }, words))
}

impl<'a> Decoder<'a, '_> {
    fn header(&mut self, written: &ptx::Function<'a>) -> Result<()> {
        let results = self.parameters(&written.results)?;
        let arguments = self.parameters(&written.parameters)?;
        self.function.signature = Signature { arguments, results };
        for (directive, numbers) in &written.directives {
            match *directive {
                ".maxntid" => {
                    self.linker.kernel.max_threads =
                        numbers.iter().fold(1, |all, &n| n.saturating_mul(all));
                }
                ".reqntid" => {
                    let extents = [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(1));
                    self.linker.kernel.block = Some(extents);
                }
                ".reqnctapercluster" if let [blocks] | [blocks, 1, 1] = numbers[..] => {
                    self.linker.kernel.cluster = blocks;
                }
                ".explicitcluster" | ".minnctapersm" | ".maxnreg" | ".pragma" | ".noreturn" => {}
                other => return Err(lacks(other, self.line)),
            }
        }
        Ok(())
    }

    fn parameters(&mut self, all: &[Declaration<'a>]) -> Result<Vec<Slice>> {
        let mut end = 0;
        let place = |declared: &Declaration<'a>| {
            if declared.space != ".param" {
                return Err(lacks(&format!("{} {}", declared.space, declared.name), declared.line));
            }
            if !self.is_kernel {
                return self.allot(declared);
            }
            let bytes = place_after(&mut end, declared)?;
            self.names.define(declared.name, Name::Parameter(bytes.clone()));
            Ok(bytes)
        };
        all.iter().map(place).collect()
    }

    /// Gives a variable its bytes in the frame.
    fn allot(&mut self, declared: &Declaration<'a>) -> Result<Slice> {
        let end = self.frame_ends.last_mut().expect("the function's own scope is open");
        let bytes = place_after(end, declared)?;
        self.function.frame_bytes = self.function.frame_bytes.max(bytes.end);
        self.function.frame_align = self.function.frame_align.max(declared.align as u32);
        self.names.define(declared.name, Name::InFrame(bytes.clone()));
        Ok(bytes)
    }

    fn statement(&mut self, statement: StatementKind<'a>) -> Result<()> {
        match statement {
            StatementKind::Open if self.names.open() > MOST_SCOPES => {
                return Err(self.refusal(format!("braces are nested more than {MOST_SCOPES} deep")));
            }
            StatementKind::Open => self.frame_ends.extend(self.frame_ends.last().copied()),
            StatementKind::Close => {
                self.names.close();
                self.frame_ends.pop();
            }
            StatementKind::Mark(mark @ (ALLOW_RACES | CHECK_RACES)) => {
                self.emit(Action::AllowRaces(mark == ALLOW_RACES), Value::SINK, &[]);
            }
            StatementKind::Mark(mark) if let Some(event) = mark.strip_prefix(SPLIT) => {
                let written = ptx::Instruction::parse(event, self.line)?;
                self.split_mark(Instruction::new(&written, self.line)?)?;
            }
            StatementKind::Mark(mark) if let Some(text) = mark.strip_prefix(INTERPRETED) => {
                self.written(&ptx::Instruction::parse(text, self.line)?)?;
            }
            StatementKind::Mark(LAST_ARRIVAL) => self.arrives_last = true,
            // Line 0 is for code that the compiler could give no line.
            StatementKind::Mark(_)
            | StatementKind::Source(_, 0, _)
            | StatementKind::Directive(".pragma" | ".callprototype") => {}
            StatementKind::Source(file, line, column) => {
                self.source = Some(Place::Rust(file, line, column))
            }
            StatementKind::Directive(other) => return Err(lacks(other, self.line)),
            StatementKind::Label(name) => {
                self.names.define(name, Name::Label(self.next_step() as u32))
            }
            StatementKind::Targets(name, labels) => self.names.define(name, Name::Targets(labels)),
            StatementKind::Declared(all) => all.iter().try_for_each(|it| self.declare(it))?,
            StatementKind::Instruction(written) => self.written(&written)?,
        }
        Ok(())
    }

    fn declare(&mut self, declared: &Declaration<'a>) -> Result<()> {
        match declared.space {
            ".reg" => {
                let words = element_type(declared)?.bits.div_ceil(32);
                self.names.define_registers(declared.name, declared.count, words);
            }
            ".param" => _ = self.allot(declared)?,
            ".local" => {
                let bytes = self.allot(declared)?.len() as u32;
                self.function.local_bytes = self.function.local_bytes.saturating_add(bytes);
            }
            other => return Err(lacks(other, declared.line)),
        }
        Ok(())
    }

    fn written(&mut self, written: &ptx::Instruction<'a>) -> Result<()> {
        let instruction = Instruction::new(written, self.line)?;
        match (written.guard.0, &instruction.operands[..]) {
            (Some((predicate, when)), _) => self.guarded(instruction, predicate, when),
            // The builder's repairs load this word, which only ptxas must not know to be 0.
            (_, &[Operand::Name(register, 0), Operand::Address(Some(ZERO), 0)])
                if instruction.opcode == "ld" =>
            {
                self.names.define(register, Name::Register(Value::ZERO));
                Ok(())
            }
            _ => self.instruction(instruction),
        }
    }

    fn instruction(&mut self, mut instruction: Instruction<'a>) -> Result<()> {
        let (opcode, i) = (instruction.opcode, &mut instruction);
        match opcode {
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "nanosleep" => self.control(i),
            "barrier" if i.has("cluster") => self.cluster_barrier(i),
            "st" if i.has("async") => self.push(i),
            "fence" if i.has("proxy") => self.proxy_fence(i),
            // Only a profiler sees it.
            "pmevent" => i.require(&[("mask", ())]),
            "mapa" => self.map_address(i),
            "griddepcontrol" => self.chain(i),
            "ld" | "ldu" | "st" | "atom" | "red" | "cvta" | "isspacep" | "fence" | "membar"
            | "prefetch" => self.memory(i),
            "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "activemask" => self.warp(i),
            "cp" | "mbarrier" => self.asynchronous(i),
            "mov" => self.copy(i),
            "cvt" => self.convert(i),
            "setp" | "set" => self.compare(i),
            "selp" => self.integer(i),
            _ if i.is_on_floats() => self.float(i),
            _ => self.integer(i),
        }?;
        instruction.finish()
    }

    fn refusal(&self, reason: String) -> Refusal {
        Refusal { line: self.line, reason }
    }

    fn next_step(&self) -> usize {
        self.linker.kernel.steps.len()
    }

    fn emit(&mut self, action: Action, to: Value, operands: &[Value]) {
        let from = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value::ZERO));
        self.linker.push(Step { action, to, from }, self.source.unwrap_or(Place::Ptx(self.line)));
    }
}

/// The bytes of a variable that follows others up to `end`, which it moves on.
fn place_after(end: &mut u32, declared: &Declaration) -> Result<Slice> {
    element_type(declared)?;
    let start = (*end as usize).next_multiple_of(declared.align);
    match declared.bytes.map(|bytes| start + bytes).filter(|&end| end <= MOST_STACK_BYTES) {
        Some(new) => *end = new as u32,
        None => {
            return Err(Refusal {
                line: declared.line,
                reason: format!("a frame has at most {MOST_STACK_BYTES} bytes"),
            });
        }
    }
    Ok(start as u32..*end)
}
