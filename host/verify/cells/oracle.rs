//! Cell locks: put in the order that their replies state, all requests replay on a sequential model.

use crate::verify::kernels::cells::*;
use crate::verify::kernels::combiner::CALLS;
use crate::verify::kernels::mutex::EXIT;
use fastrand::Rng;
use warpsync_kernels::{Call, CellLock, Combine, Plain, scope};

use super::models::{DigestModel, History, Model, TinyModel, require_room};
use super::{Case, Shape, Step, Trial};
use crate::Buffer;

/// The case for one kernel, whose state behaves as the model does.
macro_rules! case {
    ($name:literal, $kernel:ident, $model:ty) => {
        Case::new($name, |trial| {
            in_global::<$model, _, _>(trial, |a, b, c, d, e| $kernel(a, b, c, d, e))
        })
    };
}

pub(super) const CASES: &[Case] = &[
    case!("cell", visit_cells, TinyModel),
    case!("cell-odd-size", visit_odd_cells, DigestModel<7, 11>),
    case!("cell-fenced", visit_fenced_cells, TinyModel),
    case!("cell-fenced-32-bytes", visit_wide_fenced_cells, DigestModel<32, 32>),
    Case::new("cell-shared", in_shared),
];

const LOCKS: usize = 3;

type Kernel<T, const FENCED: bool> = for<'a> fn(
    &'a Buffer<CellLock<T, scope::Device, FENCED>>,
    &'a Buffer<Visit>,
    &'a Buffer<<T as Combine>::Request>,
    &'a Buffer<<T as Combine>::Reply>,
    &'a Buffer<u32>,
) -> Call<'a>;

/// In half the warps all lanes do the same. In the others each goes its own way, and some exit.
fn visits(rng: &mut Rng, shape: Shape, lock_of: impl Fn(usize, &mut Rng) -> usize) -> Vec<Visit> {
    let (mut visits, mut common) = (Vec::new(), None);
    for (thread, rank) in shape.ranks().enumerate() {
        let visit = |rng: &mut Rng| Visit { lock: lock_of(thread, rng) as u32, way: rng.u32(..3) };
        if rank % 32 == 0 {
            common = rng.bool().then(|| [(); CALLS].map(|()| visit(rng)));
        }
        let mut own = common.unwrap_or_else(|| [(); CALLS].map(|()| visit(rng)));
        if common.is_none() && rng.u32(..5) == 0 {
            own[rng.usize(..CALLS)..].iter_mut().for_each(|visit| visit.lock = EXIT);
        }
        visits.extend(own);
    }
    visits
}

/// Launches once, and replays each lock's visits on its history.
fn visit<M>(
    trial: &mut Trial,
    (shape, is_fenced): (Shape, bool),
    visits: &[Visit],
    histories: &mut [History<M>],
    launch: impl FnOnce(&mut Trial, Buffers<M>) -> Step,
) -> Step
where
    M: Model<Request: Plain, Reply: Plain>,
{
    let device = trial.device;
    let requests: Vec<_> = visits.iter().map(|_| M::random_request(&mut trial.rng)).collect();
    let (replies, counts) = (device.zeroed(visits.len())?, device.zeroed(histories.len())?);
    launch(trial, (&device.upload(visits)?, &device.upload(&requests)?, &replies, &counts))?;

    let (replies, mut calls) = (replies.to_vec()?, vec![Vec::new(); histories.len()]);
    for (call, visit) in visits.iter().enumerate().filter(|(_, visit)| visit.lock != EXIT) {
        calls[visit.lock as usize].push(call);
    }
    if is_fenced {
        let expected: Vec<u32> = calls.iter().map(|calls| calls.len() as u32).collect();
        trial.compare("the counts in plain memory", &expected, &counts.to_vec()?);
    }
    for (lock, (history, calls)) in histories.iter_mut().zip(calls).enumerate() {
        let what = format_args!("lock {lock} of {shape}");
        history.replay(trial, what, calls.into_iter(), &requests, &replies);
    }
    Ok(())
}

/// The visits, the requests, the replies and the counts.
type Buffers<'a, M> = (
    &'a Buffer<Visit>,
    &'a Buffer<<M as Model>::Request>,
    &'a Buffer<<M as Model>::Reply>,
    &'a Buffer<u32>,
);

/// The tickets wrap in the first launch, and the second also checks the values that it left.
fn in_global<M, T, const FENCED: bool>(trial: &mut Trial, kernel: Kernel<T, FENCED>) -> Step
where
    T: Combine + Default,
    M: Model<Request = T::Request, Reply = T::Reply>,
{
    let shape = trial.shape(trial.by_device(Shape::new(5, 75), Shape::new(132, 250)))?;
    require_room(shape)?;
    let lock = |_| CellLock::starting_at(T::default(), u32::MAX - trial.rng.u32(..4));
    let locks = trial.device.upload(&(0..LOCKS).map(lock).collect::<Vec<_>>())?;
    let mut histories: [History<M>; LOCKS] = Default::default();
    for _ in 0..2 {
        let visits = visits(&mut trial.rng, shape, |_, rng| rng.usize(..LOCKS));
        visit(trial, (shape, FENCED), &visits, &mut histories, |trial, (a, b, c, d)| {
            trial.launch(kernel(&locks, a, b, c, d), shape)
        })?;
    }
    Ok(())
}

fn in_shared(trial: &mut Trial) -> Step {
    let shape = trial.full_load()?;
    let visits = visits(&mut trial.rng, shape, |thread, _| thread / shape.block_size());
    let mut histories: Vec<History<DigestModel<7, 11>>> = Vec::new();
    histories.resize_with(shape.blocks(), History::default);
    visit(trial, (shape, true), &visits, &mut histories, |trial, (a, b, c, d)| {
        trial.launch(visit_shared_cells(a, b, c, d), shape)
    })
}
