//! What groups inside one warp can do without memory: shuffle, vote, match, split and sort.

use super::{HasMembers, Partition};
use crate::{Plain, arch};

/// A [`Warp`](super::Warp), a [`Tile`](super::Tile) or a [`Partition`].
///
/// Every member must make each call, and each gets a result. Members are named by rank, and sets of
/// them are masks with a bit for each rank. None of these orders memory.
///
/// A shuffle from a rank that the group lacks gives the caller its own value. Votes and partitions
/// leave out members that have exited; shuffling from one is a fault that the simulator reports.
///
/// ```
/// # use warpsync_kernels::*;
/// #[kernel]
/// fn neighbours(out: Global<[f64; 4]>) {
///     let (warp, own) = (warp(), warp().rank() as f64);
///     let (up, down) = (warp.shuffle_up(own, 1), warp.shuffle_down(own, 1));
///     out.write(warp.rank(), [warp.shuffle(own, 5), up, down, warp.shuffle_xor(own, 1)]);
/// }
/// # let device = warpsync::Device::simulator();
/// # let out = device.zeroed(13)?;
/// device.launch(neighbours(&out)).block(13).simulate()?;
/// assert_eq!(out.to_vec()?[10], [5.0, 9.0, 11.0, 11.0]);
/// assert_eq!(out.to_vec()?[12], [5.0, 11.0, 12.0, 12.0]); // There is no rank 13.
/// # Ok::<(), warpsync::Error>(())
/// ```
pub trait Lanes: HasMembers {
    /// The `value` of the member with this rank. Each member may name a different one.
    #[inline(always)]
    #[track_caller]
    fn shuffle<T: Plain>(self, value: T, rank: usize) -> T {
        arch::library(|| self.members().fetch_or_own(value, rank))
    }

    /// The `value` of the member `delta` ranks below the caller.
    #[inline(always)]
    #[track_caller]
    fn shuffle_up<T: Plain>(self, value: T, delta: usize) -> T {
        let delta = if delta < 32 { delta as u32 } else { 0 };
        arch::library(|| self.members().below(value, delta).0)
    }

    /// The `value` of the member `delta` ranks above the caller.
    #[inline(always)]
    #[track_caller]
    fn shuffle_down<T: Plain>(self, value: T, delta: usize) -> T {
        self.shuffle(value, self.rank() + delta.min(32))
    }

    /// The `value` of the member whose rank is the caller's with these bits flipped.
    #[inline(always)]
    #[track_caller]
    fn shuffle_xor<T: Plain>(self, value: T, bits: usize) -> T {
        self.shuffle(value, self.rank() ^ bits)
    }

    /// The `value` of rank 0.
    #[inline(always)]
    #[track_caller]
    fn broadcast<T: Plain>(self, value: T) -> T {
        arch::library(|| self.members().broadcast(value))
    }

    /// The ranks whose `predicate` is true.
    #[inline(always)]
    #[track_caller]
    fn ballot(self, predicate: bool) -> u32 {
        arch::library(|| self.members().ballot(predicate))
    }

    /// The number of members whose `predicate` is true.
    #[inline(always)]
    #[track_caller]
    fn count(self, predicate: bool) -> u32 {
        let mask = self.members().mask;
        (arch::ballot(mask, predicate) & mask).count_ones()
    }

    /// Whether `predicate` is true in any member.
    #[inline(always)]
    #[track_caller]
    fn any(self, predicate: bool) -> bool {
        self.count(predicate) != 0
    }

    /// Whether `predicate` is true in every member.
    #[inline(always)]
    #[track_caller]
    fn all(self, predicate: bool) -> bool {
        !self.any(!predicate)
    }

    /// The ranks whose `key` equals the caller's.
    #[inline(always)]
    #[track_caller]
    fn match_any(self, key: u64) -> u32 {
        self.members().ranks(self.partition_by_key(key).mask)
    }

    /// The members whose `predicate` equals the caller's.
    #[inline(always)]
    #[track_caller]
    fn partition(self, predicate: bool) -> Partition {
        let mask = self.members().mask;
        // The complement of one ballot would include lanes that have exited.
        let (yes, no) = (arch::ballot(mask, predicate), arch::ballot(mask, !predicate));
        Partition { mask: mask & if predicate { yes } else { no } }
    }

    /// The members whose `key` equals the caller's.
    #[inline(always)]
    #[track_caller]
    fn partition_by_key(self, key: u64) -> Partition {
        Partition { mask: arch::match_any(self.members().mask, key) }
    }

    /// Sorts the members' pairs by key, stably: rank 0 gets the least. `less` is a strict weak order.
    ///
    /// ```
    /// # use warpsync_kernels::*;
    /// #[kernel]
    /// fn order(keys: Global<f32>, origins: Global<u32>) {
    ///     let rank = warp().rank();
    ///     let (key, origin) = warp().sort_by(keys.read(rank), rank as u32, |a, b| a < b);
    ///     keys.write(rank, key);
    ///     origins.write(rank, origin);
    /// }
    /// # let device = warpsync::Device::simulator();
    /// let (keys, origins) = (device.upload(&[2.0, 0.5, 2.0, 1.0, 0.5])?, device.zeroed(5)?);
    /// device.launch(order(&keys, &origins)).block(5).simulate()?;
    /// assert_eq!(origins.to_vec()?, [1, 4, 3, 0, 2]);
    /// # Ok::<(), warpsync::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    fn sort_by<K: Plain, V: Plain>(self, key: K, value: V, less: impl Fn(K, K) -> bool) -> (K, V) {
        let less = |a, b| arch::callback(|| less(a, b));
        arch::library(|| self.members().sort(key, value, less))
    }
}

impl<G: HasMembers> Lanes for G {}
