//! States whose requests a warp applies together.

use super::Combine;
use crate::Shared;
use crate::group::Warp;

/// A state to which a whole warp can apply one request, for
/// [`apply_block_by_warp`](super::Combiner::apply_block_by_warp).
///
/// One thread takes some 30 cycles for each access to shared memory that depends on the last. A warp
/// can search or shift 32 elements in that time.
///
/// ```
/// # use warpsync_kernels::*;
/// /// The 32 greatest keys, least first.
/// #[plain]
/// struct Best([u32; 32]);
///
/// impl Combine for Best {
///     type Request = u32;
///     type Reply = ();
///
///     fn apply(&mut self, key: u32) {
///         for place in 0..32 {
///             self.0[place] = key.clamp(self.0[place], *self.0.get(place + 1).unwrap_or(&u32::MAX));
///         }
///     }
///
///     fn turn_away(&self, key: u32) -> Option<()> {
///         (key <= self.0[0]).then_some(())
///     }
/// }
///
/// impl CombineByWarp for Best {
///     fn apply_by_warp(state: Shared<Self>, key: u32, warp: group::Warp) {
///         let (keys, place) = (state.cast::<u32>().unwrap(), warp.rank());
///         let moved = key.clamp(keys.read(place), keys.get(place + 1).unwrap_or(u32::MAX));
///         warp.sync();
///         keys.write(place, moved);
///     }
/// }
///
/// #[kernel]
/// fn offer(
///     best: Global<Combiner<Best>>,
///     #[shared(Combiner::<Best>::block_scratch(64))] scratch: Shared<u32>,
/// ) {
///     best.at(0).apply_block_by_warp(block().using(scratch), Some(grid().rank() as u32));
/// }
/// # let device = warpsync::Device::simulator();
/// let best = device.zeroed(1)?;
/// device.launch(offer(&best)).grid(3).block(64).simulate()?;
/// assert!(best.to_vec()?[0].state_mut().0.into_iter().eq(160..192));
/// # Ok::<(), warpsync::Error>(())
/// ```
pub trait CombineByWarp: Combine {
    /// Does what [`apply`](Combine::apply) does, to the one element of `state`.
    ///
    /// All lanes of `warp` call it together, with the same request, and lane 0's reply counts. It is
    /// the team's first warp, and so has 32 lanes if the team has. A warp barrier follows each
    /// call. It must not wait for threads outside the warp.
    fn apply_by_warp(state: Shared<'_, Self>, request: Self::Request, warp: Warp) -> Self::Reply;
}
