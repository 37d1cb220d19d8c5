//! Reads one item of a module: a function, a variable, a mark or a directive.

use std::ops::Range;
use std::path::PathBuf;

use super::declaration::{Declaration, Qualifiers};
use super::lexer::{Lexer, Position, Result, Token};
use super::operand::Number;
use super::statement::{self, Statement};

/// One item, with its place.
#[derive(Clone, Debug)]
pub struct Item<'a> {
    /// What it says.
    pub kind: ItemKind<'a>,
    /// Such as `.visible` or `.extern`.
    pub linkage: Option<&'a str>,
    /// Where it starts.
    pub start: Position,
    /// The offset of its end.
    pub end: usize,
}

/// What an item says.
#[derive(Clone, Debug)]
pub enum ItemKind<'a> {
    /// A function or a kernel.
    Function(Function<'a>),
    /// A variable.
    Variable(Variable<'a>),
    /// One of our own comments, whole.
    Mark(&'a str),
    /// A source file, and the number that `.loc` names it by.
    File(u64, String),
    /// Any other directive, and the word after it.
    Directive(&'a str, &'a str),
}

/// The header of a function or a kernel.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Whether it is an `.entry`.
    pub is_kernel: bool,
    /// What it returns.
    pub results: Vec<Declaration<'a>>,
    /// What it takes.
    pub parameters: Vec<Declaration<'a>>,
    /// Such as `.maxntid`, each with its numbers.
    pub directives: Vec<(&'a str, Vec<u64>)>,
    /// Where its `{` is. A declaration has none.
    pub opening: Option<Position>,
    text: &'a str,
}

/// A variable of the module.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    /// Its name, state space and size.
    pub declared: Declaration<'a>,
    /// The text after its `=`.
    pub initializer: Option<&'a str>,
}

/// One element of an initializer.
#[derive(Clone, Copy, Debug)]
pub enum Initial<'a> {
    /// A constant.
    Number(Number),
    /// A symbol, an offset from it, and how many low bits of that address are left out.
    Address(&'a str, u64, u32),
}

impl<'a> Item<'a> {
    /// Reads the item that starts there once more.
    ///
    /// # Errors
    /// It is malformed.
    pub fn at(text: &'a str, start: Position) -> Result<Self> {
        Self::read(&mut Lexer::at(text, start))
    }

    pub(super) fn read(lexer: &mut Lexer<'a>) -> Result<Self> {
        let start = lexer.position;
        let linkages = [".visible", ".weak", ".common", ".extern"];
        let linkage = linkages.into_iter().find(|word| lexer.eat_word(word));
        let kind = match (lexer.token, lexer.directive()) {
            (Token::Mark(mark), _) => {
                lexer.next();
                ItemKind::Mark(mark)
            }
            (_, Some(keyword @ (".entry" | ".func"))) => {
                ItemKind::Function(Function::read(keyword == ".entry", lexer)?)
            }
            (_, Some(space @ (".global" | ".const" | ".shared"))) => {
                let declared = Qualifiers::read(space, lexer)?.declare(lexer)?;
                let initializer = lexer.eat('=').then(|| initializer(lexer)).transpose()?;
                lexer.expect(';')?;
                ItemKind::Variable(Variable { declared, initializer })
            }
            (_, Some(".file")) => {
                let (number, mut path) = (lexer.integer()?, PathBuf::new());
                while let Token::Text(part) = lexer.token {
                    path.push(part);
                    lexer.next();
                }
                lexer.skip_line(start.line);
                ItemKind::File(number, path.display().to_string())
            }
            (_, Some(directive)) => {
                let word = if let Token::Word(word) = lexer.token { word } else { "" };
                match directive {
                    ".version" | ".target" | ".address_size" => lexer.skip_line(start.line),
                    ".section" => lexer.word().and_then(|_| lexer.skip_braces())?,
                    _ => lexer.skip_to(';')?,
                }
                ItemKind::Directive(directive, word)
            }
            (_, None) => return Err(lexer.expected("a directive")),
        };
        Ok(Self { kind, linkage, start, end: lexer.taken })
    }

    /// Its bytes in the module.
    pub fn span(&self) -> Range<usize> {
        self.start.offset..self.end
    }

    /// The symbol of a function or a variable.
    pub fn name(&self) -> Option<&'a str> {
        match &self.kind {
            ItemKind::Function(function) => Some(function.name),
            ItemKind::Variable(variable) => Some(variable.declared.name),
            _ => None,
        }
    }
}

fn initializer<'a>(lexer: &mut Lexer<'a>) -> Result<&'a str> {
    let start = lexer.position.offset;
    if lexer.token != Token::Sign('{') {
        return lexer.expression();
    }
    lexer.skip_braces().map(|()| &lexer.text[start..lexer.taken])
}

fn parameters<'a>(lexer: &mut Lexer<'a>) -> Result<Vec<Declaration<'a>>> {
    if !lexer.eat('(') {
        return Ok(Vec::new());
    }
    lexer.list(')', |lexer| {
        let space = lexer.directive().ok_or_else(|| lexer.expected("`.param`"))?;
        Qualifiers::read(space, lexer)?.declare(lexer)
    })
}

impl<'a> Function<'a> {
    fn read(is_kernel: bool, lexer: &mut Lexer<'a>) -> Result<Self> {
        let (results, name, parameters) = (parameters(lexer)?, lexer.word()?, parameters(lexer)?);
        let mut directives = Vec::new();
        while let Some(directive) = lexer.directive() {
            let mut numbers = Vec::new();
            if directive == ".pragma" {
                lexer.skip_to(';')?;
            }
            while matches!(lexer.token, Token::Word(word) if !word.starts_with('.')) {
                numbers.push(lexer.integer()?);
                lexer.eat(',');
            }
            directives.push((directive, numbers));
        }
        let opening = (lexer.token == Token::Sign('{')).then_some(lexer.position);
        if opening.is_some() { lexer.skip_braces() } else { lexer.expect(';') }?;
        Ok(Self { name, is_kernel, results, parameters, directives, opening, text: lexer.text })
    }

    /// The statements between its own braces.
    ///
    /// # Errors
    /// The first that is malformed.
    pub fn body(&self) -> Result<Vec<Statement<'a>>> {
        self.opening.map_or(Ok(Vec::new()), |at| statement::body(&mut Lexer::at(self.text, at)))
    }
}

impl<'a> Variable<'a> {
    /// The elements that it starts with.
    ///
    /// # Errors
    /// One is malformed, or is a constant expression.
    pub fn values(&self) -> Result<Vec<Initial<'a>>> {
        let mut lexer = Lexer::new(self.initializer.unwrap_or("{}"), self.declared.line);
        let values = match lexer.eat('{') {
            true => lexer.list('}', initial)?,
            false => vec![initial(&mut lexer)?],
        };
        if lexer.token == Token::End { Ok(values) } else { Err(lexer.expected("`;`")) }
    }
}

fn initial<'a>(lexer: &mut Lexer<'a>) -> Result<Initial<'a>> {
    // `0xFF00(symbol)` is the second byte of an address.
    let mask = match Number::read(lexer)? {
        Some(Number::Integer(mask)) if lexer.eat('(') => Some(mask),
        Some(number) => return Ok(Initial::Number(number)),
        None => None,
    };
    let is_generic = lexer.eat_word("generic") && lexer.eat('(');
    let symbol = lexer.word()?;
    is_generic.then(|| lexer.expect(')')).transpose()?;
    let offset = if lexer.eat('+') { lexer.integer()? } else { 0 };
    mask.map(|_| lexer.expect(')')).transpose()?;
    Ok(Initial::Address(symbol, offset, mask.map_or(0, |mask| mask.trailing_zeros() % 64)))
}
