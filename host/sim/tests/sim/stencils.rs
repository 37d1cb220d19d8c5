//! What checking a stencil costs in memory, and that none of its races goes missing for that.

use crate::rig::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use warpsync_sim::{Fault, ops};

thread_local! {
    /// The bytes that this thread has allocated and not freed, and the most that they have been.
    static HEAP: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

fn count(bytes: isize) {
    let (now, peak) = HEAP.get();
    HEAP.set((now + bytes, peak.max(now + bytes)));
}

// SAFETY: it hands every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, at: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the same contract.
        unsafe { System.dealloc(at, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const SIDE: usize = 256;
const POINTS: usize = SIDE * SIDE;
const ROW: isize = SIDE as isize;

/// The points that a thread of a grid of this shape takes.
type Mapping = ([u32; 2], fn(usize, usize) -> Vec<usize>);

const ONE_EACH: Mapping = ([256, 256], |block, thread| vec![block * 256 + thread]);
const STRIDED: Mapping =
    ([4, 256], |block, thread| (block * 256 + thread..POINTS).step_by(1024).collect());
const FOUR_EACH: Mapping =
    ([64, 256], |block, thread| (0..4).map(|n| 4 * (block * 256 + thread) + n).collect());
const TILES: Mapping = ([256, 256], |block, thread| {
    vec![(block / 16 * 16 + thread / 16) * SIDE + block % 16 * 16 + thread % 16]
});

/// Reads the neighbours of each point, and writes it `shift` points further on.
fn stencil(size: usize, neighbours: &[isize], mapping: Mapping, shift: usize) -> Vec<Fault> {
    let words = Words::zeroed(POINTS * size / 2);
    let result = words.run(mapping.0, &seed(0).resident_blocks(4), |words| {
        let at = |point: usize| words.at(0).wrapping_add(point * size);
        for point in mapping.1(block() as usize, thread() as usize) {
            let near = neighbours.iter().filter_map(|&step| point.checked_add_signed(step));
            near.filter(|&near| near < POINTS).for_each(|near| ops::read(at(near), size));
            ops::write(at(point + shift), size);
        }
    });
    result.err().map_or(Vec::new(), |report| report.faults)
}

fn peak_of(work: impl FnOnce()) -> usize {
    HEAP.set((0, 0));
    work();
    HEAP.get().1 as usize
}

#[test]
fn a_stencil_takes_a_few_times_its_buffers() {
    let (three, five) = (&[-1, 0, 1][..], &[-ROW, -1, 0, 1, ROW][..]);
    for (size, neighbours, mapping) in [
        (4, three, ONE_EACH),
        (4, three, STRIDED),
        (4, five, FOUR_EACH),
        (4, five, TILES),
        (1, three, ONE_EACH),
        (1, five, TILES),
        (2, five, STRIDED),
        (8, five, TILES),
        (12, three, ONE_EACH),
    ] {
        let peak = |neighbours, shift, mapping| {
            peak_of(|| assert_eq!(stencil(size, neighbours, mapping, shift), []))
        };
        // That has the buffers, and the shadow's tables, which cost nothing until written.
        let idle = peak(&[], 0, (mapping.0, |_, _| Vec::new()));
        let times = (peak(neighbours, POINTS, mapping) - idle) as f64 / (2 * POINTS * size) as f64;
        let most = if size < 4 { 6.0 } else { 2.0 };
        assert!(times < most, "{times:.1} times, for {size} bytes and {neighbours:?}");
    }
}

#[test]
fn a_stencil_in_place_races_and_a_copy_in_place_does_not() {
    for (size, mapping) in [(4, ONE_EACH), (1, TILES), (12, FOUR_EACH)] {
        let races = |neighbours, shift| !stencil(size, neighbours, mapping, shift).is_empty();
        assert!(races(&[-1, 0, 1], 0) && !races(&[0], 0));
        // The output overlaps the input by one point.
        assert!(races(&[-1, 0, 1], POINTS - 1));
    }
}
