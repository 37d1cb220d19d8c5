//! The faults that let a launch run on, with the repeats of each folded into its first.

use super::scene::Scene;
use crate::checker::{Checker, Conflict, Event};
use crate::program::{Origin, Slot};
use crate::{Cause, Fault, Place, Policy};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most faults that a report holds. Further kinds of fault are dropped.
const MOST_FAULTS: usize = 32;

type Line = (&'static str, u32);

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
    /// The lines that have had a warning.
    warned: FxHashSet<Line>,
    /// Indices into `faults`.
    kinds: FxHashMap<Kind, usize>,
}

impl Findings {
    /// Whether this is the first warning about the line of `site`.
    pub fn is_new(&mut self, site: Origin) -> bool {
        self.warned.insert(site.line())
    }

    pub fn add(&mut self, fault: Fault, policy: Policy) {
        match policy {
            Policy::Deny => self.faults.push(fault),
            _ => self.warnings.push(fault),
        }
    }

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

    pub fn unwritten_read(&mut self, scene: &Scene, slot: Slot, place: Place) {
        let kind = Kind::UnwrittenRead(scene.threads.request(slot).site.line());
        if !self.folds(&kind) {
            self.kinds.insert(kind, self.faults.len());
            self.faults.push(Fault::UnwrittenRead { place, by: scene.asking(slot), count: 1 });
        }
    }

    /// The cause and repairs of a race that is no repeat. The caller must then add its fault.
    pub fn new_race(
        &mut self,
        checker: &mut Checker,
        conflict: &Conflict,
    ) -> Option<(Cause, Vec<(Cause, Event)>)> {
        let mut lines = [&conflict.first, &conflict.second].map(|event| checker.site(event).line());
        lines.sort_unstable();
        let between = Kind::RaceBetween(lines);
        if self.folds(&between) {
            return None;
        }
        let (cause, repairs) = checker.diagnose(conflict);
        let mut index = self.faults.len();
        if !repairs.is_empty() {
            let kind =
                Kind::RaceFor(repairs.iter().map(|(_, at)| checker.site(at).line()).collect());
            self.folds(&kind);
            index = *self.kinds.entry(kind).or_insert(index);
        }
        self.kinds.insert(between, index);
        (index == self.faults.len()).then_some((cause, repairs))
    }
}
