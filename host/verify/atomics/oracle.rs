//! Atomics of every type, against the same operation on the host.

use std::any::type_name;

use crate::verify::kernels::atomics::operation::*;
use crate::verify::kernels::atomics::*;
use fastrand::Rng;
use warpsync_kernels::{Call, Plain};

use super::{Case, Shape, Step, Trial};
use crate::Buffer;

pub(super) const CASES: &[Case] =
    &[Case::new("atomics", every_type), Case::new("atomics-subnormal", subnormal_sums)];

fn every_type(trial: &mut Trial) -> Step {
    let shape = trial.shape(trial.by_device(Shape::new(3, 40), Shape::new(132, 250)))?;
    let types = [check::<u16>, check::<i16>, check::<u32>, check::<i32>];
    let wider = [check::<u64>, check::<i64>, check::<f32>, check::<f64>];
    types.into_iter().chain(wider).try_for_each(|check| check(trial, shape))
}

/// In global memory, and only there, a subnormal `f32` term or sum becomes a zero of its sign.
fn subnormal_sums(trial: &mut Trial) -> Step {
    let least = f32::MIN_POSITIVE;
    let terms = [0.0, least / 4.0, least / 2.0, least, least * 1.5, 1.0].map(|term| [term, -term]);
    let terms = terms.as_flattened();
    let rows: Vec<[f32; 2]> =
        terms.iter().flat_map(|&a| terms.iter().map(move |&b| [a, b])).collect();
    let flush = |term: f32| if term.is_subnormal() { 0_f32.copysign(term) } else { term };
    let sums = rows.iter().flat_map(|&[a, b]| [flush(flush(a) + flush(b)), a + b]);
    let buffer = trial.device.upload(rows.as_flattened())?;
    trial.launch(float_adds_by_space(&buffer), Shape::new(1, 1))?;
    let (expected, observed) = (sums.collect::<Vec<_>>(), buffer.to_vec()?);
    trial.compare_by("sums in global and shared memory", &expected, &observed, |a, b| {
        a.to_bits() == b.to_bits()
    });
    Ok(())
}

trait Number: Plain {
    const LAST_OPERATION: u32;
    fn kernel<'a>(words: &'a Buffer<Self>, values: &'a Buffer<Self>, operation: u32) -> Call<'a>;
    fn random(rng: &mut Rng, operation: Option<u32>) -> Self;
    fn after(self, operation: u32, operand: Self) -> Self;
    fn bits(self) -> u64;
}

macro_rules! number {
    ($type:ty, $kernel:ident, $last:ident, $random:expr, $bits:expr, $($operation:ident => $f:expr),*) => {
        impl Number for $type {
            const LAST_OPERATION: u32 = $last;

            fn kernel<'a>(words: &'a Buffer<Self>, values: &'a Buffer<Self>, op: u32) -> Call<'a> {
                $kernel(words, values, op)
            }

            fn random(rng: &mut Rng, operation: Option<u32>) -> Self {
                $random(rng, operation) as Self
            }

            fn after(self, operation: u32, operand: Self) -> Self {
                match operation {
                    MIN => self.min(operand),
                    MAX => self.max(operand),
                    $($operation => $f(self, operand),)*
                    _ => operand,
                }
            }

            fn bits(self) -> u64 {
                $bits(self) as u64
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty: $kernel:ident),*) => {$(
        number!($type, $kernel, XOR, random_integer, std::convert::identity,
            ADD => Self::wrapping_add, SUB => Self::wrapping_sub, AND => std::ops::BitAnd::bitand,
            OR => std::ops::BitOr::bitor, XOR => std::ops::BitXor::bitxor);
    )*};
}

macro_rules! floats {
    ($($type:ty: $kernel:ident),*) => {$(
        number!($type, $kernel, MAX, random_float, Self::to_bits,
            ADD => std::ops::Add::add, SUB => std::ops::Sub::sub);
    )*};
}

integers!(u16: atomic_u16, i16: atomic_i16, u32: atomic_u32, i32: atomic_i32);
integers!(u64: atomic_u64, i64: atomic_i64);
floats!(f32: atomic_f32, f64: atomic_f64);

fn random_integer(rng: &mut Rng, _: Option<u32>) -> u64 {
    rng.u64(..)
}

/// A minimum or maximum also meets NaN, which must lose.
fn random_float(rng: &mut Rng, operation: Option<u32>) -> f64 {
    let nan = matches!(operation, Some(MIN | MAX)) && rng.u32(..8) == 0;
    if nan { f64::NAN } else { (rng.f64() - 0.5) * 1000.0 }
}

/// Each operation with a word for each thread, and with about 24 threads to a word.
///
/// In a sequential history each value that a word takes is either seen by the next operation, or
/// is its last. So the first value and all results must be the old values and the last, reordered.
fn check<T: Number>(trial: &mut Trial, shape: Shape) -> Step {
    let (device, threads) = (trial.device, shape.threads());
    let private = (LOAD_STORE..=T::LAST_OPERATION).map(|operation| (operation, threads));
    let contended = (SWAP..=T::LAST_OPERATION).map(|operation| (operation, threads.div_ceil(24)));
    for (operation, len) in private.chain(contended) {
        let rng = &mut trial.rng;
        let first: Vec<T> = (0..len).map(|_| T::random(rng, None)).collect();
        let operands: Vec<T> = (0..threads).map(|_| T::random(rng, Some(operation))).collect();
        let (words, values) = (device.upload(&first)?, device.upload(&operands)?);
        trial.launch(T::kernel(&words, &values, operation), shape)?;
        let (last, olds) = (words.to_vec()?, values.to_vec()?);
        for word in 0..len {
            let callers = (word..threads).step_by(len);
            let results = callers.clone().map(|rank| olds[rank].after(operation, operands[rank]));
            let taken = sorted_bits(results.chain([first[word]]));
            let seen = sorted_bits(callers.map(|rank| olds[rank]).chain([last[word]]));
            let started = len < threads || olds[word].bits() == first[word].bits();
            let name = type_name::<T>();
            trial.check(
                started && taken == seen,
                format_args!("{name} operation {operation} gave {taken:x?}, but saw {seen:x?}"),
            );
        }
    }
    Ok(())
}

fn sorted_bits<T: Number>(values: impl Iterator<Item = T>) -> Vec<u64> {
    let mut bits: Vec<u64> = values.map(T::bits).collect();
    bits.sort_unstable();
    bits
}
