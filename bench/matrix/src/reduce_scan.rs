//! Reductions and scans: back to back in a loop, and once between a load and a store. Each kernel
//! mirrors one in `peers/matrix/reduce_scan.cu`.

#![cfg_attr(not(feature = "whole"), allow(dead_code, unused_imports))]

use pastey::paste;
use warpsync_kernels::collective::{Max, Sum, scratch_for};
use warpsync_kernels::group::Block;
use warpsync_kernels::maths::{Half, f16};
use warpsync_kernels::{BlockTeam, Collective, Global, Plain, Shared, block, items, kernel, plain};

use crate::rank;

/// The map from `x` to `x * times + plus`.
#[plain]
pub struct Affine {
    times: u32,
    plus: u32,
}

impl Affine {
    const IDENTITY: Self = Self { times: 1, plus: 0 };

    fn then(self, second: Self) -> Self {
        let plus = self.plus.wrapping_mul(second.times).wrapping_add(second.plus);
        Self { times: self.times.wrapping_mul(second.times), plus }
    }
}

#[plain]
pub struct Best {
    value: f32,
    index: u32,
}

fn better(left: Best, right: Best) -> Best {
    if right.value > left.value { right } else { left }
}

#[plain]
pub struct Moments {
    count: f32,
    mean: f32,
    squares: f32,
}

fn welford(a: Moments, b: Moments) -> Moments {
    let (count, gap) = (a.count + b.count, b.mean - a.mean);
    let share = b.count / count;
    let squares = a.squares + b.squares + gap * gap * a.count * share;
    Moments { count, mean: a.mean + gap * share, squares }
}

trait Value: Plain {
    /// A thread's next value, from its last, its `first` and a collective's `result`.
    fn next(self, first: Self, result: Self) -> Self;
}

macro_rules! values {
    ($($type:ty: |$last:pat_param, $first:pat_param, $result:ident| $next:expr;)*) => {$(
        impl Value for $type {
            fn next(self, $first: Self, $result: Self) -> Self {
                let $last = self;
                $next
            }
        }
    )*};
}

fn nudged(first: f32, result: f32) -> f32 {
    result * (1.0 / 16384.0) + first
}

values! {
    u32: |last, _, result| last.wrapping_mul(5).wrapping_add(result ^ 1);
    u64: |last, _, result| last.wrapping_mul(5).wrapping_add(result ^ 1);
    f32: |_, first, result| nudged(first, result);
    f64: |_, first, result| result * (1.0 / 16384.0) + first;
    f16: |_, first, result| f16::narrow(result.widen() * (1.0 / 2048.0) + first.widen());
    Affine: |last, _, result| Affine {
        times: last.times.wrapping_add(result.plus) | 1,
        plus: last.plus.wrapping_add(result.times),
    };
    Best: |last, first, result| Best {
        value: nudged(first.value, result.value),
        index: last.index.wrapping_add(result.index),
    };
    Moments: |_, first, result| Moments {
        count: nudged(first.count, result.count),
        mean: nudged(first.mean, result.mean),
        squares: nudged(first.squares, result.squares),
    };
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn next(self, first: Self, result: Self) -> Self {
        items::each(|item| self[item].next(first[item], result[item]))
    }
}

fn matrix<T: Value>(input: Global<T>, output: Global<T>, rounds: u32, f: impl Fn(T) -> Option<T>) {
    let first = input.read(rank());
    let round = |value: T, _| value.next(first, f(value).unwrap_or(T::zeroed()));
    output.write(rank(), (0..rounds).fold(first, round));
}

fn once<T: Value>(input: Global<T>, output: Global<T>, _: u32, f: impl Fn(T) -> Option<T>) {
    if let Some(result) = f(input.read(rank())) {
        output.write(rank(), result);
    }
}

/// A kernel with a team of each of these sizes, and one for any size.
macro_rules! spellings {
    ($name:ident, $mode:ident, $type:ty, $item:ty, $call:expr, $($threads:literal)*) => {paste! {
        $(
            #[kernel]
            pub fn [<$name _ $threads>](
                input: Global<$type>,
                output: Global<$type>,
                rounds: u32,
                team: BlockTeam<$threads, $item>,
            ) {
                $mode(input, output, rounds, |value| ($call)(team, team.block(), value));
            }
        )*

        #[kernel]
        pub fn [<$name _any>](
            input: Global<$type>,
            output: Global<$type>,
            rounds: u32,
            #[shared(scratch_for::<$item>())] scratch: Shared<u32>,
        ) {
            $mode(input, output, rounds, |value| ($call)(block().using(scratch), block(), value));
        }
    }};
}

macro_rules! in_blocks {
    ($($name:ident: $type:ty, $item:ty = |$team:ident, $value:ident| $call:expr;)*) => {paste! {$(
        fn $name($team: impl Collective, _: Block, $value: $type) -> Option<$type> {
            $call
        }
        spellings!([<matrix_ $name>], matrix, $type, $item, $name, 64 96 192 256 384 768 1024);
        spellings!([<once_ $name>], once, $type, $item, $name, 64 96 192 256 384 768 1024);
    )*}};
}

macro_rules! in_warps {
    ($($name:ident: $type:ty, $op:expr;)*) => {paste! {$(
        spellings!([<warp_reduce_ $name>], matrix, $type, $type,
            |_, block: Block, value| block.warp().reduce_to_first(value, $op), 256);
        spellings!([<warp_scan_ $name>], matrix, $type, $type,
            |_, block: Block, value| Some(block.warp().inclusive_scan(value, $op)), 256);
    )*}};
}

// The two targets differ only in the instruction that reduces integers.
in_warps! {
    u32: u32, Sum;
    u64: u64, Sum;
}
in_blocks! {
    reduce_u32: u32, u32 = |team, value| team.reduce_to_first(value, Sum);
    all_u32: u32, u32 = |team, value| Some(team.reduce(value, Sum));
    scan_u32: u32, u32 = |team, value| Some(team.exclusive_scan(value, 0, Sum));
    all_u64: u64, u64 = |team, value| Some(team.reduce(value, Sum));
    scan_u64: u64, u64 = |team, value| Some(team.exclusive_scan(value, 0, Sum));
}

#[cfg(feature = "whole")]
in_warps! {
    f32: f32, Sum;
    struct: Affine, Affine::then;
}
#[cfg(feature = "whole")]
in_blocks! {
    reduce_f32: f32, f32 = |team, value| team.reduce_to_first(value, Sum);
    all_f32: f32, f32 = |team, value| Some(team.reduce(value, Sum));
    scan_f32: f32, f32 = |team, value| Some(team.exclusive_scan(value, 0.0, Sum));
    all_f64: f64, f64 = |team, value| Some(team.reduce(value, Sum));
    scan_f64: f64, f64 = |team, value| Some(team.exclusive_scan(value, 0.0, Sum));
    all_f16: f16, f16 = |team, value| Some(team.reduce(value, Sum));
    all_max: f32, f32 = |team, value| Some(team.reduce(value, Max));
    reduce_argmax: Best, Best = |team, value| team.reduce_to_first(value, better);
    all_welford: Moments, Moments = |team, value| Some(team.reduce(value, welford));
    scan_struct: Affine, Affine = |team, value| Some(team.exclusive_scan(value, Affine::IDENTITY, Affine::then));
    all_f32x8: [f32; 8], f32 = |team, value| Some([team.reduce_items(value, Sum); 8]);
    scan_u32x4: [u32; 4], u32 = |team, value| Some(team.exclusive_scan_items(value, 0, Sum));
}
