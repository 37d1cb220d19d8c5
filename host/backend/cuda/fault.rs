//! Turns a status into an error, reads what a trapping kernel left, and remembers lost GPUs.
//!
//! A trap ruins the context for every `Device` on that GPU, so this state is the process's.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cust::sys::{self, CUdevice};
use warpsync_kernels::__private::FaultRecord;
use warpsync_module::watch::{MOST_ROWS, Row};
use warpsync_sim::interpreter::Trap;

use super::driver::{self, Outcome, Status, get};
use super::handles::Primary;
use crate::backend::fault_record::trap_of;
use crate::{Error, KernelFault, Result};

/// A physical GPU.
#[derive(Clone, Copy)]
pub(super) struct Card(pub CUdevice);

#[derive(Default)]
struct State {
    /// The address of its [`Mapped`], which is never freed, or zero.
    mapped: usize,
    /// The primary context in which that is mapped. A reset of the context ends the mapping.
    mapped_in: Option<u64>,
    /// The stack that a thread has, if a kernel's has no fixed depth.
    stack_bytes: Option<usize>,
    lost: Option<String>,
    /// Why it was lost, if the call that found out has not said so.
    untold: Option<Error>,
}

/// Host memory that the GPU can reach. It is our own, so that a reset does not free it.
#[repr(C, align(4096))]
pub(super) struct Mapped {
    /// The record's address. A copy from here to a module's variable need not wait for the stream.
    pub address: u64,
    record: FaultRecord,
    /// Where the table of a launch that is past its time limit is copied from and to.
    pub rows: [Row; MOST_ROWS],
}

/// Spares each call a look at the states, while all is well.
static ANY_LOST: AtomicBool = AtomicBool::new(false);

fn states() -> MutexGuard<'static, BTreeMap<CUdevice, State>> {
    static STATES: Mutex<BTreeMap<CUdevice, State>> = Mutex::new(BTreeMap::new());
    STATES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Card {
    /// The error for a status, which marks the card lost if the status is sticky.
    pub fn failed(self, action: &'static str) -> impl Fn(Status) -> Error {
        move |status| {
            if status.is_sticky() {
                self.lose(status)
            } else {
                Error::Driver { action, cause: status.to_string() }
            }
        }
    }

    pub fn require_not_lost(self) -> Result<()> {
        if !ANY_LOST.load(Acquire) {
            return Ok(());
        }
        match states().get_mut(&self.0) {
            Some(State { lost: Some(cause), untold, .. }) => {
                Err(untold.take().unwrap_or_else(|| Error::DeviceLost { cause: cause.clone() }))
            }
            _ => Ok(()),
        }
    }

    pub fn is_lost(self) -> bool {
        ANY_LOST.load(Acquire) && states().get(&self.0).is_some_and(|state| state.lost.is_some())
    }

    /// Marks the card lost. The next call that looks gets this error.
    pub fn give_up(self, error: Error) {
        let mut states = states();
        let state = states.entry(self.0).or_default();
        ANY_LOST.store(true, Release);
        (state.lost, state.untold) = (Some(error.to_string()), Some(error));
    }

    /// The card's mapped memory. It is mapped on first use, and again after a reset.
    pub fn mapped(self) -> Outcome<*mut Mapped> {
        let mut states = states();
        let state = states.entry(self.0).or_default();
        if state.mapped == 0 {
            state.mapped = Box::leak(Box::<Mapped>::new_zeroed()).as_mut_ptr().expose_provenance();
        }
        let mapped = ptr::with_exposed_provenance_mut::<Mapped>(state.mapped);
        let primary = Primary::retain(self.0)?;
        // SAFETY: the context is a primary one.
        let context = Some(unsafe { driver::context_id(primary.context) }?);
        if state.mapped_in != context {
            let _current = primary.enter()?;
            let flags = sys::CU_MEMHOSTREGISTER_DEVICEMAP | sys::CU_MEMHOSTREGISTER_PORTABLE;
            // SAFETY: the memory has that size and is never freed, and no kernel can reach it yet.
            unsafe {
                driver::cuMemHostRegister_v2(mapped.cast(), size_of::<Mapped>(), flags)?;
                let record = (&raw mut (*mapped).record).cast();
                let address = get(|at| driver::cuMemHostGetDevicePointer_v2(at, record, 0));
                (*mapped).address =
                    address.inspect_err(|_| _ = driver::cuMemHostUnregister(mapped.cast()))?;
            }
            state.mapped_in = context;
            // The mapping ends with its context, so that is kept for the life of the process.
            std::mem::forget(primary);
        }
        Ok(mapped)
    }

    /// Notes that a kernel's stack has no fixed depth, to explain a later fault.
    pub fn note_stack(self, bytes: usize) {
        states().entry(self.0).or_default().stack_bytes = Some(bytes);
    }

    /// Marks the card lost. The first caller gets the kernel's own fault, if it left one.
    fn lose(self, status: Status) -> Error {
        let mut states = states();
        let state = states.entry(self.0).or_default();
        if let Some(cause) = state.lost.clone() {
            return Error::DeviceLost { cause };
        }
        let mapped = ptr::with_exposed_provenance::<Mapped>(state.mapped);
        // SAFETY: a record is never freed, and no kernel of the ruined context still runs.
        let read = || unsafe { (&raw const (*mapped).record).read_volatile() };
        let fault = (!mapped.is_null()).then(read).and_then(decode);
        let cause = match (&fault, status, state.stack_bytes) {
            (Some(fault), ..) => fault.to_string(),
            (_, Status::ILLEGAL_ADDRESS | Status::HARDWARE_STACK_ERROR, Some(bytes)) => format!(
                "{status}. A kernel that recurses or calls through a pointer may have overflowed \
                 its {bytes} bytes of stack: `Builder::stack_bytes` gives it more"
            ),
            _ => status.to_string(),
        };
        ANY_LOST.store(true, Release);
        state.lost = Some(cause.clone());
        fault.unwrap_or(Error::DeviceLost { cause })
    }
}

fn decode(record: FaultRecord) -> Option<Error> {
    let FaultRecord { block, thread, .. } = record;
    let at = |file, line| Box::new(KernelFault { file, line, block, thread, report: None });
    Some(match trap_of(&record)? {
        Trap::Panic { message, file, line } => Error::Panic { message, at: at(file, line) },
        Trap::OutOfBounds { index, len, file, line } => {
            Error::OutOfBounds { index, len, at: at(file, line) }
        }
    })
}
