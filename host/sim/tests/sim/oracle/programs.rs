//! Random programs of accesses, fences and meetings.

use super::{BLOCKS, Kind::*, Step};
use crate::rig::*;
use proptest::array::uniform3;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

/// The steps of each worker of each block.
pub type Program = Vec<Vec<Step>>;

/// With `mixed`, accesses have any size. With `narrow`, some operations have block scope.
fn step(mixed: bool, narrow: bool) -> impl Strategy<Value = Step> {
    let kinds = &[Read, Read, Write, Load, Load, Store, Swap, Swap, Swap, FailedSwap, Fence, Fence];
    let scopes = vec![Device, System, if narrow { Block } else { Device }];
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

/// A block's workers meet at the same places, unless they have ended by then.
fn block_program(mixed: bool, narrow: bool) -> impl Strategy<Value = Program> {
    let meeting = option::weighted(0.125, select(&[BlockBarrier, WarpBarrier, Vote]));
    let rows = vec((meeting, uniform3(step(mixed, narrow))), 1..10);
    (rows, uniform3(option::weighted(0.25, 0..9usize))).prop_map(|(rows, ends)| {
        let steps = |(worker, end): (usize, Option<usize>)| {
            let rows = rows.iter().take(end.unwrap_or(rows.len()));
            let steps = rows.map(|(meeting, steps)| (meeting, steps[worker]));
            steps.map(|(kind, step)| Step { kind: kind.unwrap_or(step.kind), ..step }).collect()
        };
        ends.into_iter().enumerate().map(steps).collect()
    })
}

fn numbered(mut program: Program) -> Program {
    program.iter_mut().flatten().zip(1..).for_each(|(step, id)| step.id = id);
    program
}

pub fn program() -> impl Strategy<Value = Program> {
    let blocks = |(mixed, narrow)| vec(block_program(mixed, narrow), BLOCKS as usize);
    let kinds = (proptest::bool::weighted(0.25), any::<bool>());
    kinds.prop_flat_map(blocks).prop_map(|blocks| numbered(blocks.concat()))
}

/// All that can race in it are a write before one worker's steps and a read after another's. It
/// has `fence.sc` in place of other plain accesses.
pub fn program_of_fences() -> impl Strategy<Value = Program> {
    let blocks = vec(block_program(false, true), BLOCKS as usize);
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
