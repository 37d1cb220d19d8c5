//! The device memory that the one-call operations keep between calls.

use std::sync::{Arc, Mutex, PoisonError};

use warpsync_kernels::collective::look_back_state;

use super::Number;
use crate::{Buffer, Device, Result, Slice};

/// A look-back's state must be zeroed before it has served 2^31 launches.
const MOST_LAUNCHES: u32 = 1 << 30;

/// Enough for 2^20 elements and more, so that small calls never reallocate.
const FEWEST_BLOCKS: usize = 1024;

/// A graph could be replayed after the workspace that it names has been freed, or while it is in use.
const OPERATION: &str = "a one-call operation";

#[derive(Default)]
struct Cache {
    workspaces: Spares<Workspace>,
    results: Spares<Buffer<u64>>,
}

/// A call takes one for itself, so there are as many as there were threads calling at once.
type Spares<T> = Mutex<Vec<T>>;

fn take<T>(spares: &Spares<T>) -> Option<T> {
    spares.lock().unwrap_or_else(PoisonError::into_inner).pop()
}

fn give_back<T>(spares: &Spares<T>, spare: T) {
    spares.lock().unwrap_or_else(PoisonError::into_inner).push(spare);
}

/// Every launch leaves this ready for the next, and launches on one stream never overlap.
pub(super) struct Workspace {
    blocks: usize,
    launches: u32,
    pub look_back: Buffer<u64>,
    pub partials: Buffer<u64>,
    pub arrivals: Buffer<u32>,
}

impl Device {
    /// Lends the workspace to a launch of up to `blocks`.
    pub(super) fn with_workspace(
        &self,
        blocks: usize,
        launch: impl FnOnce(&Workspace) -> Result<()>,
    ) -> Result<()> {
        self.backend.refuse_capture(OPERATION)?;
        let fits = |space: &Workspace| space.blocks >= blocks && space.launches < MOST_LAUNCHES;
        let mut space = match take(&self.cache().workspaces).filter(fits) {
            Some(space) => space,
            None => {
                let (owner, blocks) =
                    (self.uncached(), blocks.max(FEWEST_BLOCKS).next_power_of_two());
                Workspace {
                    blocks,
                    launches: 0,
                    look_back: owner.zeroed(look_back_state::<u64>(blocks))?,
                    partials: owner.unwritten(blocks)?,
                    arrivals: owner.zeroed(1)?,
                }
            }
        };
        space.launches += 1;
        // A launch that failed may have left it half-used, so it is then dropped.
        launch(&space)?;
        give_back(&self.cache().workspaces, space);
        Ok(())
    }

    /// Has `launch` write one number to device memory, waits, and returns the number.
    pub(super) fn fetch<T: Number>(
        &self,
        launch: impl FnOnce(Slice<T>) -> Result<()>,
    ) -> Result<T> {
        self.backend.refuse_capture(OPERATION)?;
        let word = take(&self.cache().results).map_or_else(|| self.uncached().unwritten(1), Ok)?;
        let result = word.as_slice().narrowed();
        let value = launch(result).and_then(|()| Ok(result.to_vec()?[0]));
        give_back(&self.cache().results, word);
        value
    }

    fn cache(&self) -> &Cache {
        let cache = self.cache.get_or_init(|| Box::<Cache>::default());
        cache.downcast_ref().expect("nothing else is kept there")
    }

    /// A handle for cached buffers to hold. One that shared the cache would keep it alive for ever.
    fn uncached(&self) -> Self {
        Self { cache: Arc::default(), ..self.clone() }
    }
}
