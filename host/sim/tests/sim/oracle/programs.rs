//! Random programs of accesses, fences and meetings.

use super::{Kind, Kind::*, Step};
use crate::rig::*;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use warpsync_sim::Scope;

const WIDE: &[Scope] = &[Device, System, Device];
const NARROW: &[Scope] = &[Device, System, Block];

/// The steps of each worker of each block.
pub type Program = Vec<Vec<Step>>;

/// With `mixed`, accesses have any size.
fn step(mixed: bool, scopes: &'static [Scope]) -> impl Strategy<Value = Step> {
    let kinds = &[Read, Read, Write, Load, Load, Store, Swap, Swap, Swap, FailedSwap, Fence, Fence];
    let odd_size = option::weighted(1.0 / 3.0, (0..4u32, 0..4usize));
    let parts = (select(kinds), 0..5usize, select(scopes), 0..16usize, odd_size);
    parts.prop_map(move |(kind, order, scope, word, odd_size)| {
        // Most plain accesses stay clear of the two atomic words.
        let plain = matches!(kind, Read | Write);
        let (mut bytes, mut offset) =
            (4, if plain && word >= 4 { 8 + word % 4 * 4 } else { word % 2 * 4 });
        if let Some((size, shift)) = odd_size.filter(|_| mixed) {
            bytes = 1 << size.max(u32::from(!plain));
            offset = (offset + shift) / bytes * bytes;
        }
        let order = match kind {
            Fence => [Acquire, Release, AcqRel, SeqCst, SeqCst][order],
            _ => [Relaxed, Relaxed, Acquire, Release, AcqRel][order],
        };
        Step { kind, offset, bytes, order, scope, id: 0, allowed: false }
    })
}

/// Workers that meet at the same places, unless they have ended by then. They take up to 30 steps in all.
fn party(
    workers: usize,
    meeting: impl Strategy<Value = Option<Kind>>,
    step: impl Strategy<Value = Step>,
) -> impl Strategy<Value = Program> {
    let rows = vec((meeting, vec(step, workers)), 1..=30 / workers);
    (rows, vec(option::weighted(0.25, 0..30 / workers), workers)).prop_map(|(rows, ends)| {
        let steps = |(worker, end): (usize, Option<usize>)| {
            let rows = rows.iter().take(end.unwrap_or(rows.len()));
            let steps = rows.map(|(meeting, steps)| (meeting, steps[worker]));
            steps.map(|(kind, step)| Step { kind: kind.unwrap_or(step.kind), ..step }).collect()
        };
        ends.into_iter().enumerate().map(steps).collect()
    })
}

fn block_program(mixed: bool, scopes: &'static [Scope]) -> impl Strategy<Value = Program> {
    party(
        3,
        option::weighted(0.125, select(&[BlockBarrier, WarpBarrier, Vote])),
        step(mixed, scopes),
    )
}

fn numbered(mut program: Program) -> Program {
    program.iter_mut().flatten().zip(1..).for_each(|(step, id)| step.id = id);
    program
}

pub fn program() -> impl Strategy<Value = Program> {
    let blocks = |(mixed, scopes)| vec(block_program(mixed, scopes), 2);
    let kinds = (proptest::bool::weighted(0.25), select(&[WIDE, NARROW]));
    kinds.prop_flat_map(blocks).prop_map(|blocks| numbered(blocks.concat()))
}

/// Two clusters of two blocks.
pub fn program_of_clusters() -> impl Strategy<Value = Program> {
    let meeting = option::weighted(0.25, select(&[ClusterBarrier, ClusterBarrier, BlockBarrier]));
    let cluster = party(6, meeting, step(false, &[Block, Cluster, Cluster, Device]));
    vec(cluster, 2).prop_map(|clusters| numbered(clusters.concat()))
}

/// All that can race in it are a write before one worker's steps and a read after another's. It
/// has `fence.sc` in place of other plain accesses.
pub fn program_of_fences() -> impl Strategy<Value = Program> {
    let blocks = vec(block_program(false, NARROW), 2);
    (blocks, 0..6usize, 0..6usize).prop_map(|(blocks, writer, reader)| {
        let mut program = blocks.concat();
        let plain = |kind| Step {
            kind,
            offset: 8,
            bytes: 4,
            order: Relaxed,
            scope: Device,
            id: 0,
            allowed: false,
        };
        for step in program.iter_mut().flatten() {
            match step.kind {
                Read | Write => (step.kind, step.order) = (Fence, SeqCst),
                Fence => {}
                _ => step.scope = Device,
            }
        }
        program[writer].insert(0, plain(Write));
        program[reader].push(plain(Read));
        numbered(program)
    })
}
