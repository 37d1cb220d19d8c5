//! Reads a module's variables, and finds its functions. Their bodies wait until a kernel is linked.

use super::code::window;
use super::compute::{Kind, Type, float_bits};
use super::{Refusal, Result};
use rustc_hash::FxHashMap;
use std::ops::Range;
use warpsync_module::manifest::{Compiler, Manifest};
use warpsync_module::ptx::{
    self, Declaration, Initial, Item, ItemKind, Number, Position, Variable,
};

/// The most that anything can be aligned to.
pub const MOST_ALIGNMENT: usize = 1 << 12;
/// The size of the largest variable, and of all of a module's together.
const MOST_BYTES: usize = 1 << 28;

/// The top level of a PTX text.
#[derive(Default)]
pub struct Contents {
    pub text: Box<str>,
    pub target: String,
    pub symbols: FxHashMap<String, Symbol>,
    pub functions: Vec<Header>,
    /// The size of the variables in global memory.
    pub variable_bytes: usize,
    /// What they start as, by offset. The rest is zero.
    pub initial: Vec<(usize, Vec<u8>)>,
    /// The source files that `.loc` directives name.
    pub files: FxHashMap<u64, String>,
    pub stack_bytes: Option<usize>,
}

#[derive(Clone)]
pub enum Symbol {
    /// Bytes among the variables, and the symbols whose addresses are among them.
    Global(Range<usize>, Vec<String>),
    /// With no size, it is the dynamic shared memory.
    Shared(Option<usize>),
    /// An index into the module's functions.
    Function(usize),
}

pub struct Header {
    pub is_kernel: bool,
    /// Where its item starts.
    pub position: Position,
}

/// An address in an initializer, which is stored once every symbol is known.
struct Relocation<'a> {
    /// An index into `initial`, and bytes of that entry.
    variable: usize,
    bytes: Range<usize>,
    symbol: &'a str,
    offset: u64,
    /// How many low bits of the address are left out.
    shift: u32,
    line: u32,
}

impl Contents {
    pub fn parse(text: &str) -> Result<Contents> {
        if Compiler::of(text) == Some(Compiler::RustCuda) {
            let reason = "the interpreter does not cover what Rust-CUDA compiles".into();
            return Err(Refusal { line: 1, reason });
        }
        if text.len() > MOST_BYTES {
            return Err(Refusal {
                line: 1,
                reason: format!("it has more than {MOST_BYTES} bytes"),
            });
        }
        let (read, mut relocations) = (ptx::Module::parse(text)?, Vec::new());
        let stack_bytes = Manifest::of(&read).stack_bytes;
        let mut module = Contents { text: text.into(), stack_bytes, ..Contents::default() };
        for item in &read.items {
            module.item(item, &mut relocations)?;
        }
        for Relocation { variable, bytes, symbol, offset, shift, line } in relocations {
            let undefined = || Refusal { line, reason: format!("`{symbol}` is not defined") };
            let address = module.address(symbol).ok_or_else(undefined)?;
            let address = (address.wrapping_add(offset) >> shift).to_le_bytes();
            module.initial[variable].1[bytes.clone()].copy_from_slice(&address[..bytes.len()]);
        }
        Ok(module)
    }

    /// The index of the kernel with this name.
    pub fn entry(&self, name: &str) -> Option<usize> {
        let &Symbol::Function(index) = self.symbols.get(name)? else { return None };
        self.functions[index].is_kernel.then_some(index)
    }

    /// A global variable's bytes among them all.
    pub fn global(&self, name: &str) -> Option<Range<usize>> {
        let Symbol::Global(bytes, _) = self.symbols.get(name)? else { return None };
        Some(bytes.clone())
    }

    /// The address of a global variable or a function.
    pub fn address(&self, name: &str) -> Option<u64> {
        match self.symbols.get(name)? {
            Symbol::Global(bytes, _) => Some(window::VARIABLES + bytes.start as u64),
            Symbol::Function(index) => Some(window::FUNCTIONS + *index as u64),
            Symbol::Shared(_) => None,
        }
    }

    fn item<'a>(&mut self, item: &Item<'a>, found: &mut Vec<Relocation<'a>>) -> Result<()> {
        match &item.kind {
            ItemKind::Directive(".target", target) => self.target = (*target).into(),
            ItemKind::Directive(".version" | ".pragma" | ".section", _)
            | ItemKind::Directive(".address_size", "64")
            | ItemKind::Mark(_) => {}
            ItemKind::Directive(directive, _) => return Err(lacks(directive, item.start.line)),
            ItemKind::File(number, path) => _ = self.files.insert(*number, path.clone()),
            ItemKind::Variable(Variable { declared, .. }) if declared.space == ".shared" => {
                element_type(declared)?;
                self.symbols.insert(declared.name.into(), Symbol::Shared(declared.bytes));
            }
            ItemKind::Variable(variable) => self.variable(variable, found)?,
            // A declaration defines nothing. A kernel that needs it in the end is refused.
            ItemKind::Function(function) if function.opening.is_none() => {}
            ItemKind::Function(function) => {
                self.symbols.insert(function.name.into(), Symbol::Function(self.functions.len()));
                self.functions.push(Header { is_kernel: function.is_kernel, position: item.start });
            }
        }
        Ok(())
    }

    fn variable<'a>(&mut self, it: &Variable<'a>, found: &mut Vec<Relocation<'a>>) -> Result<()> {
        let Declaration { name, align, bytes, line, .. } = it.declared;
        let (ty, values) = (element_type(&it.declared)?, it.values()?);
        // The gap keeps the address of each apart, even of an empty one.
        let (start, given) =
            ((self.variable_bytes + 1).next_multiple_of(align), values.len() * ty.bytes());
        let (bytes, mut refers) = (start..start + bytes.unwrap_or(given), Vec::new());
        let refuse = |reason| Err(Refusal { line, reason });
        if given > bytes.len() {
            return refuse(format!("`{name}` has more values than elements"));
        }
        if bytes.end > MOST_BYTES {
            return refuse(format!("the variables have more than {MOST_BYTES} bytes"));
        }
        self.variable_bytes = bytes.end;
        let (variable, mut initial) = (self.initial.len(), vec![0; given]);
        for (at, value) in (0..).step_by(ty.bytes()).zip(values) {
            let bytes = at..at + ty.bytes();
            match value {
                Initial::Number(number) => {
                    initial[bytes].copy_from_slice(&bits(number, ty).to_le_bytes()[..ty.bytes()]);
                }
                Initial::Address(symbol, offset, shift) => {
                    refers.push(symbol.into());
                    found.push(Relocation { variable, bytes, symbol, offset, shift, line });
                }
            }
        }
        self.initial.push((start, initial));
        self.symbols.insert(name.into(), Symbol::Global(bytes, refers));
        Ok(())
    }
}

pub fn lacks(what: &str, line: u32) -> Refusal {
    Refusal { line, reason: format!("the interpreter lacks `{what}`") }
}

/// The type of what is declared, if the interpreter can hold that.
pub fn element_type(declared: &Declaration) -> Result<Type> {
    let &Declaration { name, ty, unusual, align, bytes, line, .. } = declared;
    let refuse = |reason| Err(Refusal { line, reason });
    match (unusual, Type::named(ty)) {
        (Some(qualifier), _) => Err(lacks(qualifier, line)),
        (_, None) => Err(lacks(&format!(".{ty}"), line)),
        _ if align > MOST_ALIGNMENT => refuse(format!("an alignment is at most {MOST_ALIGNMENT}")),
        _ if bytes > Some(MOST_BYTES) => {
            refuse(format!("`{name}` has more than {MOST_BYTES} bytes"))
        }
        (_, Some(ty)) => Ok(ty),
    }
}

/// A number's bits as an operand of this type.
pub fn bits(number: Number, ty: Type) -> u64 {
    let (bits, value) = match number {
        Number::Integer(value) if ty == Type::PREDICATE => return (value != 0).into(),
        Number::Integer(value) if ty.bits == 16 || ty.packed => return value,
        Number::Integer(value) => (value, value as i64 as f64),
        Number::Single(bits) if ty.bits == 32 => return bits.into(),
        Number::Single(bits) => (bits.into(), f32::from_bits(bits).into()),
        Number::Double(bits) => (bits, f64::from_bits(bits)),
    };
    if ty.kind == Kind::Float { float_bits(ty, value) } else { bits }
}
