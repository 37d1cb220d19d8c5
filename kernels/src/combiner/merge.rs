//! Requests that merge: a warp or a block sends one, and works out its replies from the state that
//! this one met.

use bytemuck::Zeroable;

use super::crew::{Crew, WarpCrew};
use super::ring::Ring;
use super::scratch::{MOST_WARPS, Scratch, words_for};
use super::{Combine, Combiner};
use crate::collective::{AnyTeam, Room, Team};
use crate::{Group, arch};

/// A state for which any two requests have the effect of one.
///
/// Additions merge, but so do operations that no atomic has and that do not commute: affine maps,
/// small matrix products, steps of a state machine, clamped counters. The merged forms run
/// [`apply`](Combine::apply) on copies of the state, several times for one request, so it must
/// change nothing else.
///
/// In a combiner the state travels in a slot, so it may be no larger than the larger of request
/// and reply, rounded up to 4 bytes. If it is, the kernel does not compile: pad the reply.
///
/// ```
/// # use warpsync_kernels::*;
/// /// The digits of a number so far.
/// #[plain]
/// struct Number(u32);
///
/// impl Combine for Number {
///     type Request = [u32; 2]; // Multiply by the first, and add the second.
///     type Reply = u32;
///
///     fn apply(&mut self, [factor, term]: [u32; 2]) -> u32 {
///         self.0 = self.0 * factor + term;
///         self.0
///     }
/// }
///
/// impl Merge for Number {
///     fn merge(first: [u32; 2], second: [u32; 2]) -> [u32; 2] {
///         [first[0] * second[0], first[1] * second[0] + second[1]]
///     }
/// }
///
/// #[kernel]
/// fn append(number: Global<Combiner<Number>>, digits: Global<u32>) {
///     let request = digits.get(grid().rank()).map(|digit| [10, digit]);
///     if let Some(so_far) = number.at(0).apply_warp_merged(request) {
///         digits.write(grid().rank(), so_far);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (number, digits) = (device.zeroed(1)?, device.upload(&[3, 1, 4])?);
/// device.launch(append(&number, &digits)).block(32).simulate()?;
/// assert_eq!(digits.to_vec()?, [3, 31, 314]);
/// # Ok::<(), warpsync::Error>(())
/// ```
pub trait Merge: Combine {
    /// The request that leaves any state as `first` and then `second` would.
    ///
    /// Results of it are merged again, in any bracketing, but never out of order. With floats, the
    /// last bits therefore vary from run to run.
    fn merge(first: Self::Request, second: Self::Request) -> Self::Request;
}

/// The requests of a crew's members, merged in order.
#[derive(Clone, Copy)]
pub(super) struct Merged<T: Merge> {
    /// Those before the caller's.
    before: Option<T::Request>,
    pub total: Option<T::Request>,
}

impl<T: Merge> Merged<T> {
    /// A scan by pointer jumping, which passes over absent lanes and requests at no cost.
    #[inline(always)]
    pub(super) fn scan(crew: WarpCrew, request: Option<T::Request>) -> Self {
        let (asking, own) = (crew.ballot(request.is_some()), arch::lane());
        // A lane that has nothing more to fetch links to itself.
        let previous = (asking & crew.below()).checked_ilog2().unwrap_or(own);
        let (mut link, mut merged) = (previous, request.unwrap_or(Zeroable::zeroed()));
        let mut covered = 1;
        while covered < asking.count_ones() {
            let (earlier, further) = (crew.broadcast(merged, link), crew.broadcast(link, link));
            if link != own && request.is_some() {
                merged = merge::<T>(earlier, merged);
            }
            link = if further == link { own } else { further };
            covered *= 2;
        }
        let last = asking.checked_ilog2().unwrap_or(own);
        Self {
            before: (previous != own).then_some(crew.broadcast(merged, previous)),
            total: (asking != 0).then_some(crew.broadcast(merged, last)),
        }
    }

    /// The state that the caller's request meets, if the crew's first meets `state`.
    #[inline(always)]
    pub(super) fn advance(self, state: T) -> T {
        self.before.map_or(state, |before| after(state, before))
    }

    /// The reply to the caller's `request`, if the crew's first meets `state`.
    #[inline(always)]
    fn reply(self, state: T, request: T::Request) -> T::Reply {
        let mut state = self.advance(state);
        arch::callback(|| state.apply(request))
    }
}

#[inline(always)]
pub(super) fn merge<T: Merge>(first: T::Request, second: T::Request) -> T::Request {
    arch::callback(|| T::merge(first, second))
}

#[inline(always)]
pub(super) fn after<T: Combine>(mut state: T, request: T::Request) -> T {
    arch::callback(|| state.apply(request));
    state
}

impl<T: Merge, const SLOTS: usize> Combiner<T, SLOTS> {
    pub(super) const STATE_FITS_A_SLOT: () = assert!(
        size_of::<T>() <= 4 * Ring::<T, SLOTS>::WORDS,
        "to merge requests, the request or the reply must be as large as the state"
    );

    /// As [`apply_warp`](Self::apply_warp), but the warp [merges](Merge) its requests and sends
    /// one. Each lane gets the reply that it would have had alone.
    ///
    /// Every lane of the warp that has not exited must call it, with or without a request. A warp's
    /// requests take effect in lane order, with no other between them. Lanes may name different
    /// combiners.
    #[inline(always)]
    #[track_caller]
    pub fn apply_warp_merged(&self, request: Option<T::Request>) -> Option<T::Reply> {
        arch::library(|| {
            let crew = WarpCrew::sharing(self);
            let merged = Merged::<T>::scan(crew, request);
            let state = self.exchange_merged(crew, merged.total?);
            Some(merged.reply(state, request?))
        })
    }

    /// The words of scratch that [`apply_block_merged`](Self::apply_block_merged) needs.
    pub const fn merged_scratch() -> usize {
        merged_words::<T>()
    }

    /// As [`apply_warp_merged`](Self::apply_warp_merged), for a whole block. If no request
    /// comes in any other form, a [`Merger`](super::Merger) is faster still.
    ///
    /// Every thread of the [`Team`], a block or some of its warps, must call it, with or without a
    /// request, and name the same combiner. The requests take effect in rank order, with no other
    /// between them. The team needs [`merged_scratch`](Self::merged_scratch).
    #[inline(always)]
    #[track_caller]
    pub fn apply_block_merged<'a>(
        &self,
        team: impl AnyTeam<'a>,
        request: Option<T::Request>,
    ) -> Option<T::Reply> {
        let team = team.holding::<Merging<T>>();
        in_block(
            team,
            self,
            request,
            || (),
            |(), total| self.exchange_merged(WarpCrew::whole(team.block), total),
        )
    }
}

/// The room that [`in_block`] takes.
pub(super) struct Merging<T>(T);

impl<T: Combine> Room for Merging<T> {
    const WORDS: [usize; 2] = [merged_words::<T>(), 0];
}

pub(super) const fn merged_words<T: Combine>() -> usize {
    Scratch::MEETING_WORDS
        + words_for::<u32>(MOST_WARPS)
        + words_for::<T::Request>(MOST_WARPS)
        + words_for::<T>(MOST_WARPS)
}

/// Merges a team's requests to one `owner`. Its first warp then `exchange`s them for the state that
/// they meet. What that must `begin` with goes out while it is merging.
#[inline(always)]
#[track_caller]
pub(super) fn in_block<T: Merge, Owner, B>(
    team: Team,
    owner: &Owner,
    request: Option<T::Request>,
    begin: impl FnOnce() -> B,
    exchange: impl FnOnce(B, T::Request) -> T,
) -> Option<T::Reply> {
    let mut scratch = Scratch::of(team, merged_words::<T>());
    let asks = scratch.take::<u32>(MOST_WARPS);
    let (totals, states) = (scratch.take(MOST_WARPS), scratch.take::<T>(MOST_WARPS));
    let (crew, warp) = (WarpCrew::whole(team.block), team.block.warp());
    let in_warp = arch::library(|| {
        let in_warp = Merged::<T>::scan(crew, request);
        if crew.leads() {
            asks.write(warp.index(), in_warp.total.is_some().into());
            totals.write(warp.index(), in_warp.total.unwrap_or(Zeroable::zeroed()));
        }
        in_warp
    });
    scratch.meet_at(owner);
    arch::library(|| {
        // The first warp has a lane for each warp.
        if warp.index() == 0 {
            let other = warp.rank();
            let is_asking = other < team.block.warps() && asks.read(other) != 0;
            if crew.ballot(is_asking) != 0 {
                let begun = begin();
                let warps = Merged::<T>::scan(crew, is_asking.then(|| totals.read(other)));
                let state = exchange(begun, warps.total.unwrap_or(Zeroable::zeroed()));
                if is_asking {
                    states.write(other, warps.advance(state));
                }
            }
        }
        team.sync();
        let reply = request.map(|request| in_warp.reply(states.read(warp.index()), request));
        team.sync();
        reply
    })
}
