//! Keeps the panics of kernels, and of tests that are being shrunk, off stderr.

use super::context::{Context, context, on_simulated_thread};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Runs `f`, catching a panic without printing it.
pub fn quietly<R>(f: impl FnOnce() -> R) -> std::thread::Result<R> {
    install_hook();
    let outer = QUIET.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    QUIET.set(outer);
    result
}

/// From now on, a kernel's panic is noted in its launch.
pub fn install_hook() {
    static INSTALL: Once = Once::new();
    if std::thread::panicking() || cfg!(not(panic = "unwind")) {
        return;
    }
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !on_simulated_thread() {
                return if QUIET.get() {
                } else {
                    previous(info)
                };
            }
            let (file, line) = info.location().map_or(("", 0), |at| (at.file(), at.line()));
            let message = info.payload_as_str().unwrap_or("the kernel panicked");
            context(|Context { common, .. }| {
                let earlier = common.panic.replace(Some((message.into(), file.into(), line)));
                // A destructor that panics ends the process, which should not happen in silence.
                if let Some((message, file, line)) = earlier {
                    eprintln!("a kernel panicked at {file}:{line}: {message}");
                }
                // On a host thread that was unwinding already, `call` has no other way to know.
                common.ended.update(|ended| ended || common.host_panicking);
            });
        }));
    });
}
