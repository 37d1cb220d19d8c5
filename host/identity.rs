//! Refuses PTX that was compiled from another program than the host's kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use warpsync_kernels::__private::Descriptor;
use warpsync_module::identity::Identities;

use crate::{Error, Result};

/// A text's marks, and the addresses of the descriptors that have been found to agree with them.
type Known = (Identities<'static>, BTreeSet<usize>);

/// A process reads each text once, and compares it with each kernel once.
pub(crate) fn require_same(text: &'static str, kernel: &'static Descriptor) -> Result<()> {
    static TEXTS: Mutex<BTreeMap<(usize, usize), Known>> = Mutex::new(BTreeMap::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let known = texts.entry((text.as_ptr().addr(), text.len()));
    let (identities, agreed) = known.or_insert_with(|| (Identities::of(text), BTreeSet::new()));
    let address = ptr::from_ref(kernel).addr();
    if !agreed.contains(&address) {
        if let Some(difference) = identities.difference(kernel.name, &kernel.identity) {
            return Err(Error::OtherProgram { kernel: kernel.name, difference });
        }
        agreed.insert(address);
    }
    Ok(())
}
