//! The graph that a thread is recording. Other threads' work goes to the streams as ever.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::block::{Access, Block, Kind};
use crate::backend::Recorder;
use crate::{Error, Result};

/// An access that keeps its memory alive.
pub(crate) type Kept = (Arc<Block>, Range<u64>, Kind);

pub(crate) struct Recording {
    pub id: u64,
    device: u64,
    /// That of each replay.
    pub time_limit: Option<Duration>,
    pub recorder: Box<dyn Recorder>,
    accesses: RefCell<Vec<Kept>>,
    /// Where its operations may leave a refusal.
    pub doubts: RefCell<Vec<Arc<Block>>>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Recording>>> = const { RefCell::new(None) };
}

/// This thread's recording, if it is for that device.
#[inline]
pub(crate) fn of(device: u64) -> Option<Rc<Recording>> {
    CURRENT.try_with(|it| it.borrow().clone()).ok()?.filter(|it| it.device == device)
}

/// Records what `work` asks of a device.
pub(crate) fn of_work(
    shared: &super::Shared,
    time_limit: Option<Duration>,
    work: impl FnOnce() -> Result<()>,
) -> Result<Rc<Recording>> {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            CURRENT.take();
        }
    }

    if CURRENT.with_borrow(Option::is_some) {
        return Err(Error::Captured { work: "recording another graph" });
    }
    let (id, recorder, (accesses, doubts)) =
        (super::unique(), shared.backend.recorder(), Default::default());
    let recording =
        Rc::new(Recording { id, device: shared.id, time_limit, recorder, accesses, doubts });
    CURRENT.set(Some(recording.clone()));
    let _end = End;
    work().map(|()| recording)
}

impl Recording {
    pub(super) fn keep<'a>(&self, accesses: impl Iterator<Item = Access<'a>>) {
        self.accesses.borrow_mut().extend(accesses.map(|Access { block, addresses, kind }| {
            (block.clone(), if kind == Kind::Unordered { 0..0 } else { addresses }, kind)
        }));
    }

    /// Each of them once.
    pub fn accesses(&self) -> Vec<Kept> {
        let key = |(block, addresses, kind): &Kept| {
            (addresses.start, addresses.end, *kind, Arc::as_ptr(block))
        };
        let mut accesses = self.accesses.take();
        accesses.sort_by_key(key);
        accesses.dedup_by_key(|access| key(access));
        accesses
    }
}
