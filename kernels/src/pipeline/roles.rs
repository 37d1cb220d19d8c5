//! A pipeline whose warps either load or consume.
//!
//! Each stage has two split barriers. Producers arrive at `full` and consumers wait there, and the
//! other way round at `free`. So neither side waits for its own kind.

use super::{Pipeline, Stage};
use crate::arch::{self, Site};
use crate::{Group, Lanes, Plain, Shared, SplitBarrier, block, scope};

type Barriers<'a> = Shared<'a, SplitBarrier<scope::Block>>;

/// What a thread does in a [split](Pipeline::split) pipeline.
pub enum Role<'a, T: Plain, const STAGES: usize> {
    /// It loads tiles.
    Producer(Producer<'a, T, STAGES>),
    /// It uses them.
    Consumer(Consumer<'a, T, STAGES>),
}

impl<'a, T: Plain, const STAGES: usize> Pipeline<'a, T, STAGES> {
    /// Makes producers of the block's first `producers` warps, and consumers of the rest.
    ///
    /// Every thread of the block must make the call, which is a block barrier. `barriers` has two
    /// for each stage, which nothing else uses in this launch. It panics if a thread has
    /// exited, or a role gets no warp. Each producer must then load as many tiles as each consumer
    /// takes. To use the memory for something else, drop the role and sync the block first.
    ///
    /// ```
    /// # use warpsync_kernels::{*, pipeline::{Pipeline, Role}};
    /// #[kernel]
    /// fn column_sums(
    ///     rows: Global<u32>,
    ///     sums: Global<u32>,
    ///     #[shared(2 * 4)] memory: Shared<u32>,
    ///     #[shared(2 * 2)] barriers: Shared<SplitBarrier<scope::Block>>,
    /// ) {
    ///     let tiles = 0..rows.len() / 4;
    ///     match Pipeline::<u32, 2>::new(memory).split(1, barriers) {
    ///         Role::Producer(mut producer) => tiles.for_each(|row| {
    ///             producer.load(|stage| stage.copy_from(rows.slice(4 * row..4 * row + 4)));
    ///         }),
    ///         Role::Consumer(mut consumer) => {
    ///             let column = consumer.rank();
    ///             sums.write(column, tiles.map(|_| consumer.consume(|tile| tile.read(column))).sum());
    ///         }
    ///     }
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let (rows, sums) = (device.upload(&Vec::from_iter(0..12))?, device.zeroed(4)?);
    /// device.launch(column_sums(&rows, &sums)).block(32 + 4).simulate()?;
    /// assert_eq!(sums.to_vec()?, [12, 15, 18, 21]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn split(self, producers: usize, barriers: Barriers<'a>) -> Role<'a, T, STAGES> {
        assert!(
            producers >= 1 && producers < block().warps(),
            "a split pipeline needs a warp of producers and one of consumers"
        );
        assert!(barriers.len() >= 2 * STAGES, "a split pipeline needs two barriers for each stage");
        let (rank, loaders) = (block().rank(), 32 * producers);
        if rank < 2 * STAGES {
            let count = if rank < STAGES { loaders } else { block().size() - loaders };
            barriers.at(rank).init(count);
        }
        block().sync_expecting(block().size());
        let cursor = Cursor { pipeline: self, barriers, index: 0, lap: 0, loaders };
        // The shuffle shows ptxas that a warp has one role, so it keeps the cursor in uniform registers.
        if block().warp().broadcast(rank as u32) < loaders as u32 {
            Role::Producer(Producer { cursor, has_lapped: false, site: Site::caller() })
        } else {
            Role::Consumer(Consumer { cursor })
        }
    }
}

/// A thread's place in the ring of stages.
struct Cursor<'a, T, const STAGES: usize> {
    pipeline: Pipeline<'a, T, STAGES>,
    barriers: Barriers<'a>,
    index: u32,
    /// How often it has gone round, which is the phase of both barriers.
    lap: u32,
    /// The number of producer threads. It is the same in both roles, and so stays a constant.
    loaders: usize,
}

impl<'a, T: Plain, const STAGES: usize> Cursor<'a, T, STAGES> {
    /// The stage, with its `full` and its `free`.
    #[inline(always)]
    fn current(&self) -> (Shared<'a, T>, [&'a SplitBarrier<scope::Block>; 2]) {
        // SAFETY: only `advance` sets it. This spares the bounds checks.
        unsafe { core::hint::assert_unchecked((self.index as usize) < STAGES) };
        let barrier = |first: usize| self.barriers.at(first + self.index as usize);
        (self.pipeline.stage(self.index), [barrier(0), barrier(STAGES)])
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.index = Pipeline::<T, STAGES>::next(self.index);
        self.lap = self.lap.wrapping_add((self.index == 0).into());
    }
}

/// A thread that loads the tiles of a [split](Pipeline::split) pipeline.
///
/// Dropping it waits for the thread's copies, so that it may exit.
pub struct Producer<'a, T: Plain, const STAGES: usize> {
    cursor: Cursor<'a, T, STAGES>,
    /// Whether each stage has been loaded before.
    has_lapped: bool,
    site: Site,
}

impl<T: Plain, const STAGES: usize> Producer<'_, T, STAGES> {
    /// The caller's number among the producers.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        // The bound changes nothing, but lets the compiler drop the test before each copy.
        block().rank().min(self.size() - 1)
    }

    /// The number of producer threads.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.cursor.loaders
    }

    /// Waits until the consumers are done with the next stage, and has `load` begin to fill it.
    #[inline(always)]
    #[track_caller]
    pub fn load<R>(&mut self, load: impl FnOnce(Stage<'_, T>) -> R) -> R {
        let (stage, [full, free]) = self.cursor.current();
        if self.has_lapped {
            free.wait_for_phase(self.cursor.lap.wrapping_sub(1));
        }
        let stage = Stage::new(stage, self.rank(), self.size(), Some(full));
        let result = arch::callback(|| load(stage));
        _ = full.arrive_with_copies();
        self.cursor.advance();
        self.has_lapped |= self.cursor.index == 0;
        result
    }
}

impl<T: Plain, const STAGES: usize> Drop for Producer<'_, T, STAGES> {
    #[inline(always)]
    fn drop(&mut self) {
        let Cursor { barriers, index, lap, .. } = self.cursor;
        self.site.enter(|| {
            super::wait_all_copies();
            // Only its barrier tells when a bulk copy has ended.
            if arch::HAS_BULK_COPIES && self.rank() == 0 {
                for stage in 0..if self.has_lapped { STAGES as u32 } else { index } {
                    let phase = lap.wrapping_sub((stage >= index).into());
                    barriers.at(stage as usize).wait_for_phase(phase);
                }
            }
        });
    }
}

/// A thread that uses the tiles of a [split](Pipeline::split) pipeline.
pub struct Consumer<'a, T: Plain, const STAGES: usize> {
    cursor: Cursor<'a, T, STAGES>,
}

impl<T: Plain, const STAGES: usize> Consumer<'_, T, STAGES> {
    /// The caller's number among the consumers.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        block().rank() - self.cursor.loaders
    }

    /// The number of consumer threads.
    #[inline(always)]
    pub fn size(&self) -> usize {
        block().size() - self.cursor.loaders
    }

    /// Waits until the next tile has landed, lends it to `consume`, and then gives its stage back.
    ///
    /// It is no barrier among the consumers, which may be up to `STAGES` tiles apart.
    #[inline(always)]
    #[track_caller]
    pub fn consume<R>(&mut self, consume: impl FnOnce(Shared<'_, T>) -> R) -> R {
        let (stage, [full, free]) = self.cursor.current();
        full.wait_for_phase(self.cursor.lap);
        let result = arch::callback(|| consume(stage));
        _ = free.arrive();
        self.cursor.advance();
        result
    }
}
