//! The launches that have a time limit and have not been seen to end.
//!
//! No thread watches them. Every call that could block behind one polls here first, so whichever
//! call waits finds the launch that is late.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use cust::sys::{CUcontext, CUstream};

use super::driver::{self, Outcome};
use super::fault::Card;
use super::handles::{Current, Point};
use super::session::Session;
use super::waits::Waits;
use crate::Error;

/// A launch with a time limit. Its device waits for it before it frees what this names.
struct Limited {
    card: Card,
    /// The context, and its number while it has not been reset.
    context: (CUcontext, u64),
    kernel: &'static str,
    limit: Duration,
    /// The points before and after it. Time spent behind earlier work does not count.
    points: Arc<[Point; 2]>,
    /// When it was first seen to run.
    began: Option<Instant>,
    /// Of each module that it runs.
    waits: Vec<Waits>,
}

// SAFETY: the driver lets any thread use its handles.
unsafe impl Send for Limited {}

fn pending() -> MutexGuard<'static, Vec<Limited>> {
    static PENDING: Mutex<Vec<Limited>> = Mutex::new(Vec::new());
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has `launch` put work on the stream, and watches that if it has a name, a limit and its waits.
///
/// # Safety
///
/// The stream is alive, and the session's context is current.
#[inline]
pub(super) unsafe fn limited(
    session: &Session,
    stream: CUstream,
    limit: Option<(&'static str, Duration, Vec<Waits>)>,
    launch: impl FnOnce() -> Outcome,
) -> Outcome {
    let Some((kernel, limit, waits)) = limit else { return launch() };
    // SAFETY: the device waits for its launches, and so for these points, before it ends.
    let point = || unsafe { Point::after(stream, false) };
    let points = Arc::new([point()?, launch().and_then(|()| point())?]);
    let (card, context) = (session.card, (session.context, session.context_id));
    pending().push(Limited { card, context, kernel, limit, points, began: None, waits });
    Ok(())
}

impl Limited {
    /// Whether it may still run. If it is late, the card is lost.
    fn review(&mut self) -> Outcome<bool> {
        let (context, id) = self.context;
        // SAFETY: a primary context can be asked at any time, and any other outlives its device.
        if unsafe { driver::context_id(context) }? != id {
            // The reset has destroyed the events.
            mem::forget(self.points.clone());
            return Ok(false);
        }
        let [start, end] = &*self.points;
        if self.began.is_none() && start.is_passed()? {
            self.began = Some(Instant::now());
        }
        // The clock is read first, so that a launch which has ended is never late.
        let is_late = self.began.is_some_and(|began| began.elapsed() > self.limit);
        if self.began.is_some() && end.is_passed()? {
            return Ok(false);
        }
        if is_late {
            // SAFETY: as above.
            let _current = unsafe { Current::enter(context) }?;
            // If the driver fails now, the launch is late all the same.
            let waits =
                self.waits.iter().flat_map(|waits| waits.ask().unwrap_or_default()).collect();
            self.card.give_up(Error::TimedOut { kernel: self.kernel, limit: self.limit, waits });
            self.waits.iter().for_each(Waits::stop);
        }
        Ok(!is_late)
    }
}

impl Card {
    pub fn has_deadlines(self) -> bool {
        pending().iter().any(|launch| launch.card.0 == self.0)
    }

    /// Returns when `has_ended`, or when blocking is safe: no launch on the card has a limit.
    /// The card may be lost by then.
    pub fn watch_until(self, has_ended: impl Fn() -> Outcome<bool>) -> Outcome {
        let start = Instant::now();
        while self.review()? && !has_ended()? {
            // A short launch is noticed at once, and a long one costs no core.
            match start.elapsed() / 100 {
                pause if pause < Duration::from_micros(50) => thread::yield_now(),
                pause => thread::sleep(pause.min(Duration::from_millis(10))),
            }
        }
        Ok(())
    }

    /// For a call that waits for every stream: watches the launches that there are now to their end.
    pub fn settle(self) -> Outcome {
        let points = Vec::from_iter(pending().iter().map(|launch| Arc::downgrade(&launch.points)));
        self.watch_until(|| {
            let is_awaited =
                |it: &Limited| points.iter().any(|point| point.as_ptr() == Arc::as_ptr(&it.points));
            Ok(!pending().iter().any(|launch| launch.card.0 == self.0 && is_awaited(launch)))
        })
    }

    /// Forgets the launches that have ended, and says whether any is left.
    fn review(self) -> Outcome<bool> {
        let mut outcome = Ok(false);
        pending().retain_mut(|launch| {
            if launch.card.0 != self.0 {
                return true;
            }
            // One that the driver will not speak of is dropped: its device may be next.
            let runs = if self.is_lost() { Ok(false) } else { launch.review() };
            outcome = outcome.and_then(|any| Ok(any | runs?));
            runs == Ok(true)
        });
        outcome.map(|any| any && !self.is_lost())
    }
}
