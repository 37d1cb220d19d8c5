//! What each four bytes of memory remember of the accesses to them.
//!
//! A cell holds one plain write and one plain read in place, which is all that most need.
//! Concurrent readers, writers of different bytes and atomic words spill into an [`Extra`].
//! Plain accesses wait in the [`Backlog`] first, and many never get here.

use super::backlog::{Backlog, Part, lines_of};
use super::clock::{ThreadId, Time};
use super::event::{Event, is};
use super::location::Location;
use super::past::Viewpoint;
use super::summary::{LONG, Summary};
use super::tally;
use std::ops::Range;

/// A plain access: its thread, its time, and its site above a mask of its bytes in the cell.
/// It is an array so that a table of them comes zeroed, and untouched, from the allocator.
type Record = [u32; 3];

const NONE: Record = [0; 3];

fn bytes_of(record: &Record) -> u32 {
    record[2] & 15
}

fn event_of(record: Record, flags: u16) -> Event {
    Event { thread: record[0], time: record[1], site: record[2] >> 4, detail: 0, flags }
}

#[derive(Default)]
struct Extra {
    writes: Vec<Record>,
    reads: Vec<Record>,
    /// Of `reads`, for atomic writes, which leave them on record.
    summary: Option<Box<Summary>>,
    /// The atomic words in the 8 bytes that start at this cell.
    words: Vec<Location>,
}

impl Extra {
    /// A record that `races` with an access, and whether it is of a read or a write.
    fn conflict(
        &mut self,
        races: impl Fn(&&Record) -> bool,
        write: bool,
        view: &Viewpoint,
    ) -> Option<(Record, u16)> {
        let other_write = self.writes.iter().find(&races).map(|other| (*other, is::WRITE));
        if other_write.is_some() || !write {
            return other_write;
        }
        let (access, own) =
            (|read: &Record| Some((read[0], read[1])), view.thread..view.thread + 1);
        if self.reads.len() >= LONG
            && self.summary.get_or_insert_default().precedes(view, &self.reads, access, own)
        {
            return None;
        }
        self.reads.iter().rev().inspect(|_| tally(1)).find(races).map(|read| (*read, is::READ))
    }
}

pub struct Shadow {
    backlog: Backlog,
    /// Where shared memory starts. It is small and used again and again, so it has no backlog.
    shared: usize,
    /// The write and the read of each cell.
    cells: Vec<[Record; 2]>,
    /// Each cell's index in `extras`; 0, which stays empty, for none.
    links: Vec<u32>,
    extras: Vec<Extra>,
    free: Vec<u32>,
    /// How many reads and atomic accesses the extras hold, an atomic word counting as several.
    spilled: usize,
}

/// The cells that cover a range of bytes, each with the mask of its bytes in the range.
fn cells_of(bytes: &Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (bytes.start / 4..bytes.end.div_ceil(4)).map(|cell| {
        let (low, high) = (bytes.start.saturating_sub(cell * 4), (bytes.end - cell * 4).min(4));
        (cell, (1 << high) - (1 << low))
    })
}

impl Shadow {
    /// About how many bytes it takes for each that it covers.
    pub const COST: usize = (size_of::<[Record; 2]>() + size_of::<u32>()) / 4;

    /// `None` when the host has too little memory.
    pub fn new(bytes: usize) -> Option<Shadow> {
        let cells = bytes.div_ceil(8) * 2;
        Some(Shadow {
            backlog: Backlog::new(bytes)?,
            shared: bytes,
            cells: bytemuck::try_zeroed_vec(cells).ok()?,
            links: bytemuck::try_zeroed_vec(cells).ok()?,
            extras: vec![Extra::default()],
            free: Vec::new(),
            spilled: 0,
        })
    }

    /// Roughly how many accesses it holds outside its cells.
    pub fn on_record(&self) -> usize {
        self.spilled + self.backlog.runs
    }

    /// Forgets every access to these bytes of shared memory, which start and end at multiples of 8.
    /// The lowest such bytes are cleared before any access, and no buffer lies above them.
    pub fn clear(&mut self, bytes: Range<usize>) {
        self.shared = self.shared.min(bytes.start);
        let cells = bytes.start / 4..bytes.end / 4;
        self.cells[cells.clone()].fill([NONE; 2]);
        for link in self.links[cells].iter_mut().filter(|link| **link != 0) {
            let Extra { reads, words, .. } = std::mem::take(&mut self.extras[*link as usize]);
            self.spilled -= reads.len() + words.iter().map(Location::weight).sum::<usize>();
            self.free.push(std::mem::take(link));
        }
    }

    /// Moves a line's backlog into its cells.
    #[inline(never)]
    fn catch_up(&mut self, part: &Part) {
        for (bytes, access) in self.backlog.take(part) {
            self.record_in_cells(&bytes, &access, |_| false);
        }
    }

    fn extra(&mut self, cell: usize) -> &mut Extra {
        if self.links[cell] == 0 {
            self.links[cell] = self.free.pop().unwrap_or_else(|| {
                self.extras.push(Extra::default());
                self.extras.len() as u32 - 1
            });
        }
        &mut self.extras[self.links[cell] as usize]
    }

    /// The atomic word of exactly these bytes.
    pub fn word(&mut self, bytes: &Range<usize>) -> &mut Location {
        let known = self.words_if_any(bytes.start).iter().position(|word| word.bytes == *bytes);
        let index = known.unwrap_or_else(|| {
            let word = Location::new(bytes.clone());
            self.spilled += word.weight();
            let words = self.words(bytes.start);
            words.reserve_exact(1);
            words.push(word);
            words.len() - 1
        });
        &mut self.words(bytes.start)[index]
    }

    pub fn record_atomic(&mut self, bytes: &Range<usize>, access: Event, block: u32) {
        let word = self.word(bytes);
        let before = word.weight();
        word.record(access, block);
        let after = word.weight();
        self.spilled = self.spilled + after - before;
    }

    /// The atomic words in the 8 bytes around `offset`.
    pub fn words(&mut self, offset: usize) -> &mut Vec<Location> {
        &mut self.extra(offset / 8 * 2).words
    }

    /// The same, without making room for any.
    pub fn words_if_any(&self, offset: usize) -> &[Location] {
        &self.extras[self.links[offset / 8 * 2] as usize].words
    }

    /// An earlier plain access that races with this one, and the offset of a byte that they share.
    #[inline(always)]
    pub fn plain_conflict(
        &mut self,
        bytes: &Range<usize>,
        write: bool,
        view: &Viewpoint,
    ) -> Option<(Event, usize)> {
        if bytes.start < self.shared {
            for part in lines_of(bytes) {
                if self.backlog.is_due(&part, write) {
                    self.catch_up(&part);
                }
            }
        }
        for (cell, mask) in cells_of(bytes) {
            let races = |r: &&Record| bytes_of(r) & mask != 0 && !view.follows(r[0], r[1]);
            let [last_write, last_read] = &self.cells[cell];
            let spilled = self.links[cell] as usize;
            let (record, flags) = if races(&last_write) {
                (*last_write, is::WRITE)
            } else if write && races(&last_read) {
                (*last_read, is::READ)
            } else if spilled != 0
                && let Some(found) = self.extras[spilled].conflict(races, write, view)
            {
                found
            } else {
                continue;
            };
            let byte = (bytes_of(&record) & mask).trailing_zeros() as usize;
            return Some((event_of(record, flags), cell * 4 + byte));
        }
        None
    }

    /// Tells the atomic words under a plain access about it, and finds an access to one of them
    /// that races with it.
    #[inline]
    pub fn meet_words(
        &mut self,
        bytes: &Range<usize>,
        access: &Event,
        view: &Viewpoint,
    ) -> Option<(Event, usize)> {
        let mut conflict = None;
        for group in bytes.start / 8..bytes.end.div_ceil(8) {
            for word in &mut self.extras[self.links[group * 2] as usize].words {
                if !word.overlaps(bytes) {
                    continue;
                }
                if conflict.is_none() && !access.is(is::EXEMPT) {
                    let offset = word.bytes.start.max(bytes.start);
                    conflict = word.conflict(access, false, view).map(|event| (event, offset));
                }
                if access.is(is::WRITE) {
                    let covered = bytes.start <= word.bytes.start && word.bytes.end <= bytes.end;
                    self.spilled -= word.weight();
                    word.overwritten(covered && !access.is(is::EXEMPT));
                    self.spilled += word.weight();
                }
            }
        }
        conflict
    }

    /// Notes a plain access, once [`plain_conflict`](Self::plain_conflict) has checked it.
    #[inline]
    pub fn record(&mut self, bytes: &Range<usize>, access: &Event, view: &Viewpoint) {
        let follows = |read: &Record| view.follows(read[0], read[1]);
        if bytes.start >= self.shared {
            return self.record_in_cells(bytes, access, follows);
        }
        for part in lines_of(bytes) {
            if !self.backlog.keep(&part, access) {
                self.record_in_cells(&part.bytes(), access, follows);
            }
        }
    }

    #[inline(always)]
    fn record_in_cells(
        &mut self,
        bytes: &Range<usize>,
        access: &Event,
        follows: impl Fn(&Record) -> bool,
    ) {
        if access.is(is::WRITE) {
            self.record_write(bytes, access);
        } else {
            self.record_read(bytes, access, follows);
        }
    }

    /// A plain write stands for every access before it: what races with them races with it.
    #[inline(always)]
    fn record_write(&mut self, bytes: &Range<usize>, access: &Event) {
        for (cell, mask) in cells_of(bytes) {
            let survives = |record: &mut Record| {
                record[2] &= !mask;
                bytes_of(record) != 0
            };
            if self.links[cell] != 0 {
                let extra = &mut self.extras[self.links[cell] as usize];
                self.spilled -= extra.reads.len();
                extra.writes.retain_mut(survives);
                extra.reads.retain_mut(survives);
                extra.summary = None;
                self.spilled += extra.reads.len();
                if extra.writes.is_empty() && extra.reads.is_empty() && extra.words.is_empty() {
                    self.free.push(std::mem::take(&mut self.links[cell]));
                }
            }
            let [write, read] = &mut self.cells[cell];
            survives(read);
            let mut old = std::mem::replace(write, record_of(access, mask));
            if survives(&mut old) {
                self.extra(cell).writes.push(old);
            }
        }
    }

    /// A plain read stands for the reads that it `follows`.
    #[inline(always)]
    fn record_read(
        &mut self,
        bytes: &Range<usize>,
        access: &Event,
        follows: impl Fn(&Record) -> bool,
    ) {
        for (cell, mask) in cells_of(bytes) {
            let old = std::mem::replace(&mut self.cells[cell][1], record_of(access, mask));
            if bytes_of(&old) == 0 || (bytes_of(&old) & !mask == 0 && follows(&old)) {
                continue;
            }
            let Extra { reads, summary, .. } = self.extra(cell);
            let before = reads.len();
            if before >= 64 && before == reads.capacity() {
                keep_latest_of_each_thread(reads);
                *summary = None;
            }
            reads.push(old);
            let after = reads.len();
            self.spilled = self.spilled + after - before;
        }
    }
}

fn record_of(access: &Event, mask: u32) -> Record {
    [access.thread, access.time, access.site << 4 | mask]
}

fn keep_latest_of_each_thread(reads: &mut Vec<Record>) {
    let reader = |record: &Record| -> (ThreadId, u32) { (record[0], bytes_of(record)) };
    reads.sort_unstable_by_key(|record| (reader(record), Time::MAX - record[1]));
    reads.dedup_by_key(|record| reader(record));
    // Leave room, so that sorting stays a constant share of the work.
    reads.reserve(reads.len());
}
