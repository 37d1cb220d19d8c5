//! Reads the statements of a function. `asm!` may put several on a line, or spread one over several.

use std::fmt;
use std::ops::Range;

use super::declaration::{Declaration, Qualifiers};
use super::lexer::{Lexer, Result, Token};

/// One statement, with its place.
#[derive(Clone, Debug)]
pub struct Statement<'a> {
    /// What it says.
    pub kind: StatementKind<'a>,
    /// Its bytes in the module, with any `;`.
    pub span: Range<usize>,
    /// The line that it starts on.
    pub line: u32,
}

impl<'a> Statement<'a> {
    /// The instruction, if it is one.
    pub fn instruction(&self) -> Option<&Instruction<'a>> {
        match &self.kind {
            StatementKind::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }
}

/// What a statement says.
#[derive(Clone, Debug)]
pub enum StatementKind<'a> {
    /// The `{` of an inner scope.
    Open,
    /// Its `}`.
    Close,
    /// One of our own comments, whole.
    Mark(&'a str),
    /// A label.
    Label(&'a str),
    /// A `.branchtargets`: its name, and its labels.
    Targets(&'a str, Vec<&'a str>),
    /// A `.loc`: the number of a file, a line and a column.
    Source(u64, u32, u32),
    /// Registers or variables.
    Declared(Vec<Declaration<'a>>),
    /// Any other directive, by its first word.
    Directive(&'a str),
    /// An instruction.
    Instruction(Instruction<'a>),
}

/// An instruction as it is written. It prints with its `;`.
#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    /// When it runs.
    pub guard: Guard<'a>,
    /// With all its modifiers.
    pub opcode: &'a str,
    /// The text of each.
    pub operands: Vec<&'a str>,
}

/// A predicate, and the value for which an instruction runs. It prints as `@!p `, or as nothing.
#[derive(Clone, Copy, Debug)]
pub struct Guard<'a>(pub Option<(&'a str, bool)>);

impl<'a> Instruction<'a> {
    /// Reads a text that is one instruction, and stands on this line.
    ///
    /// # Errors
    /// It is malformed.
    pub fn parse(text: &'a str, line: u32) -> Result<Self> {
        let mut lexer = Lexer::new(text, line);
        Self::read(Guard(None), lexer.word()?, &mut lexer)
    }

    fn read(guard: Guard<'a>, opcode: &'a str, lexer: &mut Lexer<'a>) -> Result<Self> {
        Ok(Self { guard, opcode, operands: lexer.list(';', Lexer::expression)? })
    }

    /// The opcode without its modifiers.
    pub fn operation(&self) -> &'a str {
        self.opcode.split_once('.').map_or(self.opcode, |(operation, _)| operation)
    }

    /// The modifiers, without their dots.
    pub fn modifiers(&self) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        let mut parts = self.opcode.split('.');
        parts.next();
        parts
    }

    /// Whether it has one of these modifiers.
    pub fn has(&self, any: &[&str]) -> bool {
        self.modifiers().any(|modifier| any.contains(&modifier))
    }
}

impl fmt::Display for Guard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |when| if when { "" } else { "!" };
        self.0.iter().try_for_each(|&(predicate, when)| write!(f, "@{}{predicate} ", sign(when)))
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.operands.is_empty() { "" } else { " " };
        write!(f, "{}{}{space}{};", self.guard, self.opcode, self.operands.join(", "))
    }
}

/// The statements between the `{` that is next and its `}`.
pub fn body<'a>(lexer: &mut Lexer<'a>) -> Result<Vec<Statement<'a>>> {
    lexer.expect('{')?;
    let (mut statements, mut depth) = (Vec::new(), 0_u32);
    loop {
        while lexer.eat(';') {}
        let (start, kind) = (lexer.position, kind(lexer)?);
        match kind {
            StatementKind::Close if depth == 0 => return Ok(statements),
            StatementKind::Close => depth -= 1,
            StatementKind::Open => depth += 1,
            _ => {}
        }
        statements.push(Statement { kind, span: start.offset..lexer.taken, line: start.line });
    }
}

fn kind<'a>(lexer: &mut Lexer<'a>) -> Result<StatementKind<'a>> {
    let line = lexer.position.line;
    if !matches!(lexer.token, Token::Sign('{' | '}' | '@') | Token::Mark(_) | Token::Word(_)) {
        return Err(lexer.expected("an instruction"));
    }
    Ok(match lexer.next() {
        Token::Sign('{') => StatementKind::Open,
        Token::Sign('}') => StatementKind::Close,
        Token::Mark(mark) => StatementKind::Mark(mark),
        Token::Word(".loc") => {
            let place = (lexer.integer()?, lexer.integer()?, lexer.integer()?);
            lexer.skip_line(line);
            StatementKind::Source(place.0, place.1 as u32, place.2 as u32)
        }
        Token::Word(space @ (".reg" | ".local" | ".param" | ".shared")) => {
            let qualifiers = Qualifiers::read(space, lexer)?;
            StatementKind::Declared(lexer.list(';', |lexer| qualifiers.declare(lexer))?)
        }
        Token::Word(word) if word.starts_with('.') => {
            lexer.skip_to(';')?;
            StatementKind::Directive(word)
        }
        Token::Word(name) if lexer.eat(':') => {
            if lexer.eat_word(".branchtargets") {
                StatementKind::Targets(name, lexer.list(';', Lexer::word)?)
            } else {
                StatementKind::Label(name)
            }
        }
        Token::Word(opcode) => {
            StatementKind::Instruction(Instruction::read(Guard(None), opcode, lexer)?)
        }
        _ => {
            let when = !lexer.eat('!');
            let guard = Guard(Some((lexer.word()?, when)));
            StatementKind::Instruction(Instruction::read(guard, lexer.word()?, lexer)?)
        }
    })
}
