//! The PTX that one simulator has loaded, and its launches of it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex, PoisonError};

use warpsync_kernels::__private::{FaultRecord, Parameter};
use warpsync_module::names::{DYNAMIC_SHARED, FAULT_RECORD, SHARED_ARRAY};
use warpsync_sim::interpreter::{Arguments, Instance, Module, Refusal, report_of};
use warpsync_sim::{Buffer, Launch, Memory, Options, Outcome, Report};

use super::Plan;
use super::fault_record::trap_of;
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
pub(super) struct Loaded(BTreeMap<Key, Instance>);

impl Loaded {
    /// The inner error is the checker's report.
    pub fn run(
        &mut self,
        text: &'static str,
        plan: &Plan,
        launch: &Launch,
        parameters: &[Parameter],
        options: &Options,
    ) -> Result<Result<Outcome, Box<Report>>> {
        let name = plan.descriptor.name;
        crate::identity::require_same(text, plan.descriptor)?;
        let module = match parse(text) {
            Ok(module) if module.has_kernel(name) => module,
            Ok(_) => return Err(Error::KernelNotFound { name }),
            Err(refusal) => return Ok(Err(report_of(&refusal, launch, options))),
        };
        let no_room = |bytes: usize| Error::OutOfHostMemory { requested: bytes as u128 };
        let instance = match self.0.entry(key(text)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Instance::new(module).map_err(no_room)?),
        };

        let bytes = size_of::<FaultRecord>();
        let record =
            &Memory::zeroed(bytes, align_of::<FaultRecord>()).ok_or_else(|| no_room(bytes))?;
        instance.set_variable(FAULT_RECORD, &record.as_ptr().addr().to_le_bytes());
        let room =
            Buffer { name: "fault record", memory: record, range: 0..bytes, element_bytes: 1 };
        let buffers = [launch.buffers, &[room]].concat();
        let symbol = |(index, array): (usize, &warpsync_kernels::__private::SharedLayout)| {
            array.bytes.map_or(DYNAMIC_SHARED.into(), |_| format!("{name}{SHARED_ARRAY}{index}"))
        };
        let arguments = Arguments {
            parameters,
            dynamic_shared: plan.dynamic_shared,
            shared_symbols: &Vec::from_iter(plan.descriptor.shared.iter().enumerate().map(symbol)),
            // SAFETY: the memory has a record's size and alignment, and any bytes are one.
            explain_trap: &|| trap_of(&unsafe { record.as_ptr().cast::<FaultRecord>().read() }),
        };
        let launch = Launch { buffers: &buffers, ..*launch };
        let result = instance.run(&launch, &arguments, options, &mut |done| (plan.progress)(done));
        // A fault on a GPU ends the module's life too, and the code that reports one runs once.
        if result.is_err() {
            self.0.remove(&key(text));
        }
        Ok(result)
    }
}
