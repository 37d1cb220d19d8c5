//! Vets a launch, sets the engine up for it, and wraps up what it found.

use super::fiber::{self, Common, Context};
use super::findings::Findings;
use super::scheduler::{BlockOrder, Scheduler};
use super::space::Space;
use super::stacks::Stacks;
use super::{Engine, Fatal};
use crate::checker::{Checker, MAX_BYTES, MAX_THREADS};
use crate::launch::{coordinates, volume};
use crate::options::REPLAY_VARIABLE;
use crate::{Fault, Launch, Options, Outcome, Report};
use fastrand::Rng;
use std::iter::repeat_with;
use std::rc::Rc;

/// Runs `body` once on every thread of `launch`. `progress` hears how many blocks have finished.
///
/// # Errors
/// A report of every fault that was found. Races and reads of unwritten memory let the launch run
/// on; the other faults end it.
pub fn run(
    launch: &Launch,
    options: &Options,
    progress: &mut dyn FnMut(u64),
    body: &dyn Fn(),
) -> Result<Outcome, Box<Report>> {
    let mut report = Report::new(launch, options);
    let steps = simulate(launch, options, progress, body, &mut report).unwrap_or_else(|refusal| {
        report.faults.push(*refusal);
        0
    });
    if report.faults.is_empty() {
        Ok(Outcome { warnings: report.warnings, steps })
    } else {
        Err(Box::new(report))
    }
}

fn refuse(reason: String) -> Fatal {
    Box::new(Fault::CannotRun { reason })
}

/// How many blocks of the launch will be resident at once.
fn vet(launch: &Launch, options: &Options) -> Result<u32, Fatal> {
    let (blocks, threads) = (volume(launch.grid), volume(launch.block));
    if fiber::on_simulated_thread() {
        return Err(refuse("a kernel cannot launch another".to_owned()));
    }
    if let Some(text) = &options.invalid_replay {
        return Err(refuse(format!(
            "{REPLAY_VARIABLE} or `Options::replay` has `{text:.80}`, which is not a seed from a report"
        )));
    }
    if blocks == 0 {
        return Err(refuse("the grid has no blocks".to_owned()));
    }
    if !(1..=1024).contains(&threads) {
        return Err(refuse(format!("a block has 1 to 1024 threads, not {threads}")));
    }
    if let Some(buffer) = launch.buffers.iter().find(|b| b.range.end > b.memory.len()) {
        return Err(refuse(format!("buffer `{}` reaches past its memory", buffer.name)));
    }
    let all_threads = blocks.saturating_mul(threads.next_multiple_of(32));
    if options.checked && all_threads > MAX_THREADS {
        let (what, limit) = ("threads, counted in whole warps", MAX_THREADS);
        return Err(Box::new(Fault::TooLarge { what, size: all_threads, limit }));
    }
    let capacity = options.resident_capacity(threads as u32);
    if launch.cooperative && blocks > capacity.into() {
        return Err(refuse(format!(
            "a cooperative launch needs all {blocks} blocks resident, and {capacity} fit"
        )));
    }
    Ok(blocks.min(capacity.into()) as u32)
}

/// Fills in `report`, and returns the number of steps.
fn simulate(
    launch: &Launch,
    options: &Options,
    progress: &mut dyn FnMut(u64),
    body: &dyn Fn(),
    report: &mut Report,
) -> Result<u64, Fatal> {
    let seats = vet(launch, options)?;
    let (blocks, block_threads) = (volume(launch.grid), volume(launch.block) as u32);
    let padded = block_threads.next_multiple_of(32);
    let slots = (seats * padded) as usize;
    let space = Space::new(launch, seats as usize)
        .ok_or_else(|| refuse("the host has no room for the shared memory".to_owned()))?;

    let size = space.global_bytes() as u64;
    if options.checked && size > MAX_BYTES {
        return Err(Box::new(Fault::TooLarge { what: "bytes of buffers", size, limit: MAX_BYTES }));
    }

    fiber::install_panic_hook();
    let common = Rc::new(Common {
        block_dim: launch.block,
        grid_dim: launch.grid,
        shared: space.arrays.clone(),
        host_panicking: std::thread::panicking(),
        ended: false.into(),
        panic_site: None.into(),
    });
    let context = |slot: u32| {
        let thread = coordinates((slot % padded).into(), launch.block);
        Context::new(
            common.clone(),
            thread,
            slot % 32,
            space.shared_start((slot / padded) as usize),
        )
    };
    let contexts: Vec<Context> = (0..slots as u32).map(context).collect();

    let mut engine = Engine {
        launch,
        options,
        body,
        progress,
        space: &space,
        contexts: &contexts,
        block_threads,
        padded,
        blocks,
        started: 0,
        finished: 0,
        order: BlockOrder::new(blocks, options.replay.seed),
        threads: repeat_with(Default::default).take(slots).collect(),
        warps: repeat_with(Default::default).take(slots / 32).collect(),
        seats: Vec::new(),
        resident: seats as usize,
        stacks: Stacks::reserve(seats * block_threads),
        scheduler: Scheduler::new(options, slots),
        turns: Default::default(),
        rng: Rng::with_seed(options.replay.seed),
        waiters: Default::default(),
        nappers: Default::default(),
        holders: Default::default(),
        watch: Default::default(),
        steps: 0,
        give_way: false,
        checker: options.checked.then(|| Checker::new(blocks, seats, padded, space.shadow_bytes())),
        findings: Findings::default(),
    };
    if let Err(fault) = engine.run() {
        engine.findings.faults.push(*fault);
    }
    let (findings, turns) =
        (std::mem::take(&mut engine.findings), std::mem::take(&mut engine.turns));
    (report.faults, report.warnings) = (findings.faults, findings.warnings);
    (report.preemptions, report.preempted) = (turns.preemptions, turns.preempted);
    if let Some(recorder) = &options.recorder {
        recorder.launch_ended(turns.recorded, engine.steps);
    }
    Ok(engine.steps)
}
