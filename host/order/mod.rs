//! Puts work on a stream after the safe work of other streams that it must follow, and frees memory
//! after its last use. The same code serves both back ends, so the checker sees a GPU's order.
//!
//! A device with one stream makes almost no events. With more, each piece of safe work ends in one.

mod block;
mod lane;
pub(crate) mod recording;

use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use self::block::{Access, Block, Kind};
use self::lane::{Lane, Lanes};
pub(crate) use crate::backend::lock;
use crate::backend::{Backend, Opened, Sink, Stream};
use crate::{Error, Result};

/// A number that no other device, stream or recording has. It is never 0.
fn unique() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(1);
    LAST.fetch_add(1, Ordering::Relaxed)
}

/// What tells one chain of work in a graph from any other.
pub(crate) type Capture = [u64; 2];

/// What the streams of one device have in common.
pub(crate) struct Shared {
    pub id: u64,
    has_several: AtomicBool,
    /// Held while work claims its memory, so that it waits only for work that claimed earlier.
    claiming: Mutex<()>,
    lanes: Mutex<Lanes>,
    /// Stands for all borrowed memory.
    pub borrowed: Arc<Block>,
    /// Pinned memory for small results, which no call is using.
    pub pages: Mutex<Vec<Arc<Block>>>,
    /// What the operations keep between calls. Only they know its type.
    pub cache: OnceLock<Box<dyn Any + Send + Sync>>,
    pub backend: Arc<dyn Backend>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.backend.finish(&Vec::from_iter(lock(&self.lanes).ends()));
    }
}

/// One stream, for as long as a user can put work on it.
pub(crate) struct Handle {
    /// Launches on one stream run one at a time, so one word serves every `SyncGrid`.
    grid_barrier: OnceLock<Arc<Block>>,
    lane: Arc<Lane>,
    pub shared: Arc<Shared>,
}

impl Handle {
    pub fn first((backend, stream): Opened) -> Self {
        let (has_several, claiming, lanes, pages, cache) = Default::default();
        let (id, borrowed) = (unique(), Arc::new(Block::borrowed()));
        Self::new(
            Arc::new(Shared { id, has_several, claiming, lanes, borrowed, pages, cache, backend }),
            stream,
        )
    }

    fn new(shared: Arc<Shared>, stream: Box<dyn Stream>) -> Self {
        let lane = Arc::new(Lane::new(unique(), stream));
        lock(&shared.lanes).add(&lane);
        Self { grid_barrier: OnceLock::new(), lane, shared }
    }

    /// Another stream of the same device.
    pub fn beside(&self, make: impl FnOnce() -> Result<Box<dyn Stream>>) -> Result<Self> {
        if !self.has_several() {
            let is_captured = self.stream().capture()?.is_some();
            let mut turn = self.lane.turn();
            if turn.is_awaited() && is_captured {
                return Err(Error::Captured { work: "making a device's second stream" });
            } else if turn.is_awaited() {
                turn.mark()?;
            }
            self.shared.has_several.store(true, Ordering::Release);
        }
        Ok(Self::new(self.shared.clone(), make()?))
    }

    pub fn stream(&self) -> &dyn Stream {
        &*self.lane.stream
    }

    fn has_several(&self) -> bool {
        self.shared.has_several.load(Ordering::Acquire)
    }

    /// The graph that work now goes into, if any.
    pub fn capture(&self) -> Result<Option<Capture>> {
        match recording::of(self.shared.id) {
            Some(recording) => Ok(Some([0, recording.id])),
            None => Ok(self.stream().capture()?.map(|id| [id + 1, self.stream().key()])),
        }
    }

    pub fn refuse_capture(&self, work: &'static str) -> Result<()> {
        self.capture()?.map_or(Ok(()), |_| Err(Error::Captured { work }))
    }

    /// In a capture, the memory is ready at once, and the graph has no part in making it.
    pub fn allocate(&self, bytes: u128, zeroed: bool) -> Result<Arc<Block>> {
        let backend = &self.shared.backend;
        backend.tidy();
        if self.capture()?.is_some() {
            return Ok(Arc::new(Block::ready(
                backend.allocate(bytes, zeroed, None)?,
                bytes,
                false,
            )));
        }
        let mut turn = self.lane.turn();
        let allocation = backend.allocate(bytes, zeroed, Some(self.stream()))?;
        let block = Arc::new(Block::born(allocation, bytes, &self.lane, turn.birth()));
        let marked = if self.has_several() { turn.mark() } else { Ok(()) };
        // To drop the block takes a turn.
        drop(turn);
        marked.map(|()| block)
    }

    pub fn pin(&self, bytes: u128) -> Result<Arc<Block>> {
        Ok(Arc::new(Block::ready(self.shared.backend.pin(bytes)?, bytes, true)))
    }

    /// A graph may be replayed on any stream, so each launch in one has its own.
    pub fn grid_barrier(&self) -> Result<Arc<Block>> {
        if self.capture()?.is_some() {
            return self.allocate(4, true);
        }
        let word = self.grid_barrier.get().cloned().map_or_else(|| self.allocate(4, true), Ok)?;
        Ok(self.grid_barrier.get_or_init(|| word).clone())
    }

    /// Has `work` put its launches and copies side by side on the stream, or in the graph. They use
    /// no memory of the device's but that of `accesses`. If it `drains` the stream, that names it.
    ///
    /// `work` must not drop a block.
    #[inline]
    pub fn submit<'a, T>(
        &self,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        drains: Option<&'static str>,
        work: impl FnOnce(&dyn Sink) -> Result<T>,
    ) -> Result<T> {
        let refuse = || drains.map_or(Ok(()), |work| Err(Error::Captured { work }));
        if let Some(recording) = recording::of(self.shared.id) {
            refuse()?;
            recording.keep(accesses);
            return work(&*recording.recorder);
        }
        if self.stream().capture()?.is_some() {
            refuse()?;
            let blocks = Vec::from_iter(accesses.map(|access| access.block.clone()));
            self.stream().keep(Arc::new((blocks, self.shared.clone())))?;
            return work(self.stream());
        }

        let (mut turn, mut is_ordered, mut is_pinned) = (self.lane.turn(), false, false);
        for Access { block, kind, .. } in accesses.clone() {
            block.admit(&self.lane)?;
            (is_ordered, is_pinned) =
                (is_ordered || kind != Kind::Unordered, is_pinned || block.is_pinned);
        }
        if !is_ordered {
            turn.before_launch()?;
            return work(self.stream());
        }
        let (has_several, mut earlier) = (self.has_several(), Vec::new());
        // The host waits for pinned memory by its marks.
        let point = turn.safe_work(has_several || is_pinned);
        let claiming = has_several.then(|| lock(&self.shared.claiming));
        accesses.for_each(|access| access.claim(&point, &mut earlier));
        drop(claiming);
        earlier.iter().try_for_each(|point| self.lane.follow(point))?;
        let result = work(self.stream())?;
        turn.end(drains.is_some()).map(|()| result)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        drop(self.grid_barrier.take());
        if !self.lane.retire() {
            // Its earlier work cannot be marked during a capture. The graph outlasts that.
            let (lane, shared) = (self.lane.clone(), self.shared.clone());
            self.lane.postpone(Self { grid_barrier: OnceLock::new(), lane, shared });
        }
    }
}
