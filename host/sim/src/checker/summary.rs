//! Shows at little cost that a thread is ordered after all of a long list of accesses.
//!
//! When every thread reads a total that every thread has added to, a search of the list for each
//! read is quadratic. So the list is folded into a tree of the same shape as a clock, with each
//! thread's latest access. Each part of it remembers the part of a clock that last covered it, and
//! clocks that came through one barrier share nearly all their parts.

use super::clock::{Clock, FANOUT, Stamp, ThreadId, Time};
use super::past::Viewpoint;
use super::tally;
use std::ops::Range;

/// A shorter list is just searched.
pub const LONG: usize = 32;
/// So is a longer one, this many times: most are never searched again.
const SEARCHES: u32 = 3;

#[derive(Default)]
pub struct Summary {
    searches: u32,
    /// How much of the list the tree holds.
    taken: usize,
    root: Option<Box<Part>>,
}

struct Part {
    /// One for each clock of a [`Past`](super::past::Past).
    covered_by: [Option<Stamp>; 2],
    body: Body,
}

enum Body {
    Lanes([Time; 32]),
    Children([Option<Box<Part>>; FANOUT]),
}

/// How much of a part a clock covers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Covered {
    Not,
    AllButExcused,
    All,
}

/// The threads under each child of a part at this height.
fn child_threads(height: u32) -> u32 {
    32 * (FANOUT as u32).pow(height - 1)
}

impl Summary {
    /// Whether `view` is known to follow each `access` of `list`, but for those of the `excused`
    /// threads. Between calls, the list may only grow.
    pub fn precedes<T>(
        &mut self,
        view: &Viewpoint,
        list: &[T],
        access: impl Fn(&T) -> Option<(ThreadId, Time)>,
        excused: Range<ThreadId>,
    ) -> bool {
        if self.searches < SEARCHES {
            self.searches += 1;
            return false;
        }
        for (thread, time) in list[self.taken..].iter().filter_map(access) {
            Part::add(&mut self.root, view.height, thread, time);
        }
        self.taken = list.len();
        let Some(root) = &mut self.root else { return true };
        view.past.clocks().enumerate().all(|(which, clock)| {
            root.covered(clock, which, view.height, 0, &excused) != Covered::Not
        })
    }
}

impl Part {
    fn add(part: &mut Option<Box<Part>>, height: u32, thread: ThreadId, time: Time) {
        tally(1);
        let part = part.get_or_insert_with(|| {
            let body = match height {
                0 => Body::Lanes([0; 32]),
                _ => Body::Children(Default::default()),
            };
            Box::new(Part { covered_by: [None; 2], body })
        });
        part.covered_by = [None; 2];
        match &mut part.body {
            Body::Lanes(times) => {
                let latest = &mut times[thread as usize % 32];
                *latest = time.max(*latest);
            }
            Body::Children(children) => {
                let child = &mut children[(thread / child_threads(height)) as usize % FANOUT];
                Part::add(child, height - 1, thread, time);
            }
        }
    }

    /// `clock` is the same part of a clock, and `first` the first thread under both.
    fn covered(
        &mut self,
        clock: &Clock,
        which: usize,
        height: u32,
        first: ThreadId,
        excused: &Range<ThreadId>,
    ) -> Covered {
        tally(1);
        if self.covered_by[which].is_some_and(|stamp| clock.continues(stamp)) {
            return Covered::All;
        }
        let least = match &mut self.body {
            Body::Lanes(times) => {
                let lane = |(thread, &time)| match clock.get(thread) >= time {
                    true => Covered::All,
                    false if excused.contains(&thread) => Covered::AllButExcused,
                    false => Covered::Not,
                };
                least((first..).zip(times.iter()).map(lane))
            }
            Body::Children(children) => least((0..).zip(children).filter_map(|(index, child)| {
                let (child, first) = (child.as_mut()?, first + index * child_threads(height));
                Some(child.covered(&clock.child(index as usize), which, height - 1, first, excused))
            })),
        };
        if least == Covered::All {
            self.covered_by[which] = clock.stamp();
        }
        least
    }
}

/// The minimum, which stops at the first that is not covered.
fn least(mut parts: impl Iterator<Item = Covered>) -> Covered {
    let lower = |least: Covered, next| (next != Covered::Not).then(|| least.min(next));
    parts.try_fold(Covered::All, lower).unwrap_or(Covered::Not)
}
