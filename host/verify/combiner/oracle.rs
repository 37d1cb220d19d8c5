//! Combiners: put in the order that their replies state, all requests replay on a sequential model.

use crate::verify::kernels::combiner::*;
use crate::verify::kernels::mutex::EXIT;
use fastrand::Rng;
use warpsync_kernels::{Call, Combine, Combiner};

use super::models::{AllocatorModel, DigestModel, History, Model, QueueModel, require_room};
use super::{Case, Shape, Step, Trial};
use crate::Buffer;

/// The case for one kernel, whose state behaves as the model does.
macro_rules! case {
    ($name:literal, $kernel:ident, $model:ty) => {
        Case::new($name, |trial| replay::<$model, _, _>(trial, |a, b, c, d| $kernel(a, b, c, d)))
    };
}

pub(super) const CASES: &[Case] = &[
    case!("combiner-queue", combine_queue, QueueModel),
    case!("combiner-allocator", combine_allocator, AllocatorModel),
    case!("combiner-small-ring", combine_in_small_ring, AllocatorModel),
    case!("combiner-odd-sizes", combine_odd, DigestModel<7, 11>),
    case!("combiner-32-bytes", combine_wide, DigestModel<32, 32>),
    case!("combiner-64-bytes", combine_widest, DigestModel<64, 64>),
];

#[derive(Clone, Copy, Debug)]
enum Callers {
    /// Every thread, through `apply`.
    Threads,
    /// Every lane, through `apply_warp`.
    Warps,
    /// Both, also within a warp, with idle and exited lanes, and lanes naming different combiners.
    Mixed,
}

const COMBINERS: usize = 3;

fn plans(rng: &mut Rng, shape: Shape, callers: Callers) -> Vec<Plan> {
    let (mut with_warp, mut spread) = (false, false);
    let plan = |rank: usize| match callers {
        Callers::Threads => Plan { combiner: 0, with_warp: 0, calls: [ALONE; CALLS] },
        Callers::Warps => Plan { combiner: 1, with_warp: 1, calls: [TOGETHER; CALLS] },
        Callers::Mixed => {
            if rank.is_multiple_of(32) {
                (with_warp, spread) = (rng.u32(..4) != 0, rng.bool());
            }
            let combiner = if spread { rng.u32(..COMBINERS as u32) } else { 2 };
            let combiner = if spread && rng.u32(..5) == 0 { EXIT } else { combiner };
            let ways = [IDLE, ALONE, TOGETHER, TOGETHER, TOGETHER];
            let calls = [(); CALLS].map(|()| ways[rng.usize(..if with_warp { 5 } else { 2 })]);
            Plan { combiner, with_warp: with_warp.into(), calls }
        }
    };
    shape.ranks().map(plan).collect()
}

type Kernel<T, const SLOTS: usize> = for<'a> fn(
    &'a Buffer<Combiner<T, SLOTS>>,
    &'a Buffer<Plan>,
    &'a Buffer<<T as Combine>::Request>,
    &'a Buffer<<T as Combine>::Reply>,
) -> Call<'a>;

/// Launches go on with the same combiners, so each also checks the state that the last one left.
/// Each combiner's tickets wrap in the first launch that uses it.
fn replay<M, T, const SLOTS: usize>(trial: &mut Trial, kernel: Kernel<T, SLOTS>) -> Step
where
    T: Combine + Default,
    M: Model<Request = T::Request, Reply = T::Reply>,
{
    let device = trial.device;
    // A small ring serves few at a time, so it gets fewer callers: still a hundred for each slot.
    let blocks = (device.info().multiprocessors as usize * 8).min(SLOTS.max(16));
    let shape = trial.shape(trial.by_device(Shape::new(5, 75), Shape::new(blocks, 250)))?;
    require_room(shape)?;
    let combiner = |_| Combiner::starting_at(T::default(), u32::MAX - trial.rng.u32(..40));
    let combiners = device.upload(&(0..COMBINERS).map(combiner).collect::<Vec<_>>())?;
    let mut histories: [History<M>; COMBINERS] = Default::default();

    for callers in [Callers::Threads, Callers::Warps, Callers::Mixed, Callers::Mixed] {
        let plans = plans(&mut trial.rng, shape, callers);
        let requests: Vec<_> =
            (0..CALLS * plans.len()).map(|_| M::random_request(&mut trial.rng)).collect();
        let (planned, sent) = (device.upload(&plans)?, device.upload(&requests)?);
        let replies = device.zeroed(requests.len())?;
        trial.launch(kernel(&combiners, &planned, &sent, &replies), shape)?;
        let replies = replies.to_vec()?;

        for (combiner, history) in (0..).zip(&mut histories) {
            let called = |&call: &usize| {
                let plan = &plans[call / CALLS];
                plan.combiner == combiner && plan.calls[call % CALLS] != IDLE
            };
            let calls = (0..requests.len()).filter(called);
            history.replay(trial, callers, calls, &requests, &replies);
        }
        check_lane_order(trial, shape, &plans, |call| M::place(&replies[call]));
    }
    Ok(())
}

/// The requests of one `apply_warp` take effect in lane order.
fn check_lane_order(trial: &mut Trial, shape: Shape, plans: &[Plan], place: impl Fn(usize) -> u32) {
    let mut latest = [[None; COMBINERS]; CALLS];
    for (thread, (rank, plan)) in shape.ranks().zip(plans).enumerate() {
        if rank % 32 == 0 {
            latest = Default::default();
        }
        for call in (0..CALLS).filter(|&call| plan.combiner != EXIT && plan.calls[call] == TOGETHER)
        {
            let place = place(thread * CALLS + call);
            let earlier = latest[call][plan.combiner as usize].replace(place);
            trial.check(earlier < Some(place), format_args!("thread {thread} passed a lower lane"));
        }
    }
}
