//! Reads what a trapping kernel left behind, and remembers which GPUs are lost.
//!
//! A trap ruins the context for every `Device` on that GPU, so this state is the process's.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cust::context::Context;
use cust::device::Device;
use cust::sys::{self, CUresult};
use warpsync_kernels::__private::{FaultRecord, OUT_OF_BOUNDS, PANIC};

use crate::{Error, KernelFault, Result};

#[derive(Default)]
struct Card {
    /// The address of its record in mapped host memory, which is never freed, or zero.
    record: usize,
    lost: Option<String>,
}

fn cards() -> MutexGuard<'static, BTreeMap<sys::CUdevice, Card>> {
    static CARDS: Mutex<BTreeMap<sys::CUdevice, Card>> = Mutex::new(BTreeMap::new());
    CARDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps the card's record on first use. Under unified addressing, both sides use one address.
pub(super) fn record_address(card: Device) -> Result<u64, CUresult> {
    let mut cards = cards();
    let state = cards.entry(card.as_raw()).or_default();
    if state.record == 0 {
        let _restore = super::session::Current::save();
        // The mapping ends with its context, so that is kept for the life of the process.
        std::mem::forget(Context::new(card).map_err(|_| CUresult::CUDA_ERROR_INVALID_CONTEXT)?);
        let mut record = std::ptr::null_mut();
        let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP | sys::CU_MEMHOSTALLOC_PORTABLE;
        // SAFETY: the pointer is to a local, and on success the memory has the size asked for.
        unsafe {
            match sys::cuMemHostAlloc(&mut record, size_of::<FaultRecord>(), flags) {
                CUresult::CUDA_SUCCESS => record.cast::<FaultRecord>().write_bytes(0, 1),
                status => return Err(status),
            }
        }
        state.record = record.expose_provenance();
    }
    Ok(state.record as u64)
}

pub(super) fn require_not_lost(card: Device) -> Result<()> {
    let cause = cards().get(&card.as_raw()).and_then(|state| state.lost.clone());
    cause.map_or(Ok(()), |cause| Err(Error::DeviceLost { cause }))
}

/// Whether the driver refuses all further work in a context after this status.
pub(super) fn is_fatal(status: CUresult) -> bool {
    use CUresult as Status;
    matches!(
        status,
        Status::CUDA_ERROR_LAUNCH_FAILED
            | Status::CUDA_ERROR_LAUNCH_TIMEOUT
            | Status::CUDA_ERROR_ILLEGAL_ADDRESS
            | Status::CUDA_ERROR_ILLEGAL_INSTRUCTION
            | Status::CUDA_ERROR_MISALIGNED_ADDRESS
            | Status::CUDA_ERROR_INVALID_ADDRESS_SPACE
            | Status::CUDA_ERROR_INVALID_PC
            | Status::CUDA_ERROR_HARDWARE_STACK_ERROR
            | Status::CUDA_ERROR_ASSERT
            | Status::CUDA_ERROR_ECC_UNCORRECTABLE
    )
}

/// Marks the card lost. The first caller gets the kernel's own fault, if it left one.
pub(super) fn lose(card: Device, status: String) -> Error {
    let mut cards = cards();
    let state = cards.entry(card.as_raw()).or_default();
    if let Some(cause) = state.lost.clone() {
        return Error::DeviceLost { cause };
    }
    let record = std::ptr::with_exposed_provenance::<FaultRecord>(state.record);
    // SAFETY: a record is never unmapped, and no kernel of the ruined context still runs.
    let fault = (!record.is_null()).then(|| unsafe { record.read_volatile() }).and_then(decode);
    let cause = fault.as_ref().map_or(status, Error::to_string);
    state.lost = Some(cause.clone());
    fault.unwrap_or(Error::DeviceLost { cause })
}

fn decode(record: FaultRecord) -> Option<Error> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
    let FaultRecord { kind, line, index, len, block, thread, file, message } = record;
    let at = Box::new(KernelFault { file: text(&file), line, block, thread, report: None });
    match kind {
        PANIC => Some(Error::Panic { message: text(&message), at }),
        OUT_OF_BOUNDS => Some(Error::OutOfBounds { index, len, at }),
        _ => None,
    }
}
