//! The whole launch: its shape, and its barrier.

use crate::arch::{self, Until};
use crate::atomic::{AcqRel, Acquire, Atomic};
use crate::{Group, block};

/// The caller's grid.
#[inline(always)]
pub fn grid() -> Grid {
    Grid(())
}

/// All threads of a launch. They can wait for one another only through a [`SyncGrid`].
#[derive(Clone, Copy, Debug)]
pub struct Grid(());

impl Grid {
    /// The caller's number among all threads, block by block.
    #[inline(always)]
    pub fn rank(self) -> usize {
        block().index() * block().size() + block().rank()
    }

    /// The number of threads.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.blocks() * block().size()
    }

    /// The number of blocks.
    #[inline(always)]
    pub fn blocks(self) -> usize {
        let [width, height, depth] = self.dim();
        width as usize * (height * depth) as usize
    }

    /// The grid's extent in blocks (`gridDim`).
    #[inline(always)]
    pub fn dim(self) -> [u32; 3] {
        arch::grid_dim()
    }

    /// In a `dependent` launch: waits until the launch ahead of it has ended, and sees all that it did.
    ///
    /// Before that, a thread may use only memory that the earlier launch leaves alone, or that both only
    /// read. In any other launch, and before sm_90, there is nothing to wait for.
    #[inline(always)]
    #[track_caller]
    pub fn wait_for_previous(self) {
        arch::wait_for_previous();
    }

    /// Lets a `dependent` launch behind this one start, once each block has called this or ended.
    ///
    /// It orders no memory, and the GPU need not take the offer.
    #[inline(always)]
    #[track_caller]
    pub fn let_next_start(self) {
        arch::let_next_start();
    }
}

/// The grid of a cooperative launch, with a reusable barrier.
///
/// A kernel that has this parameter is launched cooperatively: all its blocks are resident at
/// once, and a launch of more than fit is refused with that number. The host passes nothing for it.
///
/// Every thread must call [`sync`](Group::sync) equally often. It orders all memory at device
/// scope. If thread 0 of a block exits early the others wait for ever, which the simulator reports.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn rotate(data: Global<u32>, grid: SyncGrid) {
///     let next = data.read((grid.rank() + 1) % grid.size());
///     grid.sync();
///     data.write(grid.rank(), next);
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[1, 2, 3, 4])?;
/// device.launch(rotate(&data)).grid(2).block(2).simulate()?;
/// assert_eq!(data.to_vec()?, [2, 3, 4, 1]);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct SyncGrid<'a> {
    /// Arrivals below [`PHASE`]. One round adds exactly `PHASE`, so the word needs no reset.
    word: &'a Atomic<u32>,
}

const PHASE: u32 = 1 << 31;

impl<'a> SyncGrid<'a> {
    /// The barrier over a word of the caller's, for kernels written without `#[kernel]`.
    ///
    /// The word starts as zero and serves one launch at a time. Unless that launch is cooperative,
    /// the barrier can wait for ever on blocks that have not started.
    #[inline(always)]
    pub fn from_word(word: &'a Atomic<u32>) -> Self {
        Self { word }
    }
}

impl Group for SyncGrid<'_> {
    #[inline(always)]
    fn rank(self) -> usize {
        grid().rank()
    }

    #[inline(always)]
    fn size(self) -> usize {
        grid().size()
    }

    #[inline(always)]
    fn sync(self) {
        arch::library(|| {
            let others = grid().blocks() as u32 - 1;
            let share = if block().xyz() == [0; 3] { PHASE - others } else { 1 };
            block().sync();
            if block().rank() == 0 {
                let before = self.word.fetch_add(share, AcqRel);
                let phase = u64::from(before & PHASE);
                let flipped = Until::Differs { mask: PHASE.into(), value: phase };
                let after = before.wrapping_add(share);
                if !flipped.holds(after.into()) {
                    // Most blocks then look once, instead of once early and once more.
                    let nanos = pause(after, others + 1);
                    if nanos != 0 {
                        arch::idle(|| arch::sleep(nanos), || ());
                    }
                    self.word.wait(flipped, Acquire, |word| pause(word, others + 1));
                }
            }
            arch::reconverge();
            block().sync();
        });
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        block().sync_expecting(count.saturating_sub(block().index() * block().size()));
        self.sync();
    }
}

/// Polls delay the arrivals on the same word, so sleep while many are still to come.
#[inline(always)]
fn pause(word: u32, blocks: u32) -> u32 {
    /// As many arrivals as take about one look at the word.
    const FEW: u32 = 140;
    let arrived = word & !PHASE;
    let to_come = if arrived > PHASE / 2 { PHASE - arrived } else { blocks - arrived };
    to_come.saturating_sub(FEW) / 2
}
