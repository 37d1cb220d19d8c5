//! Reads what a kernel's PTX left before it trapped.

use warpsync_kernels::__private::{FaultRecord, OUT_OF_BOUNDS, PANIC};
use warpsync_sim::interpreter::Trap;

pub(super) fn trap_of(record: &FaultRecord) -> Option<Trap> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
    let (file, &FaultRecord { line, index, len, .. }) = (text(&record.file), record);
    match record.kind {
        PANIC => Some(Trap::Panic { message: text(&record.message), file, line }),
        OUT_OF_BOUNDS => Some(Trap::OutOfBounds { index, len, file, line }),
        _ => None,
    }
}
