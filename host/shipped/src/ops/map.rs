//! A hash map's bulk operations, for keys and values of any types.
//!
//! Where speed matters most, keys and values that are one aligned word each have an instance.

use warpsync_kernels::__private::ops::{
    Elements, Extent, Format, Map, Slot, Table, part, prefetch, rolled, skip, typed,
};
use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::{Global, Group, Lanes, block, grid, kernel, views, warp};

/// The threads of a block.
pub const THREADS: usize = 256;
/// The keys that a thread looks for, one after another. Each is loaded during the search before it.
pub const FIND_ITEMS: usize = 8;

/// Keys, each with a value.
#[views]
pub struct Pairs<'a> {
    /// Of 4 or 8 bytes.
    pub keys: Elements<'a>,
    /// Of the map's size, even where there are none.
    pub values: Elements<'a>,
    /// How many of them count.
    pub extent: Extent<'a>,
}

impl Pairs<'_> {
    /// These pairs and their format, with what the instance knows of them.
    #[inline(always)]
    fn known<const ARE_WORDS: bool>(self) -> (Self, Format) {
        if !ARE_WORDS {
            return (self, untyped(self.keys.size, self.values.size));
        }
        let [keys, values] = [self.keys, self.values].map(|Elements { bytes, .. }| Elements {
            bytes: typed::<u32>(bytes).cast().expect("bytes need no alignment"),
            size: 4,
        });
        (Self { keys, values, ..self }, Format::new(4, 4))
    }

    /// The caller's index and key.
    #[inline(always)]
    fn own(self) -> Option<(usize, u64)> {
        (own(1) < self.extent.get()).then(|| (own(1), self.keys.key(own(1))))
    }
}

#[inline(always)]
fn untyped(key_bytes: usize, value_bytes: usize) -> Format {
    Format { is_untyped: true, ..Format::new(key_bytes, value_bytes) }
}

/// The caller's first index, if each thread has so many `items`.
#[inline(always)]
fn own(items: usize) -> usize {
    block().xyz()[0] as usize * items * THREADS + block().exactly::<THREADS>().rank()
}

/// Adds the pair unless its key is present. It is false if the table is full.
#[inline(always)]
fn add(table: Table, hash: u64, value: impl Fn(usize) -> u32) -> bool {
    // No launch of these erases and inserts, so an absent slot was last written by an earlier one.
    table.with_room(hash, |slot| slot.is_present || table.write(slot, hash, Some(&value)).is_ok())
}

/// Inserts each pair. With some `ahead`, the keys are hashes in order of their top bits, and each
/// block brings in the part of the table for a block that far ahead.
#[kernel(max_threads = THREADS, min_blocks = 4, instances(<true>, <false>))]
pub fn map_insert<const ARE_WORDS: bool>(map: Map, pairs: Pairs, key_bytes: usize, ahead: u32) {
    let (pairs, format) = pairs.known::<ARE_WORDS>();
    let format = if ARE_WORDS { format } else { untyped(key_bytes, pairs.values.size) };
    let (table, block, own) = (map.table(format), block().exactly::<THREADS>(), pairs.own());
    if ahead != 0 {
        let share = (map.words.len() as f32 / grid().dim()[0] as f32) as usize + 1;
        let start =
            map.words.len() as f32 * ((block.xyz()[0] + ahead) as f32 / grid().dim()[0] as f32);
        prefetch::<1>(block, part(skip(map.words, start as usize), 0, share));
    }
    let Some((index, key)) = own else { return };
    let hash = if ahead == 0 { format.hash(key) } else { key << (64 - 8 * pairs.keys.size) };
    let first = if pairs.values.size > 0 { pairs.values.word(index, 0) } else { 0 };
    if !add(table, hash, |word| if word == 0 { first } else { pairs.values.word(index, word) }) {
        map.refuse();
    }
}

/// Writes each key's hash: 4 bytes of it for a narrow pair.
#[kernel(max_threads = THREADS)]
pub fn map_hash(pairs: Pairs, hashes: Elements) {
    if let Some((index, key)) = pairs.own() {
        hashes.set_key(index, pairs.known::<false>().1.hash(key) >> (64 - 8 * hashes.size));
    }
}

/// Sets each value to that of its key, or to zeroes, and says in `found` which.
#[kernel(max_threads = THREADS, instances(<true>, <false>))]
pub fn map_find<const ARE_WORDS: bool>(map: Map, pairs: Pairs, found: Global<u8>) {
    let (pairs, format) = pairs.known::<ARE_WORDS>();
    let (table, len, first) = (map.table(format), pairs.extent.get(), own(FIND_ITEMS));
    let key_at = |index: usize| if index < len { pairs.keys.key(index) } else { 0 };
    let mut next = key_at(first);
    for index in rolled(0, FIND_ITEMS * THREADS, THREADS).map(|step| first + step) {
        let hash = format.hash(next);
        next = key_at(index + THREADS);
        let slot = if index < len { table.search(hash, false) } else { None };
        // Lanes that leave a search at different times would else stay apart.
        warp().sync(); // For speed only.
        if index < len {
            let slot = slot.filter(|slot| slot.is_present);
            format.each_word(1, |word| {
                pairs.values.set_word(
                    index,
                    word,
                    slot.map_or(0, |slot| table.value_word(slot, word)),
                );
            });
            found.write(index, slot.is_some().into());
        }
    }
}

/// Erases each key.
#[kernel(max_threads = THREADS)]
pub fn map_erase(map: Map, pairs: Pairs) {
    let (Some((_, key)), table) = (pairs.own(), map.table(pairs.known::<false>().1)) else {
        return;
    };
    let hash = table.format.hash(key);
    table.if_present(hash, |slot| table.write(slot, hash, None::<fn(usize) -> u32>).is_ok());
}

/// The pair in the caller's slot.
#[inline(always)]
fn own_pair(table: Table) -> Option<(u64, Slot)> {
    if own(1) < table.slots() { table.pair(own(1)) } else { None }
}

/// Counts the map's pairs in its tally, and writes those that fit to `pairs`, in no order.
#[kernel(max_threads = THREADS)]
pub fn map_list(map: Map, pairs: Pairs) {
    let table = map.table(pairs.known::<false>().1);
    let (warp, pair) = (block().exactly::<THREADS>().warp(), own_pair(table));
    let present = warp.ballot(pair.is_some());
    let draws = warp.rank() == 0 && present != 0;
    let first = draws.then(|| map.tally.atomic(0).fetch_add(present.count_ones().into(), Relaxed));
    let before = (present & ((1 << warp.lane()) - 1)).count_ones();
    let index = warp.broadcast(first.unwrap_or(0)) as usize + before as usize;
    if let Some((hash, slot)) = pair.filter(|_| index < pairs.extent.len) {
        pairs.keys.set_key(index, table.format.key(hash));
        table.read(slot, |word, bits| pairs.values.set_word(index, word, bits));
    }
}

/// Inserts the pairs of `old` in `new`.
#[kernel(max_threads = THREADS)]
pub fn map_move(old: Map, new: Map, key_bytes: usize, value_bytes: usize) {
    let [from, to] = [old, new].map(|map| map.table(untyped(key_bytes, value_bytes)));
    if own_pair(from).is_some_and(|(hash, slot)| !add(to, hash, |word| from.value_word(slot, word)))
    {
        new.refuse();
    }
}
