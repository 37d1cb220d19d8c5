//! The most frequent words of a table, through a combiner.

use warpsync_kernels::{Combine, Combiner, Global, Mutex, grid, kernel, plain};

use crate::word_table::Bucket;

/// The most words that [`Top`] keeps.
pub const MAX_TOP: usize = 100;

/// A word and its count.
#[plain]
pub struct Entry {
    /// The number of the word's first occurrence.
    pub first: u32,
    /// How often it occurs.
    pub count: u32,
}

impl Entry {
    /// Of two words that are as frequent, the earlier wins, so that the result is reproducible.
    fn beats(self, other: Self) -> bool {
        self.count > other.count || (self.count == other.count && self.first < other.first)
    }
}

/// The best entries so far, best first. Unused places have a count of zero.
#[plain]
pub struct Top {
    /// The entries.
    pub entries: [Entry; MAX_TOP],
    /// How many were offered: the number of distinct words.
    pub offered: u64,
}

impl Combine for Top {
    type Request = Entry;
    type Reply = ();

    fn apply(&mut self, entry: Entry) {
        self.offered += 1;
        let mut place = MAX_TOP - 1;
        if !entry.beats(self.entries[place]) {
            return;
        }
        while place > 0 && entry.beats(self.entries[place - 1]) {
            self.entries[place] = self.entries[place - 1];
            place -= 1;
        }
        self.entries[place] = entry;
    }
}

/// Offers every word in the table to `top[0]`. Any number of threads will do.
#[kernel]
pub fn find_top(table: Global<Mutex<Bucket>>, top: Global<Combiner<Top>>) {
    for index in (grid().rank()..table.len()).step_by(grid().size()) {
        let Bucket { first, count, .. } = *table.at(index).lock();
        if count > 0 {
            top.at(0).apply(Entry { first, count });
        }
    }
}
