//! Collectives that move values: shuffles, compaction, appending, and look-back between blocks.

use super::compose;
use warpsync_kernels::collective::{GlobalVec, LookBack, Operator, Sum, scan_scratch};
use warpsync_kernels::{
    Collective, Global, Group, Lanes, Plain, Shared, block, grid, kernel, warp,
};

/// A value that is not a whole number of words.
pub type Odd = [u16; 3];

/// What a thread learns from its group.
#[warpsync_kernels::plain]
#[derive(Debug, PartialEq)]
pub struct Exchanged {
    /// Its rank and the size; the ballot, count, any and all of odd keys; the match of its key.
    pub votes: [u32; 7],
    /// The values of rank `key`, of `distance` up, down and flipped, and of rank 0; and the value
    /// that a sort by key brings to it.
    pub values: [Odd; 6],
}

#[inline(always)]
fn exchange(group: impl Lanes, value: Odd, key: u32, distance: usize) -> Exchanged {
    let is_odd = key % 2 == 1;
    group.sync();
    Exchanged {
        votes: [
            group.rank() as u32,
            group.size() as u32,
            group.ballot(is_odd),
            group.count(is_odd),
            group.any(is_odd).into(),
            group.all(is_odd).into(),
            group.match_any(key.into()),
        ],
        values: [
            group.shuffle(value, key as usize),
            group.shuffle_up(value, distance),
            group.shuffle_down(value, distance),
            group.shuffle_xor(value, distance),
            group.broadcast(value),
            group.sort_by(key, value, |a, b| a < b).1,
        ],
    }
}

/// Exchanges within the warp, within tiles of 4, and among lanes whose keys agree modulo 3.
#[kernel]
pub fn exchange_in_groups(
    values: Global<Odd>,
    keys: Global<u32>,
    distance: u32,
    results: Global<[Exchanged; 3]>,
) {
    let (rank, distance) = (grid().rank(), distance as usize);
    let (value, key) = (values.read(rank), keys.read(rank));
    let in_warp = exchange(warp(), value, key, distance);
    let in_tile = exchange(warp().tile::<4>(), value, key, distance);
    let alike = exchange(warp().partition_by_key((key % 3).into()), value, key, distance);
    results.write(rank, [in_warp, in_tile, alike]);
}

/// Packs each block's odd values, two candidates to a thread, in shared memory, and then copies out
/// what other threads put there. The rest of the block's share becomes 0.
#[kernel]
pub fn compact_odd(
    data: Global<[u32; 2]>,
    #[shared(scan_scratch::<u32>(1024))] scratch: Shared<u32>,
    #[shared(2048)] packed: Shared<u32>,
) {
    let items = data.read(grid().rank()).map(|value| (value % 2 == 1).then_some(value));
    let kept = packed.slice(0..block().using(scratch).compact(items, packed));
    let own = [0, 1].map(|item| kept.get(2 * block().rank() + item).unwrap_or(0));
    data.write(grid().rank(), own);
}

/// What a thread that did not push reports.
pub const NOT_PUSHED: u32 = u32::MAX;
/// What a thread whose push was refused reports.
pub const REFUSED: u32 = u32::MAX - 1;

/// Each thread pushes its rank to the half of `elements` that its choice names, if it names one,
/// and replaces its choice by the index that it got.
#[kernel]
pub fn append_ranks(choices: Global<u32>, elements: Global<u32>, pushes: Global<u64>) {
    let (rank, capacity) = (grid().rank(), elements.len() / 2);
    let half = choices.read(rank) as usize;
    let mut outcome = NOT_PUSHED;
    if half < 2 {
        let elements = elements.slice(half * capacity..(half + 1) * capacity);
        let pushed = GlobalVec::new(elements, pushes.atomic(half)).push(rank as u32);
        outcome = pushed.map_or(REFUSED, |index| index as u32);
    }
    choices.write(rank, outcome);
}

/// Writes, for each tile but the first, the combination of the totals of all earlier ones.
#[inline(always)]
fn scan_tiles<T: Plain>(
    totals: Global<T>,
    prefixes: Global<T>,
    state: Global<u64>,
    scratch: Shared<u32>,
    op: impl Operator<T>,
) {
    let tile = LookBack::claim(block().using(scratch), state);
    let index = tile.index();
    // The last thread writes, so that the prefix has to reach another warp.
    if let Some(prefix) = tile.prefix(totals.read(index), op)
        && block().rank() + 1 == block().size()
    {
        prefixes.write(index, prefix);
    }
}

macro_rules! look_backs {
    ($($name:ident: $type:ty, $op:expr;)*) => {$(
        /// Scans one total from each block.
        #[kernel]
        pub fn $name(
            totals: Global<$type>,
            prefixes: Global<$type>,
            state: Global<u64>,
            #[shared(scan_scratch::<$type>(1024))] scratch: Shared<u32>,
        ) {
            scan_tiles(totals, prefixes, state, scratch, $op);
        }
    )*};
}

look_backs! {
    look_back_sum: u64, Sum;
    look_back_float: f32, Sum;
    look_back_compose: [u32; 2], compose;
}

/// Packs the odd values, one candidate to a thread, at the front of the buffer that they are in.
#[kernel]
pub fn compact_in_place(
    data: Global<u32>,
    state: Global<u64>,
    #[shared(scan_scratch::<u32>(0))] scratch: Shared<u32>,
) {
    let team = block().using(scratch);
    let tile = LookBack::claim(team, state);
    let value = data.read(tile.index() * team.size() + team.rank());
    let (within, total) = team.exclusive_scan_with_total(value % 2, 0, Sum);
    let before = tile.fenced_prefix(total, Sum).unwrap_or(0);
    if value % 2 == 1 {
        data.write((before + within) as usize, value);
    }
}
