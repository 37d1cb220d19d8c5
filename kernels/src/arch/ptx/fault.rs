//! Tells the host why a thread is about to trap.

use core::arch::asm;
use core::panic::Location;

use crate::arch::fault_record::{FaultRecord, OUT_OF_BOUNDS, PANIC};
use crate::arch::{self, Order, ScopeKind, Update};

/// Set by the host after it loads the module; null when another program loaded it.
#[unsafe(export_name = warpsync_module::name!(FAULT_RECORD))]
static mut RECORD: *mut FaultRecord = core::ptr::null_mut();
#[unsafe(export_name = warpsync_module::name!(FAULT_CLAIM))]
static mut CLAIMED: u32 = 0;

/// Defines the panic handler that reports a fault to the host.
///
/// Call it once, in the crate that is compiled to PTX. On the simulator it expands to nothing.
#[cfg(not(nvvm))]
#[macro_export]
macro_rules! panic_handler {
    () => {
        #[panic_handler]
        fn warpsync_panic_handler(info: &::core::panic::PanicInfo) -> ! {
            $crate::__private::report_panic(info)
        }
    };
}

#[inline(always)]
#[track_caller]
pub(crate) fn out_of_bounds(_view: *const u8, index: usize, len: usize) -> ! {
    report(record(), OUT_OF_BOUNDS, Some(Location::caller()), "", index, len)
}

/// The body of the panic handler.
#[inline(always)]
#[cfg(not(nvvm))]
pub fn report_panic(info: &core::panic::PanicInfo) -> ! {
    panicked(info.location(), info.message().as_str())
}

/// What the builder calls in place of the trap that is a panic under `cuda_builder`.
#[cfg(nvvm)]
mod entries {
    use core::fmt::Arguments;

    use warpsync_module::name;

    use super::{Location, panicked};

    /// It has the parameters of `core`'s `panic_fmt`.
    #[unsafe(export_name = name!(PANIC))]
    #[nvvm_internal::used]
    #[track_caller]
    fn with_arguments(message: Arguments) -> ! {
        panicked(Some(Location::caller()), message.as_str())
    }

    #[unsafe(export_name = name!(PLAIN_PANIC))]
    #[nvvm_internal::used]
    fn with_text(text: *const u8, len: usize, place: *const u8) -> ! {
        // SAFETY: the builder passes the parts of a `&str`, and a `&Location`.
        let (text, place) = unsafe {
            (str::from_utf8_unchecked(core::slice::from_raw_parts(text, len)), &*place.cast())
        };
        panicked(Some(place), Some(text))
    }
}

/// Formatting would cost every kernel registers and a stack, so a message with arguments is `None`.
#[inline(always)]
fn panicked(place: Option<&Location>, message: Option<&str>) -> ! {
    report(record(), PANIC, place, message.unwrap_or(""), 0, 0)
}

/// This is read where the fault is. If a waiting loop can be left by a path with no global access,
/// ptxas sets up the descriptor of global memory again before each access in it.
#[inline(always)]
fn record() -> *mut FaultRecord {
    // SAFETY: only the host writes it, before any launch.
    unsafe { (&raw const RECORD).read_volatile() }
}

// Not `#[cold]`, which has the builder inline a function that never returns.
#[inline(never)]
fn report(
    record: *mut FaultRecord,
    kind: u32,
    place: Option<&Location>,
    message: &str,
    index: usize,
    len: usize,
) -> ! {
    // SAFETY: the host keeps the record mapped while the module is loaded, and only the one thread
    // that wins `CLAIMED` writes to it.
    unsafe {
        if !record.is_null() {
            let claim = (&raw mut CLAIMED).cast();
            if arch::update(claim, 4, Update::Swap, 1, Order::Relaxed, ScopeKind::Device) != 0 {
                // Trapping now would cut the first thread's report short. Its trap ends this one.
                loop {
                    arch::sleep(100_000);
                }
            }
            (*record).index = index as u64;
            (*record).len = len as u64;
            (*record).block = arch::block_index();
            (*record).thread = arch::thread_index();
            copy_text(&raw mut (*record).message, message);
            if let Some(place) = place {
                (*record).line = place.line();
                copy_text(&raw mut (*record).file, place.file());
            }
            let done = (&raw mut (*record).kind).cast();
            arch::store(done, 4, kind.into(), Order::Release, ScopeKind::System);
            arch::fence(Order::SeqCst, ScopeKind::System);
        }
        asm!("trap;", options(noreturn, nostack))
    }
}

/// # Safety
///
/// `to` is valid for writes.
#[inline(always)]
unsafe fn copy_text<const N: usize>(to: *mut [u8; N], text: &str) {
    let mut index = 0;
    while index < text.len().min(N) as u32 {
        // SAFETY: both have this byte.
        unsafe {
            to.cast::<u8>().add(index as usize).write_volatile(*text.as_ptr().add(index as usize))
        };
        // These keep this cold loop rolled, in LLVM and in ptxas, so that it adds no registers to the kernel.
        index = arch::opaque(index + 1);
        arch::sleep(0);
    }
}
