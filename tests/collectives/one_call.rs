//! Reduce, scan and select on every type, against sequential loops.

use std::fmt::Debug;

use approx::relative_eq;
use fastrand::Rng;
use warpsync::{Device, Number, Op, Slice};
use warpsync_kernels::maths::{bf16, f16};

use crate::common::devices;

trait Sample: Number + Debug + PartialEq {
    fn draw(rng: &mut Rng) -> Self;
    fn apply(self, other: Self, op: Op) -> Self;
    fn agrees(self, other: Self) -> bool {
        self == other
    }
}

macro_rules! sample {
    ($type:ty, $draw:expr, $add:expr $(, $tolerance:expr)?) => {
        impl Sample for $type {
            fn draw(rng: &mut Rng) -> Self {
                $draw(rng)
            }

            fn apply(self, other: Self, op: Op) -> Self {
                match op {
                    Op::Sum => $add(self, other),
                    Op::Min => self.min(other),
                    _ => self.max(other),
                }
            }

            $(fn agrees(self, other: Self) -> bool {
                relative_eq!(self, other, epsilon = $tolerance, max_relative = $tolerance)
            })?
        }
    };
}

// Integers take their whole range, so sums overflow. Floats are small multiples of 1/4, so that the
// sequential oracle stays accurate over millions of them.
sample!(u32, |rng: &mut Rng| rng.u32(..), u32::wrapping_add);
sample!(i32, |rng: &mut Rng| rng.i32(..), i32::wrapping_add);
sample!(u64, |rng: &mut Rng| rng.u64(..), u64::wrapping_add);
sample!(i64, |rng: &mut Rng| rng.i64(..), i64::wrapping_add);
sample!(f32, |rng: &mut Rng| rng.i32(-999..=999) as f32 / 4.0, |a, b| a + b, 1e-5);
sample!(f64, |rng: &mut Rng| rng.f64() - 0.5, |a, b| a + b, 1e-9);

fn assert_agree<T: Sample>(observed: &[T], expected: &[T], what: &str) {
    assert_eq!(observed.len(), expected.len(), "{what}");
    if let Some(at) = (0..expected.len()).find(|&at| !observed[at].agrees(expected[at])) {
        panic!("{what}, at {at}: expected {:?}, got {:?}", expected[at], observed[at]);
    }
}

/// Runs everything on `len` elements that start `offset` into their buffers.
fn check<T: Sample>(
    device: &Device,
    ops: &[Op],
    len: usize,
    offset: usize,
) -> warpsync::Result<()> {
    let mut rng = Rng::with_seed(len as u64);
    let range = offset..offset + len;
    // One more element follows, which nothing may touch.
    let all: Vec<T> = (0..=range.end).map(|_| T::draw(&mut rng)).collect();
    let (source, target) = (device.upload(&all)?, device.upload(&all)?);
    let (input, output) = (source.slice(range.clone())?, target.slice(range.clone())?);
    let (values, initial) = (&all[range.clone()], T::draw(&mut rng));

    for &op in ops {
        let what = format!("{op:?} of {len} from {offset} on {device}");
        let running = |mut total: Option<T>| -> Vec<T> {
            values
                .iter()
                .map(|&value| *total.insert(total.map_or(value, |total| total.apply(value, op))))
                .collect()
        };
        let from_initial = [vec![initial], running(Some(initial))].concat();
        assert_agree(&[device.reduce(input, initial, op)?], &from_initial[len..], &what);
        device.inclusive_scan(input, output, op)?;
        assert_agree(&output.to_vec()?, &running(None), &what);
        output.copy_from(values)?;
        device.exclusive_scan(output, output, initial, op)?;
        assert_agree(&output.to_vec()?, &from_initial[..len], &what);
    }

    let kept_in_four = rng.u8(..=4);
    let flags: Vec<u8> =
        all.iter().map(|_| if rng.u8(..4) < kept_in_four { rng.u8(1..) } else { 0 }).collect();
    let kept = range.clone().filter(|&at| flags[at] != 0).map(|at| all[at]);
    let mut expected: Vec<T> = all[..offset].iter().copied().chain(kept).collect();
    output.copy_from(values)?;
    let count = device.select(input, device.upload(&flags)?.slice(range)?, output)?;
    assert_eq!(count, expected.len() - offset);
    expected.extend(&all[expected.len()..]);
    assert!(target.to_vec()? == expected, "selection of {len} from {offset} on {device}");
    assert!(source.to_vec()? == all, "the input changed");
    Ok(())
}

fn check_type<T: Sample>() -> warpsync::Result<()> {
    let (tile, every) = (32_768 / size_of::<T>(), [Op::Sum, Op::Min, Op::Max]);
    for device in devices() {
        check::<T>(&device, &every, 45, 0)?;
        check::<T>(&device, &every, 2 * tile + 1, 0)?;
        // Whole tiles that are not aligned for vectors.
        check::<T>(&device, &[Op::Sum], 2 * tile, 1)?;
        if !device.is_simulator() {
            check::<T>(&device, &every, 600 * tile + 17, 0)?;
            check::<T>(&device, &every, 100 * tile - 1, 3)?;
        }
    }
    Ok(())
}

macro_rules! tests {
    ($($test:ident: $type:ty),*) => {$(
        #[test]
        fn $test() -> warpsync::Result<()> {
            check_type::<$type>()
        }
    )*};
}

tests!(of_u32: u32, of_i32: i32, of_u64: u64, of_i64: i64, of_f32: f32, of_f64: f64);

#[test]
fn of_awkward_lengths() -> warpsync::Result<()> {
    for device in devices() {
        for len in [0, 1, 17, 31, 32, 33, 45, 96, 1000, 1024, 8191, 8192, 5 * 8192 + 3] {
            check::<i32>(&device, &[Op::Sum], len, len % 4)?;
        }
        check::<f64>(&device, &[Op::Max], 0, 0)?;
    }
    Ok(())
}

#[test]
fn a_nan_spreads_through_sums_and_loses_comparisons() -> warpsync::Result<()> {
    for device in devices() {
        let (data, out) = (device.upload(&[f32::NAN, 2.0, f32::NAN, -1.0])?, device.unwritten(4)?);
        assert!(device.reduce(&data, 0.0, Op::Sum)?.is_nan());
        assert_eq!(device.reduce(&data, f32::NAN, Op::Min)?, -1.0);
        assert_eq!(device.reduce(&data, f32::NEG_INFINITY, Op::Max)?, 2.0);
        assert!(device.reduce(data.slice(0..1)?, f32::NAN, Op::Max)?.is_nan());
        device.inclusive_scan(&data, &out, Op::Min)?;
        let least = out.to_vec()?;
        assert!(least[0].is_nan() && least[1..] == [2.0, 2.0, -1.0], "{least:?}");
    }
    Ok(())
}

/// Their sums are made in `f32`: in their own type, these would stop growing at 2048 or 256.
fn check_halves<T: Number + Debug + PartialEq>(from: fn(f32) -> T) -> warpsync::Result<()> {
    for device in devices() {
        let len = 20_000;
        let (ones, sums) = (device.upload(&vec![from(1.0); len])?, device.unwritten(len)?);
        assert_eq!(device.reduce(&ones, from(0.0), Op::Sum)?, from(len as f32));
        let few = device.upload(&[f32::NAN, 2.0, -1.5, 0.25].map(from))?;
        assert_eq!(device.reduce(&few, from(9.0), Op::Min)?, from(-1.5));
        assert_eq!(device.reduce(&few, from(-9.0), Op::Max)?, from(2.0));
        device.inclusive_scan(&ones, &sums, Op::Sum)?;
        assert!(sums.to_vec()?.into_iter().eq((1..=len).map(|sum| from(sum as f32))));
    }
    Ok(())
}

#[test]
fn of_16_bit_floats() -> warpsync::Result<()> {
    check_halves(f16::from_f32).and_then(|()| check_halves(bf16::from_f32))
}

#[test]
fn float_sums_repeat_bit_for_bit() -> warpsync::Result<()> {
    let sums = |device: &Device, len| -> warpsync::Result<(f32, Vec<f32>)> {
        let mut rng = Rng::with_seed(5);
        let data = device.upload(&(0..len).map(|_| rng.f32() - 0.3).collect::<Vec<_>>())?;
        let total = device.reduce(&data, 0.0, Op::Sum)?;
        let ends = [0, 5, len as u32 / 3, len as u32];
        let keys = (0..len as u32).map(|at| ends.partition_point(|&end| end <= at) as u8);
        let (keys, parts) = (device.upload(&Vec::from_iter(keys))?, device.unwritten(6)?);
        device.segmented_reduce(&data, &device.upload(&ends)?, parts.slice(..3)?, 0.0, Op::Sum)?;
        device.reduce_by_key(&keys, &data, &device.unwritten(3)?, parts.slice(3..)?, Op::Sum)?;
        device.inclusive_scan(&data, &data, Op::Sum)?;
        Ok((total, [data.to_vec()?, parts.to_vec()?].concat()))
    };
    for device in devices() {
        let len = if device.is_simulator() { 40_000 } else { 20_000_000 };
        let first = sums(&device, len)?;
        assert!(relative_eq!(first.0, first.1[len - 1], max_relative = 1e-4));
        for (_, other) in crate::common::simulators(1..4) {
            let again = sums(if device.is_simulator() { &other } else { &device }, len)?;
            assert!(again == first, "the sums differ between runs on {device}");
        }
    }
    Ok(())
}

/// The methods take more than they did in 0.1.0. This has the bounds that they had.
fn with_released_bounds<'a, T: Number>(
    device: &Device,
    [input, output]: [impl Into<Slice<'a, T>> + Copy; 2],
    (flags, count): (impl Into<Slice<'a, u8>> + Copy, impl Into<Slice<'a, u64>>),
    initial: T,
) -> warpsync::Result<(T, usize)> {
    device.reduce_into::<T>(input, output, initial, Op::Sum)?;
    device.inclusive_scan::<T>(input, output, Op::Sum)?;
    device.exclusive_scan::<T>(input, output, initial, Op::Sum)?;
    device.select_into::<T>(input, flags, output, count)?;
    Ok((device.reduce::<T>(input, initial, Op::Sum)?, device.select::<T>(input, flags, output)?))
}

#[test]
fn on_the_simulator_generic_code_for_the_release_still_works() -> warpsync::Result<()> {
    let device = Device::simulator();
    let (input, output) = (device.upload(&[4])?, device.zeroed(1)?);
    let others = (&device.upload(&[1])?, &device.zeroed(1)?);
    assert_eq!(with_released_bounds(&device, [&input, &output], others, 3)?, (7, 1));
    Ok(())
}
