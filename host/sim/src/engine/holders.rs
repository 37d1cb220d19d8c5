//! Who holds each of the library's locks, for reports.

use super::grid::Who;
use crate::program::{Origin, Slot};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Holder {
    pub who: Who,
    pub slot: Slot,
    /// Where it took the lock.
    pub site: Origin,
}

pub struct Holders {
    by_address: FxHashMap<usize, Vec<Holder>>,
    /// By slot, the addresses that the thread has taken and not freed itself.
    taken: Vec<Vec<usize>>,
}

impl Holders {
    pub fn new(slots: Slot) -> Holders {
        Holders { by_address: FxHashMap::default(), taken: vec![Vec::new(); slots as usize] }
    }

    /// `held` is whether `by` takes the lock or frees it. It may free it for another thread.
    pub fn note(&mut self, address: usize, by: Holder, held: bool) {
        let holders = self.by_address.entry(address).or_default();
        if held {
            holders.push(by);
            return self.taken[by.slot as usize].push(address);
        }
        if !holders.is_empty() {
            let index = holders.iter().position(|holder| holder.who == by.who).unwrap_or(0);
            let taken = &mut self.taken[holders.swap_remove(index).slot as usize];
            taken.iter().rposition(|&at| at == address).map(|index| taken.swap_remove(index));
        }
        if holders.is_empty() {
            self.by_address.remove(&address);
        }
    }

    pub fn of(&self, address: usize) -> &[Holder] {
        self.by_address.get(&address).map_or(&[], Vec::as_slice)
    }

    /// The address of a lock that the thread in `slot` holds as it exits, if there is one.
    #[inline]
    pub fn exit(&mut self, slot: Slot) -> Option<usize> {
        self.taken[slot as usize].drain(..).next()
    }
}
