//! The checker against plain reachability, on random programs of copies and of barriers at which
//! threads arrive without waiting.
//!
//! Nothing in them depends on a value, so which accesses race is the same in every run. The later
//! one of a race that is found is taken out, and the program runs again until it is clean.

use crate::rig::*;
use proptest::array::uniform3;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::Cell;
use warpsync_sim::{Access, Fault, Memories, SplitEvent, Until, ops};

/// One thread of each of three warps does anything.
const WORKERS: usize = 3;
const WORDS: usize = 8;
const ROWS: usize = 11;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Read(usize),
    Write(usize),
    Copy {
        to: usize,
        from: usize,
    },
    Commit,
    Wait(u32),
    ProxyFence,
    /// An arrival at the barrier of this row, which is a split or a named one.
    Meet {
        split: bool,
        waits: bool,
        with_copies: bool,
    },
    Nothing,
}
use Step::*;

/// For each row, a step of each worker. The last two rows wait for all copies.
type Program = Vec<[Step; WORKERS]>;

/// With `bulk`, its copies are bulk copies, which no arrival waits for.
fn program(bulk: bool) -> impl Strategy<Value = Program> {
    let step = prop_oneof![
        (0..WORDS).prop_map(Read),
        (0..WORDS).prop_map(Write),
        (0..WORDS / 2, WORDS / 2..WORDS).prop_map(|(to, from)| Copy { to, from }),
        Just(Commit),
        Just(if bulk { ProxyFence } else { Commit }),
        (0..2u32).prop_map(Wait),
    ];
    let meeting =
        (any::<bool>(), uniform3(any::<[bool; 2]>())).prop_map(move |(split, choices)| {
            choices.map(|[waits, attaches]| Meet {
                split,
                waits,
                with_copies: split && attaches && !bulk,
            })
        });
    vec(prop_oneof![2 => uniform3(step), 1 => meeting], 1..ROWS).prop_map(|mut rows| {
        rows.extend([[Commit; WORKERS], [Wait(0); WORKERS]]);
        rows
    })
}

impl Step {
    fn run(self, words: &Words, row: usize, bulk: bool) {
        let barrier = words.at(WORDS + 2 * row);
        // SAFETY: every address is that of words which outlive the launch, and is aligned.
        unsafe {
            match self {
                Read(word) => _ = words.get(word),
                Write(word) => words.set(word, 1),
                Copy { to, from } => ops::begin_copy(words.at(to), words.at(from), 4, bulk),
                Commit => ops::commit_copies(bulk),
                Wait(pending) => ops::wait_copies(pending, bulk),
                ProxyFence => ops::proxy_fence(Memories::Global),
                Meet { split: false, waits, .. } => ops::named_barrier(row as u32, 96, waits),
                Meet { waits, with_copies, .. } => {
                    if with_copies {
                        ops::split_barrier(barrier, SplitEvent::Attached, 0);
                    }
                    ops::split_barrier(barrier, SplitEvent::Arriving, 0);
                    ops::apply(barrier, 8, Release, Block, warpsync_sim::Operator::Add, 1 << 24);
                    if waits {
                        ops::wait(
                            barrier,
                            8,
                            Acquire,
                            Block,
                            Until::Differs { mask: !0 << 48, value: 0 },
                        );
                        ops::split_barrier(barrier, SplitEvent::Passed, 0);
                    }
                }
                Nothing => {}
            }
        }
    }
}

/// A step's row and worker.
type At = (usize, usize);

/// The pairs of steps that race. If copies are `hasty`, one that a split barrier waits for counts
/// as done once its thread arrives, as it does for the checker if it has landed by then.
fn races(program: &Program, [bulk, hasty]: [bool; 2]) -> Vec<[At; 2]> {
    // A step has three moments: before it, after it, and that of its accesses.
    let [before, after, access] =
        [0, 1, 2].map(|moment| move |(row, worker): At| (row * WORKERS + worker) * 3 + moment);
    let steps = || (0..program.len()).flat_map(|row| (0..WORKERS).map(move |worker| (row, worker)));
    let step = |(row, worker): At| program[row][worker];
    let mut reaches = vec![0u128; (program.len() + 1) * WORKERS * 3];
    let mut edge = |from: usize, to: usize| reaches[from] |= 1 << to;
    for at @ (row, worker) in steps() {
        edge(before(at), after(at));
        edge(after(at), before((row + 1, worker)));
        edge(before(at), access(at));
        let waiters = |row| {
            let all = (0..WORKERS).map(move |worker| (row, worker));
            all.filter(|&at| matches!(step(at), Meet { waits: true, .. }))
        };
        if matches!(step(at), Meet { .. }) {
            waiters(row).for_each(|waiter| edge(before(at), after(waiter)));
        }
        if !matches!(step(at), Copy { .. }) {
            edge(access(at), after(at));
            continue;
        }
        let mut commits = 0;
        for later in (row + 1..program.len()).map(|row| (row, worker)) {
            match step(later) {
                Commit => commits += 1,
                Wait(pending) if commits > pending => edge(access(at), after(later)),
                Meet { with_copies: true, .. } if hasty => edge(access(at), before(later)),
                Meet { with_copies: true, .. } => {
                    waiters(later.0).for_each(|waiter| edge(access(at), after(waiter)));
                }
                _ => {}
            }
        }
    }
    for via in 0..reaches.len() {
        let onward = reaches[via];
        reaches.iter_mut().filter(|row| **row >> via & 1 == 1).for_each(|row| *row |= onward);
    }
    let touches = |at| match step(at) {
        Read(word) => vec![(word, false)],
        Write(word) => vec![(word, true)],
        Copy { to, from } => vec![(to, true), (from, false)],
        _ => Vec::new(),
    };
    let precedes = |a, b| reaches[access(a)] >> access(b) & 1 == 1;
    let ordered = |a, b| match step(b) {
        Copy { .. } if bulk => {
            steps().any(|it| step(it) == ProxyFence && precedes(a, it) && precedes(it, b))
        }
        _ => precedes(a, b),
    };
    let race = |&[a, b]: &[At; 2]| {
        let clash = |&(x, w): &(usize, bool)| touches(b).iter().any(|&(y, v)| x == y && (w || v));
        a < b && touches(a).iter().any(clash) && !ordered(a, b) && !ordered(b, a)
    };
    steps().flat_map(|a| steps().map(move |b| [a, b])).filter(race).collect()
}

fn compare(
    mut program: Program,
    bulk: bool,
    n: u64,
    found: &Cell<u32>,
) -> Result<(), TestCaseError> {
    loop {
        let words = Words::zeroed(WORDS + 2 * program.len());
        for row in 0..program.len() {
            // SAFETY: the word is in bounds and aligned, and no launch is running.
            unsafe {
                words
                    .at(WORDS + 2 * row)
                    .cast::<u64>()
                    .write((1 << 48) - WORKERS as u64 * ((1 << 24) - 1))
            };
        }
        let result = words.run([1, 65], &seed(n), |words| {
            let steps = program.iter().map(|row| row[thread() as usize / 32]).enumerate();
            steps
                .filter(|_| thread().is_multiple_of(32))
                .for_each(|(row, it)| it.run(words, row, bulk));
        });
        let Err(report) = result else {
            prop_assert_eq!(
                races(&program, [bulk, true]),
                Vec::<[At; 2]>::new(),
                "missed: {:?}",
                program
            );
            return Ok(());
        };
        let Fault::Race { place, first, second, .. } = &report.faults[0] else {
            panic!("{report}")
        };
        let is = |access: &Access, (row, worker): At| {
            let (word, copy) = match (program[row][worker], access.write) {
                (Read(word), false) | (Write(word), true) => (word, false),
                (Copy { from: word, .. }, false) | (Copy { to: word, .. }, true) => (word, true),
                _ => return false,
            };
            (word as u64, copy, 32 * worker as u32)
                == (place.index, access.copy, access.by.thread[0])
        };
        let fits =
            |&[a, b]: &[At; 2]| is(first, a) && is(second, b) || is(first, b) && is(second, a);
        let Some([_, (row, worker)]) = races(&program, [bulk, false]).into_iter().find(fits) else {
            return Err(TestCaseError::fail(format!("{report} is no race of {program:?}")));
        };
        program[row][worker] = Nothing;
        found.update(|found| found + 1);
    }
}

#[test]
fn no_race_with_a_copy_or_across_an_arrival_is_missed_and_none_is_invented() {
    let cases = super::cases();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let found = Cell::new(0);
    for bulk in [false, true] {
        let test = |(program, n)| compare(program, bulk, n, &found);
        let result = TestRunner::new(config.clone()).run(&(program(bulk), any::<u64>()), test);
        result.unwrap_or_else(|error| panic!("{error}"));
        assert!(found.take() > cases);
    }
}
