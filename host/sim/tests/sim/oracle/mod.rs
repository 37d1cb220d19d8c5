//! The checker against a slow, literal reading of the PTX memory model, on random programs.
//!
//! Each program runs, and the two must agree on the first access that races. That access is then
//! allowed to race and the program runs again, until it is clean. So every program tests both
//! sides of the line between a race and none.
//!
//! The model leaves the order of `fence.sc` operations open. The checker must find every race that
//! there is with them ordered as they ran. It may find one sooner, if that is a race with them
//! ordered only where the run forces it.

mod model;
mod overlap;
mod programs;

use crate::rig::*;
use model::races;
use programs::{Program, program, program_of_clusters, program_of_fences};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::{Cell, RefCell};
use warpsync_sim::ClusterStep::{Arrive, Wait};
use warpsync_sim::{Access, Fault, Options, Order, Scope, ops};

/// The threads of a block that do anything: two of one warp, and one of the next.
const WORKERS: [u32; 3] = [0, 1, 32];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Read,
    Write,
    Load,
    Store,
    Swap,
    FailedSwap,
    Fence,
    BlockBarrier,
    ClusterBarrier,
    WarpBarrier,
    Vote,
}
use Kind::*;

#[derive(Clone, Copy, Debug)]
pub struct Step {
    kind: Kind,
    offset: usize,
    bytes: usize,
    order: Order,
    scope: Scope,
    /// Unique in the program. A write fills its bytes with it.
    id: u8,
    allowed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    step: Step,
    cluster: u32,
    block: u32,
    thread: u32,
    /// How many meetings its thread had come to by then.
    place: usize,
    read: u64,
    /// Whether it went behind a store that ran before it: it read a stale value, or its own was
    /// overwritten at once.
    behind: bool,
}

impl Step {
    fn value(&self) -> u64 {
        u64::from_ne_bytes([self.id; 8]) >> (64 - 8 * self.bytes)
    }

    /// What its bytes hold now.
    fn newest(&self, words: &Words) -> u64 {
        let pair = |word| u64::from(words.peek(word)) | u64::from(words.peek(word + 1)) << 32;
        pair(self.offset / 8 * 2) >> (self.offset % 8 * 8) & u64::MAX >> (64 - 8 * self.bytes)
    }

    fn run(&self, words: &Words) -> u64 {
        let Step { bytes, order, scope, .. } = *self;
        let at = words.at(0).wrapping_add(self.offset);
        ops::replace_races_allowed(self.allowed);
        // SAFETY: every step stays within the 32 bytes of `words`, and is aligned.
        unsafe {
            match self.kind {
                Read => ops::read(at, bytes),
                Write => {
                    ops::write(at, bytes);
                    at.write_bytes(self.id, bytes);
                }
                Load => return ops::load(at, bytes, order, scope),
                Store => ops::store(at, bytes, self.value(), order, scope),
                Swap => {
                    return ops::apply(
                        at,
                        bytes,
                        order,
                        scope,
                        warpsync_sim::Operator::Swap,
                        self.value(),
                    );
                }
                // No step stores all ones.
                FailedSwap => return ops::compare_exchange(at, bytes, order, scope, !0, 0),
                Fence => ops::fence(order, scope),
                BlockBarrier => ops::block_barrier(),
                ClusterBarrier => [Arrive, Wait].into_iter().for_each(ops::cluster_barrier),
                WarpBarrier => ops::warp_barrier(!0),
                Vote => _ = ops::ballot(!0, true),
            }
        }
        0
    }
}

/// How many races were found, and how many of them the fences hid in the order in which they ran.
#[derive(Default)]
struct Found {
    races: Cell<u32>,
    hidden: Cell<u32>,
}

/// Runs a program until it is clean.
fn compare(mut program: Program, options: &Options, found: &Found) -> Result<(), TestCaseError> {
    // The blocks are two, or else two clusters.
    let blocks = (program.len() / WORKERS.len()) as u32;
    loop {
        let (log, mut words) = (RefCell::new(Vec::new()), Words::zeroed(8));
        words.cluster = blocks / 2;
        let result = words.run([blocks, 33], options, |words| {
            let Some(worker) = WORKERS.iter().position(|&t| t == thread()) else { return };
            let mut place = 0;
            for &step in &program[block() as usize * 3 + worker] {
                place += usize::from(matches!(
                    step.kind,
                    BlockBarrier | ClusterBarrier | WarpBarrier | Vote
                ));
                let read = step.run(words);
                let behind = match step.kind {
                    Load | FailedSwap => read != step.newest(words),
                    Store | Swap => step.value() != step.newest(words),
                    _ => false,
                };
                let (cluster, block, thread) = (block() / words.cluster, block(), thread());
                log.borrow_mut().push(Event { step, cluster, block, thread, place, read, behind });
            }
        });
        let log = log.into_inner();
        let certain = races(&log, true).first().map(|race| race.1.step.id);
        let Err(report) = result else {
            prop_assert_eq!(certain, None, "a race was missed in {:?}", log);
            return Ok(());
        };
        let Fault::Race { first, second, .. } = &report.faults[0] else { panic!("{report}") };
        let names = |access: &Access, event: &Event| {
            (access.by.block[0], access.by.thread[0]) == (event.block, event.thread)
                && access.write == matches!(event.step.kind, Write | Store | Swap)
        };
        // A report does not tell a thread's accesses apart, so take the last that fits. What goes
        // behind a store after it is no part of the run that shows the race.
        let until = log.iter().position(|event| Some(event.step.id) == certain);
        let fits = |&index: &usize| {
            let mut so_far = log.clone();
            so_far[index + 1..].iter_mut().for_each(|event| event.behind = false);
            let with_first =
                |(a, b): &(Event, Event)| names(first, a) && b.step.id == log[index].step.id;
            races(&so_far, false).iter().any(with_first)
        };
        let mut named =
            (0..=until.unwrap_or(log.len() - 1)).filter(|&index| names(second, &log[index]));
        let Some(later) = named.rfind(fits).map(|index| log[index]) else {
            return Err(TestCaseError::fail(format!("{report} is not the first race in {log:?}")));
        };
        let mut steps = program.iter_mut().flatten();
        steps.find(|step| step.id == later.step.id).unwrap().allowed = true;
        found.races.update(|races| races + 1);
        found.hidden.update(|hidden| hidden + u32::from(certain != Some(later.step.id)));
    }
}

/// How many programs of each kind to compare.
fn cases() -> u32 {
    std::env::var("WARPSYNC_ORACLE_PROGRAMS").map_or(600, |n| n.parse().unwrap())
}

/// Compares many programs. Returns how many races each had, and how many of those were hidden.
fn compare_many(programs: impl Strategy<Value = Program>) -> [f64; 2] {
    let cases = cases();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let found = Found::default();
    let test = |(program, n)| compare(program, &seed(n), &found);
    let result = TestRunner::new(config).run(&(programs, any::<u64>()), test);
    result.unwrap_or_else(|error| panic!("{error}"));
    [found.races, found.hidden].map(|count| f64::from(count.get()) / f64::from(cases))
}

#[test]
fn no_race_is_missed_and_none_is_invented() {
    let [races, _] = compare_many(program());
    assert!(races > 1.0, "{races}");
}

#[test]
fn the_same_holds_in_clusters() {
    let [races, _] = compare_many(program_of_clusters());
    assert!(races > 1.0, "{races}");
}

#[test]
fn a_race_that_fences_hide_is_one_under_another_order_of_them() {
    let [races, hidden] = compare_many(program_of_fences());
    assert!(races < 0.9 && hidden > 0.04, "{races} {hidden}");
}
