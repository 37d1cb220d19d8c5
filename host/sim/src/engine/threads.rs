//! What the engine knows of each resident thread.

use super::patience::Patience;
use super::polling::Polling;
use crate::program::{Request, Slot};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    /// Exited, or padding.
    #[default]
    Absent,
    /// Its next step resumes it with this reply.
    Answered(u64),
    /// Its next step carries out its request.
    Asking,
    /// Parked on a word, and woken to try its request again.
    Parked,
    /// At a barrier or warp collective.
    Meeting,
}

/// The fields that every step reads come first, so that they share a line of the cache.
#[derive(Default)]
#[repr(C)]
pub struct Thread {
    pub state: State,
    /// Its steps so far.
    pub steps: u32,
    /// How many steps it has held its active-mask request back for other lanes.
    pub lingered: u8,
    /// Whether it has waited for the launch before its own.
    pub follows_previous: bool,
    pub request: Option<Request>,
    pub polling: Polling,
    pub patience: Patience,
}

pub struct Threads(Vec<Thread>);

impl Threads {
    pub fn new(slots: Slot) -> Threads {
        Threads((0..slots).map(|_| Thread::default()).collect())
    }

    #[inline]
    pub fn start(&mut self, slot: Slot) {
        let thread = &mut self[slot];
        (thread.state, thread.steps, thread.follows_previous) = (State::Answered(0), 0, false);
        (thread.request, thread.polling, thread.patience) = Default::default();
    }

    #[inline]
    pub fn request(&self, slot: Slot) -> &Request {
        self[slot].request.as_ref().expect("the thread has made a request")
    }
}

impl Index<Slot> for Threads {
    type Output = Thread;

    #[inline]
    fn index(&self, slot: Slot) -> &Thread {
        &self.0[slot as usize]
    }
}

impl IndexMut<Slot> for Threads {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Thread {
        &mut self.0[slot as usize]
    }
}
