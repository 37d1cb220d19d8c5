//! PTX that the driver has loaded, for warpsync or for the caller.

use std::ffi::{CStr, CString};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

use cust::sys::{CUfunction, CUfunction_attribute, CUjit_option, CUlimit, CUmodule, CUstream};
use warpsync_module::names::{FAULT_RECORD, STACK};

use super::capture;
use super::driver::{self, Outcome, Status, get};
use super::session::Session;
use crate::{Error, Result};

const LOG_BYTES: usize = 8192;

/// Each method needs the session's context to be current, and the module still loaded.
#[derive(Clone, Copy)]
pub(super) struct Module(CUmodule);

// SAFETY: the driver lets any thread use a module.
unsafe impl Send for Module {}

/// Held from reading a limit to raising it, so that no thread lowers what another just raised.
fn limits() -> MutexGuard<'static, ()> {
    static LIMITS: Mutex<()> = Mutex::new(());
    LIMITS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Module {
    /// A failure gives the compiler's log.
    pub fn load(session: &Session, text: &str, is_optimized: bool) -> Result<Self> {
        let action = "load the PTX";
        let text = CString::new(text)
            .map_err(|error| Error::Driver { action, cause: error.to_string() })?;
        let mut log = vec![0_u8; LOG_BYTES];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
            CUjit_option::CU_JIT_OPTIMIZATION_LEVEL,
        ];
        let mut values =
            [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES - 1), ptr::null_mut()];
        // The last option, level 0, is left out unless it is wanted.
        let count = if is_optimized { 2 } else { 3 };
        let (image, options, values) = (text.as_ptr(), options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: there are that many options, and the log has room for the size given and an ending.
        let loaded = get(|module| unsafe {
            driver::cuModuleLoadDataEx(module, image.cast(), count, options, values)
        });
        loaded.map(Self).map_err(|status| {
            let mut error = session.card.failed(action)(status);
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            if let Error::Driver { cause, .. } = &mut error {
                cause.extend(log.lines().flat_map(|line| ["\n", line]));
            }
            error
        })
    }

    pub fn of(module: &cust::module::Module) -> Self {
        // `cust` has no accessor, and its own calls would read a status as an enum.
        const { assert!(size_of::<cust::module::Module>() == size_of::<CUmodule>()) };
        // SAFETY: the struct holds a handle, and has no room for anything else.
        Self(unsafe { mem::transmute_copy(module) })
    }

    /// # Safety
    ///
    /// It came from `load`, its launches have ended, and no copy of it is used again.
    pub unsafe fn unload(self) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { driver::cuModuleUnload(self.0) }
    }

    /// Given the module's text, it asks for no variable that is missing, which compute-sanitizer
    /// would count as an error.
    fn variable_in(self, text: Option<&str>, name: &str) -> Outcome<Option<(u64, usize)>> {
        if text.is_none_or(|text| text.contains(name)) { self.variable(name) } else { Ok(None) }
    }

    /// Has a live stream tell the module where to report faults. One that cannot fault returns false.
    pub fn connect(self, session: &Session, text: Option<&str>, stream: CUstream) -> Result<bool> {
        let connect = || {
            let Some((variable, 8)) = self.variable_in(text, FAULT_RECORD)? else {
                return Ok(false);
            };
            let record = session.card.mapped()?;
            // SAFETY: both hold 8 bytes, and the record's address is never freed or changed.
            unsafe {
                driver::cuMemcpyHtoDAsync_v2(
                    variable,
                    (&raw const (*record).address).cast(),
                    8,
                    stream,
                )
            }?;
            Ok(true)
        };
        connect().map_err(session.card.failed("connect the fault record"))
    }

    /// For a launch on a live stream. It waits for all earlier work if the stack must grow.
    pub fn reserve_stack(
        self,
        session: &Session,
        text: Option<&str>,
        stream: CUstream,
    ) -> Result<()> {
        let failed = session.card.failed("reserve the stack that `Builder::stack_bytes` asks for");
        let Some((_, needed)) = self.variable_in(text, STACK).map_err(&failed)? else {
            return Ok(());
        };
        let (_turn, limit) = (limits(), CUlimit::CU_LIMIT_STACK_SIZE);
        // SAFETY: the pointer is to a local.
        let bytes = get(|bytes| unsafe { driver::cuCtxGetLimit(bytes, limit) }).map_err(&failed)?;
        if bytes < needed {
            // SAFETY: the stream is alive.
            if unsafe { capture::of(stream) }.map_err(&failed)?.is_some() {
                return Err(Error::Captured {
                    work: "the first launch of a kernel that needs more stack",
                });
            }
            let _current = session.enter_settled()?;
            // SAFETY: it takes no pointer.
            unsafe { driver::cuCtxSetLimit(limit, needed) }.map_err(&failed)?;
        }
        session.card.note_stack(bytes.max(needed));
        Ok(())
    }

    /// The entry point, allowed at least `shared_bytes` of dynamic shared memory.
    pub fn kernel(
        self,
        session: &Session,
        name: &'static str,
        shared_bytes: usize,
    ) -> Result<CUfunction> {
        let symbol = CString::new(name).map_err(|_| Error::KernelNotFound { name })?;
        // SAFETY: the module is loaded, and the pointers are to locals.
        let function =
            match get(|it| unsafe { driver::cuModuleGetFunction(it, self.0, symbol.as_ptr()) }) {
                Err(Status::NOT_FOUND) => return Err(Error::KernelNotFound { name }),
                found => found.map_err(session.card.failed("find the kernel"))?,
            };
        if shared_bytes > 0 {
            // A block gets more than 48 KiB only if it asks. Other launches rely on what they asked for.
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let (_turn, failed) = (limits(), session.card.failed("reserve shared memory"));
            // SAFETY: the function is loaded, and the pointer is to a local.
            let allowed =
                get(|bytes| unsafe { driver::cuFuncGetAttribute(bytes, attribute, function) });
            if allowed.map_err(&failed)? < shared_bytes as i32 {
                // SAFETY: the function is loaded.
                unsafe { driver::cuFuncSetAttribute(function, attribute, shared_bytes as i32) }
                    .map_err(&failed)?;
            }
        }
        Ok(function)
    }

    /// The address and size of a global variable, if the module has it.
    pub fn variable(self, name: &str) -> Outcome<Option<(u64, usize)>> {
        let name = CString::new(name).map_err(|_| Status::INVALID_VALUE)?;
        // SAFETY: the module is loaded, and the pointers are to locals.
        let found = get(|(address, bytes): &mut (u64, usize)| unsafe {
            driver::cuModuleGetGlobal_v2(address, bytes, self.0, name.as_ptr())
        });
        if found == Err(Status::NOT_FOUND) { Ok(None) } else { found.map(Some) }
    }
}
