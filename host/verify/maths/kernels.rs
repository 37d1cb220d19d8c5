//! Every float function, and the 16-bit floats.

use warpsync_kernels::atomic::{Atom, Relaxed};
use warpsync_kernels::collective::{Max, Min, Operator, Sum, scan_scratch};
use warpsync_kernels::maths::{Half, Rsqrt, bf16, f16, fast};
use warpsync_kernels::{Collective, Global, Lanes, Shared, block, grid, kernel};

/// Defines a list of the functions' names, and for each type a function that picks one by its index.
macro_rules! functions {
    ($names:ident, $($pick:ident: $type:ty),*; $list:tt) => {
        functions!(@names $names $list);
        $(functions!(@pick $pick $type, $list);)*
    };
    (@names $names:ident { |$x:ident, $y:ident| $($name:ident = $value:expr;)* }) => {
        /// The functions, in the order of their indices.
        pub const $names: &[&str] = &[$(stringify!($name)),*];
    };
    (@pick $pick:ident $type:ty, { |$x:ident, $y:ident| $($name:ident = $value:expr;)* }) => {
        /// The function with this index. Most ignore the second operand.
        #[inline(always)]
        pub fn $pick(index: u32, [$x, $y]: [$type; 2]) -> $type {
            let mut indices = 0..;
            $(if indices.next() == Some(index) {
                return $value;
            })*
            panic!("there is no such function")
        }
    };
}

functions!(FUNCTIONS, single: f32, double: f64; { |x, y|
    floor = x.floor(); ceil = x.ceil(); round = x.round(); round_ties_even = x.round_ties_even();
    trunc = x.trunc(); fract = x.fract(); sqrt = x.sqrt(); mul_add = x.mul_add(y, -(x * y));
    div_euclid = x.div_euclid(y); rem_euclid = x.rem_euclid(y); powi = x.powi(i32::from(y as i8));
    rsqrt = x.rsqrt(); cbrt = x.cbrt(); hypot = x.hypot(y); powf = x.powf(y);
    exp = x.exp(); exp2 = x.exp2(); exp_m1 = x.exp_m1();
    ln = x.ln(); log2 = x.log2(); log10 = x.log10(); ln_1p = x.ln_1p(); log = x.log(y);
    sin = x.sin(); cos = x.cos(); tan = x.tan();
    sin_cos = if y < 0.0 { x.sin_cos().0 } else { x.sin_cos().1 };
    asin = x.asin(); acos = x.acos(); atan = x.atan(); atan2 = x.atan2(y);
    sinh = x.sinh(); cosh = x.cosh(); tanh = x.tanh();
    asinh = x.asinh(); acosh = x.acosh(); atanh = x.atanh();
});

functions!(FAST_FUNCTIONS, fast_single: f32; { |x, y|
    exp = fast::exp(x); exp2 = fast::exp2(x); ln = fast::ln(x); log2 = fast::log2(x);
    sin = fast::sin(x); cos = fast::cos(x); tanh = fast::tanh(x);
    sqrt = fast::sqrt(x); rsqrt = fast::rsqrt(x); recip = fast::recip(x); div = fast::div(x, y);
});

macro_rules! evaluate {
    ($($kernel:ident: $pick:ident, $type:ty;)*) => {$(
        /// Each thread applies one function to one pair.
        #[kernel]
        pub fn $kernel(function: u32, pairs: Global<[$type; 2]>, out: Global<$type>) {
            if let Some(pair) = pairs.get(grid().rank()) {
                out.write(grid().rank(), $pick(function, pair));
            }
        }
    )*};
}

evaluate! {
    evaluate_f32: single, f32;
    evaluate_f64: double, f64;
    evaluate_fast: fast_single, f32;
}

/// The block that the kernels of 16-bit floats need.
pub const HALF_THREADS: usize = 64;

macro_rules! halves {
    ($($convert:ident, $combine:ident: $type:ty;)*) => {$(
        /// Each thread swaps one element of each buffer for the other's, converted. With `own`
        /// it uses the `half` crate's own methods, which the builder replaces.
        #[kernel]
        pub fn $convert(halves: Global<$type>, singles: Global<f32>, own: bool) {
            let index = grid().rank();
            let Some(half) = halves.get(index) else { return };
            let single = singles.read(index);
            halves.write(index, if own { <$type>::from_f32(single) } else { Half::narrow(single) });
            singles.write(index, if own { half.to_f32() } else { half.widen() });
        }

        /// Writes each thread's neighbour, warp maximum, warp minimum and block prefix sum. `totals`
        /// gets the sum and the maximum of all values.
        #[kernel]
        pub fn $combine(
            values: Global<$type>,
            out: Global<[$type; 4]>,
            totals: Global<$type>,
            #[shared(scan_scratch::<$type>(HALF_THREADS))] scratch: Shared<u32>,
        ) {
            combine(values, out, totals, scratch);
        }
    )*};
}

halves! {
    convert_f16, combine_f16: f16;
    convert_bf16, combine_bf16: bf16;
}

#[inline(always)]
fn combine<H: Atom>(values: Global<H>, out: Global<[H; 4]>, totals: Global<H>, scratch: Shared<u32>)
where
    Sum: Operator<H>,
    Min: Operator<H>,
    Max: Operator<H>,
{
    let block = block().exactly::<HALF_THREADS>();
    let (warp, value) = (block.warp(), values.read(grid().rank()));
    let neighbour = warp.shuffle_xor(value, 1);
    let (max, min) = (warp.reduce(value, Max), warp.reduce(value, Min));
    out.write(
        grid().rank(),
        [neighbour, max, min, block.using(scratch).inclusive_scan(value, Sum)],
    );
    totals.atomic(0).fetch_add(value, Relaxed);
    totals.atomic(1).fetch_max(value, Relaxed);
}
