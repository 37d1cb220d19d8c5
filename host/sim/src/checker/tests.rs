//! How the checker's work grows with a launch.

use super::{Actor, AtomicAccess, Checker, Numbering};
use crate::model::Word;
use crate::{Order, Scope};
use std::cell::Cell;
use std::panic::Location;

thread_local! {
    pub static LOOKED_AT: Cell<usize> = const { Cell::new(0) };
}

const BLOCK: u32 = 64;

/// A grid that is all resident, with a total in its first word and a barrier in its second.
struct Grid {
    checker: Checker,
    words: Box<[Cell<u64>; 2]>,
    threads: u32,
    races: u32,
}

impl Grid {
    fn new(blocks: u32) -> Grid {
        let numbering = Numbering { first: 0, padded: BLOCK, cluster: 1 };
        let checker = Checker::new(numbering, blocks.into(), blocks, 16).unwrap();
        Grid { checker, words: Box::default(), threads: blocks * BLOCK, races: 0 }
    }

    fn actor(thread: u32) -> Actor {
        let site = Location::caller().into();
        Actor { slot: thread, block_slot: thread / BLOCK, thread, site, races_allowed: false }
    }

    /// An increment, or else a load.
    fn atomic(&mut self, thread: u32, index: usize, adds: bool, order: Order, scope: Scope) {
        // SAFETY: the word is aligned, and lives as long as the checker.
        let word = unsafe { Word::new(self.words[index].as_ptr().cast(), 8) };
        let access = AtomicAccess {
            word,
            offset: Some(8 * index),
            order,
            scope,
            reads: true,
            reduction: false,
            widened: false,
            writes: adds.then(|| word.get() + 1),
            until: None,
            choices: None,
            place: None,
        };
        self.races += u32::from(self.checker.atomic(&Grid::actor(thread), access).1.is_some());
    }

    fn add(&mut self, thread: u32, scope: Scope) {
        self.atomic(thread, 0, true, Order::Relaxed, scope);
    }

    fn read(&mut self, thread: u32) {
        self.races += u32::from(self.checker.plain(&Grid::actor(thread), 0..8, false).is_some());
    }

    fn each(&mut self, step: u32, mut work: impl FnMut(&mut Grid, u32)) {
        (0..self.threads).step_by(step as usize).for_each(|thread| work(self, thread));
    }

    fn sync(&mut self) {
        let blocks = |grid: &mut Grid, first| grid.checker.barrier(first, first, &[!0; 2]);
        self.each(BLOCK, blocks);
        self.each(BLOCK, |grid, first| grid.atomic(first, 1, true, Order::AcqRel, Scope::Device));
        self.each(BLOCK, |grid, first| grid.atomic(first, 1, false, Order::Acquire, Scope::Device));
        self.each(BLOCK, blocks);
    }

    fn sum(&mut self) {
        self.each(1, |grid, thread| (0..4).for_each(|_| grid.add(thread, Scope::Device)));
        self.sync();
    }
}

type Pattern = fn(&mut Grid);

const PATTERNS: [(&str, Pattern); 5] = [
    ("all read the total", |grid| {
        grid.sum();
        grid.each(1, Grid::read);
    }),
    ("each fences before it reads", |grid| {
        grid.sum();
        grid.each(1, |grid, thread| {
            grid.checker.fence(&Grid::actor(thread), Order::SeqCst, Scope::Device);
            grid.read(thread);
        });
    }),
    ("round after round", |grid| {
        for _ in 0..3 {
            grid.sum();
            grid.each(1, Grid::read);
            grid.sync();
        }
    }),
    ("all load it with block scope", |grid| {
        grid.sum();
        grid.each(1, |grid, thread| grid.atomic(thread, 0, false, Order::Relaxed, Scope::Block));
    }),
    ("one block began it with block scope", |grid| {
        (0..BLOCK).for_each(|thread| grid.add(thread, Scope::Block));
        grid.sync();
        grid.sum();
    }),
];

#[test]
fn the_work_for_a_total_that_every_thread_uses_is_linear() {
    for (name, pattern) in PATTERNS {
        let [small, large] = [32, 256].map(|blocks| {
            let mut grid = Grid::new(blocks);
            LOOKED_AT.set(0);
            pattern(&mut grid);
            assert_eq!(grid.races, 0, "{name}");
            LOOKED_AT.get()
        });
        // Eight times the threads, and one more level in each tree.
        assert!(small > 0 && large < 12 * small, "{name}: {small} records, then {large}");
    }
}

#[test]
fn a_summary_misses_no_late_access() {
    for late in [0, 77, 32 * BLOCK - 1] {
        let mut grid = Grid::new(32);
        grid.sum();
        grid.each(1, Grid::read);
        grid.sync();
        grid.each(1, |grid, thread| grid.add(thread, Scope::Device));
        grid.sync();
        grid.each(1, Grid::read);
        grid.sync();
        assert_eq!(grid.races, 0);

        grid.read(late);
        grid.each(1, |grid, thread| grid.add(thread, Scope::Device));
        assert_eq!(std::mem::take(&mut grid.races), grid.threads - 1);
        grid.sync();
        grid.add(late, Scope::Device);
        grid.each(1, Grid::read);
        assert_eq!(grid.races, grid.threads - 1);
    }
}
