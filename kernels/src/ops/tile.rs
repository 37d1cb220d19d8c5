//! Moves a block's share of a buffer between global memory and registers.

use warpsync_kernels::collective::Team;
use warpsync_kernels::items::{Vectors, afresh, each, opaque, unroll};
use warpsync_kernels::{Global, Group, Plain, Shared};

use super::job::{THREADS, part, skip, total_bytes};

/// The [`Tiling`]'s `RUN` for elements of this size: what one instruction can load, up to `most`.
pub const fn run_len(size: usize, most: usize) -> usize {
    let fits = if size.is_power_of_two() && size <= 16 { 16 / size } else { 1 };
    if fits < most { fits } else { most }
}

/// Its `ROWS`: as many as fill 32 registers, and at most 8.
pub const fn rows(size: usize, most: usize) -> usize {
    let rows = 1 << (128 / (run_len(size, most) * total_bytes(size))).ilog2();
    if rows < 8 { rows } else { 8 }
}

/// Its number of elements.
pub const fn tile_len(size: usize, most: usize) -> usize {
    THREADS * rows(size, most) * run_len(size, most)
}

/// The elements of the stage that it stores through: a run for each thread, unless that is one.
pub const fn store_stage(size: usize) -> usize {
    if run_len(size, 16) > 1 { THREADS * run_len(size, 16) } else { 0 }
}

/// A tile in which each warp has `ROWS` consecutive rows, and each lane `RUN` consecutive elements
/// of every row. Rows are thus read and written whole, with no detour through shared memory.
pub struct Tiling<const ROWS: usize, const RUN: usize>;

impl<const ROWS: usize, const RUN: usize> Tiling<ROWS, RUN> {
    /// The number of elements.
    pub const LEN: usize = THREADS * ROWS * RUN;

    /// Tile `index` of `all`. It is short, or empty, at the end.
    #[inline(always)]
    pub fn tile<T: Plain>(all: Global<T>, index: usize) -> Global<T> {
        part(all, index, Self::LEN)
    }

    /// The number, within the tile, of the caller's run in `row`.
    #[inline(always)]
    pub fn run(team: Team, row: usize) -> usize {
        (team.rank() / 32 * ROWS + row) * 32 + team.rank() % 32
    }

    /// The tile from the caller's first element on.
    #[inline(always)]
    pub(super) fn own<'a, T: Plain>(team: Team, tile: Global<'a, T>) -> Global<'a, T> {
        skip(tile, afresh(Self::run(team, 0) as u32) as usize * RUN)
    }

    /// From there to another of its elements.
    #[inline(always)]
    pub(super) fn distance(row: usize, item: usize) -> usize {
        32 * RUN * row + item
    }

    /// The tile as whole runs, if it is full and aligned for that.
    #[inline(always)]
    fn whole<T: Plain>(tile: Global<T>) -> Option<Vectors<T, RUN>> {
        if tile.len() < Self::LEN { None } else { tile.slice(..Self::LEN).vectors() }
    }

    /// The caller's runs, with `padding` past the end.
    #[inline(always)]
    pub fn load<T: Plain>(team: Team, tile: Global<T>, padding: T) -> [[T; RUN]; ROWS] {
        if let Some(runs) = Self::whole(tile) {
            return each(|row| runs.read(Self::run(team, row)));
        }
        // A constant here would have the builder hide every word of a whole tile too.
        let (own, padding) = (Self::own(team, tile), opaque(padding));
        each(|row| each(|item| own.get(Self::distance(row, item)).unwrap_or(padding)))
    }

    /// Writes the caller's runs, as far as the tile goes.
    #[inline(always)]
    pub(super) fn store<T: Plain>(
        team: Team,
        tile: Global<T>,
        stage: Shared<T>,
        row_of: impl Fn(usize) -> [T; RUN],
    ) {
        if let Some(runs) = Self::whole(tile) {
            return unroll::<ROWS>(|row| runs.write(Self::run(team, row), row_of(row)));
        }
        // Stores of single elements would each touch a part of every sector of a row. So the row goes
        // through shared memory, and consecutive lanes store consecutive elements.
        let (warp, first, lane) =
            (team.block().warp(), team.rank() / 32 * 32 * RUN, team.rank() % 32);
        let tile = skip(tile, first * ROWS + lane);
        let staged = stage.vectors::<RUN>().filter(|_| RUN > 1);
        unroll::<ROWS>(|row| {
            let own = row_of(row);
            staged.inspect(|staged| staged.write(team.rank(), own));
            warp.sync();
            unroll::<RUN>(|item| {
                let index = (row * RUN + item) * 32;
                let element = if RUN > 1 { stage.read(first + item * 32 + lane) } else { own[0] };
                if index < tile.len() {
                    tile.write(index, element);
                }
            });
            warp.sync();
        });
    }
}

/// Starts to bring `elements` into the cache, as far as `LINES` of 128 bytes for each of the group.
#[inline(always)]
pub fn prefetch<const LINES: usize>(group: impl Group, elements: Global<impl Plain>) {
    let bytes = elements.cast::<u8>().expect("bytes need no alignment");
    unroll::<LINES>(|step| bytes.prefetch(128 * (step * group.size() + group.rank())));
}
