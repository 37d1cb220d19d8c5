//! The faults that let a launch run on, with the repeats of each folded into its first.

use super::space::Span;
use super::{Engine, Slot, Who};
use crate::checker::{Conflict, Event, is};
use crate::{Access, Fault, Repair, Scope, Site, ThreadAt};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most faults that a report holds. Further kinds of fault are dropped.
const MOST_FAULTS: usize = 32;

type Line = (&'static str, u32);

fn line(site: Site) -> Line {
    (site.file(), site.line())
}

/// What makes two faults the same.
#[derive(PartialEq, Eq, Hash)]
enum Kind {
    UnwrittenRead(Line),
    RaceBetween([Line; 2]),
    /// Races that the same repairs would end.
    RaceFor(Vec<Line>),
}

#[derive(Default)]
pub struct Findings {
    pub faults: Vec<Fault>,
    pub warnings: Vec<Fault>,
    /// The barriers before which threads have exited.
    pub exits: FxHashSet<Site>,
    /// Indices into `faults`.
    kinds: FxHashMap<Kind, usize>,
}

impl Findings {
    /// Counts a repeat. Returns whether that is all there is to do.
    fn folds(&mut self, kind: &Kind) -> bool {
        match self.kinds.get(kind).map(|&index| &mut self.faults[index]) {
            Some(Fault::Race { count, .. } | Fault::UnwrittenRead { count, .. }) => {
                *count += 1;
                true
            }
            _ => self.faults.len() >= MOST_FAULTS,
        }
    }
}

impl Engine<'_> {
    #[inline]
    pub(super) fn expect_written(&mut self, slot: Slot, span: &Span) {
        let unwritten = span.memory.first_unwritten(span.bytes.clone());
        let Some(offset) = unwritten.filter(|_| self.checker.is_some()) else { return };
        let site = self.request(slot).site;
        let kind = Kind::UnwrittenRead(line(site));
        if let Some(place) = self.space.place(span.memory.as_ptr().addr() + offset)
            && !self.findings.folds(&kind)
        {
            let by = self.thread_at(self.who(slot), site);
            self.findings.kinds.insert(kind, self.findings.faults.len());
            self.findings.faults.push(Fault::UnwrittenRead { place, by, count: 1 });
        }
    }

    pub(super) fn author(&self, event: &Event) -> ThreadAt {
        let who =
            Who { ordinal: (event.thread / self.padded).into(), index: event.thread % self.padded };
        self.thread_at(who, self.checker.as_ref().expect("events come from it").site(event))
    }

    #[cold]
    pub(super) fn report_race(&mut self, conflict: &Conflict) {
        let Some(checker) = &mut self.checker else { return };
        let mut lines = [&conflict.first, &conflict.second].map(|event| line(checker.site(event)));
        lines.sort_unstable();
        let between = Kind::RaceBetween(lines);
        if self.findings.folds(&between) {
            return;
        }
        let Some(place) = self.space.place(self.space.address_of(conflict.offset)) else { return };
        let (cause, repairs) = checker.diagnose(conflict);
        let mut index = self.findings.faults.len();
        if !repairs.is_empty() {
            let kind =
                Kind::RaceFor(repairs.iter().map(|(_, at)| line(checker.site(at))).collect());
            self.findings.folds(&kind);
            index = *self.findings.kinds.entry(kind).or_insert(index);
        }
        self.findings.kinds.insert(between, index);
        if index < self.findings.faults.len() {
            return;
        }

        let access = |event: &Event| {
            let scope = if event.is(is::WIDE) { Scope::Device } else { Scope::Block };
            let scope = event.is(is::ATOMIC).then_some(scope);
            Access { by: self.author(event), write: event.is(is::WRITE), scope }
        };
        let (first, second) = (access(&conflict.first), access(&conflict.second));
        let repairs =
            repairs.iter().map(|(cause, at)| Repair { cause: *cause, by: self.author(at) });
        let repairs = repairs.collect();
        self.findings.faults.push(Fault::Race { place, first, second, cause, repairs, count: 1 });
    }
}
