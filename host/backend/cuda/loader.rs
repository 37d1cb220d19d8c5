//! Loads each kernel's PTX once, and only as much of its module as the kernel needs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use cust::sys::CUstream;
use warpsync_module::manifest::Compiler;
use warpsync_module::names::{STOP, WATCH};
use warpsync_module::ptx::{self, Units};
use warpsync_module::watch::Watched;

use super::driver::Status;
use super::module::Module;
use super::session::{Aside, Session};
use super::waits::Waits;
use crate::backend::Plan;
use crate::{Error, Result};

/// A loaded part of a module.
#[derive(Clone)]
pub(super) struct Unit {
    pub module: Module,
    pub waits: Option<Waits>,
}

/// What the driver is given, and how it compiles that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// The address and length of the text, which is static.
    text: (usize, usize),
    /// `None` for a unit of several kernels.
    kernel: Option<&'static str>,
    is_watched: bool,
    is_optimized: bool,
}

pub(super) struct Loader {
    /// `None` for a text that the builder did not make, which is loaded whole.
    texts: HashMap<(usize, usize), Option<Units<'static>>>,
    /// The unit that serves each launch.
    keys: HashMap<Key, Key>,
    units: HashMap<Key, Unit>,
    session: Arc<Session>,
}

// SAFETY: the driver lets any thread use its handles.
unsafe impl Send for Loader {}

fn unreadable(error: ptx::Error) -> Error {
    Error::Driver { action: "load the PTX", cause: error.to_string() }
}

impl Loader {
    pub fn new(session: &Arc<Session>) -> Self {
        let (texts, keys, units) = Default::default();
        Self { texts, keys, units, session: session.clone() }
    }

    /// For a launch on this stream.
    pub fn unit(&mut self, text: &'static str, plan: &Plan, stream: CUstream) -> Result<Unit> {
        let name = plan.descriptor.name;
        let wanted = Key {
            text: (text.as_ptr().addr(), text.len()),
            kernel: Some(name),
            is_watched: plan.time_limit.is_some(),
            is_optimized: plan.is_optimized,
        };
        if let Some(unit) = self.keys.get(&wanted).and_then(|key| self.units.get(key)) {
            return Ok(unit.clone());
        }
        let units = match self.texts.entry(wanted.text) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let module = Compiler::of(text).map(|_| ptx::Module::parse(text)).transpose();
                place.insert(module.map_err(unreadable)?.map(Units::new))
            }
        };
        let key = match units {
            None => Key { kernel: None, is_watched: false, ..wanted },
            Some(units) if !units.has_kernel(name) => return Err(Error::KernelNotFound { name }),
            // One copy of each `static` serves the launches with a limit and those without.
            Some(units) if units.shares(name) => Key { kernel: None, is_watched: true, ..wanted },
            Some(_) => wanted,
        };
        self.keys.insert(wanted, key);
        Ok(match self.units.entry(key) {
            Entry::Occupied(loaded) => loaded.get().clone(),
            Entry::Vacant(place) => {
                let part = units.as_ref().map(|units| units.text(name));
                place
                    .insert(load(&self.session, part.as_deref().unwrap_or(text), key, stream)?)
                    .clone()
            }
        })
    }
}

fn load(session: &Session, text: &str, key: Key, stream: CUstream) -> Result<Unit> {
    let watched = key.is_watched.then(|| Watched::new(text)).transpose().map_err(unreadable)?;
    let text = watched.as_ref().map_or(text, |watched| &watched.text);
    let _current = session.enter_settled()?;
    let module = Module::load(session, text, key.is_optimized)?;
    let prepare = || {
        module.reserve_stack(session, Some(text), stream)?;
        // The module must be ready for every stream.
        let now = session.aside(Aside::Now).map_err(session.card.failed("make a stream"))?;
        if module.connect(session, Some(text), now)? {
            // SAFETY: the session keeps the stream.
            unsafe { session.synchronize(now) }?;
        }
        let Some(Watched { lines, .. }) = &watched else { return Ok(None) };
        // All of this is done now, since the driver would block while a launch hangs.
        let (stop, failed) =
            (module.kernel(session, STOP, 0)?, session.card.failed("watch the waits"));
        let (table, _) =
            module.variable(WATCH).and_then(|it| it.ok_or(Status::NOT_FOUND)).map_err(&failed)?;
        let urgent = session.aside(Aside::Urgent).map_err(&failed)?;
        Ok(Some(Waits { card: session.card, table, lines: lines[..].into(), stop, urgent }))
    };
    // SAFETY: nothing else has the module.
    let waits = prepare().inspect_err(|_| session.free_settled(|| unsafe { module.unload() }))?;
    Ok(Unit { module, waits })
}

impl Drop for Loader {
    fn drop(&mut self) {
        for unit in self.units.values() {
            // SAFETY: the module is ours, and its launches have ended.
            self.session.free_settled(|| unsafe { unit.module.unload() });
        }
    }
}
