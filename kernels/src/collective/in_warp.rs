//! Reduce and scan among the lanes of one warp, by shuffles.

use super::Operator;
use super::reduce_scan::{FoldAndScan, Scan, Scanned};
use super::redux::{low_words, redux};
use crate::group::{HasMembers, Members};
use crate::lanes::{self, Source};
use crate::{Plain, arch, items};

impl<G: HasMembers> FoldAndScan for G {
    #[inline(always)]
    fn fold<T: Plain>(
        self,
        value: T,
        count: Option<u32>,
        for_all: bool,
        op: &impl Operator<T>,
    ) -> T {
        arch::library(|| match for_all {
            true => self.members().fold(value, count, op),
            false => self.members().fold_to_first(value, count, 32, op),
        })
    }

    #[inline(always)]
    fn scan<T: Plain, O: Operator<T>>(self, value: T, scan: Scan, op: &O) -> Scanned<T> {
        arch::library(|| {
            let members = self.members();
            let in_warp = members.scan(value, scan, op);
            let last = scan.count.unwrap_or(members.size) - 1;
            Scanned {
                prefix: in_warp.prefix,
                total: scan.with_total.then(|| members.fetch(in_warp.inclusive, last)),
                is_tail: members.rank == last || in_warp.is_before_head(members),
            }
        })
    }
}

/// A scan within one warp.
pub(super) struct LaneScan<T> {
    /// What the [`Scan`] asked for.
    pub prefix: Option<T>,
    /// The inclusive prefix, in the ranks that count.
    pub inclusive: T,
    /// The ranks that start a segment.
    pub heads: u32,
}

impl<T> LaneScan<T> {
    #[inline(always)]
    pub fn is_before_head(&self, members: Members) -> bool {
        self.heads >> members.rank & 2 != 0
    }

    /// The heads at or below the caller.
    #[inline(always)]
    pub fn heads_so_far(&self, members: Members) -> u32 {
        self.heads & lanes::ALL >> (31 - members.rank)
    }
}

impl Members {
    /// The first `count` values combined, in every member. For a count of 0 it is the identity if
    /// the operator has a warp instruction, and else meaningless.
    #[inline(always)]
    pub(crate) fn fold<T: Plain, O: Operator<T>>(self, value: T, count: Option<u32>, op: &O) -> T {
        self.fold_within(value, count, 32, op)
    }

    /// A [`fold`](Self::fold) whose count is at most `limit`, on which all members agree.
    #[inline(always)]
    pub(super) fn fold_within<T: Plain, O: Operator<T>>(
        self,
        value: T,
        count: Option<u32>,
        limit: u32,
        op: &O,
    ) -> T {
        self.fold_by_target(value, count, op, true, |value| {
            if self.is_full && count.is_none() {
                self.butterfly(value, 32, op)
            } else {
                self.broadcast(self.tree(value, count, limit, op))
            }
        })
    }

    /// As [`fold_within`](Self::fold_within), for rank 0 alone.
    #[inline(always)]
    pub(super) fn fold_to_first<T: Plain, O: Operator<T>>(
        self,
        value: T,
        count: Option<u32>,
        limit: u32,
        op: &O,
    ) -> T {
        self.fold_by_target(value, count, op, false, |value| {
            // Asking whether a group is full would cost more than the butterfly saves.
            if O::IDENTITY.is_some() && self.is_known_full {
                self.butterfly(self.padded::<T, O>(value, count), limit, op)
            } else {
                self.tree(value, count, limit, op)
            }
        })
    }

    /// Folds by the warp instruction where there is one, and else `by_shuffles`.
    #[inline(always)]
    fn fold_by_target<T: Plain, O: Operator<T>>(
        self,
        value: T,
        count: Option<u32>,
        _: &O,
        for_all: bool,
        by_shuffles: impl Fn(T) -> T,
    ) -> T {
        // The hardware runs the instruction once for each distinct mask, so small tiles shuffle.
        let (Some(kind), Some(_), 32) = (O::REDUX, O::IDENTITY, self.width) else {
            return by_shuffles(value);
        };
        let padded = self.padded::<T, O>(value, count);
        let form = |has_redux| {
            if has_redux { redux(self.mask, padded, kind) } else { by_shuffles(padded) }
        };
        arch::by_target(form, |total| (for_all || self.rank == 0).then(|| low_words(total)))
    }

    /// The value, or past the count the identity if there is one.
    #[inline(always)]
    fn padded<T: Plain, O: Operator<T>>(self, value: T, count: Option<u32>) -> T {
        O::IDENTITY.filter(|_| count.is_some_and(|count| self.rank >= count)).unwrap_or(value)
    }

    /// In a full group, each aligned run that spans `limit` combined, in all its members.
    #[inline(always)]
    fn butterfly<T: Plain, O: Operator<T>>(self, mut value: T, limit: u32, op: &O) -> T {
        self.doubling(|bit| {
            if bit < limit {
                let other = lanes::shuffle_within(self.mask, value, Source::Xor(bit), 32).get();
                let is_left = self.rank & bit == 0;
                value = if const { O::IDENTITY.is_some() } {
                    // Such an operator often commutes, and in this form libnvvm sees it too.
                    if is_left { op.apply(value, other) } else { op.apply(other, value) }
                } else {
                    let (left, right) = if is_left { (value, other) } else { (other, value) };
                    op.apply(left, right)
                };
            }
        });
        value
    }

    /// The first `count` values combined, in rank 0. It brackets them as a butterfly does.
    #[inline(always)]
    fn tree<T: Plain>(
        self,
        mut value: T,
        count: Option<u32>,
        limit: u32,
        op: &impl Operator<T>,
    ) -> T {
        // Hidden, it takes one register, where each step's own bound would take five.
        let ahead = arch::opaque(count.unwrap_or(self.size).saturating_sub(self.rank));
        self.doubling(|delta| {
            if delta < limit {
                let right = self.above(value, delta);
                value = whole(if delta < ahead { op.apply(value, right.get()) } else { value });
            }
        });
        value
    }

    /// The inclusive prefix, from at most `reach` ranks below, in the members for which `counts`.
    /// Those come first, and are at most `limit`, on which all members agree.
    #[inline(always)]
    pub(super) fn scan_lanes<T: Plain, O: Operator<T>>(
        self,
        mut value: T,
        counts: bool,
        reach: u32,
        limit: u32,
        op: &O,
    ) -> T {
        // Padding once saves a select in each step.
        value = O::IDENTITY.filter(|_| !counts).unwrap_or(value);
        let counts = counts || O::IDENTITY.is_some();
        self.doubling(|delta| {
            if delta < limit {
                let (left, exists) = self.below(value, delta);
                value = apply_if(exists && counts && delta <= reach, left, value, op);
            }
        });
        value
    }

    /// Here the count may be 0, as it is in the later warps of a block.
    #[inline(always)]
    pub(super) fn scan<T: Plain, O: Operator<T>>(
        self,
        value: T,
        scan: Scan,
        op: &O,
    ) -> LaneScan<T> {
        let counts = scan.count.is_none_or(|count| self.rank < count);
        let heads = scan.head.map_or(0, |head| self.ballot(head && counts));
        let mut in_warp = LaneScan { prefix: None, inclusive: value, heads };
        // How far down the caller's segment goes.
        let reach = in_warp.heads_so_far(self).checked_ilog2().map_or(32, |head| self.rank - head);
        in_warp.inclusive = self.scan_lanes(value, counts, reach, 32, op);
        in_warp.prefix = match (scan.count, O::UNDO) {
            (Some(count), _) => {
                let covered = count.min(self.rank + u32::from(!scan.exclusive));
                let prefix = self.fetch(in_warp.inclusive, covered.saturating_sub(1));
                (covered != 0 && (reach != 0 || !scan.exclusive)).then_some(prefix)
            }
            _ if !scan.exclusive => Some(in_warp.inclusive),
            (_, Some(undo)) => Some(undo(in_warp.inclusive, value)),
            _ => {
                let (left, exists) = self.below(in_warp.inclusive, 1);
                (exists && reach != 0).then_some(left).or(O::IDENTITY)
            }
        };
        in_warp
    }
}

/// `left` and `right` combined if it `joins`, and else `right`.
#[inline(always)]
fn apply_if<T: Plain, O: Operator<T>>(joins: bool, left: T, right: T, op: &O) -> T {
    if O::EXACT {
        // LLVM would select between `left` and the identity, a step more than a predicate.
        return core::hint::select_unpredictable(joins, whole(op.apply(left, right)), right);
    }
    whole(if joins { op.apply(left, right) } else { right })
}

/// The same value. Without this, LLVM keeps a float and its bits apart, and selects each.
#[inline(always)]
fn whole<T: Plain>(value: T) -> T {
    if size_of::<T>() < 4 { value } else { items::opaque(value) }
}
