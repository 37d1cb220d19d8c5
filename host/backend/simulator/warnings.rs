//! Shows the simulator's warnings, each once in a process.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use warpsync_sim::{Fault, Report};

/// Under another seed a warning may name other threads, so its kernel and line tell it apart.
pub(super) fn of_launch(kernel: &str, warning: &Fault) {
    let identity = match warning {
        Fault::ExitedBeforeBarrier { source, .. } => format!("barrier {source:?}"),
        Fault::ExitedHoldingLock { by, .. } => format!("lock {:?}", by.source),
        other => other.to_string(),
    };
    show(format!("{kernel} {identity}"), &format_args!("{warning}\n\nin kernel `{kernel}`"));
}

/// For a copy to the host of `len` elements, of which nothing has written the one at `index`.
/// `user` is the last kernel that had the buffer, and its parameter.
pub(super) fn of_download(index: usize, len: usize, user: Option<[&str; 2]>) {
    let buffer = user.map_or("no kernel has had the buffer".to_owned(), |[kernel, parameter]| {
        format!("the buffer was last `{parameter}` of kernel `{kernel}`")
    });
    let text = format_args!(
        "copy to the host of memory that nothing has written\n  \
         = note: the first such element is number {index} of the {len} copied\n  \
         = note: {buffer}\n  \
         = help: each device gives other bytes there: copy only the `slice` that was written, or \
         make the buffer with `zeroed`"
    );
    show(buffer.clone(), &text);
}

/// For a failure that was found when its device was dropped.
pub(super) fn of_unawaited(report: &Report) {
    let text = format_args!("work that nothing waited for has failed\n\n{report}");
    show(format!("unawaited {}", report.kernel), &text);
}

fn show(identity: String, text: &dyn Display) {
    static SHOWN: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !shown.contains(&identity) {
        shown.push(identity);
        // The test harness would keep what `eprintln!` writes from a test that passes.
        _ = io::stderr().write_all(format!("\nwarning: {text}\n\n").as_bytes());
    }
}
