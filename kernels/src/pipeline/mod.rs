//! Copies between global and shared memory that run in the background, and pipelines made of them.
//!
//! A [`Pipeline`] loads the next tiles while the current one is used, and places every wait and
//! barrier itself. The functions here are for other patterns. From sm_80 a copy is `cp.async`. On
//! sm_75, and for data that is not aligned to 4 bytes, it is plain loads and stores. From sm_90,
//! [`load_bulk`] and [`store_bulk`] move a whole tile with one instruction.

mod bulk;
mod copy;
mod roles;
mod stage;

pub use bulk::{load_bulk, store_bulk, wait_stores};
pub use copy::{commit_copies, copy_async, copy_async_alone, wait_all_copies, wait_copies};
pub use roles::{Consumer, Producer, Role};
pub use stage::Stage;

use crate::{Group, Plain, Shared, arch};

/// Shared memory cut into `STAGES` equal stages, through which tiles pass in turn.
///
/// A tile is loaded through a [`Stage`], which cannot be read. It is lent for reading only once its
/// copies have landed, and that view cannot be kept. [`run`](Self::run) has the same threads do
/// both, and [`split`](Self::split) gives the loading to warps of its own.
///
/// ```
/// # use warpsync_kernels::{*, pipeline::Pipeline};
/// #[kernel]
/// fn column_sums(rows: Global<u32>, sums: Global<u32>, #[shared(2 * 4)] memory: Shared<u32>) {
///     let mut sum = 0;
///     Pipeline::<u32, 2>::new(memory).run(
///         block(),
///         rows.len() / 4,
///         |row, stage| stage.copy_from(rows.slice(4 * row..4 * row + 4)),
///         |_, tile| sum += tile.read(block().rank()),
///     );
///     sums.write(block().rank(), sum);
/// }
/// # let device = warpsync::Device::simulator();
/// let (rows, sums) = (device.upload(&Vec::from_iter(0..12))?, device.zeroed(4)?);
/// device.launch(column_sums(&rows, &sums)).block(4).simulate()?;
/// assert_eq!(sums.to_vec()?, [12, 15, 18, 21]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub struct Pipeline<'a, T, const STAGES: usize> {
    memory: Shared<'a, T>,
}

impl<'a, T: Plain, const STAGES: usize> Pipeline<'a, T, STAGES> {
    /// A pipeline of 1 to 16 stages in `memory`, whose length must be a multiple of that number.
    ///
    /// Copies are fastest if each stage is a multiple of 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub fn new(memory: Shared<'a, T>) -> Self {
        const { assert!(STAGES >= 1 && STAGES <= 16, "a pipeline has from 1 to 16 stages") };
        assert!(memory.len().is_multiple_of(STAGES), "the memory is not a whole number of stages");
        Self { memory }
    }

    #[inline(always)]
    fn stage(&self, index: u32) -> Shared<'a, T> {
        let len = self.memory.len() / STAGES;
        let start = self.memory.as_ptr().wrapping_add(index as usize * len);
        // SAFETY: every index comes from counting with `next`, so the stage is inside the memory.
        unsafe { Shared::from_raw_parts(start, len) }
    }

    #[inline(always)]
    fn next(index: u32) -> u32 {
        if index + 1 == STAGES as u32 { 0 } else { index + 1 }
    }

    /// Calls `load` and later `consume` with each of `0..tiles`, loading up to `STAGES` ahead.
    ///
    /// Every thread of `group` must make the call, with the same `tiles`; it panics if one has
    /// exited. It begins and ends with a barrier, so the memory may have other uses around it.
    #[inline(always)]
    #[track_caller]
    pub fn run(
        self,
        group: impl Group,
        tiles: usize,
        mut load: impl FnMut(usize, Stage<'_, T>),
        mut consume: impl FnMut(usize, Shared<'_, T>),
    ) {
        group.sync_expecting(group.size());
        let mut begin = |tile: usize, index: u32| {
            if tile < tiles {
                let stage = Stage::new(self.stage(index), group.rank(), group.size(), None);
                arch::callback(|| load(tile, stage));
            }
            // Even an empty group counts, so that the wait below always means the same.
            arch::commit_copies();
        };
        arch::library(|| {
            (0..STAGES - 1).for_each(|tile| begin(tile, tile as u32));
            let mut index = STAGES as u32 - 1;
            // Loading comes first in the loop. LLVM would move the arithmetic of `consume` past its
            // branches, and keep all that was read in registers meanwhile.
            for tile in 0..tiles {
                begin(tile + STAGES - 1, index);
                index = Self::next(index);
                arch::wait_copies::<STAGES, 1>();
                group.sync();
                arch::callback(|| consume(tile, self.stage(index)));
                group.sync();
            }
        });
    }
}
