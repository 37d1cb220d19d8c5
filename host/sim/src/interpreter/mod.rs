//! The program that interprets PTX, as `warpsync-build` makes it.
//!
//! `read` finds a module's variables and functions. At a kernel's first launch, `link` has `decode`
//! turn all that it can reach into the simple steps of `code`, which `machine` runs.

mod code;
mod compute;
mod decode;
mod kernel;
mod link;
mod linker;
mod machine;
mod module;
mod read;

pub use module::Module;
pub use warpsync_module::ptx::Error as Refusal;

use crate::{Buffer, Fault, Launch, Memory, Options, Outcome, Report, SharedArray, engine};
use machine::Machine;
use std::sync::Arc;
use warpsync_module::ptx::Result;

/// The report of a launch that a refusal kept from running.
pub fn report_of(refusal: &Refusal, launch: &Launch, options: &Options) -> Box<Report> {
    engine::refusal(Fault::CannotRun { reason: refusal.to_string() }, launch, options)
}

/// What a kernel left in memory to say why it traps.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are those of the faults of these names")]
pub enum Trap {
    /// It becomes [`Fault::Panic`].
    Panic { message: String, file: String, line: u32 },
    /// It becomes [`Fault::OutOfBounds`].
    OutOfBounds { index: u64, len: u64, file: String, line: u32 },
}

/// What a launch of PTX needs beyond its [`Launch`].
pub struct Arguments<'a> {
    /// The bytes of each parameter.
    pub parameters: &'a [Vec<u8>],
    /// The size of the dynamic shared memory.
    pub dynamic_shared: usize,
    /// The PTX symbol of each of the launch's shared arrays, which only lend reports their names.
    pub shared_symbols: &'a [String],
    /// Asked when a thread traps.
    pub explain_trap: &'a dyn Fn() -> Option<Trap>,
}

/// A module loaded on one device. Its variables last from one launch to the next.
pub struct Instance {
    module: Arc<Module>,
    variables: Memory,
}

impl Instance {
    /// # Errors
    /// The number of bytes that the host could not give.
    pub fn new(module: Arc<Module>) -> std::result::Result<Instance, usize> {
        let bytes = module.contents.variable_bytes;
        let variables = Memory::zeroed(bytes, read::MOST_ALIGNMENT).ok_or(bytes)?;
        let instance = Instance { module, variables };
        instance.initialize();
        Ok(instance)
    }

    fn initialize(&self) {
        let initial = self.module.contents.initial.iter();
        initial.for_each(|(at, bytes)| self.variables.copy_in(*at, bytes));
    }

    /// Gives each variable its first value again.
    pub fn reset(&self) {
        self.variables.fill(0..self.variables.len(), 0);
        self.initialize();
    }

    /// Stores `value` in the variable with this name, if the module has one of that size.
    pub fn set_variable(&self, name: &str, value: &[u8]) {
        if let Some(bytes) =
            self.module.contents.global(name).filter(|bytes| bytes.len() == value.len())
        {
            self.variables.copy_in(bytes.start, value);
        }
    }

    /// Runs the kernel that `launch` names. It can reach the launch's buffers, and nothing else of
    /// the host's.
    ///
    /// # Errors
    /// As for [`run_kernel`](crate::run_kernel). What the interpreter lacks is refused before anything runs.
    pub fn run(
        &self,
        launch: &Launch,
        arguments: &Arguments,
        options: &Options,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Outcome, Box<Report>> {
        let refused = |refusal: Refusal| report_of(&refusal, launch, options);
        let kernel = self.module.kernel(launch.kernel).map_err(refused)?;
        let parameters = kernel.admit(launch, arguments.parameters).map_err(refused)?;
        let shared: Vec<SharedArray> = (kernel.shared.iter())
            .map(|array| {
                let index = arguments.shared_symbols.iter().position(|name| *name == array.name);
                let known = index.and_then(|index| launch.shared.get(index));
                SharedArray {
                    name: known.map_or(&array.name, |known| known.name),
                    bytes: array.bytes.unwrap_or(arguments.dynamic_shared),
                    align: 16,
                    element_bytes: known.map_or(1, |known| known.element_bytes),
                    zeroed: false,
                }
            })
            .collect();
        let (memory, range) = (&self.variables, 0..self.variables.len());
        let statics = Buffer { name: "statics", memory, range, element_bytes: 1 };
        let buffers = [launch.buffers, &[statics]].concat();
        engine::run(&Launch { buffers: &buffers, shared: &shared, ..*launch }, options, |stage| {
            let mut machine = Machine::new(stage, &kernel, parameters, memory, arguments);
            stage.play(&mut machine, progress)
        })
    }
}
