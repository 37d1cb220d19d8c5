//! Stops a thread that runs into the guard page below its stack, where the process would end.

use super::context::stop_if_overflowing;
use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

/// The signals that a guard page can raise, each with the action that it had before.
static SIGNALS: [(c_int, OnceLock<libc::sigaction>); 2] =
    [(libc::SIGSEGV, OnceLock::new()), (libc::SIGBUS, OnceLock::new())];

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The handler runs on the alternate stack that `std` gives each of its threads.
pub fn install_handler() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        for (signal, previous) in &SIGNALS {
            // SAFETY: all zeroes are a valid action, and the pointers are null or to locals.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(*signal, ptr::null(), &mut action);
                previous.get_or_init(|| action);
                action.sa_sigaction = handle as Handler as usize;
                // The handler of an overflow never returns, so it must not block its signal.
                action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
                libc::sigaction(*signal, &action, ptr::null_mut());
            }
        }
    });
}

/// Any other fault goes where it would have gone.
unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `info` to a handler with `SA_SIGINFO`.
    stop_if_overflowing(unsafe { (*info).si_addr() }.addr());
    let previous = SIGNALS[usize::from(signal != libc::SIGSEGV)].1.get();
    let Some(previous) = previous else { return };
    let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&previous.sa_sigaction);
    // SAFETY: the action was installed for this signal, and its flags give its function's type.
    unsafe {
        if is_function && previous.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<usize, Handler>(previous.sa_sigaction)(signal, info, context);
        } else {
            // The instruction runs again, and faults under that action.
            libc::sigaction(signal, previous, ptr::null_mut());
        }
    }
}
