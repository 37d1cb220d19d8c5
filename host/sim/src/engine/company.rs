//! The engine's part in running among the launches of other streams.

use super::Engine;
use crate::checker::Checker;
use crate::launch::Buffer;
use crate::program::Slot;
use crate::seat::{Go, Member, Pause, Why};
use std::mem;

/// What has happened since the launch last paused.
#[derive(Default)]
pub struct Company {
    changed: Vec<usize>,
    resumed_at: u64,
}

impl Engine<'_> {
    /// If the launch is among others: makes it known to them, and takes up the checker's common part.
    pub(super) fn take_seat(&mut self) {
        let Some(seat) = self.stage.launch.seat else { return };
        // A copy is made in one piece.
        self.turns.allow(if seat.ticket.is_copy { u64::MAX } else { 0 }, None);
        if !self.stage.options.checked {
            return;
        }
        let (mut house, shape) = (seat.house.borrow_mut(), self.grid.shape);
        let (grid, sources) = (self.grid.clone(), self.sources.clone());
        let addresses = |Buffer { name, memory, range, element_bytes }: &Buffer| {
            let start = memory.as_ptr().addr();
            (name.to_string(), start + range.start..start + range.end, *element_bytes)
        };
        house.members.push(Member {
            ticket: seat.ticket.clone(),
            threads: shape.threads(),
            thread_at: Box::new(move |thread, at| {
                grid.thread_at(shape.who_is(thread), sources(at))
            }),
            buffers: self.stage.launch.buffers.iter().map(addresses).collect(),
        });
        let (common, start) = (mem::take(&mut house.common), seat.start.clone());
        self.checker = Some(Checker::among(common, start, shape.numbering(), shape.block_slots));
    }

    /// Notes that an atomic operation changed a word, for which another launch may wait.
    #[inline]
    pub(super) fn tell_others(&mut self, address: usize) {
        if self.stage.launch.seat.is_some() && !self.stage.space.is_shared(address) {
            self.company.changed.push(address);
        }
    }

    /// Lets the other launches run, if there are any. `running` is the thread that could go on.
    /// Returns whether it is worth going on, for a launch that is idle or stuck.
    #[inline(never)]
    pub(super) fn pause(&mut self, why: Why, running: Option<Slot>) -> bool {
        let Some(seat) = self.stage.launch.seat else { return false };
        let is_written = self.stage.options.replay.turns.is_some();
        let running = running.filter(|_| !self.turns.give_way);
        let running = running.map(|slot| is_written.then(|| self.scene().asking(slot)));
        let left = self.checker.as_mut().filter(|_| why == Why::Ended).map(|checker| {
            checker.common.shadows.remove(self.stage.space.shadow_of_block(0).start);
            checker.end(self.grid.shape.threads().len() as u32)
        });
        let pause = Pause {
            why,
            changed: mem::take(&mut self.company.changed),
            has_advanced: self.watch.has_changed_since(self.company.resumed_at),
            has_faults: !self.findings.faults.is_empty(),
            turns: self.turns.recorded.as_mut().map(mem::take).unwrap_or_default(),
            steps: self.watch.steps - self.company.resumed_at,
            running,
            left: left.map(|left| (left, self.chained)),
        };
        let mut trade = || {
            let checker = self.checker.as_mut();
            checker
                .map(|checker| mem::swap(&mut checker.common, &mut seat.house.borrow_mut().common))
        };
        trade();
        let leave = seat.pause(pause);
        if why != Why::Ended {
            trade();
        }

        self.company.resumed_at = self.watch.steps;
        if leave.have_advanced {
            self.watch.memory_changed();
        }
        for &address in &leave.changed {
            self.parking.wake_one(address, |slot| self.turns.scheduler.push(slot));
            self.parking.crowds.changed(address, &mut |slot| self.turns.scheduler.push(slot));
        }
        match leave.go {
            Go::Steps(steps) => self.turns.allow(steps, None),
            Go::Follow(turn) => self.turns.allow(0, Some(turn)),
            Go::GiveUp => return false,
        }
        why != Why::Idle || !leave.changed.is_empty()
    }
}
