//! The launches of the matrix, and their answers.

use std::collections::{HashMap, HashSet};
use std::fmt;

use warpsync::{Buffer, Device, Launch};
use warpsync_kernels::Call;
use warpsync_matrix_kernels::frame::{GlobalRoom, PLACES, Plan, Shape};
use warpsync_matrix_kernels::pairs::{self, SWITCHED};
use warpsync_matrix_kernels::step::{Answer, Description, THREADS, Thread, Trait, WORDS};

const SHAPES: [Shape; 3] = [Shape::Straight, Shape::Loop, Shape::Branch];

/// One pair, in one shape.
#[derive(Clone, Copy)]
pub struct Case {
    kernel: &'static str,
    call: for<'a> fn(Plan, &'a Buffer<GlobalRoom>, &'a Buffer<u32>, &'a Buffer<u32>) -> Call<'a>,
    pair: usize,
    steps: [Description; 2],
    shape: Shape,
}

/// The cases of each kernel of adjacent pairs that has no cluster.
pub fn adjacent() -> Vec<Vec<Case>> {
    kernels_named("pairs_")
}

/// The same for those that have one.
pub fn clustered() -> Vec<Vec<Case>> {
    kernels_named("clustered_")
}

fn kernels_named(start: &str) -> Vec<Vec<Case>> {
    macro_rules! cases {
        ($($kernel:ident)*) => {
            vec![$(Vec::from_iter(pairs::$kernel::ARMS.iter().enumerate().map(|(arm, &(steps, shape))| Case {
                kernel: stringify!($kernel),
                call: |plan, rooms, numbers, results| pairs::$kernel(plan, rooms, numbers, results),
                pair: arm,
                steps,
                shape,
            }))),*]
        };
    }
    let kernels: Vec<Vec<Case>> = warpsync_matrix_kernels::with_adjacent_kernels!(cases);
    kernels.into_iter().filter(|cases| cases[0].kernel.starts_with(start)).collect()
}

/// The arms of `switched` that each step has.
fn arms_by_step() -> Vec<Vec<usize>> {
    let arms = Vec::from_iter(0..SWITCHED.len());
    arms.chunk_by(|&a, &b| SWITCHED[a].name == SWITCHED[b].name).map(Vec::from).collect()
}

/// Every pair in each of `forms` of its six forms, with a call between the steps.
pub fn switched(forms: usize) -> Vec<Case> {
    let (steps, mut cases) = (arms_by_step(), Vec::new());
    let firsts = steps.iter().filter(|arms| !SWITCHED[arms[0]].traits.contains(&Trait::Meeting));
    for (row, first) in firsts.enumerate() {
        for (column, follower) in steps.iter().enumerate() {
            cases.extend((row + column..).take(forms).map(|form| {
                let arms = [first, follower].map(|arms| arms[form % 2 % arms.len()]);
                Case {
                    kernel: "switched",
                    call: |plan, rooms, numbers, out| pairs::switched(plan, rooms, numbers, out),
                    pair: 0,
                    steps: arms.map(|arm| SWITCHED[arm]),
                    shape: SHAPES[form % 3],
                }
            }));
        }
    }
    cases
}

/// One form of each pair that no kernel has side by side.
pub fn remaining() -> Vec<Case> {
    let names = |case: &Case| case.steps.map(|step| step.name);
    let compiled: HashSet<_> = adjacent().iter().flatten().map(names).collect();
    switched(1).into_iter().filter(|case| !compiled.contains(&names(case))).collect()
}

fn is_same(a: Description, b: Description) -> bool {
    (a.name, a.is_shared) == (b.name, b.is_shared)
}

impl Case {
    fn plan(&self) -> Plan {
        let all_call = self.steps[0].traits.contains(&Trait::Together);
        Plan {
            pair: self.pair as u32,
            arms: self
                .steps
                .map(|step| SWITCHED.iter().take_while(|it| !is_same(**it, step)).count() as u32),
            rounds: if self.shape == Shape::Loop { 2 } else { 1 },
            skip: (self.shape == Shape::Branch && !all_call).into(),
        }
    }

    /// Runs it, and says what is wrong with the results.
    pub fn check(
        &self,
        device: &Device,
        blocks: u32,
        run: impl Fn(Launch) -> warpsync::Result<()>,
    ) -> warpsync::Result<Option<String>> {
        let numbers = device.upload(&Vec::from_iter(1..=WORDS as u32))?;
        let (rooms, results) =
            (device.zeroed(PLACES)?, device.upload(&[u32::MAX; PLACES * WORDS])?);
        if self.steps.iter().any(|step| step.is_prepared && !step.is_shared) {
            let call = pairs::prepare_global(self.plan(), &rooms, &numbers, &results);
            run(device.launch(call).grid(blocks).block(THREADS))?;
        }
        let call = (self.call)(self.plan(), &rooms, &numbers, &results);
        run(device.launch(call).grid(blocks).block(THREADS))?;
        Ok(self.mistake(blocks, &results.to_vec()?))
    }

    fn mistake(&self, blocks: u32, results: &[u32]) -> Option<String> {
        let Plan { rounds, skip, .. } = self.plan();
        let mut rows = results.chunks(WORDS).take(2 * rounds as usize).enumerate();
        rows.find_map(|(place, row)| {
            let (step, skip) = (self.steps[place % 2], if place % 2 == 0 { skip } else { 0 });
            let party = if step.is_shared { THREADS } else { blocks * THREADS };
            let mut holders = HashMap::new();
            let mistake = (0..blocks * THREADS).step_by(1 << skip).find_map(|slot| {
                let (turn, callers) = ((slot % party) >> skip, party >> skip);
                let found = row[slot as usize];
                let wrong = match step.answer {
                    Answer::Each(answer) => {
                        let right = answer(Thread { turn, callers, rank: slot % THREADS, slot });
                        (found != right).then(|| format!("and not {right}"))
                    }
                    Answer::Tickets if found >= callers => Some(format!("of {callers} tickets")),
                    Answer::Tickets => (holders.insert((slot / party, found), slot))
                        .map(|other| format!("as did thread {other}")),
                };
                Some(format!("thread {slot} got {found}, {}", wrong?))
            });
            Some(format!("in round {} of `{}`, {}", place / 2, step.name, mistake?))
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, shape, .. } = self;
        let [first, follower] = self.steps.map(|Description { name, is_shared, .. }| {
            format!("{name} ({})", if is_shared { "shared" } else { "global" })
        });
        write!(f, "{first} then {follower}, {shape:?}, in `{kernel}`")
    }
}

#[test]
fn every_pair_is_run_and_every_step_meets_every_shape_in_every_memory() {
    let cases = [adjacent().concat(), remaining()].concat();
    let is_first = |step: &&Description| !step.traits.contains(&Trait::Meeting);
    let pairs: HashSet<_> = cases.iter().map(|case| case.steps.map(|step| step.name)).collect();
    for first in SWITCHED.iter().filter(is_first) {
        assert!(SWITCHED.iter().all(|follower| pairs.contains(&[first.name, follower.name])));
    }
    for (place, step) in SWITCHED.iter().flat_map(|step| [(0, step), (1, step)]) {
        let met =
            cases.iter().filter(|case| is_same(case.steps[place], *step)).map(|case| case.shape);
        let expected = if place == 1 || is_first(&step) { SHAPES.len() } else { 0 };
        assert_eq!(met.collect::<HashSet<_>>().len(), expected, "{} in place {place}", step.name);
    }
}

#[test]
fn a_ticket_given_twice_and_a_wrong_value_are_mistakes() {
    let is_it = |case: &&Case| case.steps.map(|step| step.name) == ["mutex", "block_count"];
    let case = *switched(6).iter().filter(is_it).find(|it| it.shape == Shape::Straight).unwrap();
    let right = Vec::from_iter((0..WORDS as u32).chain([20; WORDS]));
    assert_eq!(case.mistake(1, &right), None);
    for (at, value, words) in [(9, 3, "as did thread 3"), (9, 64, "of 64"), (WORDS, 0, "not 20")] {
        let mut results = right.clone();
        results[at] = value;
        assert!(case.mistake(1, &results).unwrap().contains(words));
    }
}
