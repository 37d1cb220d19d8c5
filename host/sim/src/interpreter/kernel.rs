//! A kernel and all that it can call, ready to run.

use super::code::{Function, Signature, Step};
use super::{Refusal, Result};
use crate::launch::volume;
use crate::{Launch, Source};
use rustc_hash::FxHashMap;

/// The most local memory that a GPU gives a thread.
pub const MOST_STACK_BYTES: usize = 512 << 10;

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
    /// The only block that it takes.
    pub block: Option<[u64; 3]>,
    /// The blocks of its cluster, in a row.
    pub cluster: u64,
    /// The stack that the host gives each thread, if the module asks for one.
    pub stack_bytes: Option<usize>,
    pub has_read_only_loads: bool,
    pub line: u32,
    pub files: FxHashMap<u64, String>,
    pub target: String,
}

impl Kernel {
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
        if let Some(block) = self.block.filter(|&block| block != launch.block.map(u64::from)) {
            return refuse(format!("the kernel takes only a block of {block:?} threads"));
        }
        if self.cluster != launch.cluster.into() {
            return refuse(format!("the kernel takes only clusters of {} blocks", self.cluster));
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
