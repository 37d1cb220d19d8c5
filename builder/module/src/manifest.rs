//! What a module says of itself, in its marks and in the symbols that it has.

use crate::names;
use crate::ptx::Module;

/// What made a module's PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// Our builder, with rustc's own GPU target.
    Rustc,
    /// Rust-CUDA.
    RustCuda,
}

impl Compiler {
    /// The one that the first line of a module names.
    pub fn of(ptx: &str) -> Option<Self> {
        [Self::Rustc, Self::RustCuda].into_iter().find(|it| ptx.starts_with(it.mark().trim_end()))
    }

    /// Its name for people, and in the mark.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rustc => "warpsync-build",
            Self::RustCuda => "Rust-CUDA",
        }
    }

    /// The line that the builder puts first.
    pub fn mark(self) -> String {
        format!("{} {}\n", names::COMPILED_BY, self.name())
    }
}

/// What a device must know of a module before it launches a kernel of it.
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// `None` if the builder did not make it, or made it before it said so.
    pub compiler: Option<Compiler>,
    /// The stack that a thread needs, if a kernel's has no fixed depth.
    pub stack_bytes: Option<usize>,
}

impl Manifest {
    /// Reads it.
    pub fn of(module: &Module) -> Self {
        Self {
            compiler: Compiler::of(module.text),
            stack_bytes: module.variable(names::STACK).and_then(|it| it.declared.bytes),
        }
    }
}
