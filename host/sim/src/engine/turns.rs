//! Hands out the turns: follows a written schedule, and writes down the one that is followed.

use super::grid::{Grid, Who};
use super::scheduler::Scheduler;
use super::threads::Threads;
use crate::Options;
use crate::program::{Origin, Slot};
use crate::schedule::{MOST_TURNS, Turn};
use std::sync::Arc;

/// How many preemptions a report lists.
const LISTED: usize = 16;

pub struct Turns {
    pub scheduler: Scheduler,
    /// Whether the thread that just ran has nothing better to do than let another run.
    pub give_way: bool,
    /// How many more turns it may hand out that are not written down, before other launches run.
    pub allowance: u64,
    /// The written schedule, and the index of its turn in progress.
    written: Option<(Arc<[Turn]>, usize)>,
    pub recorded: Option<Vec<Turn>>,
    /// How often, before the first fault, a thread that could have gone on was set aside.
    pub preemptions: u64,
    /// Where the first of those were, under a written schedule.
    pub preempted: Vec<(Who, Origin)>,
}

impl Turns {
    pub fn new(options: &Options, slots: Slot) -> Turns {
        Turns {
            scheduler: Scheduler::new(options, slots as usize),
            give_way: false,
            allowance: u64::MAX,
            written: options.replay.turns.clone().map(|turns| (turns, 0)),
            recorded: options.recorder.as_ref().map(|_| Vec::new()),
            preemptions: 0,
            preempted: Vec::new(),
        }
    }

    /// Among other launches: hands out `allowance` turns, or only follows one that is `written`.
    pub fn allow(&mut self, allowance: u64, written: Option<Turn>) {
        let turns = written.map(|turn| Turn { launch: 0, ..turn });
        self.written.iter_mut().for_each(|written| *written = (turns.as_slice().into(), 0));
        self.allowance = allowance;
    }

    /// The thread that takes the next step. `running` took the last, and can take another. Nothing
    /// is written down once the launch has `faulted`.
    #[inline]
    pub fn next(
        &mut self,
        running: Option<Slot>,
        grid: &Grid,
        threads: &Threads,
        faulted: bool,
    ) -> Option<Slot> {
        let give_way = std::mem::take(&mut self.give_way);
        let slot = match self.written_turn(running, grid, threads) {
            Some(slot) => slot,
            None if self.allowance == 0 => {
                self.give_way = give_way;
                return None;
            }
            None => self.scheduler.next(running, give_way).inspect(|_| self.allowance -= 1)?,
        };
        if faulted {
            return Some(slot);
        }
        if let Some(running) = running.filter(|&running| running != slot && !give_way) {
            self.preemptions += 1;
            if self.written.is_some() && self.preempted.len() < LISTED {
                self.preempted.push((grid.who(running), threads.request(running).site));
            }
        }
        if let Some(recorded) = self.recorded.as_mut().filter(|turns| turns.len() < MOST_TURNS) {
            let Who { ordinal, index } = grid.who(slot);
            let (thread, steps) = (ordinal << 10 | u64::from(index), threads[slot].steps + 1);
            recorded.pop_if(|last| last.thread == thread);
            recorded.push(Turn { launch: 0, thread, steps });
        }
        Some(slot)
    }

    #[inline]
    fn written_turn(
        &mut self,
        running: Option<Slot>,
        grid: &Grid,
        threads: &Threads,
    ) -> Option<Slot> {
        let (turns, next) = self.written.as_mut()?;
        loop {
            let Turn { launch, thread, steps } = *turns.get(*next)?;
            let slot = grid.find(Who { ordinal: thread >> 10, index: thread as u32 % 1024 });
            if let Some(slot) = slot.filter(|&slot| launch == 0 && threads[slot].steps < steps)
                && self.scheduler.switch_to(slot, running)
            {
                return Some(slot);
            }
            *next += 1;
        }
    }
}
