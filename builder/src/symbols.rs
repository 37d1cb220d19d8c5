//! Refuses a module in which a name of the user's is already taken, as the driver would.

use std::collections::HashSet;

use warpsync_module::names;
use warpsync_module::ptx::{ItemKind, Module};

use crate::Error;

/// `#[kernel]` refuses what it can. This sees exported functions and statics too, and names that
/// collide only in this module.
pub fn require_distinct(ptx: &str) -> Result<(), Error> {
    let module = Module::parse(ptx).map_err(Error::unreadable(ptx))?;
    let mut taken = HashSet::from(names::RESERVED_BY_PTX);
    // The host adds these as it loads a module.
    taken.extend([names::WATCH, names::STOP]);
    let definitions = module.items.iter().filter(|item| match &item.kind {
        ItemKind::Function(function) => function.opening.is_some(),
        _ => item.linkage != Some(".extern") || item.name() == Some(names::DYNAMIC_SHARED),
    });
    let mut names = definitions.filter_map(|item| item.name());
    names.find(|name| !taken.insert(name)).map_or(Ok(()), |name| Err(Error::NameTaken(name.into())))
}
