//! Merges many pairs into a hash map.
//!
//! A key in global memory takes one change for each trip to memory, so a common key would hold up
//! the launch. Each block therefore gathers the first keys that it meets in a table of its own.

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::collective::Operator;
use warpsync_kernels::items::{afresh, set_word};
use warpsync_kernels::lanes::{ALL, Source, ballot, match_any, shuffle, sync};
use warpsync_kernels::{Global, Group, Plain, Shared, block, grid, scope, views, warp};

use super::elements::Elements;
use super::fold::Fold;
use super::job::{Extent, rolled, typed};
use super::map::Try;
use super::table::{Format, REACH, Table};

/// The most threads of a block.
pub const MERGE_THREADS: usize = 768;
/// How many slots of its own table a block looks at for a key.
const NEAR: u32 = 4;
/// After so many tries there, lanes that still have the same key merge their values.
const NEAR_TRIES: u32 = 3;

/// A hash map, for kernels that serve any types.
#[views]
pub struct Map<'a> {
    /// All its memory.
    pub words: Global<'a, u64>,
    /// Its groups of buckets.
    pub groups: u32,
    /// Counts the pairs that were listed, or says that one found no room.
    pub tally: Global<'a, u64>,
}

impl<'a> Map<'a> {
    /// Its table, given how the pairs lie.
    #[inline(always)]
    pub fn table(self, format: Format) -> Table<'a> {
        Table::new(self.words, format, self.groups, REACH)
    }

    /// Notes that a key found no room.
    #[inline(always)]
    pub fn refuse(self) {
        self.tally.atomic(0).store(1, Relaxed);
    }
}

/// Updates or inserts each pair.
#[views]
pub struct Merge<'a> {
    /// Where they go.
    pub map: Map<'a>,
    /// Of 4 or 8 bytes.
    pub keys: Elements<'a>,
    /// One for each key.
    pub values: Global<'a, u8>,
    /// How many of them count.
    pub extent: Extent<'a>,
    /// The groups of buckets in a block's own table.
    pub near_groups: u32,
    /// For [`Fold::set`].
    pub setting: [u64; 2],
}

impl Merge<'_> {
    /// The kernel's body. A block is a row of whole warps.
    #[inline(always)]
    pub fn run<T: Plain, F: Fold<T>>(self, fold: F, memory: Shared<u64>) {
        let fold = fold.set(self.setting);
        let merge = |old: T, new: T| fold.lower(fold.op().apply(fold.lift(old), fold.lift(new)));
        if size_of::<T>() <= 4 && self.keys.size == 4 {
            self.gather::<u32, T>(merge, memory);
        } else {
            self.gather::<u64, T>(merge, memory);
        }
    }

    /// The pairs are narrow if `K` is `u32`.
    #[inline(always)]
    fn gather<K, T: Plain>(self, merge: impl Fn(T, T) -> T + Copy, memory: Shared<u64>) {
        let ([rank, ..], [size, ..], format) =
            (block().thread_xyz(), block().dim(), Format::new(size_of::<K>(), size_of::<T>()));
        let memory = memory.slice(..memory.len() & u32::MAX as usize);
        rolled(rank as usize, memory.len(), size as usize).for_each(|word| memory.write(word, 0));
        block().sync();
        let near =
            Table::<scope::Block>::new(memory, format, self.near_groups, NEAR).never_erased();
        let (far, values) =
            (self.map.table(format), typed::<T>(self.values).slice(..self.extent.get()));
        let keys =
            Elements { size: if format.is_narrow { 4 } else { self.keys.size }, ..self.keys };
        let upsert = |hash: u64, value: T| {
            if !far.afresh().upsert(hash, value, merge) {
                self.map.refuse();
            }
        };
        let load = |index: usize| {
            values.get(index).map_or((0, T::zeroed()), |value| (keys.key(index), value))
        };
        let stride = grid().dim()[0] * size;
        let mut first = (block().xyz()[0] * size + rank) as usize;
        while first & !31 < values.len() {
            // A bit for each of the thread's next pairs that finds no room. Those go to the map
            // afterwards, which keeps more lanes busy, and each loop within its registers.
            let (mut index, mut next, mut missed) = (first, load(first), 0_u32);
            for round in rolled(0, 32, 1) {
                let (hash, value, is_pair) = (format.hash(next.0), next.1, index < values.len());
                index += stride as usize;
                next = load(index);
                missed |= u32::from(!keep_near(near, is_pair, hash, value, merge)) << round;
                if index & !31 >= values.len() {
                    break;
                }
            }
            while ballot(ALL, missed != 0) != 0 {
                if missed != 0 {
                    let (key, value) = load(first + (missed.trailing_zeros() * stride) as usize);
                    upsert(format.hash(key), value);
                    missed &= missed - 1;
                }
                sync(ALL); // For speed only.
            }
            first = index;
        }
        block().sync();
        // Each block starts somewhere else, so that few want one key at a time.
        let (slots, turn) = (near.slots(), block().xyz()[0] as usize * size as usize);
        for slot in rolled(rank as usize, slots, size as usize) {
            if let Some((hash, slot)) = near.pair(((slot + turn) as u32 % slots as u32) as usize) {
                let mut value = T::zeroed();
                near.read(slot, |index, word| set_word(&mut value, index, word));
                // One thread of each block may want this key, and so few are quicker with no backoff.
                let tries = rolled(0, grid().dim()[0] as usize, 1)
                    .map(|_| far.try_merge(hash, value, merge, 4));
                if { tries }.find(|outcome| matches!(outcome, Try::Done | Try::Full))
                    != Some(Try::Done)
                {
                    upsert(hash, value);
                }
            }
        }
    }
}

/// Merges each lane's pair, if it has one, into the block's table. It is false if there is no room.
#[inline(always)]
fn keep_near<T: Plain>(
    near: Table<scope::Block>,
    is_pair: bool,
    hash: u64,
    mut value: T,
    merge: impl Fn(T, T) -> T + Copy,
) -> bool {
    let mut outcome = if is_pair { Try::Missed } else { Try::Done };
    loop {
        if matches!(outcome, Try::Lost | Try::Missed) {
            outcome = near.try_merge(hash, value, merge, NEAR_TRIES);
        }
        sync(ALL); // For speed only.
        if ballot(ALL, matches!(outcome, Try::Lost | Try::Missed)) == 0 {
            return outcome == Try::Done;
        }
        // These keys have their slots, so a lane that takes another's value will not fail.
        let (is_lost, lost) = (outcome == Try::Lost, ballot(ALL, outcome == Try::Lost));
        if lost & lost.wrapping_sub(1) != 0 {
            let peers = match_any(ALL, if is_lost { hash } else { 0 }) & lost;
            value = merge_peers(if is_lost { peers } else { 0 }, value, merge);
            if is_lost && peers.trailing_zeros() != warp().lane() {
                outcome = Try::Done;
            }
        }
    }
}

/// The values of each set of `peers` as one, in its lowest lane. All the sets go in step.
#[inline(always)]
fn merge_peers<T: Plain>(peers: u32, mut value: T, merge: impl Fn(T, T) -> T) -> T {
    let below = (1 << afresh(warp().lane())) - 1;
    let (mut rank, mut above) = ((peers & below).count_ones(), peers & !below << 1);
    while ballot(ALL, above != 0) != 0 {
        let next = shuffle(ALL, value, Source::Lane(above.trailing_zeros())).get();
        let stays = rank % 2 == 0;
        if stays && above != 0 {
            value = merge(value, next);
        }
        let staying = ballot(ALL, stays);
        (above, rank) = if stays { (above & staying, rank / 2) } else { (0, 1) };
    }
    value
}
