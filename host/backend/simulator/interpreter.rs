//! The PTX that one simulator has loaded, and its launches of it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex, PoisonError};

use warpsync_kernels::__private::{Descriptor, FaultRecord, Parameter, SharedLayout};
use warpsync_module::names::{DYNAMIC_SHARED, FAULT_RECORD, SHARED_ARRAY};
use warpsync_sim::interpreter::{Arguments, Instance, Module, Refusal};
use warpsync_sim::{Buffer, Launch, Memory, Options, Outcome, Report};

use crate::backend::fault_record::trap_of;
use crate::{Error, Result};

/// A text that lasts for ever, by its address and length.
type Key = (usize, usize);

fn key(text: &'static str) -> Key {
    (text.as_ptr().addr(), text.len())
}

/// `explore` opens a device for each seed, so a process reads each text once.
fn parse(text: &'static str) -> Result<Arc<Module>, Refusal> {
    static PARSED: Mutex<BTreeMap<Key, Result<Arc<Module>, Refusal>>> = Mutex::new(BTreeMap::new());
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    parsed.entry(key(text)).or_insert_with(|| Module::parse(text).map(Arc::new)).clone()
}

#[derive(Default)]
pub(super) struct Modules(BTreeMap<Key, Arc<Loaded>>);

pub(super) struct Loaded {
    instance: Instance,
    record: Memory,
    /// A fault on a GPU ends the module's life too, and the code that reports one runs once.
    has_failed: Cell<bool>,
}

// SAFETY: it is used only in its device's turn.
unsafe impl Sync for Loaded {}

impl Modules {
    /// The inner error is for the checker to report.
    pub fn load(
        &mut self,
        text: &'static str,
        kernel: &'static Descriptor,
    ) -> Result<Result<Arc<Loaded>, Refusal>> {
        crate::identity::require_same(text, kernel)?;
        let module = match parse(text) {
            Ok(module) if module.has_kernel(kernel.name) => module,
            Ok(_) => return Err(Error::KernelNotFound { name: kernel.name }),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let no_room = |bytes: usize| Error::OutOfHostMemory { requested: bytes as u128 };
        Ok(Ok(match self.0.entry(key(text)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let (instance, bytes) =
                    (Instance::new(module).map_err(no_room)?, size_of::<FaultRecord>());
                let record =
                    Memory::zeroed(bytes, align_of::<FaultRecord>()).ok_or(no_room(bytes))?;
                entry
                    .insert(Arc::new(Loaded { instance, record, has_failed: false.into() }))
                    .clone()
            }
        }))
    }
}

impl Loaded {
    pub fn run(
        &self,
        kernel: &Descriptor,
        launch: &Launch,
        (parameters, dynamic_shared): (&[Parameter], usize),
        options: &Options,
        progress: &dyn Fn(u64),
    ) -> Result<Outcome, Box<Report>> {
        let (Self { instance, record, .. }, bytes) = (self, size_of::<FaultRecord>());
        if self.has_failed.take() {
            instance.reset();
            // SAFETY: the memory has that size, and no reference to it is held.
            unsafe { record.as_ptr().write_bytes(0, bytes) };
        }
        instance.set_variable(FAULT_RECORD, &record.as_ptr().addr().to_le_bytes());
        let room =
            Buffer { name: "fault record", memory: record, range: 0..bytes, element_bytes: 1 };
        let buffers = [launch.buffers, &[room]].concat();
        let symbol = |(index, array): (usize, &SharedLayout)| {
            array
                .bytes
                .map_or(DYNAMIC_SHARED.into(), |_| format!("{}{SHARED_ARRAY}{index}", kernel.name))
        };
        let arguments = Arguments {
            parameters: &Vec::from_iter(parameters.iter().map(|it| it.to_vec())),
            dynamic_shared,
            shared_symbols: &Vec::from_iter(kernel.shared.iter().enumerate().map(symbol)),
            // SAFETY: the memory has a record's size and alignment, and any bytes are one.
            explain_trap: &|| trap_of(&unsafe { record.as_ptr().cast::<FaultRecord>().read() }),
        };
        let launch = Launch { buffers: &buffers, ..*launch };
        let result = instance.run(&launch, &arguments, options, &mut |done| progress(done));
        result.inspect_err(|_| self.has_failed.set(true))
    }
}
