//! Runs LLVM's programs.

use std::path::Path;
use std::process::Command;

use crate::Error;
use crate::toolchain::{Toolchain, answer};

pub struct Tools<'a> {
    pub toolchain: &'a Toolchain,
    /// Where they run.
    pub folder: &'a Path,
}

impl Tools<'_> {
    /// What the program prints when it succeeds.
    pub fn run(
        &self,
        program: &str,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<String, Error> {
        let mut command = self.toolchain.tool(program);
        answer(arguments(command.current_dir(self.folder)))
            .map_err(|error| error.llvm(program, self.folder))
    }
}
