//! Gathers all that one kernel can reach.

mod frames;
mod registers;
mod watches;
mod widened;

use super::code::{Action, Function, Strength, window};
use super::kernel::Kernel;
use super::linker::Linker;
use super::read::{Contents, Symbol};
use super::{Result, decode};

pub fn kernel(module: &Contents, entry: usize) -> Result<Kernel> {
    let mut linker = Linker::new(module, module.functions[entry].position.line);
    linker.kernel.entry = function(&mut linker, entry)?;
    while let Some(name) = linker.pending.pop() {
        match &module.symbols[name] {
            Symbol::Global(_, refers) => refers.iter().for_each(|name| linker.meet(name)),
            &Symbol::Function(index) if !module.functions[index].is_kernel => {
                let function = function(&mut linker, index)?;
                linker.kernel.functions.insert(window::FUNCTIONS + index as u64, function);
            }
            _ => {}
        }
    }
    let mut kernel = linker.kernel;
    if kernel.stack_bytes.is_some() {
        frames::spare_bounded(&mut kernel);
    }
    kernel.has_read_only_loads = kernel.steps.iter().any(
        |step| matches!(step.action, Action::Load(access, _) if access.strength == Strength::ReadOnly),
    );
    Ok(kernel)
}

fn function(linker: &mut Linker, index: usize) -> Result<Function> {
    let module = linker.module;
    let (mut function, words) = decode::function(linker, &module.functions[index])?;
    function.stack_bytes = frames::stack_bytes(&function, &words, &linker.kernel);
    let Kernel { steps, constants, tables, .. } = &mut linker.kernel;
    watches::find(&mut steps[function.start as usize..], constants);
    widened::find(steps, function.start as usize, constants);
    registers::reuse(&mut function, steps, tables);
    Ok(function)
}
