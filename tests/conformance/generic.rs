//! What the `generic-` cases cannot show: instances that are not listed, and the edges of ranges.

use std::ops::{Bound, RangeBounds};

use warpsync::{Device, Error};
use warpsync_cases::generic::*;
use warpsync_kernels::maths::{Float, bf16, f16};
use warpsync_kernels::*;

use crate::common::devices;
use crate::run;

#[test]
fn an_instance_that_is_not_listed_says_what_to_add() {
    for device in devices() {
        let (cells, extents) = (device.zeroed(1).unwrap(), device.zeroed(1).unwrap());
        let call =
            normalize_rows::<f32, 8>(MatrixArgs { cells: &cells, columns: 1 }, 0.0, &extents);
        let error = run(device.launch(call)).unwrap_err();
        assert_eq!(
            error.to_string(),
            "`normalize_rows` is not compiled for `<f32, 8>`: add that to the `instances` of its `#[kernel]`"
        );
    }
}

#[test]
fn each_instance_has_its_own_bounds() {
    for device in devices() {
        let (values, best) = (device.zeroed(513).unwrap(), device.zeroed(1).unwrap());
        let call = best_offers::<[u16; 4], false, 16>(&values, [0; 4], &best);
        let error = run(device.launch(call).block(513)).unwrap_err();
        assert!(matches!(error, Error::InvalidBlock { max_threads: 512, .. }), "{error}");
    }
}

/// Its elements are not `Copy`, and its parameters stand in every place that they can.
#[views]
struct Locks<'a, L: SyncElement, const N: usize> {
    all: Global<'a, L>,
    picks: [u32; N],
}

#[kernel(instances(<-1, 1>, <1, 2>))]
fn add_to_picks<const STEP: i32, const N: usize>(
    locks: Locks<Mutex<i32>, N>,
    #[shared(dynamic)] sized: Scratch,
    #[shared(N)] fixed: Shared<[u8; N]>,
    barriers: [NamedBarrier; N],
) {
    assert_eq!([sized.len(), fixed.len(), barriers.len()], [7, N, N]);
    let copy = locks;
    locks.picks.iter().for_each(|&pick| *copy.all.at(pick as usize).lock() += STEP);
}

#[test]
fn const_parameters_reach_structs_arrays_and_barriers_on_the_simulator() -> warpsync::Result<()> {
    let device = Device::simulator();
    let all = &device.zeroed(3)?;
    device.launch(add_to_picks::<-1, 1>(LocksArgs { all, picks: [0] }, 7)).simulate()?;
    device.launch(add_to_picks::<1, 2>(LocksArgs { all, picks: [2, 2] }, 7)).simulate()?;
    assert!(all.to_vec()?.into_iter().map(Mutex::into_inner).eq([-1, 0, 2]));
    Ok(())
}

fn bounds([kind, at]: [usize; 2]) -> Bound<usize> {
    [Bound::Included(at), Bound::Excluded(at), Bound::Unbounded][kind]
}

#[kernel]
fn mark_range(data: Global<u8>, start: [usize; 2], end: [usize; 2]) {
    let part = data.slice((bounds(start), bounds(end)));
    (0..part.len()).for_each(|index| part.write(index, 1));
}

#[test]
fn a_view_takes_the_ranges_that_a_slice_takes_on_the_simulator() {
    let device = Device::simulator();
    let ends =
        Vec::from_iter((0..3).flat_map(|kind| [0, 2, 3, 4, usize::MAX].map(|at| [kind, at])));
    for (&start, &end) in ends.iter().flat_map(|start| ends.iter().map(move |end| (start, end))) {
        let (data, range) = (device.zeroed(3).unwrap(), (bounds(start), bounds(end)));
        let outcome = device.launch(mark_range(&data, start, end)).simulate();
        assert_eq!(outcome.is_ok(), [0; 3].get(range).is_some(), "{range:?}");
        let marked = [0, 1, 2].map(|index| u8::from(outcome.is_ok() && range.contains(&index)));
        assert_eq!(data.to_vec().unwrap(), marked, "{range:?}");
    }
}

#[test]
fn each_float_gives_what_f64_does_to_its_own_precision() {
    fn results<T: Float>() -> Vec<f64> {
        let [x, y] = [1.75, -0.5].map(T::from_f64);
        let unary = [
            T::abs,
            T::signum,
            T::floor,
            T::ceil,
            T::round,
            T::trunc,
            T::recip,
            T::exp,
            T::exp2,
            T::exp_m1,
            T::ln_1p,
            T::sin,
            T::cos,
            T::tanh,
        ];
        let others = [
            x.sqrt(),
            x.ln(),
            x.log2(),
            x.powf(y),
            x.mul_add(y, x),
            x.copysign(y),
            x.min(y),
            x.max(T::NAN),
        ];
        assert!(T::NAN.is_nan() && T::NEG_INFINITY < T::ZERO && T::ONE + T::EPSILON > T::ONE);
        unary.map(|f| f(y)).into_iter().chain(others).map(T::to_f64).collect()
    }
    fn check<T: Float>() {
        for (found, exact) in results::<T>().into_iter().zip(results::<f64>()) {
            approx::assert_relative_eq!(found, exact, max_relative = T::EPSILON.to_f64());
        }
    }
    assert_eq!(results::<f64>()[..7], [0.5, -1.0, -1.0, 0.0, -1.0, 0.0, -2.0]);
    check::<f16>();
    check::<bf16>();
    check::<f32>();
}
