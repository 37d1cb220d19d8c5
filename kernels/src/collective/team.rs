//! A block with its scratch memory.

use super::Sum;
use super::meeting::{Needed, meet};
use super::reduce_scan::Scan;
use super::scratch::Slots;
use crate::group::{Block, Warps};
use crate::items::unroll;
use crate::{Group, Plain, Shared, View, arch, block};

/// A block with scratch memory for its collectives, from [`Block::using`]. Some of its warps can
/// [take its place](crate::group::Warps::using). If the block's size is a constant, a
/// [`BlockTeam`](super::BlockTeam) is simpler and faster.
///
/// Every thread of the team must make each call, from the same place, with the same scratch. Each
/// call is a barrier, as [`sync`](Group::sync) is, and is done with the scratch when it returns: the
/// next may follow at once, with any type. The scratch needs no initial contents. A call panics
/// if a thread that its result depends on has exited. A GPU may find that out only when the caller
/// ends, and then names the caller's last such call.
///
/// Size it for the hungriest call: see [`scratch_for`](super::scratch_for). Too little panics.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    /// The team's own threads. Library code takes every rank, size and barrier from here.
    pub(crate) block: Block,
    pub(crate) scratch: Shared<'a, u32>,
    pub(crate) is_raking: bool,
    /// A `BlockTeam` has a value for each warp here, apart from the scratch.
    pub(super) results: Option<Shared<'a, u32>>,
}

impl Block {
    /// This block with shared memory to work in, which its collectives need.
    #[inline(always)]
    pub fn using(self, scratch: Shared<'_, u32>) -> Team<'_> {
        Team { block: self, scratch, is_raking: false, results: None }
    }
}

impl Warps {
    /// These warps with shared memory of their own to work in, which their collectives need.
    ///
    /// The team is like that of a block of their size. Each of its calls needs all their threads.
    #[inline(always)]
    pub fn using(self, scratch: Shared<'_, u32>) -> Team<'_> {
        block().with_part(Some(self)).using(scratch)
    }
}

impl Team<'_> {
    /// The whole block, with its size if that was given by [`Block::exactly`]. For a team of some
    /// warps, its ranks, size and barrier are not the team's.
    #[inline(always)]
    pub fn block(self) -> Block {
        self.block.with_part(None)
    }

    /// This team, reducing and scanning by raking: each thread leaves its value in scratch, and one
    /// warp goes through them. It is mostly faster when collectives follow one another closely in an
    /// [exact](Block::exactly) block, and mostly slower for one call between a load and a store.
    ///
    /// It needs [`scan_scratch`](super::scan_scratch) of the block's size, and brackets floats in
    /// its own way. It applies to values of up to 8 bytes, without segments or
    /// [`first`](super::Collective::first); other calls are as without it. In an exact block of two
    /// to eight whole warps, an [exact](super::Operator::EXACT) operator rakes whenever it has the
    /// room, since that cannot change its result.
    #[inline(always)]
    #[must_use]
    pub fn raking(self) -> Self {
        Self { is_raking: true, ..self }
    }

    /// The `value` of thread 0.
    #[inline(always)]
    #[track_caller]
    pub fn broadcast<T: Plain>(self, value: T) -> T {
        self.pass_from_first(value, true)
    }

    /// A broadcast that, unless `is_checked`, takes it on trust that thread 0 has not exited.
    #[inline(always)]
    #[track_caller]
    pub(super) fn pass_from_first<T: Plain>(mut self, value: T, is_checked: bool) -> T {
        let slot = Slots::take(&mut self.scratch, 1);
        if self.rank() == 0 {
            arch::library(|| slot.set(0, value));
        }
        if is_checked {
            meet(self.block, Needed::FirstThread);
        } else {
            arch::library(|| self.sync());
        }
        arch::library(|| {
            let value = slot.get(0);
            self.sync();
            value
        })
    }

    /// Packs the items that are present at the front of `out`, in order, and returns their number.
    ///
    /// Every thread may read them at once. An `out` too short for them is an out-of-bounds fault.
    /// The scratch is that of a scan of `u32`.
    ///
    /// ```
    /// # use warpsync_kernels::{*, collective::scan_scratch};
    /// #[kernel]
    /// fn odd(data: Global<u32>, #[shared(scan_scratch::<u32>(5))] scratch: Shared<u32>) {
    ///     let value = data.read(block().rank());
    ///     let count = block().using(scratch).compact([(value % 2 == 1).then_some(value)], data);
    ///     assert!(count == 3);
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let data = device.upload(&[4, 7, 9, 2, 1])?;
    /// device.launch(odd(&data)).block(5).simulate()?;
    /// assert_eq!(data.to_vec()?[..3], [7, 9, 1]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn compact<T: Plain, const N: usize>(self, items: [Option<T>; N], out: View<T>) -> usize {
        let scan = Scan { with_total: true, ..Scan::EXCLUSIVE };
        let mut present = 0;
        unroll::<N>(|index| present += u32::from(items[index].is_some()));
        self.with_totals(
            Needed::All,
            |totals| totals.begin_scan(present, scan, &Sum),
            |totals, in_warp| {
                let scanned = totals.end_scan(in_warp, scan, &Sum);
                let mut place = scanned.prefix.unwrap_or(0);
                unroll::<N>(|index| {
                    if let Some(item) = items[index] {
                        out.write(place as usize, item);
                        place += 1;
                    }
                });
                scanned.total.unwrap_or(0) as usize
            },
        )
    }
}

impl Group for Team<'_> {
    #[inline(always)]
    fn rank(self) -> usize {
        self.block.rank()
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.block.size()
    }

    #[inline(always)]
    fn sync(self) {
        self.block.sync();
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        self.block.sync_expecting(count);
    }
}
