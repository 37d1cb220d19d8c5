//! Turns a status into an error, reads what a trapping kernel left, and remembers lost GPUs.
//!
//! A trap ruins the context for every `Device` on that GPU, so this state is the process's.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cust::sys::{self, CUdevice};
use warpsync_kernels::__private::FaultRecord;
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
    /// The stack that a thread has, if a kernel's has no fixed depth.
    stack_bytes: Option<usize>,
    lost: Option<String>,
}

/// Mapped host memory. Under unified addressing, both sides use one address.
#[repr(C)]
struct Mapped {
    /// The record's address. A copy from here to a module's variable need not wait for the stream.
    address: u64,
    record: FaultRecord,
}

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
        let cause = states().get(&self.0).and_then(|state| state.lost.clone());
        cause.map_or(Ok(()), |cause| Err(Error::DeviceLost { cause }))
    }

    /// Pinned memory that holds the address of the card's record. It is mapped on first use.
    pub fn record_pointer(self) -> Outcome<*const u64> {
        let mut states = states();
        let state = states.entry(self.0).or_default();
        if state.mapped == 0 {
            let primary = Primary::retain(self.0)?;
            let _current = primary.enter()?;
            let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP | sys::CU_MEMHOSTALLOC_PORTABLE;
            // SAFETY: the pointer is to a local, and on success the memory has the size asked for.
            unsafe {
                let mapped = get(|at| driver::cuMemHostAlloc(at, size_of::<Mapped>(), flags))?;
                let mapped = mapped.cast::<Mapped>();
                mapped.write_bytes(0, 1);
                (*mapped).address = (&raw mut (*mapped).record).expose_provenance() as u64;
                state.mapped = mapped.expose_provenance();
            }
            // The mapping ends with its context, so that is kept for the life of the process.
            std::mem::forget(primary);
        }
        Ok(ptr::with_exposed_provenance(state.mapped))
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
        // SAFETY: a record is never unmapped, and no kernel of the ruined context still runs.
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
