//! The softmax of each row of a matrix. A block holds a row in registers, so it reads it once.

use warpsync_kernels::collective::{Max, Sum};
use warpsync_kernels::items::{self, each, unroll};
use warpsync_kernels::maths::{Float, f16};
use warpsync_kernels::{BlockTeam, Collective, Global, Group, block, kernel};

/// The threads of a block.
pub const THREADS: usize = 256;
/// As many blocks as a multiprocessor can hold, which leaves a thread 32 registers.
const BLOCKS: usize = 8;
/// The longest row.
pub const MAX_COLUMNS: usize = 4096;
/// A row must be a whole number of 16-byte vectors. Padding of -∞ changes no result.
pub const COLUMN_STEP: usize = 8;

/// Launch a block for each row. Each thread takes `VECTORS` vectors of `N` elements.
#[kernel(min_blocks = BLOCKS, instances(<f32, 4, 4>, <f16, 8, 2>))]
pub fn softmax_rows<T: Float<Wide = f32>, const N: usize, const VECTORS: usize>(
    input: Global<T>,
    output: Global<T>,
    columns: u32,
    team: BlockTeam<THREADS, f32>,
) {
    const { assert!(N * VECTORS * THREADS == MAX_COLUMNS) };
    let columns = columns as usize;
    assert!(
        (N..=MAX_COLUMNS).contains(&columns) && columns.is_multiple_of(N),
        "the rows have a wrong length"
    );
    let start = block().index() * columns;
    let [input, output] = [input, output].map(|matrix| {
        matrix.slice(start..start + columns).vectors::<N>().expect("a matrix is aligned")
    });
    let place = |vector| vector * THREADS + team.rank();

    // Past the end of the row it takes the last vector again, which changes no maximum. With no
    // branch between the loads, they are in flight together.
    let stored: [_; VECTORS] = each(|vector| input.read(place(vector).min(input.len() - 1)));
    let row = stored.map(|vector| vector.map(T::to_wide));
    let max = team.reduce_items(row.map(|vector| items::reduce(vector, &Max)), Max);
    // `map` is a loop, and with this much work in it the arrays might go to local memory.
    let powers: [[_; N]; VECTORS] = each(|vector| each(|item| (row[vector][item] - max).exp()));
    let sums: [_; VECTORS] =
        each(
            |vector| {
                if place(vector) < input.len() { items::reduce(powers[vector], &Sum) } else { 0.0 }
            },
        );
    let scale = team.reduce_items(sums, Sum).recip();
    unroll::<VECTORS>(|vector| {
        if place(vector) < output.len() {
            output.write(place(vector), powers[vector].map(|power| T::from_wide(power * scale)));
        }
    });
}
