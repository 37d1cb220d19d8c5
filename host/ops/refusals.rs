//! What kernels found wrong with a count or with offsets, which the next call that waits reports.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use warpsync_kernels::__private::ops::Refusal;

use crate::order::{Block, lock, recording};
use crate::{Device, Error, Result, Slice};

pub(super) const REFUSAL_BYTES: usize = 32;

/// Where a kernel may have left a [`Refusal`].
#[derive(Default)]
pub(super) struct Doubts {
    are_any: AtomicBool,
    places: Mutex<Places>,
}

#[derive(Default)]
struct Places {
    /// Those that the host has not looked at since.
    fresh: Vec<Arc<Block>>,
    /// Those of the caller's graphs, whose replays it does not hear of.
    lasting: Vec<Weak<Block>>,
}

impl Device {
    /// Notes that work which may refuse its input has been enqueued, or `is_captured`.
    pub(crate) fn doubt(&self, words: &Arc<Block>, is_captured: bool) {
        let add = |list: &mut Vec<Arc<Block>>| {
            if !list.iter().any(|it| Arc::ptr_eq(it, words)) {
                list.push(words.clone());
            }
        };
        if let Some(recording) = recording::of(self.id) {
            return add(&mut recording.doubts.borrow_mut());
        }
        let Doubts { are_any, places } = &self.cache().doubts;
        let Places { fresh, lasting } = &mut *lock(places);
        if !is_captured {
            add(fresh);
        } else if !lasting.iter().any(|it| it.as_ptr() == Arc::as_ptr(words)) {
            lasting.push(Arc::downgrade(words));
        }
        are_any.store(true, Ordering::Relaxed);
    }

    /// For each call that waits, before it gives the host anything. It gives each refusal once.
    pub(crate) fn refusal(&self) -> Result<()> {
        let Doubts { are_any, places } = &self.cache().doubts;
        if !are_any.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut left = {
            let Places { fresh, lasting } = &mut *lock(places);
            lasting.retain(|words| words.strong_count() > 0);
            are_any.store(!lasting.is_empty(), Ordering::Relaxed);
            Vec::from_iter(lasting.iter().filter_map(Weak::upgrade).chain(fresh.drain(..).rev()))
        };
        while let Some(words) = left.pop() {
            let found = self.refusal_in(&words).inspect_err(|_| left.push(words));
            if let Err(error) | Ok(Some(error)) = found {
                lock(places).fresh.extend(left);
                are_any.store(true, Ordering::Relaxed);
                return Err(error);
            }
        }
        Ok(())
    }

    fn refusal_in(&self, block: &Arc<Block>) -> Result<Option<Error>> {
        let (slice, mut words) = (Slice::<u64>::of(self, block, 4), [0; 4]);
        // SAFETY: there is room for the four.
        unsafe { slice.download_unchecked(words.as_mut_ptr()) }?;
        let error = match words {
            [0, ..] => return Ok(None),
            [why, count, len, _] if why == Refusal::Count as u64 => {
                Error::CountTooLarge { count, len }
            }
            [_, segment, start, end] => Error::InvalidSegment { segment, start, end },
        };
        slice.clear().map(|()| Some(error))
    }
}
