//! The first launch of a reduction by key, for keys of any type: it marks where each run starts.

use warpsync_kernels::__private::ops::{Elements, Heads, THREADS, load_rows, rolled};
use warpsync_kernels::collective::{Sum, scratch_for};
use warpsync_kernels::group::Warp;
use warpsync_kernels::items::unroll;
use warpsync_kernels::{Collective, Global, Group, Lanes, Plain, Shared, block, kernel};

/// The rows of 32 keys that a warp takes at a time. It writes a word of marks for each.
const ROWS: usize = 16;

/// Each block has a stretch.
#[kernel(max_threads = THREADS, min_blocks = 4)]
pub fn mark_heads(heads: Heads, #[shared(scratch_for::<u32>())] scratch: Shared<u32>) {
    let (block, len, keys) = (block().exactly::<THREADS>(), heads.extent.get(), heads.keys);
    let (warp, index, stretch) = (block.warp(), block.xyz()[0] as usize, heads.stretch(len));
    let (first, mut count) = (index * stretch, 0);
    let places = (heads.marks.len() * 32).saturating_sub(first).min(stretch);
    for start in rolled(warp.index() * 32 * ROWS, places, THREADS * ROWS).map(|at| first + at) {
        let changes = if start >= len {
            0
        } else if let Some(keys) = keys.exactly::<u32>() {
            changes_in(warp, keys.slice(..len), start)
        } else if let Some(keys) = keys.exactly::<u64>() {
            changes_in(warp, keys.slice(..len), start)
        } else {
            changes_in_any(warp, keys, start, len)
        };
        if warp.rank() < ROWS {
            let row = start + 32 * warp.rank();
            let end = if len >= row { 1_u32.unbounded_shl((len - row).min(32) as u32) } else { 0 };
            let marks = if len >= row {
                (changes | u32::from(row == 0)) & end.wrapping_sub(1) | end
            } else {
                0
            };
            heads.marks.write(row / 32, marks);
            count += marks.count_ones();
        }
    }
    if let Some(count) = block.using(scratch).reduce_to_first(count, Sum) {
        heads.counts.write(index, count);
    }
}

/// Gives lane `i` the keys of row `i` from `start` that differ from the one before.
#[inline(always)]
fn changes_in<K: Plain + PartialEq>(warp: Warp, keys: Global<K>, start: usize) -> u32 {
    let (mut last, mut changes) = (keys.read(start.saturating_sub(1)), 0);
    let own = load_rows::<K, ROWS>(warp, keys.slice(start..));
    unroll::<ROWS>(|row| {
        let passed = if warp.rank() == 31 { last } else { own[row] };
        let votes = warp.ballot(own[row] != warp.shuffle(passed, (warp.rank() + 31) % 32));
        (last, changes) = (own[row], if warp.rank() == row { votes } else { changes });
    });
    changes
}

/// The same, word by word.
#[inline(always)]
fn changes_in_any(warp: Warp, keys: Elements, start: usize, len: usize) -> u32 {
    rolled(0, ROWS, 1).fold(0, |changes, row| {
        let at = start + 32 * row + warp.rank();
        let differs = |word: usize| keys.word(at, word) != keys.word(at - 1, word);
        let votes = warp.ballot((1..len).contains(&at) && rolled(0, keys.words(), 1).any(differs));
        if warp.rank() == row { votes } else { changes }
    })
}
