//! The barriers of a litmus test, which count threads where those of a GPU count warps.

use super::Thread;
use super::instruction::{Barrier, Instruction};
use crate::program::Atomic;
use crate::{Order, Scope, Until, ops};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A block, the barrier's first operand, and the value of its second.
type Name = (u32, i64, i64);

/// A count of arrivals, at an address that stays the same as its map grows.
type Count = Rc<Cell<u64>>;

#[derive(Default)]
pub struct Barriers {
    /// How often each thread has come to each barrier.
    rounds: RefCell<FxHashMap<(Name, u32), u32>>,
    /// The arrivals in each round.
    counts: RefCell<FxHashMap<(Name, u32), Count>>,
}

impl Barriers {
    /// Has the calling thread of `block` come to `barrier`. `None` if it can never go on.
    pub fn meet(
        &self,
        threads: &[Thread],
        block: u32,
        barrier: Barrier,
        [id, quorum]: [Option<i64>; 2],
    ) -> Option<()> {
        let calls = |thread: &Thread| -> Vec<Barrier> {
            let call = |instruction: &Instruction| match *instruction {
                Instruction::Barrier(other) if other.instance == barrier.instance => Some(other),
                _ => None,
            };
            thread.code.iter().filter_map(call).collect()
        };
        let members = || threads.iter().filter(|t| t.place.0 == block && !calls(t).is_empty());
        let id = id.unwrap_or(0);
        if members().flat_map(calls).any(|call| !call.waits || call.quorum.is_some()) {
            let quorum = quorum.map_or(Ok(members().count() as u32), u32::try_from).ok()?;
            self.count((block, barrier.instance, id), barrier.waits.then_some(quorum));
            return Some(());
        }
        // A block has at most 32 threads, so this is a warp barrier under a mask.
        let mask = members().map(|thread| 1 << thread.place.1).sum();
        let (same, present) =
            (ops::match_any(mask, barrier.instance as u64), ops::ballot(mask, true));
        // Threads that wait for one another at different barriers never go on.
        (same == present).then(|| ops::warp_barrier(ops::match_any(mask, id as u64)))
    }

    /// Arrives, and then waits until there have been `awaited` arrivals, if that is given.
    fn count(&self, name: Name, awaited: Option<u32>) {
        let thread = (name, ops::thread_index()[0]);
        let round = *self.rounds.borrow_mut().entry(thread).and_modify(|n| *n += 1).or_default();
        let word = self.counts.borrow_mut().entry((name, round)).or_default().as_ptr().cast();
        let add = |arrived| Some(arrived + 1);
        // SAFETY: the cell is an aligned word that never moves, and outlives the launch.
        unsafe {
            ops::computed(word, 8, Order::Release, Scope::Block, Atomic::Reduce, add);
            if let Some(value) = awaited {
                let value = value.min(i32::MAX as u32);
                ops::wait(word, 8, Order::Acquire, Scope::Block, Until::Reaches { value });
            }
        }
    }
}
