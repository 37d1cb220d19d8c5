//! Turns a function's text into steps: its declarations here, its instructions by family.

mod asynchronous;
mod control;
mod float;
mod instruction;
mod integer;
mod memory;
mod names;
mod operands;
mod warp;

use super::code::{Action, Function, Signature, Slice, Step, Value};
use super::link::{Linker, MOST_STACK_BYTES, Place};
use super::read::{Declaration, Header, Lexer, Token, declaration, declarator};
use super::{Refusal, Result};
use instruction::Instruction;
use names::{Name, Names, Scope};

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

/// Appends a function's steps to the kernel that is being linked.
pub fn function(linker: &mut Linker, header: &Header) -> Result<Function> {
    let mut lexer = Lexer::at(&linker.module.text, header.position);
    let (start, mut names) = (linker.kernel.steps.len() as u32, Names::new());
    let mut decoder = Decoder {
        linker,
        carry: names.temporary(),
        names,
        function: Function { start, frame_align: 16, ..Function::default() },
        is_kernel: header.is_kernel,
        frame_ends: vec![0],
        jumps: Vec::new(),
        line: header.position.line,
        source: None,
    };
    decoder.header(&mut lexer)?;
    while decoder.statement(&mut lexer)? {}
    decoder.emit(Action::Return, Value::SINK, &[]);
    decoder.resolve_jumps()?;
    Ok(Function { registers: decoder.names.registers, ..decoder.function })
}

impl<'a> Decoder<'a, '_> {
    fn header(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let results = self.parameters(lexer)?;
        lexer.word()?;
        let arguments = self.parameters(lexer)?;
        self.function.signature = Signature { arguments, results };
        while !lexer.eat('{') {
            match lexer.word()? {
                ".maxntid" => {
                    let mut threads = lexer.integer()?;
                    while lexer.eat(',') {
                        threads = threads.saturating_mul(lexer.integer()?);
                    }
                    self.linker.kernel.max_threads = threads;
                }
                ".minnctapersm" | ".maxnreg" => _ = lexer.integer()?,
                ".pragma" => lexer.skip_to(';')?,
                ".noreturn" => {}
                other => return Err(lexer.refusal(format!("the interpreter lacks `{other}`"))),
            }
        }
        Ok(())
    }

    fn parameters(&mut self, lexer: &mut Lexer<'a>) -> Result<Vec<Slice>> {
        if !lexer.eat('(') {
            return Ok(Vec::new());
        }
        let mut end = 0;
        lexer.list(')', |lexer| {
            if !lexer.eat_word(".param") {
                return Err(lexer.expected("`.param`"));
            }
            let declared = declaration(lexer)?;
            if !self.is_kernel {
                return self.allot(declared, lexer);
            }
            let bytes = place_after(&mut end, declared, lexer)?;
            self.names.define(declared.name, Name::Parameter(bytes.clone()));
            Ok(bytes)
        })
    }

    /// Gives a variable its bytes in the frame.
    fn allot(&mut self, declared: Declaration<'a>, lexer: &Lexer) -> Result<Slice> {
        let end = self.frame_ends.last_mut().expect("the function's own scope is open");
        let bytes = place_after(end, declared, lexer)?;
        self.function.frame_bytes = self.function.frame_bytes.max(bytes.end);
        self.function.frame_align = self.function.frame_align.max(declared.align as u32);
        self.names.define(declared.name, Name::InFrame(bytes.clone()));
        Ok(bytes)
    }

    /// Returns whether the function goes on.
    fn statement(&mut self, lexer: &mut Lexer<'a>) -> Result<bool> {
        self.line = lexer.position.line;
        match lexer.token {
            Token::Mark('{') if self.names.open() > MOST_SCOPES => {
                return Err(
                    lexer.refusal(format!("braces are nested more than {MOST_SCOPES} deep"))
                );
            }
            Token::Mark('{') => self.frame_ends.extend(self.frame_ends.last().copied()),
            Token::Mark('}') if self.names.close() => _ = self.frame_ends.pop(),
            Token::Mark('}') => return Ok(false),
            Token::Mark(';') => {}
            Token::AllowRaces(allow) => self.emit(Action::AllowRaces(allow), Value::SINK, &[]),
            Token::Mark('@') => return self.guarded(lexer).map(|()| true),
            Token::Word(word) => {
                lexer.next();
                return self.after_word(word, lexer).map(|()| true);
            }
            _ => return Err(lexer.expected("an instruction")),
        }
        lexer.next();
        Ok(true)
    }

    fn after_word(&mut self, word: &'a str, lexer: &mut Lexer<'a>) -> Result<()> {
        match word {
            ".reg" | ".local" | ".param" => {
                let mut declared = declaration(lexer)?;
                loop {
                    if word == ".reg" {
                        self.names.define_registers(declared.name, declared.count);
                    } else {
                        let bytes = self.allot(declared, lexer)?.len() as u32;
                        let local = &mut self.function.local_bytes;
                        *local = local.saturating_add(if word == ".local" { bytes } else { 0 });
                    }
                    if !lexer.eat(',') {
                        return lexer.expect(';');
                    }
                    declared = declarator(lexer, declared.ty, declared.align)?;
                }
            }
            ".loc" => {
                let (file, line, column) = (lexer.integer()?, lexer.integer()?, lexer.integer()?);
                // Line 0 is for code that the compiler could give no line.
                if line != 0 {
                    self.source = Some(Place::Rust(file, line as u32, column as u32));
                }
                lexer.skip_line(self.line);
                Ok(())
            }
            ".pragma" => lexer.skip_to(';'),
            _ if word.starts_with('.') => {
                Err(self.refusal(format!("the interpreter lacks `{word}`")))
            }
            _ if lexer.eat(':') => self.label(word, lexer),
            _ => self.instruction(Instruction::read(word, self.line, lexer)?),
        }
    }

    fn label(&mut self, name: &'a str, lexer: &mut Lexer<'a>) -> Result<()> {
        if lexer.eat_word(".callprototype") {
            return lexer.skip_to(';');
        }
        let meaning = match lexer.eat_word(".branchtargets") {
            true => Name::Targets(lexer.list(';', Lexer::word)?),
            false => Name::Label(self.next_step() as u32),
        };
        self.names.define(name, meaning);
        Ok(())
    }

    fn instruction(&mut self, mut instruction: Instruction<'a>) -> Result<()> {
        let i = &mut instruction;
        match i.opcode {
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "nanosleep" => self.control(i),
            "ld" | "ldu" | "st" | "atom" | "red" | "cvta" | "isspacep" | "fence" | "membar"
            | "prefetch" => self.memory(i),
            "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "activemask" => self.warp(i),
            "cp" | "mbarrier" | "warpsync" => self.asynchronous(i),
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
fn place_after(end: &mut u32, declared: Declaration, lexer: &Lexer) -> Result<Slice> {
    let start = (*end as usize).next_multiple_of(declared.align);
    match declared.bytes.map(|bytes| start + bytes).filter(|&end| end <= MOST_STACK_BYTES) {
        Some(new) => *end = new as u32,
        None => return Err(lexer.refusal(format!("a frame has at most {MOST_STACK_BYTES} bytes"))),
    }
    Ok(start as u32..*end)
}
