//! Runs a litmus test once, as a kernel.

use super::barriers::Barriers;
use super::condition::Term;
use super::instruction::{Instruction, Value};
use super::reorder::reorder;
use super::{Test, Thread};
use crate::program::Atomic;
use crate::{Buffer, Fault, Launch, Memory, Options, fibers, ops};
use fastrand::Rng;
use std::cell::Cell;

/// How often a thread may jump back before its run is dropped. One seed in 64 gets the long bound.
const LOOP_BOUNDS: (u32, u32) = (64, 2048);

pub struct Run {
    pub raced: bool,
    /// Whether the final state is a witness; `None` when there was none.
    pub witness: Option<bool>,
}

struct Machine<'a> {
    threads: &'a [Thread],
    memory: &'a Memory,
    registers: Vec<Vec<Cell<i64>>>,
    barriers: Barriers,
    loop_bound: u32,
    /// Set when the run can have no final state. Every thread then stops.
    dropped: Cell<bool>,
}

pub fn run(test: &Test, seed: u64) -> Run {
    let mut threads = test.threads.clone();
    let mut rng = Rng::with_seed(seed).fork();
    if rng.u32(..4) == 0 {
        for thread in &mut threads {
            let alone =
                test.threads.iter().filter(|other| other.place.0 == thread.place.0).count() == 1;
            reorder(&mut thread.code, alone, &mut rng);
        }
    }
    let bytes = 8 * test.memory.len();
    let memory = &Memory::zeroed(bytes, 8).expect("a test has a few kilobytes of memory");
    let machine = Machine {
        threads: &threads,
        memory,
        registers: threads
            .iter()
            .map(|t| t.registers.iter().copied().map(Cell::new).collect())
            .collect(),
        barriers: Barriers::default(),
        loop_bound: if seed % 64 == 1 { LOOP_BOUNDS.1 } else { LOOP_BOUNDS.0 },
        dropped: Cell::new(false),
    };
    test.memory.iter().enumerate().for_each(|(location, &value)| machine.word(location).set(value));

    let extent = |part: fn(&Thread) -> u32| [threads.iter().map(part).max().unwrap_or(0) + 1, 1, 1];
    let launch = Launch {
        seat: None,
        kernel: "litmus",
        grid: [extent(|thread| thread.place.0)[0].next_multiple_of(test.cluster), 1, 1],
        cluster: test.cluster,
        block: extent(|thread| thread.place.1),
        cooperative: true,
        buffers: &[Buffer { name: "memory", memory, range: 0..bytes, element_bytes: 8 }],
        shared: &[],
    };
    let body = || {
        let place = (ops::block_index()[0], ops::thread_index()[0]);
        let number = threads.iter().position(|thread| thread.place == place);
        if number.is_some_and(|number| machine.execute(number).is_none()) {
            machine.dropped.set(true);
        }
    };
    let result = fibers::run(&launch, &Options::seeded(seed), &mut |_| {}, &body, true);

    let faults = result.err().map(|report| report.faults).unwrap_or_default();
    let is_race = |fault: &Fault| matches!(fault, Fault::Race { .. });
    let value = |term| match term {
        Term::Constant(value) => value,
        Term::Location(location) => machine.word(location).get(),
        Term::Register { thread, register } => machine.registers[thread][register].get(),
    };
    let finished = !machine.dropped.get() && faults.iter().all(is_race);
    Run { raced: faults.iter().any(is_race), witness: finished.then(|| test.witness.holds(&value)) }
}

impl Machine<'_> {
    fn word(&self, location: usize) -> &Cell<i64> {
        assert!(location < self.memory.len() / 8);
        // SAFETY: the word is in bounds, aligned and initialized, and only ever reached through
        // cells and raw pointers, from one host thread.
        unsafe { &*self.memory.as_ptr().cast::<Cell<i64>>().add(location) }
    }

    /// Runs one thread. `None` when the run can have no final state.
    fn execute(&self, number: usize) -> Option<()> {
        let (thread, registers) = (&self.threads[number], &self.registers[number]);
        let get = |value| match value {
            Value::Constant(value) => value,
            Value::Register(register) => registers[register].get(),
        };
        let at = |location| self.word(location).as_ptr().cast::<u8>();
        let (mut next, mut loops_left) = (0, self.loop_bound);
        while let Some(&instruction) = thread.code.get(next).filter(|_| !self.dropped.get()) {
            next += 1;
            match instruction {
                Instruction::Compute { to, op, operands: [a, b] } => {
                    registers[to].set(op(get(a), get(b))?)
                }
                Instruction::Load { to, location, strength: None } => {
                    ops::read(at(location), 8);
                    registers[to].set(self.word(location).get());
                }
                Instruction::Store { location, value, strength: None } => {
                    ops::write(at(location), 8);
                    self.word(location).set(get(value));
                }
                Instruction::Load { to, location, strength: Some((order, scope)) } => {
                    // SAFETY: `at` gives a word of the test's memory, which outlives the launch.
                    registers[to].set(unsafe { ops::load(at(location), 8, order, scope) } as i64);
                }
                Instruction::Store { location, value, strength: Some((order, scope)) } => {
                    // SAFETY: as for a load.
                    unsafe { ops::store(at(location), 8, get(value) as u64, order, scope) };
                }
                Instruction::Update {
                    to,
                    location,
                    op,
                    operand,
                    expected,
                    strength: (order, scope),
                } => {
                    // As the ISA defines it, a failed compare-and-swap stores the old value back.
                    let fails = |old| expected.is_some_and(|expected| get(expected) != old);
                    let new = |old| if fails(old) { Some(old) } else { op(old, get(operand)) };
                    let store = |old: u64| new(old as i64).map(|new| new as u64);
                    let kind = if to.is_some() { Atomic::Update } else { Atomic::Reduce };
                    // SAFETY: as for a load.
                    let old =
                        unsafe { ops::computed(at(location), 8, order, scope, kind, store) } as i64;
                    new(old)?;
                    to.into_iter().for_each(|to| registers[to].set(old));
                }
                Instruction::Fence((order, scope)) => ops::fence(order, scope),
                Instruction::Barrier(barrier) => {
                    let operands = [barrier.id, barrier.quorum].map(|operand| operand.map(get));
                    self.barriers.meet(self.threads, thread.place.0, barrier, operands)?;
                }
                Instruction::Branch { when, operands: [a, b], label }
                    if when.holds(get(a), get(b)) =>
                {
                    let is_target =
                        |i: &Instruction| matches!(*i, Instruction::Label(l) if l == label);
                    let target = thread.code.iter().position(is_target)?;
                    if target < next {
                        loops_left = loops_left.checked_sub(1)?;
                        ops::sleep(0);
                    }
                    next = target;
                }
                Instruction::Branch { .. } | Instruction::Label(_) => {}
            }
        }
        Some(())
    }
}
