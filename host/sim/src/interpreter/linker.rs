//! A kernel while its functions are decoded: its steps, constants and the symbols that it has met.

use super::code::{Step, Value, window};
use super::kernel::{Kernel, MOST_STACK_BYTES, Place, SharedVariable};
use super::read::{Contents, Symbol};
use super::{Refusal, Result};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most shared memory that a kernel can declare.
const MOST_SHARED_BYTES: usize = 48 << 10;

pub struct Linker<'a> {
    pub module: &'a Contents,
    pub kernel: Kernel,
    constants: FxHashMap<u64, Value>,
    places: FxHashMap<Place, u32>,
    met: FxHashSet<&'a str>,
    /// The symbols that were met, and whose own needs are yet to be looked at.
    pub pending: Vec<&'a str>,
}

impl<'a> Linker<'a> {
    /// For the kernel that starts at `line`.
    pub fn new(module: &'a Contents, line: u32) -> Linker<'a> {
        let kernel = Kernel {
            max_threads: 1024,
            cluster: 1,
            stack_bytes: module.stack_bytes.map(|bytes| bytes.min(MOST_STACK_BYTES)),
            line,
            files: module.files.clone(),
            target: module.target.clone(),
            ..Kernel::default()
        };
        let (constants, places, met, pending) = Default::default();
        let mut linker = Linker { module, kernel, constants, places, met, pending };
        assert_eq!(linker.constant(0), Value::ZERO);
        linker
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

    pub fn meet(&mut self, name: &'a str) {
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
        let address = (index as u64 + 1) << window::SHARED_SHIFT;
        if self.kernel.cluster > 1 && address >> window::PEER_SHIFT != 0 {
            let reason = "a kernel with a cluster has at most 255 shared arrays".into();
            return Err(Refusal { line, reason });
        }
        Ok(Some(address))
    }
}
