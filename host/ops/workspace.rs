//! The device memory that the operations keep between calls.

use std::sync::{Arc, Mutex, Weak};

use warpsync_shipped::ops::sort::ZEROED_WORDS;

use super::refusals::{Doubts, REFUSAL_BYTES};
use crate::order::{Block, Capture, lock};
use crate::{Device, Result};

/// A look-back's state must be zeroed before it has served 2^31 launches.
const MOST_LAUNCHES: u32 = 1 << 30;
/// Enough for 2^20 elements and more of a reduction or a scan, so that small calls never reallocate.
const FEWEST_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Cache {
    /// Those that no call is using, each with the key of its last stream.
    spare: Mutex<Vec<(u64, Workspace)>>,
    /// Those of the graphs, which keep them alive, each under its capture.
    captured: Mutex<Vec<(Capture, [Weak<Block>; 4])>>,
    pub doubts: Doubts,
}

/// Every call leaves this ready for the next, and two calls on it never overlap.
pub(super) struct Workspace {
    launches: u32,
    pub chain: Arc<Block>,
    /// Counters that are zero between calls.
    pub zeroed: Arc<Block>,
    /// Memory whose contents last for one call.
    pub spare: Arc<Block>,
    /// Where kernels leave their first refusal. The calls are ordered by this one.
    pub refusal: Arc<Block>,
    pub capture: Option<Capture>,
    /// The simulator's failures so far. One may have left it half-used.
    failures: u64,
}

impl Workspace {
    pub fn blocks(&self) -> [&Arc<Block>; 4] {
        [&self.chain, &self.zeroed, &self.spare, &self.refusal]
    }
}

impl Device {
    /// Frees the workspaces that the operations keep between calls, once they have ended.
    ///
    /// Each stream that is busy has one, which grows to suit its largest call. After a sort, that is
    /// about as large as what was sorted. A graph keeps its own.
    pub fn free_workspace(&self) {
        let all = std::mem::take(&mut *lock(&self.cache().spare));
        drop(all);
    }

    pub(super) fn cache(&self) -> &Cache {
        let cache = self.handle.shared.cache.get_or_init(|| Box::new(Cache::default()));
        cache.downcast_ref().expect("nothing else is kept there")
    }

    /// One with at least this many bytes of `chain` and of `spare`. Give it back if all goes well.
    pub(super) fn take_workspace(
        &self,
        chain_bytes: usize,
        spare_bytes: usize,
    ) -> Result<Workspace> {
        let (capture, failures) = (self.handle.capture()?, self.backend().failures());
        let (launches, [chain, zeroed, spare, refusal]) = match capture {
            Some(capture) => (0, self.workspace_of(capture)),
            None => match self
                .idle_workspace()
                .filter(|it| it.launches < MOST_LAUNCHES && it.failures == failures)
            {
                Some(old) => {
                    (old.launches + 1, [old.chain, old.zeroed, old.spare, old.refusal].map(Some))
                }
                None => Default::default(),
            },
        };
        let make = |bytes: usize, is_zeroed| self.handle.allocate(bytes as u128, is_zeroed);
        // The old one if it is long enough, and else a new one with an eighth to spare.
        let at_least = |old: Option<Arc<Block>>, bytes: usize, is_zeroed| {
            let roomy = bytes.saturating_add(bytes / 8).max(FEWEST_BYTES);
            let new = || make(roomy, is_zeroed).or_else(|_| make(bytes, is_zeroed));
            old.filter(|old| old.bytes >= bytes).map_or_else(new, Ok)
        };
        Ok(Workspace {
            launches,
            chain: at_least(chain, chain_bytes, true)?,
            zeroed: zeroed.map_or_else(|| make(4 * ZEROED_WORDS, true), Ok)?,
            spare: at_least(spare, spare_bytes, false)?,
            refusal: refusal.map_or_else(|| make(REFUSAL_BYTES, true), Ok)?,
            capture,
            failures,
        })
    }

    pub(super) fn give_back(&self, space: Workspace) {
        match space.capture {
            None => lock(&self.cache().spare).push((self.handle.stream().key(), space)),
            Some(capture) => {
                let mut captured = lock(&self.cache().captured);
                captured.retain(|(other, [.., refusal])| {
                    *other != capture && refusal.strong_count() > 0
                });
                captured.push((capture, space.blocks().map(Arc::downgrade)));
            }
        }
    }

    /// This stream's own, or else one whose work has ended.
    fn idle_workspace(&self) -> Option<Workspace> {
        let (mut spare, key) = (lock(&self.cache().spare), self.handle.stream().key());
        let own = spare.iter().rposition(|(stream, _)| *stream == key);
        let index = own.or_else(|| spare.iter().position(|(_, space)| space.refusal.is_idle()))?;
        Some(spare.swap_remove(index).1)
    }

    fn workspace_of(&self, capture: Capture) -> [Option<Arc<Block>>; 4] {
        let captured = lock(&self.cache().captured);
        let found = captured.iter().find(|(other, _)| *other == capture);
        found.map(|(_, blocks)| blocks.each_ref().map(Weak::upgrade)).unwrap_or_default()
    }
}
