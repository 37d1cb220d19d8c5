//! Moves a block's share of a buffer between global memory and registers.

use bytemuck::{Pod, Zeroable};

use warpsync_kernels::collective::{Operator, Team};
use warpsync_kernels::items::{each, unroll};
use warpsync_kernels::{Global, Group, Plain, Shared};

/// What one instruction can load.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Vector([u32; 4]);

/// A tile in which each warp has `ROWS` consecutive rows, and each lane `RUN` consecutive elements
/// of every row. Rows are thus read and written whole, with no detour through shared memory.
pub struct Tiling<const THREADS: usize, const ROWS: usize, const RUN: usize>;

impl<const THREADS: usize, const ROWS: usize, const RUN: usize> Tiling<THREADS, ROWS, RUN> {
    /// The number of elements.
    pub const LEN: usize = THREADS * ROWS * RUN;

    /// Tile `index` of `all`. It is short, or empty, at the end.
    #[inline(always)]
    pub(super) fn tile<T: Plain>(all: Global<T>, index: usize) -> Global<T> {
        let rest = all.split_at(all.len().min(index * Self::LEN)).1;
        rest.slice(0..rest.len().min(Self::LEN))
    }

    /// The number, within the tile, of the caller's run in `row`.
    #[inline(always)]
    fn run(team: Team, row: usize) -> usize {
        (team.rank() / 32 * ROWS + row) * 32 + team.rank() % 32
    }

    /// The tile as whole runs of type `W`, if it is full and aligned for that.
    #[inline(always)]
    fn whole<T: Plain, W: Plain>(tile: Global<T>) -> Option<Global<W>> {
        if tile.len() < Self::LEN { None } else { tile.slice(0..Self::LEN).cast() }
    }

    /// The caller's runs, each as a `W`, with `padding` past the end.
    #[inline(always)]
    pub(super) fn load<T: Plain, W: Plain>(team: Team, tile: Global<T>, padding: T) -> [W; ROWS] {
        if let Some(runs) = Self::whole(tile) {
            return each(|row| runs.read(Self::run(team, row)));
        }
        each(|row| {
            let start = Self::run(team, row) * RUN;
            bytemuck::cast(each::<T, RUN>(|item| tile.get(start + item).unwrap_or(padding)))
        })
    }

    /// The caller's numbers with `flip` applied, and the identity past the end.
    #[inline(always)]
    pub(super) fn load_flipped<T: Plain, O: Operator<T>>(
        team: Team,
        tile: Global<T>,
        flip: u64,
    ) -> [[T; RUN]; ROWS] {
        let rows = Self::load::<T, Vector>(team, tile, flipped::<T, O>(identity::<T, O>(), flip));
        each(|row| each(|item| flipped::<T, O>(Self::items(rows[row])[item], flip)))
    }

    #[inline(always)]
    pub(super) fn items<T: Plain, W: Plain>(run: W) -> [T; RUN] {
        bytemuck::cast(run)
    }

    /// Writes the caller's runs, as far as the tile goes. `stage` has a run for each thread.
    #[inline(always)]
    pub(super) fn store<T: Plain>(
        team: Team,
        tile: Global<T>,
        stage: Shared<Vector>,
        row_of: impl Fn(usize) -> [T; RUN],
    ) {
        if let Some(runs) = Self::whole::<T, Vector>(tile) {
            return unroll::<ROWS>(|row| {
                runs.write(Self::run(team, row), bytemuck::cast(row_of(row)))
            });
        }
        // Stores of single elements would each touch a part of every sector of a row. So the row goes
        // through shared memory, and consecutive lanes store consecutive elements.
        let (warp, first, lane) =
            (team.block().warp(), team.rank() / 32 * 32 * RUN, team.rank() % 32);
        let elements: Shared<T> = stage.cast().expect("a vector is aligned for its elements");
        unroll::<ROWS>(|row| {
            stage.write(team.rank(), bytemuck::cast(row_of(row)));
            warp.sync();
            unroll::<RUN>(|item| {
                let index = first * ROWS + (row * RUN + item) * 32 + lane;
                let element = elements.read(first + item * 32 + lane);
                if index < tile.len() {
                    tile.write(index, element);
                }
            });
            warp.sync();
        });
    }

    /// Starts to bring tile `index` into the cache.
    #[inline(always)]
    pub(super) fn prefetch<T: Plain>(team: Team, all: Global<T>, index: usize) {
        let (tile, line) = (Self::tile(all, index), 128 / size_of::<T>());
        for step in 0..Self::LEN.div_ceil(line * THREADS) {
            tile.prefetch((step * THREADS + team.rank()) * line);
        }
    }
}

#[inline(always)]
pub(super) fn identity<T, O: Operator<T>>() -> T {
    O::IDENTITY.expect("the named operators have identities")
}

/// The number whose bits are the low ones of `bits`.
#[inline(always)]
pub(super) fn from_bits<T: Plain>(bits: u64) -> T {
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
}

/// `value` with the bits of `flip` flipped. Integer sums never flip, so they leave the step out.
#[inline(always)]
pub(super) fn flipped<T: Plain, O: Operator<T>>(value: T, flip: u64) -> T {
    if O::UNDO.is_some() {
        return value;
    }
    let mut bytes = [0; 8];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    from_bits(u64::from_le_bytes(bytes) ^ flip)
}
