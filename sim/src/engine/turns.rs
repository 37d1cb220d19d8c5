//! Follows a written schedule, and writes down the one that is followed.

use super::{Engine, Slot, Who};
use crate::ThreadAt;
use crate::schedule::{MOST_TURNS, Turn};

/// How many preemptions a report lists.
const LISTED: usize = 16;

#[derive(Default)]
pub struct Turns {
    /// The index of the written turn in progress.
    next: usize,
    pub recorded: Vec<Turn>,
    /// How often, before the first fault, a thread that could have gone on was set aside.
    pub preemptions: u64,
    /// Where the first of those were, under a written schedule.
    pub preempted: Vec<ThreadAt>,
}

impl Engine<'_> {
    /// The thread that takes the next step. `running` took the last, and can take another.
    #[inline]
    pub(super) fn next_thread(&mut self, running: Option<Slot>) -> Option<Slot> {
        let give_way = std::mem::take(&mut self.give_way);
        let slot = self.written_turn(running).or_else(|| self.scheduler.next(running, give_way))?;
        if !self.findings.faults.is_empty() {
            return Some(slot);
        }
        if let Some(running) = running.filter(|&running| running != slot && !give_way) {
            self.turns.preemptions += 1;
            if self.options.replay.turns.is_some() && self.turns.preempted.len() < LISTED {
                self.turns
                    .preempted
                    .push(self.thread_at(self.who(running), self.request(running).site));
            }
        }
        if self.options.recorder.is_some() && self.turns.recorded.len() < MOST_TURNS {
            let Who { ordinal, index } = self.who(slot);
            let (thread, steps) =
                (ordinal << 10 | u64::from(index), self.threads[slot as usize].steps + 1);
            self.turns.recorded.pop_if(|last| last.thread == thread);
            self.turns.recorded.push(Turn { thread, steps });
        }
        Some(slot)
    }

    #[inline]
    fn written_turn(&mut self, running: Option<Slot>) -> Option<Slot> {
        let turns = self.options.replay.turns.as_ref()?;
        loop {
            let Turn { thread, steps } = *turns.get(self.turns.next)?;
            let seat = self.seats.iter().position(|seat| seat.ordinal == thread >> 10);
            let slot = seat.and_then(|seat| self.slots_of(seat).nth(thread as usize % 1024));
            if let Some(slot) = slot.filter(|&slot| self.threads[slot as usize].steps < steps)
                && self.scheduler.switch_to(slot, running)
            {
                return Some(slot);
            }
            self.turns.next += 1;
        }
    }
}
