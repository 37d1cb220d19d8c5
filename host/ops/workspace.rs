//! The device memory that the operations keep between calls.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warpsync_kernels::__private::ops::{MOST_BYTES, Refusal};
use warpsync_kernels::{Element, Plain};
use warpsync_shipped::ops::sort::ZEROED_WORDS;

use crate::device::Kept;
use crate::{Buffer, Device, Error, Result, Slice};

/// A look-back's state must be zeroed before it has served 2^31 launches.
const MOST_LAUNCHES: u32 = 1 << 30;
/// Enough for 2^20 elements and more of a reduction or a scan, so that small calls never reallocate.
const FEWEST_BYTES: usize = 16 << 10;

/// A graph could be replayed after the workspace that it names has been freed, or while it is in use.
const OPERATION: &str = "a one-call operation";

pub(super) struct Cache {
    workspaces: Spares<Workspace>,
    results: Spares<Buffer<u8>>,
    /// Where kernels leave the first [`Refusal`], and whether one that can has run since the last look.
    pub refusal: Buffer<u64>,
    pub may_have_refusal: AtomicBool,
}

/// A call takes one for itself, so there are as many as there were threads calling at once.
type Spares<T> = Mutex<Vec<T>>;

fn lock<T>(spares: &Spares<T>) -> MutexGuard<'_, Vec<T>> {
    spares.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Kept for Cache {
    fn refusal(&self) -> Result<()> {
        if !self.may_have_refusal.swap(false, Relaxed) {
            return Ok(());
        }
        let mut words = [0; 4];
        self.refusal
            .copy_to(&mut words)
            .inspect_err(|_| self.may_have_refusal.store(true, Relaxed))?;
        let error = match words {
            [0, ..] => return Ok(()),
            [why, count, len, _] if why == Refusal::Count as u64 => {
                Error::CountTooLarge { count, len }
            }
            [_, segment, start, end] => Error::InvalidSegment { segment, start, end },
        };
        self.refusal.clear().and(Err(error))
    }
}

/// Every call leaves this ready for the next, and launches on one stream never overlap.
pub(super) struct Workspace {
    launches: u32,
    pub chain: Buffer<u64>,
    /// Counters that are zero between calls.
    pub zeroed: Buffer<u32>,
    /// Memory whose contents last for one call.
    pub spare: Buffer<u8>,
}

/// `old` if it is long enough, and else a new buffer with an eighth to spare.
fn at_least<T: Element>(
    old: Option<Buffer<T>>,
    len: usize,
    make: impl Fn(usize) -> Result<Buffer<T>>,
) -> Result<Buffer<T>> {
    let roomy = len.saturating_add(len / 8).max(FEWEST_BYTES / size_of::<T>());
    old.filter(|old| old.len() >= len).map_or_else(|| make(roomy).or_else(|_| make(len)), Ok)
}

impl Device {
    /// Frees the workspace that the operations keep between calls, once they have ended.
    ///
    /// The device sizes it for each call, and keeps the largest. After a sort, that is about as
    /// large as what was sorted.
    pub fn free_workspace(&self) {
        if let Some(cache) = self.existing_cache() {
            lock(&cache.workspaces).clear();
        }
    }

    /// Lends a workspace with at least this many words of `chain`, and bytes of `spare`.
    pub(super) fn with_workspace(
        &self,
        chain_words: usize,
        spare_bytes: usize,
        launch: impl FnOnce(&Cache, &Workspace) -> Result<()>,
    ) -> Result<()> {
        let (cache, owner) = (self.cache()?, || self.uncached());
        let old = lock(&cache.workspaces).pop().filter(|space| space.launches < MOST_LAUNCHES);
        let (launches, chain, zeroed, spare) = match old {
            Some(old) => (old.launches + 1, Some(old.chain), old.zeroed, Some(old.spare)),
            None => (1, None, owner().zeroed(ZEROED_WORDS)?, None),
        };
        let chain = at_least(chain, chain_words, |len| owner().zeroed(len))?;
        let spare = at_least(spare, spare_bytes, |len| owner().unwritten(len))?;
        let space = Workspace { launches, chain, zeroed, spare };
        // A launch that failed may have left it half-used, so it is then dropped.
        launch(cache, &space)?;
        lock(&cache.workspaces).push(space);
        Ok(())
    }

    /// Has `launch` write one element to device memory, waits, and returns the element.
    pub(super) fn fetch<T: Plain>(&self, launch: impl FnOnce(Slice<T>) -> Result<()>) -> Result<T> {
        let cache = self.cache()?;
        let spare = lock(&cache.results).pop();
        let bytes = spare.map_or_else(|| self.uncached().unwritten(MOST_BYTES), Ok)?;
        let result = bytes.as_slice().cast().slice(..1)?;
        let value = launch(result).and_then(|()| cache.refusal()).and_then(|()| result.read(0));
        lock(&cache.results).push(bytes);
        value
    }

    fn existing_cache(&self) -> Option<&Cache> {
        self.cache.get().and_then(|cache| (&**cache as &dyn Any).downcast_ref())
    }

    fn cache(&self) -> Result<&Cache> {
        self.backend.refuse_capture(OPERATION)?;
        if self.cache.get().is_none() {
            let (workspaces, results, may_have_refusal) = Default::default();
            let refusal = self.uncached().zeroed(4)?;
            self.cache
                .get_or_init(|| Box::new(Cache { workspaces, results, refusal, may_have_refusal }));
        }
        Ok(self.existing_cache().expect("nothing else is kept there"))
    }

    /// A handle for cached buffers to hold. One that shared the cache would keep it alive for ever.
    fn uncached(&self) -> Self {
        Self { cache: Arc::default(), ..self.clone() }
    }
}
