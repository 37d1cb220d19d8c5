//! Gathers all that one kernel can reach.

mod registers;
mod watches;

use super::code::{Function, Signature, Step, Value, window};
use super::read::{Module, Symbol};
use super::{Refusal, Result, decode};
use crate::launch::volume;
use crate::{Launch, Source};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most local memory that a GPU gives a thread.
pub const MOST_STACK_BYTES: usize = 512 << 10;
/// The most shared memory that a kernel can declare.
const MOST_SHARED_BYTES: usize = 48 << 10;

/// Where a step comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// The number of a file, a line and a column.
    Rust(u64, u32, u32),
    Ptx(u32),
}

pub struct SharedVariable {
    pub name: String,
    /// `None` for the dynamic shared memory.
    pub bytes: Option<usize>,
}

#[derive(Default)]
pub struct Kernel {
    pub steps: Vec<Step>,
    /// For each step, an index into `places`.
    pub origins: Vec<u32>,
    pub places: Vec<Place>,
    pub constants: Vec<u64>,
    pub tables: Vec<Vec<u32>>,
    pub calls: Vec<Signature>,
    pub entry: Function,
    /// By address.
    pub functions: FxHashMap<u64, Function>,
    pub shared: Vec<SharedVariable>,
    pub max_threads: u64,
    /// The stack that the host gives each thread, if the module asks for one.
    pub stack_bytes: Option<usize>,
    line: u32,
    files: FxHashMap<u64, String>,
    target: String,
}

pub struct Linker<'a> {
    pub module: &'a Module,
    pub kernel: Kernel,
    constants: FxHashMap<u64, Value>,
    places: FxHashMap<Place, u32>,
    met: FxHashSet<&'a str>,
    /// The symbols that were met, and whose own needs are yet to be looked at.
    pending: Vec<&'a str>,
}

impl Kernel {
    pub fn link(module: &Module, entry: usize) -> Result<Kernel> {
        let header = &module.functions[entry];
        let kernel = Kernel {
            max_threads: 1024,
            stack_bytes: module.stack_bytes.map(|bytes| bytes.min(MOST_STACK_BYTES)),
            line: header.position.line,
            files: module.files.clone(),
            target: module.target.clone(),
            ..Kernel::default()
        };
        let (constants, places, met, pending) = Default::default();
        let mut linker = Linker { module, kernel, constants, places, met, pending };
        assert_eq!(linker.constant(0), Value::ZERO);
        linker.kernel.entry = linker.function(entry)?;
        while let Some(name) = linker.pending.pop() {
            match &module.symbols[name] {
                Symbol::Global(_, refers) => refers.iter().for_each(|name| linker.meet(name)),
                &Symbol::Function(index) if !module.functions[index].is_kernel => {
                    let function = linker.function(index)?;
                    linker.kernel.functions.insert(window::FUNCTIONS + index as u64, function);
                }
                _ => {}
            }
        }
        Ok(linker.kernel)
    }

    /// The parameters as the kernel reads them, if the launch is one that it can take.
    pub fn admit(&self, launch: &Launch, parameters: &[Vec<u8>]) -> Result<Vec<u8>> {
        let refuse = |reason| Err(Refusal { line: self.line, reason });
        let declared = &self.entry.signature.arguments;
        let wanted: Vec<usize> = declared.iter().map(|bytes| bytes.len()).collect();
        let given: Vec<usize> = parameters.iter().map(Vec::len).filter(|&len| len > 0).collect();
        if !wanted.iter().filter(|&&len| len > 0).eq(&given) {
            return refuse(format!(
                "the kernel takes parameters of {wanted:?} bytes, not {given:?}"
            ));
        }
        if volume(launch.block) > self.max_threads {
            return refuse(format!("the kernel allows {} threads in a block", self.max_threads));
        }
        let mut all = vec![0; declared.last().map_or(0, |last| last.end as usize)];
        let places = declared.iter().filter(|bytes| !bytes.is_empty());
        for (bytes, parameter) in places.zip(parameters.iter().filter(|bytes| !bytes.is_empty())) {
            all[bytes.start as usize..bytes.end as usize].copy_from_slice(parameter);
        }
        Ok(all)
    }

    pub fn source(&self, place: usize) -> Source {
        match self.places[place] {
            Place::Rust(file, line, column) => {
                Source { file: self.files.get(&file).cloned().unwrap_or_default(), line, column }
            }
            Place::Ptx(line) => Source { file: format!("<{} PTX>", self.target), line, column: 0 },
        }
    }
}

impl<'a> Linker<'a> {
    fn function(&mut self, index: usize) -> Result<Function> {
        let module = self.module;
        let mut function = decode::function(self, &module.functions[index])?;
        let Kernel { steps, constants, tables, .. } = &mut self.kernel;
        watches::find(&mut steps[function.start as usize..], constants);
        registers::reuse(&mut function, steps, tables);
        Ok(function)
    }

    pub fn push(&mut self, step: Step, place: Place) {
        let Kernel { steps, origins, places, .. } = &mut self.kernel;
        steps.push(step);
        origins.push(*self.places.entry(place).or_insert_with(|| {
            places.push(place);
            places.len() as u32 - 1
        }));
    }

    pub fn constant(&mut self, value: u64) -> Value {
        let constants = &mut self.kernel.constants;
        *self.constants.entry(value).or_insert_with(|| {
            constants.push(value);
            Value::constant(constants.len() - 1)
        })
    }

    fn meet(&mut self, name: &'a str) {
        if self.met.insert(name) {
            self.pending.push(name);
        }
    }

    /// The address of one of the module's symbols in its state space, which `line` uses.
    pub fn address(&mut self, name: &'a str, line: u32) -> Result<Option<u64>> {
        let Some(symbol) = self.module.symbols.get(name) else { return Ok(None) };
        let &Symbol::Shared(bytes) = symbol else {
            self.meet(name);
            return Ok(self.module.address(name));
        };
        let shared = &mut self.kernel.shared;
        let same =
            |array: &SharedVariable| array.name == name || (array.bytes, bytes) == (None, None);
        let index = shared.iter().position(same).unwrap_or_else(|| {
            shared.push(SharedVariable { name: name.to_owned(), bytes });
            shared.len() - 1
        });
        let all: usize = shared.iter().map(|array| array.bytes.unwrap_or(0).max(16)).sum();
        if all > MOST_SHARED_BYTES + 16 {
            let reason =
                format!("a kernel declares at most {MOST_SHARED_BYTES} bytes of shared memory");
            return Err(Refusal { line, reason });
        }
        Ok(Some((index as u64 + 1) << window::SHARED_SHIFT))
    }
}
