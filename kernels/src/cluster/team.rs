//! Reductions across a cluster.
//!
//! In the middle of each block's own reduction, its first thread pushes the total to every block, whose barrier
//! counts the bytes. That needs no fence, which is nearly all the time of a cluster's barrier. The other warps
//! wait at the block's barrier, which is cheaper than to have them all poll.
//!
//! Calls take turns with two sets of slots. A block pushes only when it has read the last totals. So whoever
//! has a full set knows that the other is free everywhere.

use super::{MOST_BLOCKS, cluster};
use crate::collective::block_team::TeamParameter;
use crate::collective::{Operator, Room};
use crate::data::{set_word, word_of, words_in};
use crate::items::unroll;
use crate::{BlockTeam, Group, Plain, Shared, SplitBarrier, arch, scope};

type Barrier = SplitBarrier<scope::Block>;

/// The blocks of a cluster, each a [`BlockTeam`], with the shared memory for a reduction across them.
///
/// Make it a `mut` parameter of a kernel that has a cluster, in place of the `BlockTeam`.
///
/// ```
/// # use warpsync_kernels::{*, collective::Sum};
/// #[kernel(cluster = 2)]
/// fn shares(data: Global<f32>, mut team: ClusterTeam<2, f32>) {
///     let value = data.read(grid().rank());
///     data.write(grid().rank(), value / team.reduce(value, Sum));
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[1.0, 1.0, 2.0, 4.0])?;
/// device.launch(shares(&data)).simulate()?;
/// assert_eq!(data.to_vec()?, [0.125, 0.125, 0.25, 0.5]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub struct ClusterTeam<'a, const THREADS: usize, T = u32, More = ()> {
    block: BlockTeam<'a, THREADS, T, More>,
    barriers: Shared<'a, Barrier>,
    /// For each set and each word of a value, a word for each block.
    slots: Shared<'a, u32>,
    calls: u32,
}

const BARRIER_WORDS: usize = 2 * size_of::<Barrier>() / 4;

impl<'a, const THREADS: usize, T, More: Room> TeamParameter<'a>
    for ClusterTeam<'a, THREADS, T, More>
{
    const THREADS: usize = THREADS;
    const WORDS: usize = BARRIER_WORDS + Self::SLOT_WORDS + BlockTeam::<THREADS, T, More>::WORDS;

    /// The barrier at the kernel's start follows.
    #[inline(always)]
    #[track_caller]
    fn bind(words: Shared<'a, u32>) -> Self {
        let (front, rest) = words.split_at(BARRIER_WORDS);
        let (slots, rest) = rest.split_at(Self::SLOT_WORDS);
        // SAFETY: the array is aligned to 16 bytes, and any bytes are a barrier that awaits its `init`.
        let barriers = unsafe { Shared::<Barrier>::from_raw_parts(front.as_ptr().cast(), 2) };
        let block = BlockTeam::bind(rest);
        if block.rank() == 0 {
            barriers.at(0).init(1);
            barriers.at(1).init(1);
        }
        Self { block, barriers, slots, calls: 0 }
    }
}

impl<'a, const THREADS: usize, T, More: Room> ClusterTeam<'a, THREADS, T, More> {
    const SLOT_WORDS: usize = 2 * MOST_BLOCKS * BlockTeam::<THREADS, T, More>::VALUE_WORDS;

    /// The caller's block, for the collectives that stay inside it.
    #[inline(always)]
    pub fn block(&self) -> BlockTeam<'a, THREADS, T, More> {
        self.block
    }

    /// The values of the whole cluster, combined in rank order. Every thread gets the result.
    ///
    /// Every thread of the cluster must make each call. It orders no memory between blocks.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<V: Plain>(&mut self, value: V, op: impl Operator<V>) -> V {
        const { assert!(size_of::<V>() > 0, "a reduction across a cluster needs a type with a size") };
        let (cluster, words) = (cluster(), words_in::<V>());
        let (set, phase) = (self.calls as usize % 2, self.calls / 2);
        self.calls = self.calls.wrapping_add(1);
        let (barrier, slots) =
            (self.barriers.at(set), self.slots.slice(set * Self::SLOT_WORDS / 2..));
        let slot = |word: usize, rank: usize| word * MOST_BLOCKS + rank % MOST_BLOCKS;
        let of_block = |rank: usize| {
            let mut total = V::zeroed();
            (0..words).for_each(|word| set_word(&mut total, word, slots.read(slot(word, rank))));
            total
        };
        self.block.fold_then(value, &op, |total| {
            if self.block.block().warp().lane() == 0 {
                // Only ptxas knows the cluster's size. It drops the steps past that, but would keep a loop.
                unroll::<MOST_BLOCKS>(|peer| {
                    for word in 0..words {
                        if peer < cluster.blocks() {
                            let to = slots.element(slot(word, cluster.block_rank()));
                            // SAFETY: both are in shared memory, and the peer waits for this before it ends.
                            unsafe {
                                arch::push(to, word_of(&total, word), barrier.as_ptr(), peer as u32)
                            };
                        }
                    }
                });
                // SAFETY: it is a barrier in shared memory.
                unsafe {
                    arch::expect_bytes(barrier.as_ptr(), (4 * words * cluster.blocks()) as u32)
                };
                _ = barrier.arrive();
            }
            // The whole warp waits. One that has split is slow at the block's barrier.
            barrier.wait_for_phase(phase);
            let mut all = of_block(0);
            unroll::<MOST_BLOCKS>(|rank| {
                if rank > 0 && rank < cluster.blocks() {
                    all = op.apply(all, of_block(rank));
                }
            });
            all
        })
    }
}
