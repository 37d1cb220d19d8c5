//! The team that is a kernel's parameter.

use core::marker::PhantomData;
use core::ops::Range;

use super::in_block::totals_scratch;
use super::rake::own_rake_scratch;
use super::reduce_scan::{FoldAndScan, Scan, Scanned};
use super::scratch::{Room, larger, words_of};
use super::{Operator, RadixKey, Sorting, Team};
use crate::data::words_in;
use crate::group::Block;
use crate::{Group, Plain, Shared, View, block};

/// A block of `THREADS` threads, with the shared memory that its collectives need.
///
/// Make it a parameter of a kernel. The host passes nothing for it, and launches a row of `THREADS`
/// threads: any other block is an error. It has the [`Collective`](super::Collective) methods for
/// values no larger than `T`, and picks their algorithms itself.
///
/// `More` is what else it must hold: a [`Sorting`], a [`Combiner`](crate::Combiner) or
/// [`Merger`](crate::Merger) whose block forms it calls, or a pair of those. A call for which it has no
/// room does not compile. The callers and barriers are those of a [`Team`], which `into` makes of it,
/// except that a scan needs the later warps too.
///
/// ```
/// # use warpsync_kernels::{*, collective::{Max, Sorting}};
/// #[kernel]
/// fn ranked(data: Global<[i64; 2]>, team: BlockTeam<3, i64, Sorting<i64, (), 2>>) {
///     let (sorted, _) = team.radix_sort(data.read(team.rank()), [(); 2]);
///     let most = team.reduce(sorted[1], Max);
///     data.write(team.rank(), sorted.map(|key| most - key));
/// }
/// # let device = warpsync::Device::simulator();
/// let data = device.upload(&[[7, -2], [9, 7], [0, 1]])?;
/// device.launch(ranked(&data)).simulate()?;
/// assert_eq!(data.to_vec()?, [[11, 9], [8, 2], [2, 0]]);
/// # Ok::<(), warpsync::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// # use warpsync_kernels::{*, collective::Sum};
/// #[kernel]
/// fn too_wide(team: BlockTeam<64, f32>) {
///     team.reduce(1_f64, Sum);
/// }
/// # _ = too_wide();
/// ```
pub struct BlockTeam<'a, const THREADS: usize, T = u32, More = ()> {
    team: Team<'a>,
    holds: PhantomData<fn() -> (T, More)>,
}

impl<const THREADS: usize, T, More> Clone for BlockTeam<'_, THREADS, T, More> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<const THREADS: usize, T, More> Copy for BlockTeam<'_, THREADS, T, More> {}

/// What `#[kernel]` asks of such a parameter.
pub trait TeamParameter<'a> {
    /// The block's size.
    const THREADS: usize;
    /// The length of its shared array.
    const WORDS: usize;

    /// `words` has that length, and is for this team alone.
    fn bind(words: Shared<'a, u32>) -> Self;
}

impl<'a, const THREADS: usize, T, More: Room> TeamParameter<'a>
    for BlockTeam<'a, THREADS, T, More>
{
    const THREADS: usize = THREADS;
    const WORDS: usize = Self::RESULT_WORDS + Self::SCRATCH_WORDS;

    #[inline(always)]
    #[track_caller]
    fn bind(words: Shared<'a, u32>) -> Self {
        let (results, scratch) = words.split_at(Self::RESULT_WORDS);
        let team = Team { results: Some(results), ..block().launched_as(THREADS).using(scratch) };
        Self { team, holds: PhantomData }
    }
}

impl<'a, const THREADS: usize, T, More: Room> BlockTeam<'a, THREADS, T, More> {
    pub(crate) const VALUE_WORDS: usize = larger(words_in::<T>(), 1);
    const RESULT_WORDS: usize = (THREADS.div_ceil(32) * Self::VALUE_WORDS).next_multiple_of(4);
    const SCRATCH_WORDS: usize = larger(
        larger(totals_scratch(Self::VALUE_WORDS), own_rake_scratch(THREADS, Self::VALUE_WORDS)),
        words_of::<More>(THREADS),
    );

    /// The block, with its size.
    #[inline(always)]
    pub fn block(self) -> Block {
        self.team.block()
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn fold_then<V: Plain>(
        self,
        value: V,
        op: &impl Operator<V>,
        then: impl FnOnce(V) -> V,
    ) -> V {
        self.for_values::<V>().fold_then(value, op, then)
    }

    /// As [`Team::broadcast`].
    #[inline(always)]
    #[track_caller]
    pub fn broadcast<V: Plain>(self, value: V) -> V {
        self.for_values::<V>().broadcast(value)
    }

    /// As [`Team::scan_warps`].
    #[inline(always)]
    #[track_caller]
    pub fn scan_warps<V: Plain>(self, value: V, initial: V, op: impl Operator<V>) -> (V, V) {
        self.for_values::<V>().scan_warps(value, initial, op)
    }

    /// As [`Team::compact`]. Any team has room for it.
    #[inline(always)]
    #[track_caller]
    pub fn compact<V: Plain, const N: usize>(self, items: [Option<V>; N], out: View<V>) -> usize {
        self.team.compact(items, out)
    }

    /// As [`Team::radix_sort`]. The team must hold such a [`Sorting`].
    #[inline(always)]
    #[track_caller]
    pub fn radix_sort<K: RadixKey, V: Plain, const N: usize>(
        self,
        keys: [K; N],
        values: [V; N],
    ) -> ([K; N], [V; N]) {
        self.holding::<Sorting<K, V, N>>().radix_sort(keys, values)
    }

    /// As [`Team::radix_sort_bits`]. The team must hold such a [`Sorting`].
    #[inline(always)]
    #[track_caller]
    pub fn radix_sort_bits<K: RadixKey, V: Plain, const N: usize>(
        self,
        keys: [K; N],
        values: [V; N],
        bits: Range<u32>,
    ) -> ([K; N], [V; N]) {
        self.holding::<Sorting<K, V, N>>().radix_sort_bits(keys, values, bits)
    }
}

mod sealed {
    use super::{Room, Team};

    /// Each gives the team, and does not compile if that is known to lack the room.
    pub trait Sealed<'a>: Copy {
        fn for_values<V>(self) -> Team<'a>;
        fn holding<Job: Room>(self) -> Team<'a>;
    }
}
use sealed::Sealed;

/// A [`BlockTeam`] or a [`Team`]. It cannot be implemented.
pub trait AnyTeam<'a>: Sealed<'a> {}

impl<'a, G: Sealed<'a>> AnyTeam<'a> for G {}

impl<'a> Sealed<'a> for Team<'a> {
    #[inline(always)]
    fn for_values<V>(self) -> Team<'a> {
        self
    }

    #[inline(always)]
    fn holding<Job>(self) -> Team<'a> {
        self
    }
}

impl<'a, const THREADS: usize, T, More: Room> Sealed<'a> for BlockTeam<'a, THREADS, T, More> {
    #[inline(always)]
    fn for_values<V>(self) -> Team<'a> {
        const {
            assert!(
                words_in::<V>() <= Self::VALUE_WORDS,
                "the team has no room for this type: name it, as in `BlockTeam<256, f64>`"
            );
        }
        self.team
    }

    #[inline(always)]
    fn holding<Job: Room>(self) -> Team<'a> {
        const {
            assert!(
                words_of::<Job>(THREADS) <= Self::SCRATCH_WORDS,
                "the team has no room for this call: name its `Sorting`, `Combiner` or `Merger`, \
                 as in `BlockTeam<256, u32, Sorting<f32, (), 4>>`"
            );
        }
        self.team
    }
}

/// For a helper that takes any team. A call for which that lacks the room panics.
impl<'a, const THREADS: usize, T, More> From<BlockTeam<'a, THREADS, T, More>> for Team<'a> {
    #[inline(always)]
    fn from(team: BlockTeam<'a, THREADS, T, More>) -> Self {
        team.team
    }
}

impl<const THREADS: usize, T, More> Group for BlockTeam<'_, THREADS, T, More> {
    #[inline(always)]
    fn rank(self) -> usize {
        self.team.rank()
    }

    #[inline(always)]
    fn size(self) -> usize {
        THREADS
    }

    #[inline(always)]
    fn sync(self) {
        self.team.sync();
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        self.team.sync_expecting(count);
    }
}

impl<const THREADS: usize, T, More: Room> FoldAndScan for BlockTeam<'_, THREADS, T, More> {
    #[inline(always)]
    fn fold<V: Plain>(
        self,
        value: V,
        count: Option<u32>,
        for_all: bool,
        op: &impl Operator<V>,
    ) -> V {
        self.for_values::<V>().fold(value, count, for_all, op)
    }

    #[inline(always)]
    fn scan<V: Plain, O: Operator<V>>(self, value: V, scan: Scan, op: &O) -> Scanned<V> {
        self.for_values::<V>().scan(value, scan, op)
    }
}
