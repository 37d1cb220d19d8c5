//! Reads a module's variables, and finds its functions. Their bodies wait until a kernel is linked.

mod declaration;
mod lexer;

pub use declaration::{Declaration, MOST_ALIGNMENT, Number, declaration, declarator};
pub use lexer::{Lexer, Position, Token};

use super::code::window;
use super::link::Kernel;
use super::{Refusal, Result};
use declaration::MOST_BYTES;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// PTX text, read once for any number of devices.
#[derive(Default)]
pub struct Module {
    pub(super) text: Box<str>,
    pub(super) target: String,
    pub(super) symbols: FxHashMap<String, Symbol>,
    pub(super) functions: Vec<Header>,
    /// The variables in global memory, as they start.
    pub(super) image: Vec<u8>,
    /// The source files that `.loc` directives name.
    pub(super) files: FxHashMap<u64, String>,
    kernels: Mutex<FxHashMap<String, Arc<Kernel>>>,
}

#[derive(Clone)]
pub enum Symbol {
    /// Bytes of the image, and the symbols whose addresses are among them.
    Global(Range<usize>, Vec<String>),
    /// With no size, it is the dynamic shared memory.
    Shared(Option<usize>),
    /// An index into the module's functions.
    Function(usize),
}

pub struct Header {
    pub is_kernel: bool,
    /// Just after `.entry` or `.func`.
    pub position: Position,
}

/// An address in an initializer, which is stored once every symbol is known.
struct Relocation<'a> {
    bytes: Range<usize>,
    symbol: &'a str,
    offset: u64,
    /// How many low bits of the address are left out.
    shift: u32,
    line: u32,
}

impl Module {
    /// Reads the top level of `text`.
    ///
    /// # Errors
    /// The first line that is malformed, or past a limit.
    pub fn parse(text: &str) -> Result<Module> {
        if text.starts_with("// Compiled by Rust-CUDA") {
            let reason = "the interpreter does not cover what Rust-CUDA compiles".into();
            return Err(Refusal { line: 1, reason });
        }
        if text.len() > MOST_BYTES {
            return Err(Refusal {
                line: 1,
                reason: format!("it has more than {MOST_BYTES} bytes"),
            });
        }
        let mut module = Module { text: text.into(), ..Module::default() };
        let (mut lexer, mut relocations) = (Lexer::new(text), Vec::new());
        while lexer.token != Token::End {
            module.item(&mut lexer, &mut relocations)?;
        }
        for Relocation { bytes, symbol, offset, shift, line } in relocations {
            let undefined = || Refusal { line, reason: format!("`{symbol}` is not defined") };
            let address = module.address(symbol).ok_or_else(undefined)?;
            let address = (address.wrapping_add(offset) >> shift).to_le_bytes();
            module.image[bytes.clone()].copy_from_slice(&address[..bytes.len()]);
        }
        Ok(module)
    }

    /// Whether it has a kernel of this name.
    pub fn has_kernel(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    /// Decodes a kernel and all that it can call, without running it.
    ///
    /// # Errors
    /// The first instruction that is malformed, or that the interpreter lacks.
    pub fn check(&self, name: &str) -> Result<()> {
        self.kernel(name).map(drop)
    }

    fn entry(&self, name: &str) -> Option<usize> {
        let &Symbol::Function(index) = self.symbols.get(name)? else { return None };
        self.functions[index].is_kernel.then_some(index)
    }

    pub(super) fn kernel(&self, name: &str) -> Result<Arc<Kernel>> {
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = kernels.get(name) {
            return Ok(kernel.clone());
        }
        let missing = || Refusal { line: 1, reason: format!("there is no kernel `{name}`") };
        let kernel = Arc::new(Kernel::link(self, self.entry(name).ok_or_else(missing)?)?);
        kernels.insert(name.to_owned(), kernel.clone());
        Ok(kernel)
    }

    /// A global variable's bytes in the image.
    pub(super) fn global(&self, name: &str) -> Option<Range<usize>> {
        let Symbol::Global(bytes, _) = self.symbols.get(name)? else { return None };
        Some(bytes.clone())
    }

    /// The address of a global variable or a function.
    pub(super) fn address(&self, name: &str) -> Option<u64> {
        match self.symbols.get(name)? {
            Symbol::Global(bytes, _) => Some(window::VARIABLES + bytes.start as u64),
            Symbol::Function(index) => Some(window::FUNCTIONS + *index as u64),
            Symbol::Shared(_) => None,
        }
    }

    fn item<'a>(&mut self, lexer: &mut Lexer<'a>, found: &mut Vec<Relocation<'a>>) -> Result<()> {
        let line = lexer.position.line;
        let Some(directive) = lexer.directive() else { return Err(lexer.expected("a directive")) };
        lexer.next();
        match directive {
            ".visible" | ".weak" | ".common" | ".extern" => {}
            ".version" => lexer.skip_line(line),
            ".target" => {
                self.target = lexer.word()?.to_owned();
                lexer.skip_line(line);
            }
            ".address_size" if lexer.eat_word("64") => {}
            ".file" => {
                let (number, mut parts) = (lexer.integer()?, std::path::PathBuf::new());
                while let Token::Text(part) = lexer.token {
                    parts.push(part);
                    lexer.next();
                }
                self.files.insert(number, parts.display().to_string());
                lexer.skip_line(line);
            }
            ".pragma" => lexer.skip_to(';')?,
            ".section" => {
                lexer.skip_to('{')?;
                lexer.skip_to('}')?;
            }
            ".shared" => {
                let Declaration { name, bytes, .. } = declaration(lexer)?;
                self.symbols.insert(name.to_owned(), Symbol::Shared(bytes));
                lexer.expect(';')?;
            }
            ".global" | ".const" => self.variable(lexer, found)?,
            ".entry" | ".func" => self.function(lexer, directive == ".entry")?,
            _ => {
                return Err(Refusal {
                    line,
                    reason: format!("the interpreter lacks `{directive}`"),
                });
            }
        }
        Ok(())
    }

    fn function(&mut self, lexer: &mut Lexer, is_kernel: bool) -> Result<()> {
        let position = lexer.position;
        if lexer.eat('(') {
            lexer.skip_to(')')?;
        }
        let name = lexer.word()?.to_owned();
        while !lexer.eat('{') {
            // A declaration defines nothing. A kernel that needs it in the end is refused.
            match lexer.next() {
                Token::Mark(';') => return Ok(()),
                Token::Word(".pragma") => lexer.skip_to(';')?,
                Token::End => return Err(lexer.expected("`{`")),
                _ => {}
            }
        }
        self.symbols.insert(name, Symbol::Function(self.functions.len()));
        self.functions.push(Header { is_kernel, position });
        lexer.skip_to('}')
    }

    fn variable<'a>(
        &mut self,
        lexer: &mut Lexer<'a>,
        found: &mut Vec<Relocation<'a>>,
    ) -> Result<()> {
        let Declaration { name, ty, align, bytes, .. } = declaration(lexer)?;
        // The gap keeps the address of each apart, even of an empty one.
        let start = (self.image.len() + 1).next_multiple_of(align);
        let (mut end, first) = (start, found.len());
        let mut element = |lexer: &mut Lexer<'a>| {
            let (bytes, line) = (end..end + ty.bytes(), lexer.position.line);
            end = bytes.end;
            let number = Number::read(lexer)?;
            // `0xFF00(symbol)` is the second byte of an address.
            let masked = number.is_some() && lexer.eat('(');
            let bits = number.map_or(1, |number| number.bits(ty));
            if number.is_some() && !masked {
                return Ok(bits);
            }
            let generic = lexer.eat_word("generic") && lexer.eat('(');
            let symbol = lexer.word()?;
            generic.then(|| lexer.expect(')')).transpose()?;
            let offset = if lexer.eat('+') { lexer.integer()? } else { 0 };
            masked.then(|| lexer.expect(')')).transpose()?;
            found.push(Relocation {
                bytes,
                symbol,
                offset,
                shift: bits.trailing_zeros() % 64,
                line,
            });
            Ok(0)
        };
        let values = match lexer.eat('=') {
            false => Vec::new(),
            true if lexer.eat('{') => lexer.list('}', element)?,
            true => vec![element(lexer)?],
        };
        let bytes = start..start + bytes.unwrap_or(end - start);
        if end > bytes.end {
            return Err(lexer.refusal(format!("`{name}` has more values than elements")));
        }
        if bytes.end > MOST_BYTES {
            return Err(lexer.refusal(format!("the variables have more than {MOST_BYTES} bytes")));
        }
        self.image.resize(start, 0);
        self.image.extend(values.iter().flat_map(|v| v.to_le_bytes().into_iter().take(ty.bytes())));
        self.image.resize(bytes.end, 0);
        let refers = found[first..].iter().map(|found| found.symbol.to_owned()).collect();
        self.symbols.insert(name.to_owned(), Symbol::Global(bytes, refers));
        lexer.expect(';')
    }
}
