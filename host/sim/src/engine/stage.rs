//! Vets a launch, lays its threads and memory out, and wraps up what the engine found.

use super::grid::Shape;
use super::space::Space;
use crate::checker::{MAX_BYTES, MAX_THREADS};
use crate::launch::volume;
use crate::program::Fatal;
use crate::schedule::REPLAY_VARIABLE;
use crate::{Fault, Launch, Options, Outcome, Report};

/// A launch that can run. A program is made for it, and then played on it.
pub struct Stage<'a> {
    pub launch: &'a Launch<'a>,
    pub options: &'a Options,
    pub shape: Shape,
    pub space: Space<'a>,
}

/// What the engine found, and the number of steps that it took.
pub struct Played(pub Report, pub u64);

/// Sets the stage for `launch`, and has `play` make a program and play it.
pub fn run(
    launch: &Launch,
    options: &Options,
    play: impl FnOnce(&Stage) -> Played,
) -> Result<Outcome, Box<Report>> {
    match Stage::new(launch, options).map(|stage| play(&stage)) {
        Ok(Played(Report { faults, warnings, .. }, steps)) if faults.is_empty() => {
            Ok(Outcome { warnings, steps })
        }
        Ok(Played(report, _)) => Err(Box::new(report)),
        Err(fault) => Err(refusal(*fault, launch, options)),
    }
}

/// The report of a launch that `fault` kept from running.
pub fn refusal(fault: Fault, launch: &Launch, options: &Options) -> Box<Report> {
    Box::new(Report { faults: vec![fault], ..blank_report(launch, options) })
}

pub fn blank_report(launch: &Launch, options: &Options) -> Report {
    Report {
        launch: launch.seat.map(|seat| seat.ticket.enqueued()),
        few_resident: options.few_resident(launch),
        ..Report::blank(launch.kernel, &options.replay)
    }
}

fn refuse(reason: String) -> Fatal {
    Box::new(Fault::CannotRun { reason })
}

impl<'a> Stage<'a> {
    fn new(launch: &'a Launch<'a>, options: &'a Options) -> Result<Stage<'a>, Fatal> {
        let shape = vet(launch, options)?;
        let mut space = Space::new(launch, shape.block_slots as usize)?;
        let size = launch.seat.map_or(space.global_bytes(), |_| space.allocated_bytes()) as u64;
        if options.checked && size > MAX_BYTES {
            let (what, limit) = ("bytes of buffers", MAX_BYTES);
            return Err(Box::new(Fault::TooLarge { what, size, limit }));
        }
        if let Some(seat) = launch.seat.filter(|_| options.checked) {
            space.share_shadows(&mut seat.house.borrow_mut())?;
        }
        Ok(Stage { launch, options, shape, space })
    }
}

fn vet(launch: &Launch, options: &Options) -> Result<Shape, Fatal> {
    let (blocks, threads) = (volume(launch.grid), volume(launch.block));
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
    let cluster = launch.cluster;
    if !launch.grid[0].is_multiple_of(cluster) || cluster == 0 {
        return Err(refuse(format!(
            "the grid's width is no multiple of a cluster's {cluster} blocks"
        )));
    }
    if let Some(buffer) = launch.buffers.iter().find(|b| b.range.end > b.memory.len()) {
        return Err(refuse(format!("buffer `{}` reaches past its memory", buffer.name)));
    }
    let first = launch.seat.map_or(0, |seat| seat.house.borrow().threads());
    let size = blocks.saturating_mul(threads.next_multiple_of(32)).saturating_add(first.into());
    if options.checked && size > MAX_THREADS {
        let what = match first {
            0 => "threads, counted in whole warps",
            _ => "threads, with those since the host last waited for every stream",
        };
        return Err(Box::new(Fault::TooLarge { what, size, limit: MAX_THREADS }));
    }
    let block_threads = threads as u32;
    let capacity = options.resident_capacity(block_threads);
    if launch.cooperative && blocks > capacity.into() {
        return Err(refuse(format!(
            "a cooperative launch needs all {blocks} blocks resident, and {capacity} fit"
        )));
    }
    let resident = options.few_resident(launch).map_or(capacity, |few| few.min(capacity));
    let block_slots = blocks.min(resident.into()) as u32;
    let block_slots = (block_slots - block_slots % cluster).max(cluster);
    Ok(Shape {
        first,
        blocks,
        block_slots,
        block_threads,
        padded: block_threads.next_multiple_of(32),
        cluster,
    })
}
