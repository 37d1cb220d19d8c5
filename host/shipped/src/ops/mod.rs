//! The kernels behind the host's one-call operations.
//!
//! Eight pairs of type and operator serve all eighteen. Signed sums are unsigned sums. Flipping bits
//! on the way in and out turns a signed or a greatest value into a least unsigned one, and a float
//! maximum into a minimum. Scalars travel as the low bits of a `u64`.

pub mod reduce;
pub mod scan;
pub mod select;
pub mod tile;

use tile::{Tiling, Vector};

use warpsync_kernels::collective::{Min, Sum, scratch_for};
use warpsync_kernels::{Global, Shared, block, kernel};

/// The threads of a block, in every kernel.
pub const THREADS: usize = 256;
/// The 16-byte vectors that each thread holds.
const ROWS: usize = 8;
/// The bytes of input that a block takes at a time.
pub const TILE_BYTES: usize = THREADS * ROWS * 16;

/// How many blocks each multiprocessor should hold.
pub const RESIDENT: usize = 4;

/// The arguments of [`LookBack::delay`](warpsync_kernels::collective::LookBack::delay).
#[warpsync_kernels::plain]
pub struct Delay {
    /// How long a block sleeps before it looks back.
    pub nanos: u32,
    /// How many blocks start together.
    pub first_wave: u32,
}

/// Too little for raking, which pays only when collectives follow one another closely.
const SCRATCH: usize = scratch_for::<u64>();

type Narrow = Tiling<THREADS, ROWS, 4>;
type Wide = Tiling<THREADS, ROWS, 2>;

macro_rules! kernels {
    ($($reduce:ident, $scan:ident: $type:ty, $op:ident, $tiling:ty;)*) => {$(
        /// Reduces `initial` and `input` into `output[0]`. `partials` has a place for each block.
        #[kernel(max_threads = THREADS, min_blocks = RESIDENT)]
        pub fn $reduce(
            input: Global<$type>,
            output: Global<$type>,
            partials: Global<$type>,
            arrivals: Global<u32>,
            initial: u64,
            flip: u64,
            #[shared(SCRATCH)] scratch: Shared<u32>,
        ) {
            let team = block().exactly::<THREADS>().using(scratch);
            <$tiling>::reduce(team, input, output, partials, arrivals, initial, flip, $op);
        }

        /// Scans a tile in each block: exclusively, from `initial`, unless `exclusive` is 0.
        #[kernel(max_threads = THREADS, min_blocks = RESIDENT)]
        pub fn $scan(
            input: Global<$type>,
            output: Global<$type>,
            state: Global<u64>,
            exclusive: u32,
            initial: u64,
            flip: u64,
            delay: Delay,
            #[shared(SCRATCH)] scratch: Shared<u32>,
            #[shared(THREADS)] stage: Shared<Vector>,
        ) {
            let team = block().exactly::<THREADS>().using(scratch);
            let initial = (exclusive != 0).then_some(initial);
            <$tiling>::scan(team, input, output, state, initial, flip, delay, stage, $op);
        }
    )*};
}

kernels! {
    reduce_sum_u32, scan_sum_u32: u32, Sum, Narrow;
    reduce_min_u32, scan_min_u32: u32, Min, Narrow;
    reduce_sum_f32, scan_sum_f32: f32, Sum, Narrow;
    reduce_min_f32, scan_min_f32: f32, Min, Narrow;
    reduce_sum_u64, scan_sum_u64: u64, Sum, Wide;
    reduce_min_u64, scan_min_u64: u64, Min, Wide;
    reduce_sum_f64, scan_sum_f64: f64, Sum, Wide;
    reduce_min_f64, scan_min_f64: f64, Min, Wide;
}

macro_rules! selections {
    ($($select:ident: $type:ty, $flags:ty, $tiling:ty;)*) => {$(
        /// Copies the flagged elements that fit to `output`, and counts them all in `count[0]`.
        #[kernel(max_threads = THREADS, min_blocks = 5)]
        pub fn $select(
            input: Global<$type>,
            flags: Global<u8>,
            output: Global<$type>,
            count: Global<u64>,
            state: Global<u64>,
            delay: Delay,
            #[shared(<$tiling>::LEN)] stage: Shared<$type>,
        ) {
            <$tiling>::select::<$type, $flags>(input, flags, output, count, state, delay, stage);
        }
    )*};
}

selections! {
    select_u32: u32, u32, Narrow;
    select_u64: u64, u16, Wide;
}
