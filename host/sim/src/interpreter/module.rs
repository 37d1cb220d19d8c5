//! A PTX text, with the kernels that have been linked from it.

use super::kernel::Kernel;
use super::read::Contents;
use super::{Refusal, Result, link};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// PTX text, read once for any number of devices.
pub struct Module {
    pub(super) contents: Contents,
    kernels: Mutex<FxHashMap<String, Arc<Kernel>>>,
}

impl Module {
    /// Reads the top level of `text`.
    ///
    /// # Errors
    /// The first line that is malformed, or past a limit.
    pub fn parse(text: &str) -> Result<Module> {
        Ok(Module { contents: Contents::parse(text)?, kernels: Mutex::default() })
    }

    /// Whether it has a kernel of this name.
    pub fn has_kernel(&self, name: &str) -> bool {
        self.contents.entry(name).is_some()
    }

    /// Decodes a kernel and all that it can call, without running it.
    ///
    /// # Errors
    /// The first instruction that is malformed, or that the interpreter lacks.
    pub fn check(&self, name: &str) -> Result<()> {
        self.kernel(name).map(drop)
    }

    pub(super) fn kernel(&self, name: &str) -> Result<Arc<Kernel>> {
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = kernels.get(name) {
            return Ok(kernel.clone());
        }
        let missing = || Refusal { line: 1, reason: format!("there is no kernel `{name}`") };
        let entry = self.contents.entry(name).ok_or_else(missing)?;
        let kernel = Arc::new(link::kernel(&self.contents, entry)?);
        kernels.insert(name.to_owned(), kernel.clone());
        Ok(kernel)
    }
}
