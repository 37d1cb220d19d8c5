//! What each four bytes of memory remember of the accesses to them.
//!
//! A cell holds one plain write and one plain read in place, which is all that most need.
//! Concurrent readers, writers of different bytes and atomic words spill into an [`Extra`].

use super::Viewpoint;
use super::clock::{ThreadId, Time};
use super::event::{Event, is};
use super::location::Location;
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
    /// The atomic words in the 8 bytes that start at this cell.
    words: Vec<Location>,
}

pub struct Shadow {
    /// The write and the read of each cell.
    cells: Vec<[Record; 2]>,
    /// Each cell's index in `extras`; 0, which stays empty, for none.
    links: Vec<u32>,
    extras: Vec<Extra>,
    free: Vec<u32>,
    /// How many reads and atomic accesses the extras hold, an atomic word counting as several.
    pub spilled: usize,
}

/// The cells that cover a range of bytes, each with the mask of its bytes in the range.
fn cells_of(bytes: &Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (bytes.start / 4..bytes.end.div_ceil(4)).map(|cell| {
        let (low, high) = (bytes.start.saturating_sub(cell * 4), (bytes.end - cell * 4).min(4));
        (cell, (1 << high) - (1 << low))
    })
}

impl Shadow {
    pub fn new(bytes: usize) -> Shadow {
        let cells = bytes.div_ceil(8) * 2;
        Shadow {
            cells: vec![[NONE; 2]; cells],
            links: vec![0; cells],
            extras: vec![Extra::default()],
            free: Vec::new(),
            spilled: 0,
        }
    }

    /// Forgets every access to these bytes, which start and end at multiples of 8.
    pub fn clear(&mut self, bytes: Range<usize>) {
        let cells = bytes.start / 4..bytes.end / 4;
        self.cells[cells.clone()].fill([NONE; 2]);
        for link in self.links[cells].iter_mut().filter(|link| **link != 0) {
            let Extra { reads, words, .. } = std::mem::take(&mut self.extras[*link as usize]);
            self.spilled -= reads.len() + words.iter().map(Location::weight).sum::<usize>();
            self.free.push(std::mem::take(link));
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
    #[inline]
    pub fn plain_conflict(
        &self,
        bytes: &Range<usize>,
        write: bool,
        view: &Viewpoint,
    ) -> Option<(Event, usize)> {
        cells_of(bytes).find_map(|(cell, mask)| {
            let races = |r: &&Record| bytes_of(r) & mask != 0 && !view.follows(r[0], r[1]);
            let [last_write, last_read] = &self.cells[cell];
            let extra = &self.extras[self.links[cell] as usize];
            let mut writes = std::iter::once(last_write).chain(&extra.writes);
            let mut reads = std::iter::once(last_read).chain(extra.reads.iter().rev());
            let (record, flags) = match writes.find(races) {
                Some(record) => (record, is::WRITE),
                None if write => (reads.find(races)?, is::READ),
                None => return None,
            };
            let byte = (bytes_of(record) & mask).trailing_zeros() as usize;
            Some((event_of(*record, flags), cell * 4 + byte))
        })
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

    /// A plain write stands for every access before it: what races with them races with it.
    #[inline]
    pub fn record_write(&mut self, bytes: &Range<usize>, access: &Event) {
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
                self.spilled += extra.reads.len();
            }
            let [write, read] = &mut self.cells[cell];
            survives(read);
            let mut old = std::mem::replace(write, record_of(access, mask));
            if survives(&mut old) {
                self.extra(cell).writes.push(old);
            }
        }
    }

    /// A plain read stands for the reads that it is ordered after.
    #[inline]
    pub fn record_read(&mut self, bytes: &Range<usize>, access: &Event, view: &Viewpoint) {
        for (cell, mask) in cells_of(bytes) {
            let old = std::mem::replace(&mut self.cells[cell][1], record_of(access, mask));
            if bytes_of(&old) == 0 || (bytes_of(&old) & !mask == 0 && view.follows(old[0], old[1]))
            {
                continue;
            }
            let reads = &mut self.extra(cell).reads;
            let before = reads.len();
            if before >= 64 && before == reads.capacity() {
                keep_latest_of_each_thread(reads);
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
