//! The most frequent words of a table, through a combiner.

use warpsync_kernels::group::Warp;
use warpsync_kernels::{
    BlockTeam, Combine, CombineByWarp, Combiner, Global, Group, Shared, block, grid, kernel, plain,
};

use crate::word_table::Counter;

/// The most words that [`Top`] keeps.
pub const MAX_TOP: usize = 100;

/// The threads in a block of [`find_top`].
pub const TOP_BLOCK: usize = 512;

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
    fn rank(self) -> u64 {
        u64::from(self.count) << 32 | u64::from(!self.first)
    }
}

/// The best entries so far, best first. Unused places have a count of zero.
#[plain]
pub struct Top {
    /// The entries.
    pub entries: [Entry; MAX_TOP],
}

impl Combine for Top {
    type Request = Entry;
    /// The rank that a later entry must beat.
    type Reply = u64;

    fn apply(&mut self, entry: Entry) -> u64 {
        let mut place = MAX_TOP - 1;
        if entry.rank() > self.entries[place].rank() {
            while place > 0 && entry.rank() > self.entries[place - 1].rank() {
                self.entries[place] = self.entries[place - 1];
                place -= 1;
            }
            self.entries[place] = entry;
        }
        self.entries[MAX_TOP - 1].rank()
    }

    fn turn_away(&self, entry: Entry) -> Option<u64> {
        Some(self.entries[MAX_TOP - 1].rank()).filter(|&to_beat| entry.rank() <= to_beat)
    }
}

impl CombineByWarp for Top {
    /// Each lane works out what belongs in one place, a warp's width at a time from the back.
    fn apply_by_warp(state: Shared<Self>, entry: Entry, warp: Warp) -> u64 {
        let entries = state.cast::<Entry>().expect("it is made of entries");
        let is_beaten = |other: &Entry| entry.rank() > other.rank();
        let mut end = MAX_TOP;
        while end > 0 {
            let place = end.checked_sub(1 + warp.rank());
            let place = place.filter(|&place| is_beaten(&entries.read(place)));
            let before = place.and_then(|place| entries.get(place.checked_sub(1)?));
            warp.sync();
            if let Some(place) = place {
                entries.write(place, before.filter(is_beaten).unwrap_or(entry));
            }
            end = end.saturating_sub(warp.size());
        }
        // Lane 0 has the last place, and its reply is the one that counts.
        if warp.rank() == 0 { entries.read(MAX_TOP - 1).rank() } else { 0 }
    }
}

/// The best entry of the calling thread's counters, among those that rank below `limit`.
fn best_below(table: Global<Counter>, limit: u64) -> Entry {
    let mut best = Entry { first: u32::MAX, count: 0 };
    for index in (grid().rank()..table.len()).step_by(grid().size()) {
        let counter = table.read(index);
        let entry = Entry { first: counter.first(), count: counter.count };
        if best.rank() < entry.rank() && entry.rank() < limit {
            best = entry;
        }
    }
    best
}

/// Leaves the table's best words in `top[0]`. Any number of blocks will do.
///
/// Each thread offers its words best first, and stops at one that is too rare. So most blocks queue
/// once.
#[kernel]
pub fn find_top(
    table: Global<Counter>,
    top: Global<Combiner<Top>>,
    team: BlockTeam<TOP_BLOCK, u32, Combiner<Top>>,
) {
    let (mut offered, mut to_beat) = (u64::MAX, 0);
    loop {
        let next = (offered > to_beat).then(|| best_below(table, offered));
        let next = next.filter(|entry| entry.rank() > to_beat);
        if !block().any(next.is_some()) {
            return;
        }
        let reply = top.at(0).apply_block_by_warp(team, next);
        (offered, to_beat) = (next.map_or(0, Entry::rank), reply.unwrap_or(to_beat));
    }
}
