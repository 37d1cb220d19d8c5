//! The block and merged forms of the combiner: all requests replay on a sequential model, and those
//! of one call stay together and in order.

use crate::verify::kernels::combiner::CALLS;
use crate::verify::kernels::combiner_forms::*;
use crate::verify::kernels::mutex::EXIT;
use fastrand::Rng;
use warpsync_kernels::{Call, Combiner, Element, Merger, Plain};

use super::models::{DigestModel, History, MapModel, MixerModel, Model, require_room};
use super::{Case, Shape, Step, Trial};
use crate::Buffer;

/// The case for one kernel, which has these forms, and whose state behaves as the model does.
macro_rules! case {
    ($name:literal, $kernel:ident, $forms:ident, $model:ty, $kind:ident, $slots:literal) => {
        Case::new($name, |trial| {
            let new = |ticket| $kind::<_, $slots>::starting_at(Default::default(), ticket);
            replay::<$model, _>(trial, $forms, $slots, new, |a, b, c, d| $kernel(a, b, c, d))
        })
    };
}

pub(super) const CASES: &[Case] = &[
    case!("merged", merge_maps, MAP_FORMS, MapModel<16>, Combiner, 4096),
    case!("merged-small-ring", merge_in_small_ring, SMALL_RING_FORMS, MapModel<32>, Combiner, 2),
    case!("merger", merge_with_no_server, MERGER_FORMS, MapModel<16>, Merger, 2048),
    case!(
        "merger-small-ring",
        merge_with_no_server_in_small_ring,
        SMALL_MERGER_FORMS,
        MapModel<32>,
        Merger,
        64
    ),
    case!("block-combiner", mix_in_blocks, MIXER_FORMS, MixerModel, Combiner, 64),
    case!("block-combiner-odd-sizes", digest_odd_in_blocks, ODD_FORMS, DigestModel<7, 11>, Combiner, 1),
    case!("block-combiner-32-bytes", digest_wide_in_blocks, WIDE_FORMS, DigestModel<32, 32>, Combiner, 4096),
];

const COMBINERS: u32 = 2;

type Kernel<C, M> = for<'a> fn(
    &'a Buffer<C>,
    &'a Buffer<Turn>,
    &'a Buffer<<M as Model>::Request>,
    &'a Buffer<<M as Model>::Reply>,
) -> Call<'a>;

/// Every thread asks one combiner in one form.
fn even_turns(shape: Shape, form: u16) -> Vec<Turn> {
    vec![Turn { combiner: 0, form, asks: 1 }; shape.threads() * CALLS]
}

/// Blocks and warps choose their forms. None, few or all lanes of a warp ask. Where no block calls
/// as one, lanes also name different combiners, and exit.
fn mixed_turns(rng: &mut Rng, shape: Shape, forms: &[u16]) -> Vec<Turn> {
    let mut turns = even_turns(shape, form::ALONE);
    let pick = |rng: &mut Rng| forms[rng.usize(..forms.len())];
    for block in turns.chunks_mut(shape.block_size() * CALLS) {
        let chosen = [(); CALLS].map(|()| (pick(rng), rng.u32(..COMBINERS)));
        let may_exit = chosen.iter().all(|(form, _)| *form < form::BLOCK);
        for warp in block.chunks_mut(32 * CALLS) {
            for (call, (of_block, combiner)) in chosen.into_iter().enumerate() {
                let (own, is_free) = (pick(rng), of_block < form::BLOCK);
                let form = if is_free && own < form::BLOCK { own } else { of_block };
                let (in_four, is_spread) = ([0, 1, 3, 4, 4][rng.usize(..5)], is_free && rng.bool());
                for turn in warp.iter_mut().skip(call).step_by(CALLS) {
                    let combiner = if is_spread { rng.u32(..COMBINERS) } else { combiner };
                    *turn = Turn { combiner, form, asks: (rng.u32(..4) < in_four).into() };
                }
            }
            for lane in warp.chunks_mut(CALLS).filter(|_| may_exit && rng.u32(..6) == 0) {
                lane.iter_mut().for_each(|turn| turn.combiner = EXIT);
            }
        }
    }
    turns
}

/// Launches go on with the same combiners, whose tickets wrap: one for each form that only this
/// module tests, and two that mix all forms.
fn replay<M: Model<Request: Plain, Reply: Plain>, C: Element>(
    trial: &mut Trial,
    forms: &[u16],
    slots: usize,
    starting_at: fn(u32) -> C,
    kernel: Kernel<C, M>,
) -> Step {
    let device = trial.device;
    // A small ring serves few at a time, so it gets fewer callers.
    let blocks = (device.info().multiprocessors as usize * 8).min(16 + 4 * slots);
    let shape = trial.shape(trial.by_device(Shape::new(5, 75), Shape::new(blocks, 250)))?;
    require_room(shape)?;
    let combiner = |_| starting_at(u32::MAX - trial.rng.u32(..4));
    let combiners = device.upload(&(0..COMBINERS).map(combiner).collect::<Vec<_>>())?;
    let mut histories: [History<M>; COMBINERS as usize] = Default::default();

    let even = forms.iter().copied().filter(|&form| form > form::WARP).map(Some);
    for only in even.chain([None; 2]) {
        let turns = match only {
            Some(form) => even_turns(shape, form),
            None => mixed_turns(&mut trial.rng, shape, forms),
        };
        let requests: Vec<_> = turns.iter().map(|_| M::random_request(&mut trial.rng)).collect();
        let (planned, sent) = (device.upload(&turns)?, device.upload(&requests)?);
        let replies = device.zeroed(requests.len())?;
        trial.launch(kernel(&combiners, &planned, &sent, &replies), shape)?;
        let replies = replies.to_vec()?;

        for (combiner, history) in (0..).zip(&mut histories) {
            let asked = |&call: &usize| turns[call].combiner == combiner && turns[call].asks != 0;
            let calls = (0..turns.len()).filter(asked);
            history.replay(
                trial,
                format_args!("form {only:?}"),
                calls.clone(),
                &requests,
                &replies,
            );
            let placed = calls.filter(|&call| M::takes_a_place(requests[call]));
            check_runs(
                trial,
                shape,
                placed.map(|call| (call, turns[call], M::place(&replies[call]))),
            );
        }
    }
    Ok(())
}

/// The requests of one block's or one merged call take places in a row, in rank order.
fn check_runs(trial: &mut Trial, shape: Shape, placed: impl Iterator<Item = (usize, Turn, u32)>) {
    let mut latest = [None; CALLS];
    for (call, turn, place) in placed.filter(|(_, turn, _)| turn.form > form::WARP) {
        let thread = call / CALLS;
        let (block, rank) = (thread / shape.block_size(), thread % shape.block_size());
        let group = (block, (turn.form < form::BLOCK).then_some(rank / 32));
        if let Some((earlier_group, earlier)) = latest[call % CALLS].replace((group, place)) {
            let follows = earlier_group != group || earlier + 1 == place;
            trial.check(follows, format_args!("thread {thread} did not follow the one before it"));
        }
    }
}
