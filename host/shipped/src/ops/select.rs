//! Selection by flags, for elements of any type.

use warpsync_kernels::__private::ops::{
    Elements, SELECT_RUN, Select, THREADS, Tiling, copy_out, select_stage, typed,
};
use warpsync_kernels::collective::Team;
use warpsync_kernels::items::each;
use warpsync_kernels::{Global, Plain, Shared, kernel, warp};

const ROWS: usize = 8;

#[inline(always)]
fn flags_of<const RUN: usize>(team: Team, flags: Global<u8>, tile: usize) -> [[u8; RUN]; ROWS] {
    Tiling::<ROWS, RUN>::load(team, Tiling::<ROWS, RUN>::tile(flags, tile), 0)
}

/// For elements that can be read as a `T`.
#[kernel(max_threads = THREADS, min_blocks = 5, instances(<u32, 4>, <u64, 2>))]
pub fn select<T: Plain, const RUN: usize>(
    job: Select,
    flags: Global<u8>,
    #[shared(select_stage(size_of::<T>()))] stage: Shared<T>,
) {
    let (input, output) = (typed::<T>(job.input), typed::<T>(job.output).slice(..job.room));
    let load = |team: Team, tile: usize, len: usize| {
        let flags = flags_of(team, flags.slice(..len), tile);
        let input = Tiling::<ROWS, RUN>::tile(input.slice(..len), tile);
        (Tiling::<ROWS, RUN>::load(team, input, T::zeroed()), flags)
    };
    job.run::<T, ROWS, RUN>(stage, load, |_, start, packed| {
        copy_out(packed, output.slice(start..))
    });
}

/// For elements of any `size`. It selects their places in a tile like that of `u32`s.
#[kernel(max_threads = THREADS, min_blocks = 5)]
pub fn select_any(
    job: Select,
    flags: Global<u8>,
    size: usize,
    #[shared(select_stage(4))] stage: Shared<u32>,
) {
    type Tiles = Tiling<ROWS, SELECT_RUN>;
    let [input, output] = [job.input, job.output].map(|bytes| Elements { bytes, size });
    let load = |team: Team, tile: usize, len: usize| {
        let places = each(|row| each(|item| (Tiles::run(team, row) * SELECT_RUN + item) as u32));
        (places, flags_of(team, flags.slice(..len), tile))
    };
    let copy = |tile: usize, start: usize, packed: Shared<u32>| {
        let from = |index| tile * Tiles::LEN + packed.read(index) as usize;
        input.gather(warp(), packed.len(), from, output, start);
    };
    job.run::<u32, ROWS, SELECT_RUN>(stage, load, copy);
}
