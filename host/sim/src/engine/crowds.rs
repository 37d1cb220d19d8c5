//! Threads that have looked at a word in vain several times, and wait for no value that is known.
//!
//! If each change woke them all, a count or a queue of thousands would take quadratic time. So they
//! back off, as on a GPU. A change wakes the one that has waited longest, which in a queue is the
//! next. Whenever nothing else can run, twice as many are woken, until all have looked.

use crate::program::Slot;
use rustc_hash::FxHashMap;
use std::collections::BinaryHeap;

#[derive(Default)]
struct Crowd {
    /// Each under the complement of its place, so that the first comes out first.
    threads: BinaryHeap<(u64, Slot)>,
    /// How many to wake when nothing can run. It is 0 once all have seen the latest change.
    batch: usize,
}

impl Crowd {
    fn wake(&mut self, count: usize, wake: &mut dyn FnMut(Slot)) -> usize {
        let count = count.min(self.threads.len());
        std::iter::from_fn(|| self.threads.pop()).take(count).for_each(|(_, slot)| wake(slot));
        count
    }
}

#[derive(Default)]
pub struct Crowds {
    by_address: FxHashMap<usize, Crowd>,
    /// The addresses of those that have a batch.
    due: Vec<usize>,
    len: usize,
}

impl Crowds {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The lower its `place`, the sooner the thread is woken.
    pub fn join(&mut self, slot: Slot, address: usize, place: u64) {
        self.by_address.entry(address).or_default().threads.push((!place, slot));
        self.len += 1;
    }

    pub fn changed(&mut self, address: usize, wake: &mut dyn FnMut(Slot)) {
        let Some(crowd) = self.by_address.get_mut(&address) else { return };
        self.len -= crowd.wake(1, wake);
        if std::mem::replace(&mut crowd.batch, 2) == 0 {
            self.due.push(address);
        }
    }

    /// Wakes the next batch of each crowd that has one. Returns whether there was anyone in them.
    pub fn wake_more(&mut self, wake: &mut dyn FnMut(Slot)) -> bool {
        let before = self.len;
        self.due.retain(|address| {
            let crowd = self.by_address.get_mut(address).expect("a crowd that is due is kept");
            self.len -= crowd.wake(crowd.batch, wake);
            crowd.batch = if crowd.threads.is_empty() { 0 } else { 2 * crowd.batch };
            crowd.batch != 0
        });
        self.len < before
    }

    /// Removes every thread, in an order that addresses decide.
    pub fn drain(&mut self) -> impl Iterator<Item = Slot> {
        self.due.clear();
        self.len = 0;
        self.by_address.drain().flat_map(|(_, crowd)| crowd.threads).map(|(_, slot)| slot)
    }
}
