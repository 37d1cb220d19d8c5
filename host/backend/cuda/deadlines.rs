//! The launches that have a time limit and have not been seen to end.
//!
//! No thread watches them. Every call that could block behind one polls here first, so whichever
//! call waits finds the launch that is late.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use cust::sys::CUcontext;

use super::driver::{self, Outcome};
use super::fault::Card;
use super::handles::{Current, Point};
use super::waits::Waits;
use crate::Error;

/// A launch with a time limit. Its device waits for it before it frees what this names.
pub(super) struct Limited {
    pub card: Card,
    /// The context, and its number while it has not been reset.
    pub context: (CUcontext, u64),
    pub kernel: &'static str,
    pub limit: Duration,
    /// The points before and after it. Time spent behind earlier work does not count.
    pub points: Arc<[Point; 2]>,
    /// When it was first seen to run.
    pub began: Option<Instant>,
    pub waits: Option<Waits>,
}

// SAFETY: the driver lets any thread use its handles.
unsafe impl Send for Limited {}

fn pending() -> MutexGuard<'static, Vec<Limited>> {
    static PENDING: Mutex<Vec<Limited>> = Mutex::new(Vec::new());
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Limited {
    pub fn register(self) {
        pending().push(self);
    }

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
            let waits = self.waits.as_ref().and_then(|waits| waits.ask().ok()).unwrap_or_default();
            self.card.give_up(Error::TimedOut { kernel: self.kernel, limit: self.limit, waits });
            self.waits.as_ref().map(Waits::stop);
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
