//! Plain accesses that nothing has needed to look at yet, kept a warp at a time.
//!
//! Most buffers are only read, or written once, and the lanes of a warp go through them at a fixed
//! distance. A record in the shadow for each such access would take many times the buffer. So a
//! line of memory keeps its reads, or its writes to distinct bytes, as [`Run`]s, and hands them to
//! the shadow only when an access comes that might race with them.

use super::clock::Time;
use super::event::{Event, SiteId, is};
use crate::model::lanes;
use std::ops::Range;

const LINE: usize = 256;
/// A line with this many runs has no pattern worth keeping, and keeps no backlog from then on.
const MOST_RUNS: usize = 256;

/// Accesses of one size by some lanes of a warp, at one site and time.
#[derive(Clone, Copy)]
struct Run {
    warp: u32,
    time: Time,
    site: SiteId,
    lanes: u32,
    /// The first and the last byte in the line for the lane `anchor`, which may have left the run.
    first: u8,
    last: u8,
    anchor: u8,
    /// The bytes from one lane's access to the next's.
    pitch: i8,
}

impl Run {
    fn new(access: &Event, bytes: &Range<usize>) -> Run {
        let (warp, lane) = (access.thread / 32, access.thread % 32);
        let (first, last) = (bytes.start as u8, (bytes.end - 1) as u8);
        let Event { time, site, .. } = *access;
        Run { warp, time, site, lanes: 1 << lane, first, last, anchor: lane as u8, pitch: 0 }
    }

    fn is_of(&self, access: &Event) -> bool {
        self.warp == access.thread / 32 && self.site == access.site && self.time == access.time
    }

    /// The bytes of one of its lanes.
    fn bytes(&self, lane: u32) -> Range<usize> {
        let shift = (lane as isize - isize::from(self.anchor)) * isize::from(self.pitch);
        let start = usize::from(self.first).wrapping_add_signed(shift);
        start..start.wrapping_add(usize::from(self.last - self.first) + 1)
    }

    /// Takes in a lane's access if it fits. A lane that is alone takes the pitch from the second.
    fn admit(&mut self, lane: u32, bytes: &Range<usize>) -> bool {
        let mut grown = Run { lanes: self.lanes | 1 << lane, ..*self };
        if self.lanes.is_power_of_two() && grown.lanes != self.lanes {
            let anchor = self.lanes.trailing_zeros();
            let own = self.bytes(anchor);
            let apart = bytes.start as isize - own.start as isize;
            grown.pitch = (apart / (lane as isize - anchor as isize)) as i8;
            (grown.anchor, grown.first, grown.last) =
                (anchor as u8, own.start as u8, (own.end - 1) as u8);
        }
        let fits = grown.bytes(lane) == *bytes;
        if fits {
            *self = grown;
        }
        fits
    }
}

/// What a line can keep.
#[derive(Clone, Copy, Default, PartialEq)]
enum Keeps {
    /// The shadow has no record of the line, so no write has anything there to replace.
    #[default]
    ReadsOrWrites,
    Reads,
    Nothing,
}

#[derive(Clone, Default)]
struct Line {
    runs: Vec<Run>,
    /// If the runs are of writes, a bit for each byte in them.
    written: [u64; LINE / 64],
    keeps: Keeps,
}

/// The units of `size` bytes that cover a range, each with its own part of the range.
fn split(bytes: &Range<usize>, size: usize) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
    let Range { start, end } = *bytes;
    (start / size..end.div_ceil(size))
        .map(move |unit| (unit, start.saturating_sub(unit * size)..size.min(end - unit * size)))
}

/// The words of a bitmap that cover `bytes`, each with the bits that do.
fn bits(bytes: &Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    split(bytes, 64).map(|(word, part)| (word, u64::MAX >> (64 - part.len()) << part.start))
}

impl Line {
    fn has_writes(&self) -> bool {
        self.written != [0; LINE / 64]
    }

    /// Whether an access can neither race with the runs nor has to be kept apart from them.
    fn is_clear_for(&self, bytes: &Range<usize>, write: bool) -> bool {
        match (self.has_writes(), write) {
            (true, true) => bits(bytes).all(|(word, mask)| self.written[word] & mask == 0),
            (false, true) => self.runs.is_empty(),
            (written, false) => !written,
        }
    }

    fn add(&mut self, access: &Event, mut bytes: Range<usize>) {
        let lane = access.thread % 32;
        // A loop over neighbours becomes one access, which is then alike in every lane.
        let adjoins = |run: &Run| {
            let own = || run.bytes(lane);
            run.is_of(access)
                && run.lanes >> lane & 1 == 1
                && own().start <= bytes.end
                && bytes.start <= own().end
        };
        if let Some(index) = self.runs.iter().rposition(adjoins) {
            let run = &mut self.runs[index];
            let own = run.bytes(lane);
            bytes = own.start.min(bytes.start)..own.end.max(bytes.end);
            run.lanes &= !(1 << lane);
            if run.lanes == 0 {
                self.runs.swap_remove(index);
            }
        }
        if !self.runs.iter_mut().rev().any(|run| run.is_of(access) && run.admit(lane, &bytes)) {
            // Doubling would leave a good part of the memory unused.
            if self.runs.len() == self.runs.capacity() {
                self.runs.reserve_exact(2 + self.runs.len() / 4);
            }
            self.runs.push(Run::new(access, &bytes));
        }
    }
}

pub struct Backlog {
    lines: Vec<Option<Box<Line>>>,
    /// How many runs there are.
    pub runs: usize,
}

/// The lines that cover a range of bytes, each with its own part of the range.
pub fn lines_of(bytes: &Range<usize>) -> impl Iterator<Item = Part> + use<> {
    split(bytes, LINE).map(|(line, bytes)| Part { line, bytes })
}

/// The bytes of an access that lie in one line.
pub struct Part {
    line: usize,
    bytes: Range<usize>,
}

impl Part {
    /// As offsets in the shadow.
    pub fn bytes(&self) -> Range<usize> {
        self.line * LINE + self.bytes.start..self.line * LINE + self.bytes.end
    }
}

impl Backlog {
    pub fn new(bytes: usize) -> Option<Backlog> {
        Some(Backlog { lines: bytemuck::try_zeroed_vec(bytes.div_ceil(LINE)).ok()?, runs: 0 })
    }

    /// Whether the shadow must [`take`](Self::take) the line's runs before it checks this access.
    #[inline]
    pub fn is_due(&self, part: &Part, write: bool) -> bool {
        self.lines[part.line].as_ref().is_some_and(|line| {
            !line.runs.is_empty()
                && (line.runs.len() >= MOST_RUNS || !line.is_clear_for(&part.bytes, write))
        })
    }

    /// Keeps an access for which the line [is not due](Self::is_due), unless the shadow has to.
    #[inline]
    pub fn keep(&mut self, part: &Part, access: &Event) -> bool {
        let line = self.lines[part.line].get_or_insert_default();
        match (line.keeps, access.is(is::WRITE)) {
            (Keeps::Nothing, _) | (Keeps::Reads, true) => return false,
            (_, true) => bits(&part.bytes).for_each(|(word, mask)| line.written[word] |= mask),
            (_, false) => {}
        }
        self.runs -= line.runs.len();
        line.add(access, part.bytes.clone());
        self.runs += line.runs.len();
        true
    }

    /// Empties a line, and gives its accesses in no particular order.
    pub fn take(&mut self, part: &Part) -> impl Iterator<Item = (Range<usize>, Event)> + use<> {
        let (index, line) = (part.line, self.lines[part.line].get_or_insert_default());
        let flags = if line.has_writes() { is::WRITE } else { is::READ };
        let keeps = if line.runs.len() >= MOST_RUNS { Keeps::Nothing } else { Keeps::Reads };
        let Line { runs, .. } = std::mem::replace(&mut **line, Line { keeps, ..Line::default() });
        self.runs -= runs.len();
        runs.into_iter().flat_map(move |run| {
            lanes(run.lanes).map(move |lane| {
                let (thread, Run { time, site, .. }) = (run.warp * 32 + lane, run);
                let part = Part { line: index, bytes: run.bytes(lane) };
                (part.bytes(), Event { thread, time, site, detail: 0, flags })
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_gives_back_exactly_the_bytes_that_each_thread_read(
            pitch in -9..140isize,
            size in 1..20usize,
            reads in prop::collection::vec((0..40u32, 1..3u32, 0..2u32, 0..3usize), 1..200),
        ) {
            let (mut backlog, mut expected) = (Backlog::new(24 * LINE).unwrap(), BTreeSet::new());
            let each_byte = |(bytes, by): (Range<usize>, Event)| {
                bytes.map(move |byte| (byte, by.thread, by.time, by.site))
            };
            for (thread, time, site, next) in reads {
                let start = (400 + thread as isize * pitch) as usize + next * size;
                let (bytes, flags) = (start..start + size, is::READ);
                let read = Event { thread, time, site, detail: 0, flags };
                prop_assert!(lines_of(&bytes).all(|part| backlog.keep(&part, &read)));
                expected.extend(each_byte((bytes, read)));
            }
            let taken = lines_of(&(0..24 * LINE)).flat_map(|part| backlog.take(&part));
            prop_assert_eq!(taken.flat_map(each_byte).collect::<BTreeSet<_>>(), expected);
            prop_assert_eq!(backlog.runs, 0);
        }
    }
}
