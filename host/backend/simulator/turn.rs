//! The state of a simulator, which one launch, copy or wait has at a time.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use warpsync_module::names::LEFT_A_COLLECTIVE;
use warpsync_sim::streams::Streams;
use warpsync_sim::{Fault, Options, Report};

use super::interpreter::Modules;
use crate::{Error, KernelFault, Result};

thread_local! {
    /// Set during a launch, when a guard may be lending a `&mut` into any buffer.
    static RUNNING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Core {
    pub options: Options,
    pub interprets: bool,
    state: Mutex<State>,
}

pub(super) struct State {
    pub streams: Streams,
    pub modules: Modules,
}

/// The right to touch a device's memory.
pub(super) struct Turn<'a>(MutexGuard<'a, State>);

impl Core {
    /// With stream 0.
    pub fn new(options: Options, interprets: bool) -> Self {
        let mut state =
            State { streams: Streams::new(options.clone()), modules: Modules::default() };
        state.streams.open();
        Self { options, interprets, state: state.into() }
    }

    /// Waits for other threads.
    pub fn turn(&self) -> Result<Turn<'_>> {
        require_outside_launch()?;
        RUNNING.set(true);
        Ok(Turn(self.state.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

/// This thread's own launch could never end while it waited for a turn.
pub(super) fn require_outside_launch() -> Result<()> {
    if RUNNING.get() { Err(Error::Busy) } else { Ok(()) }
}

impl Deref for Turn<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

impl DerefMut for Turn<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.0
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        RUNNING.set(false);
    }
}

/// Gives the faults that a GPU can report too the error that a GPU gives them. A thread that has left
/// a collective stays the checker's finding, since a GPU does not always look.
pub(super) fn error_of(report: Box<Report>) -> Error {
    let at = |file: &str, line: &u32, block: &[u32; 3], thread: &[u32; 3]| {
        let report = Some(Report::clone(&report));
        Box::new(KernelFault {
            file: file.into(),
            line: *line,
            block: *block,
            thread: *thread,
            report,
        })
    };
    let shared = report.faults.iter().find_map(|fault| match fault {
        Fault::Panic { message, file, line, block, thread, .. } if message != LEFT_A_COLLECTIVE => {
            Some(Error::Panic { message: message.clone(), at: at(file, line, block, thread) })
        }
        Fault::OutOfBounds { index, len, file, line, block, thread, .. } => {
            Some(Error::OutOfBounds { index: *index, len: *len, at: at(file, line, block, thread) })
        }
        Fault::OutOfHostMemory { requested, .. } => {
            Some(Error::OutOfHostMemory { requested: (*requested).into() })
        }
        _ => None,
    });
    shared.unwrap_or(Error::Check(report))
}
