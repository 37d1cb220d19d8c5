//! The public forms of reduce and scan, in terms of the two that lanes and blocks each implement.

use super::Operator;
use super::meeting::Needed;
use crate::operator::join;
use crate::{Group, Plain, items};

/// Which scan to make. After inlining, only the numbers in it are not constants.
#[derive(Clone, Copy)]
pub struct Scan {
    /// How many ranks count, from 1 to the size; all of them if `None`.
    pub(crate) count: Option<u32>,
    /// Whether the caller starts a segment, if there are segments.
    pub(crate) head: Option<bool>,
    pub(crate) exclusive: bool,
    pub(crate) with_total: bool,
    /// Whether no later warp may have left, even if nothing depends on it.
    pub(crate) needs_all: bool,
}

impl Scan {
    pub(crate) const INCLUSIVE: Self =
        Self { count: None, head: None, exclusive: false, with_total: false, needs_all: false };
    pub(crate) const EXCLUSIVE: Self = Self { exclusive: true, ..Self::INCLUSIVE };

    /// How many ranks must not have exited; all if `None`. A prefix depends on no later thread.
    #[inline(always)]
    pub(super) fn needed(self) -> Needed {
        if self.with_total || self.needs_all || self.head.is_some() {
            Needed::of(self.count)
        } else {
            Needed::Earlier
        }
    }
}

/// What a scan gives one thread.
pub struct Scanned<T> {
    /// Absent only if no value is in it, and then it may also be the identity.
    pub(crate) prefix: Option<T>,
    /// Present if it was asked for.
    pub(crate) total: Option<T>,
    /// In a segmented scan, whether the caller is the last of its segment.
    pub(crate) is_tail: bool,
}

/// The two operations that lanes and blocks each do in their own way.
pub trait FoldAndScan: Group {
    /// Combines the first `count` values, for every thread or for rank 0 alone.
    #[track_caller]
    fn fold<T: Plain>(
        self,
        value: T,
        count: Option<u32>,
        for_all: bool,
        op: &impl Operator<T>,
    ) -> T;

    /// Scans the values.
    #[track_caller]
    fn scan<T: Plain, O: Operator<T>>(self, value: T, scan: Scan, op: &O) -> Scanned<T>;
}

/// Reductions and scans over a warp, a tile, a partition or a [`Team`](super::Team).
///
/// Every thread of the group must make each call, with the same operator and `initial`. Values are
/// combined in rank order. How they are bracketed depends only on the group's shape, and on
/// whether it is [exact](crate::group::Block::exactly) or [raking](super::Team::raking), so float
/// results repeat from run to run. Below the block level these need no memory, and order none.
///
/// ```
/// # use warpsync_kernels::{*, collective::Sum};
/// #[kernel]
/// fn forms(out: Global<[u32; 5]>) {
///     let (warp, value) = (warp(), warp().lane() + 1); // 1, 2, 3, 4
///     out.write(warp.rank(), [
///         warp.reduce(value, |left: u32, right: u32| left * right),
///         warp.inclusive_scan(value, Sum),
///         warp.exclusive_scan(value, 100, Sum),
///         warp.segmented_inclusive_scan(value, value == 3, Sum),
///         warp.first(2).map_or(0, |two| two.reduce(value, Sum)),
///     ]);
/// }
/// # let device = warpsync::Device::simulator();
/// # let out = device.zeroed(4)?;
/// device.launch(forms(&out)).block(4).simulate()?;
/// assert_eq!(out.to_vec()?, [
///     [24, 1, 100, 1, 3],
///     [24, 3, 101, 3, 3],
///     [24, 6, 103, 3, 3],
///     [24, 10, 106, 7, 3],
/// ]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub trait Collective: FoldAndScan {
    /// All values combined. Every thread gets the result.
    #[inline(always)]
    #[track_caller]
    fn reduce<T: Plain>(self, value: T, op: impl Operator<T>) -> T {
        self.fold(value, None, true, &op)
    }

    /// As [`reduce`](Self::reduce), but only rank 0 gets the result, which is cheaper for a block.
    #[inline(always)]
    #[track_caller]
    fn reduce_to_first<T: Plain>(self, value: T, op: impl Operator<T>) -> Option<T> {
        let total = self.fold(value, None, false, &op);
        (self.rank() == 0).then_some(total)
    }

    /// The values of ranks up to and including the caller's, combined.
    #[inline(always)]
    #[track_caller]
    fn inclusive_scan<T: Plain>(self, value: T, op: impl Operator<T>) -> T {
        self.scan(value, Scan::INCLUSIVE, &op).prefix.unwrap_or(value)
    }

    /// `initial` and the values of ranks below the caller's, combined.
    #[inline(always)]
    #[track_caller]
    fn exclusive_scan<T: Plain>(self, value: T, initial: T, op: impl Operator<T>) -> T {
        starting(initial, self.scan(value, Scan::EXCLUSIVE, &op).prefix, &op)
    }

    /// The [`exclusive_scan`](Self::exclusive_scan), and `initial` combined with all values: the
    /// `initial` with which to scan the next tile.
    #[inline(always)]
    #[track_caller]
    fn exclusive_scan_with_total<T: Plain>(
        self,
        value: T,
        initial: T,
        op: impl Operator<T>,
    ) -> (T, T) {
        let scanned = self.scan(value, Scan { with_total: true, ..Scan::EXCLUSIVE }, &op);
        (starting(initial, scanned.prefix, &op), starting(initial, scanned.total, &op))
    }

    /// The reduction of `N` items from each thread, in the order rank 0's, rank 1's, and so on.
    #[inline(always)]
    #[track_caller]
    fn reduce_items<T: Plain, const N: usize>(self, items: [T; N], op: impl Operator<T>) -> T {
        self.fold(items::reduce(items, &op), None, true, &op)
    }

    /// The inclusive scan of `N` consecutive items from each thread.
    #[inline(always)]
    #[track_caller]
    fn inclusive_scan_items<T: Plain, const N: usize>(
        self,
        items: [T; N],
        op: impl Operator<T>,
    ) -> [T; N] {
        let prefix = self.scan(items::reduce(items, &op), Scan::EXCLUSIVE, &op).prefix;
        items::inclusive_scan(items, prefix, &op)
    }

    /// The exclusive scan of `N` consecutive items from each thread.
    #[inline(always)]
    #[track_caller]
    fn exclusive_scan_items<T: Plain, const N: usize>(
        self,
        items: [T; N],
        initial: T,
        op: impl Operator<T>,
    ) -> [T; N] {
        let prefix = self.scan(items::reduce(items, &op), Scan::EXCLUSIVE, &op).prefix;
        items::exclusive_scan(items, starting(initial, prefix, &op), &op)
    }

    /// The total of each segment, in its last thread. A segment starts at rank 0 and at each `head`.
    #[inline(always)]
    #[track_caller]
    fn segmented_reduce<T: Plain>(self, value: T, head: bool, op: impl Operator<T>) -> Option<T> {
        let scanned = self.scan(value, Scan { head: Some(head), ..Scan::INCLUSIVE }, &op);
        scanned.prefix.filter(|_| scanned.is_tail)
    }

    /// An inclusive scan that starts afresh at each `head`.
    #[inline(always)]
    #[track_caller]
    fn segmented_inclusive_scan<T: Plain>(self, value: T, head: bool, op: impl Operator<T>) -> T {
        self.scan(value, Scan { head: Some(head), ..Scan::INCLUSIVE }, &op).prefix.unwrap_or(value)
    }

    /// An exclusive scan that starts afresh, from `initial`, at each `head`.
    #[inline(always)]
    #[track_caller]
    fn segmented_exclusive_scan<T: Plain>(
        self,
        value: T,
        head: bool,
        initial: T,
        op: impl Operator<T>,
    ) -> T {
        let scanned = self.scan(value, Scan { head: Some(head), ..Scan::EXCLUSIVE }, &op);
        starting(initial, scanned.prefix, &op)
    }

    /// This group, with only the values of its first `n` threads counting; `None` if `n` is 0.
    ///
    /// All threads must agree on `n`, which may exceed the size.
    #[inline(always)]
    fn first(self, n: usize) -> Option<First<Self>> {
        (n != 0).then_some(First { group: self, count: n.min(self.size()) as u32 })
    }
}

impl<G: FoldAndScan> Collective for G {}

/// A group in which only the first threads' values count, from [`Collective::first`].
///
/// The other threads still make each call. Their values and heads are left out, and their scans
/// start from all that counts.
#[derive(Clone, Copy, Debug)]
pub struct First<G> {
    group: G,
    count: u32,
}

impl<G> First<G> {
    #[inline(always)]
    fn limit(&self, count: Option<u32>) -> Option<u32> {
        Some(count.map_or(self.count, |count| count.min(self.count)))
    }
}

impl<G: Group> Group for First<G> {
    #[inline(always)]
    fn rank(self) -> usize {
        self.group.rank()
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.group.size()
    }

    #[inline(always)]
    fn sync(self) {
        self.group.sync();
    }

    #[inline(always)]
    fn sync_expecting(self, count: usize) {
        self.group.sync_expecting(count);
    }
}

impl<G: FoldAndScan> FoldAndScan for First<G> {
    #[inline(always)]
    fn fold<T: Plain>(
        self,
        value: T,
        count: Option<u32>,
        for_all: bool,
        op: &impl Operator<T>,
    ) -> T {
        self.group.fold(value, self.limit(count), for_all, op)
    }

    #[inline(always)]
    fn scan<T: Plain, O: Operator<T>>(self, value: T, scan: Scan, op: &O) -> Scanned<T> {
        self.group.scan(value, Scan { count: self.limit(scan.count), ..scan }, op)
    }
}

#[inline(always)]
pub(super) fn starting<T: Copy>(initial: T, prefix: Option<T>, op: &impl Operator<T>) -> T {
    join(Some(initial), prefix, op).unwrap_or(initial)
}
