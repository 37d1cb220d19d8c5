//! Float functions against the host's, to the accuracy that the manual states.

use std::f64::consts::PI;

use crate::verify::kernels::maths::*;
use fastrand::Rng;
use warpsync_kernels::maths::{bf16, f16};
use warpsync_kernels::{Call, Plain};

use super::{Case, Shape, Step, Trial};
use crate::Buffer;

pub(super) const CASES: &[Case] = &[
    Case::new("maths", functions),
    Case::new("fast-maths", fast_functions),
    Case::new("halves", |trial| {
        conversions(trial, f16::from_f32, |a, b, own| convert_f16(a, b, own))?;
        conversions(trial, bf16::from_f32, |a, b, own| convert_bf16(a, b, own))?;
        combinations(trial, f16::from_f32, |a, b, c| combine_f16(a, b, c))?;
        combinations(trial, bf16::from_f32, |a, b, c| combine_bf16(a, b, c))
    }),
];

/// A float format: its epsilon, least normal number and greatest number.
type Format = [f64; 3];
const SINGLE: Format = [f32::EPSILON as f64, f32::MIN_POSITIVE as f64, f32::MAX as f64];
const DOUBLE: Format = [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX];

/// The error that a function may have, in units in the last place.
fn ulps(name: &str) -> f64 {
    match name {
        "floor" | "ceil" | "round" | "round_ties_even" | "trunc" | "fract" | "sqrt" | "mul_add"
        | "div_euclid" | "rem_euclid" | "powi" => 0.0,
        "exp" | "exp2" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" => 3.0,
        "log" => 4.0,
        _ => 2.0,
    }
}

/// One unit in the last place of `x`.
fn ulp(x: f64, [epsilon, least, greatest]: Format) -> f64 {
    f64::from_bits(x.abs().clamp(least, greatest).to_bits() >> 52 << 52) * epsilon
}

/// Whether `found` is within `error` of `exact`, or is the same NaN, zero or overflow.
fn is_near(found: f64, exact: f64, error: f64, [.., greatest]: Format) -> bool {
    if found.is_nan() || exact.is_nan() {
        return found.is_nan() && exact.is_nan();
    }
    let overflows = found.is_infinite() && exact * found.signum() + error > greatest;
    let wrong_zero = found == 0.0 && exact == 0.0 && found.to_bits() != exact.to_bits();
    overflows || (found - exact).abs() <= error && !wrong_zero
}

/// All pairs of special values, and then numbers of every size, and of the usual sizes.
fn pairs(trial: &mut Trial, format @ [epsilon, least, greatest]: Format) -> Vec<[f64; 2]> {
    let special = [0.0, 0.5 - epsilon / 4.0, 1.0, 2.5, least / 4.0, greatest, f64::INFINITY];
    let special = [&special[..], &special.map(|x| -x), &[f64::NAN]].concat();
    let mut pairs: Vec<_> =
        special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y])).collect();
    let number = |rng: &mut Rng| match rng.usize(..5) {
        0 if format == SINGLE => f32::from_bits(rng.u32(..)).into(),
        0 => f64::from_bits(rng.u64(..)),
        size => (rng.f64() * 2.0 - 1.0) * [1.0, 4.0, 110.0, 800.0][size - 1],
    };
    for _ in 0..trial.by_device(3000, 100_000) {
        pairs.push([number(&mut trial.rng), number(&mut trial.rng)]);
    }
    pairs
}

/// Whether `std`'s own formula, which the simulator runs and the oracle too, loses digits at `x`.
fn troubles_std(name: &str, x: f64, [.., greatest]: Format) -> bool {
    match name {
        "asinh" | "acosh" if x.is_finite() && x.abs() > greatest / 4.0 => true,
        "acosh" => 1.0 < x && x < 2.0,
        "atanh" => -1.0 < x && x < -0.5,
        _ => false,
    }
}

fn evaluate<T: Plain>(
    trial: &mut Trial,
    pairs: &[[T; 2]],
    kernel: impl for<'a> Fn(&'a Buffer<[T; 2]>, &'a Buffer<T>) -> Call<'a>,
) -> Step<Vec<T>> {
    let (input, out) = (trial.device.upload(pairs)?, trial.device.unwritten(pairs.len())?);
    trial.launch(kernel(&input, &out), Shape::new(pairs.len().div_ceil(128), 128))?;
    Ok(out.to_vec()?)
}

fn singles(trial: &mut Trial) -> Vec<[f32; 2]> {
    pairs(trial, SINGLE).into_iter().map(|pair| pair.map(|x| x as f32)).collect()
}

fn functions(trial: &mut Trial) -> Step {
    let (singles, doubles) = (singles(trial), pairs(trial, DOUBLE));
    for (index, &name) in (0..).zip(FUNCTIONS) {
        let ulps = ulps(name);
        let judge = |trial: &mut Trial, pair: [f64; 2], found, exact, ulps: f64, format| {
            if !troubles_std(name, pair[0], format) {
                let holds = is_near(found, exact, ulps * ulp(exact, format), format);
                trial.check(holds, format_args!("{name} of {pair:?} is {exact:e}, not {found:e}"));
            }
        };
        let found = evaluate(trial, &singles, |pairs, out| evaluate_f32(index, pairs, out))?;
        for (&pair, found) in singles.iter().zip(found) {
            let wide = pair.map(f64::from);
            let exact = if ulps == 0.0 { single(index, pair).into() } else { double(index, wide) };
            judge(trial, wide, found.into(), exact, ulps, SINGLE);
        }
        let found = evaluate(trial, &doubles, |pairs, out| evaluate_f64(index, pairs, out))?;
        for (&pair, found) in doubles.iter().zip(found) {
            // The host has nothing wider, so its own error counts too.
            judge(trial, pair, found, double(index, pair), ulps + ulps.min(1.0), DOUBLE);
        }
    }
    Ok(())
}

/// The exact value of a fast form and the error that it may have, if it promises any.
fn fast_promise(name: &str, pair: [f32; 2]) -> Option<(f64, f64)> {
    let flushed = |x: f64| if x.abs() < SINGLE[1] { 0_f64.copysign(x) } else { x };
    let [x, y] = pair.map(|x| flushed(x.into()));
    let (exact, ulps, absolute) = match name {
        "exp" => (x.exp(), 3.0 + 1.5 * x.abs().min(128.0), 0.0),
        "exp2" => (x.exp2(), 3.0, 0.0),
        "ln" => (x.ln(), 4.0, 2_f64.powi(-22)),
        "log2" => (x.log2(), 3.0, 2_f64.powi(-22)),
        "sin" | "cos" if x.abs() > PI => return None,
        "sin" => (x.sin(), 0.0, 2_f64.powi(-20)),
        "cos" => (x.cos(), 0.0, 2_f64.powi(-20)),
        "tanh" => (f64::from(pair[0]).tanh(), 0.0, f64::from(pair[0]).tanh().abs() / 2048.0),
        "sqrt" => (x.sqrt(), 2.0, 0.0),
        "rsqrt" => (x.sqrt().recip(), 2.0, 0.0),
        "recip" => (x.recip(), 1.0, 0.0),
        _ => (f64::from(pair[0]) * flushed(y.recip()), 3.0, 0.0),
    };
    let exact = if matches!(name, "tanh" | "div") { exact } else { flushed(exact) };
    Some((exact, absolute.max(ulps * ulp(exact, SINGLE))))
}

fn fast_functions(trial: &mut Trial) -> Step {
    let pairs = singles(trial);
    for (index, &name) in (0..).zip(FAST_FUNCTIONS) {
        let found = evaluate(trial, &pairs, |pairs, out| evaluate_fast(index, pairs, out))?;
        for (&pair, found) in pairs.iter().zip(found) {
            let Some((exact, error)) = fast_promise(name, pair) else { continue };
            let holds = is_near(found.into(), exact, error, SINGLE);
            trial.check(holds, format_args!("fast {name} of {pair:?} is {exact:e}, not {found:e}"));
        }
    }
    Ok(())
}

fn widened<H: Plain + Into<f32>>(halves: &[H]) -> Vec<f32> {
    halves.iter().map(|&half| half.into()).collect()
}

fn conversions<H: Plain + Into<f32>>(
    trial: &mut Trial,
    narrow: fn(f32) -> H,
    convert: for<'a> fn(&'a Buffer<H>, &'a Buffer<f32>, bool) -> Call<'a>,
) -> Step {
    let device = trial.device;
    let same = |a: &f32, b: &f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    let codes: Vec<u16> = (0..=u16::MAX).step_by(trial.by_device(31, 1)).collect();
    let halves: &[H] = bytemuck::cast_slice(&codes);
    // Each number with more bits after it, which often make a tie.
    let mut nudged =
        |x: f32| f32::from_bits(x.to_bits() ^ trial.rng.u32(..4) << trial.rng.u32(..17));
    let singles: Vec<f32> = halves.iter().map(|&half| nudged(half.into())).collect();
    let nearest: Vec<H> = singles.iter().copied().map(narrow).collect();
    for own in [false, true] {
        let buffers = (device.upload(halves)?, device.upload(&singles)?);
        let shape = Shape::new(codes.len().div_ceil(128), 128);
        trial.launch(convert(&buffers.0, &buffers.1, own), shape)?;
        trial.compare_by("widened", &widened(halves), &buffers.1.to_vec()?, same);
        trial.compare_by("narrowed", &widened(&nearest), &widened(&buffers.0.to_vec()?), same);
    }
    Ok(())
}

type Combine<H> = for<'a> fn(&'a Buffer<H>, &'a Buffer<[H; 4]>, &'a Buffer<H>) -> Call<'a>;

fn combinations<H: Plain + Into<f32>>(
    trial: &mut Trial,
    narrow: fn(f32) -> H,
    combine: Combine<H>,
) -> Step {
    let device = trial.device;
    // So small that every sum is exact, in any order.
    let numbers: Vec<f32> = (0..2 * HALF_THREADS).map(|_| trial.rng.i8(-2..=2).into()).collect();
    let values = device.upload(&Vec::from_iter(numbers.iter().map(|&x| narrow(x))))?;
    let (out, totals) = (device.unwritten(numbers.len())?, device.zeroed(2)?);
    trial.launch(combine(&values, &out, &totals), Shape::new(2, HALF_THREADS))?;
    let fold = |run: &[f32], f: fn(f32, f32) -> f32| run[1..].iter().copied().fold(run[0], f);
    let expected = (0..numbers.len()).flat_map(|rank| {
        let (warp, before) =
            (&numbers[rank & !31..][..32], &numbers[rank & !(HALF_THREADS - 1)..=rank]);
        [numbers[rank ^ 1], fold(warp, f32::max), fold(warp, f32::min), before.iter().sum()]
    });
    trial.compare("collectives", &Vec::from_iter(expected), &widened(out.to_vec()?.as_flattened()));
    let expected = [numbers.iter().sum(), fold(&numbers, f32::max).max(0.0)];
    trial.compare("atomics", &expected, &widened(&totals.to_vec()?));
    Ok(())
}
