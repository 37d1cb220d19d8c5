//! Combining: instead of passing a lock around, one thread applies everybody's requests.
//!
//! A caller takes a ticket, posts its request in that ticket's slot of the [`ring`], and waits for
//! the reply. Whoever finds no request pending becomes the [`server`], and serves in ticket order
//! until none is left, or hands the role to the next caller once it has served its share.
//!
//! Whole blocks, and warps that [`merge`] their requests, queue in the same line. A server that
//! meets a caller of another kind hands it the role.
//!
//! Every wait is for a lower ticket, or for a caller that has its ticket and so is running.

mod block;
mod by_warp;
mod crew;
mod desk;
mod merge;
mod merger;
mod merging_server;
mod registers;
mod ring;
mod scratch;
mod server;
mod waits;

use core::cell::UnsafeCell;

pub use self::by_warp::CombineByWarp;
use self::crew::{Crew, Solo, WarpCrew};
pub use self::merge::Merge;
pub use self::merger::Merger;
use self::ring::{Ring, Stage};
use self::server::Server;
use crate::atomic::{Acquire, Atomic, Release};
use crate::conveniences::lends_a_value;
use crate::data::sync_element;
use crate::{Plain, arch};

/// State that a [`Combiner`] owns, with the sequential function that changes it.
pub trait Combine: Plain {
    /// What a caller asks: at most 64 bytes.
    type Request: Plain;
    /// What it gets back: at most 64 bytes.
    type Reply: Plain;

    /// Serves one request. It runs once per request, usually in another thread than the caller's,
    /// and must not wait for other threads.
    ///
    /// For a state of up to 32 bytes, the serving loop holds as many as 80 copies of this function.
    /// Mark a long one `#[inline(never)]`, or the driver will take many seconds to load the kernel.
    fn apply(&mut self, request: Self::Request) -> Self::Reply;

    /// The reply to a request that [`apply`](Self::apply) would answer without changing the state,
    /// if that is quick to tell: a key below a best-k list's least, say. `None` is always right.
    ///
    /// In [`apply_block`](Combiner::apply_block), all threads ask this at once, and only the
    /// requests that remain are served one by one.
    #[inline(always)]
    fn turn_away(&self, request: Self::Request) -> Option<Self::Reply> {
        let _ = request;
        None
    }
}

/// Owns a state, and applies requests to it one at a time: a mutex for heavy contention.
///
/// A lock costs a trip through memory for every holder. Here one thread keeps the state and serves
/// everyone's requests, which is tens to hundreds of times faster when many threads want one lock.
///
/// | Callers | Any requests | Requests that [`Merge`] |
/// |---|---|---|
/// | Any threads | [`apply`](Self::apply) | |
/// | Whole warps | [`apply_warp`](Self::apply_warp) | [`apply_warp_merged`](Self::apply_warp_merged) |
/// | Whole blocks, or [teams](crate::collective::Team) of warps | [`apply_block`](Self::apply_block), [`apply_block_by_warp`](Self::apply_block_by_warp) | [`apply_block_merged`](Self::apply_block_merged) |
///
/// - **Callers:** as above, and all forms may be mixed. It lives in global memory.
/// - **Orders:** the state only, at device scope. A request or reply publishes no other memory.
/// - **Fairness:** first come, first served. A caller may be kept to serve others, for at most
///   `8 * SLOTS` requests. A block, or a merged request, counts as one.
/// - **Size:** 128 bytes, the state padded to 128, and `SLOTS` slots of twice the larger of request
///   and reply, each rounded up to 8 bytes. `SLOTS` is a power of two; callers wait when all are
///   in use. The default suits a full GPU.
/// - **Misuse:** a [`Combine::apply`] that waits for other threads deadlocks. A block's call
///   panics if it has too little scratch, if a thread has exited, or if its threads name different
///   combiners.
///
/// ```
/// # use warpsync_kernels::*;
/// #[plain]
/// struct Arena {
///     used: u32,
/// }
///
/// impl Combine for Arena {
///     type Request = u32; // A size.
///     type Reply = u32; // Its offset.
///
///     fn apply(&mut self, size: u32) -> u32 {
///         self.used += size;
///         self.used - size
///     }
/// }
///
/// #[kernel]
/// fn reserve(arena: Global<Combiner<Arena>>, offsets: Global<u32>) {
///     let wanted = (grid().rank() < offsets.len()).then_some(10);
///     if let Some(offset) = arena.at(0).apply_warp(wanted) {
///         offsets.write(grid().rank(), offset);
///     }
/// }
/// # let device = warpsync::Device::simulator();
/// let (arena, offsets) = (device.zeroed(1)?, device.zeroed(100)?);
/// device.launch(reserve(&arena, &offsets)).grid(2).block(64).simulate()?;
/// let mut offsets = offsets.to_vec()?;
/// offsets.sort();
/// assert!(offsets.into_iter().eq((0..1000).step_by(10)));
/// assert_eq!(arena.to_vec()?[0].state_mut().used, 1000);
/// # Ok::<(), warpsync::Error>(())
/// ```
#[repr(C)]
pub struct Combiner<T: Combine, const SLOTS: usize = 4096> {
    /// The next ticket in the high half, and the number of unserved tickets in the low half.
    line: CacheLine<Atomic<u64>>,
    state: CacheLine<UnsafeCell<T>>,
    ring: Ring<T, SLOTS>,
}

#[repr(C, align(128))]
struct CacheLine<T>(T);

sync_element!([T: Combine, const SLOTS: usize] Combiner<T, SLOTS>);
lends_a_value! {
    [T: Combine, const SLOTS: usize] Combiner<T, SLOTS>,
    cell = state.0,
    new = Self::new,
    free = |lock| lock.line.0.peek() as u32 == 0,
}

impl<T: Combine, const SLOTS: usize> Combiner<T, SLOTS> {
    /// An idle combiner, to upload to a buffer. Zeroed memory is one too, with a zeroed state.
    pub fn new(state: T) -> Self {
        Self::starting_at(state, 0)
    }

    /// A combiner whose first ticket is `ticket`, to test what happens when the counters wrap.
    pub fn starting_at(state: T, ticket: u32) -> Self {
        Self {
            line: CacheLine(Atomic::new(u64::from(ticket) << 32)),
            state: CacheLine(UnsafeCell::new(state)),
            ring: Ring::starting_at(ticket),
        }
    }

    /// The state, on the host.
    pub fn into_inner(self) -> T {
        self.state.0.into_inner()
    }

    /// The state, on the host, without moving a large combiner through the stack.
    pub fn state_mut(&mut self) -> &mut T {
        self.state.0.get_mut()
    }

    /// Has `request` applied, and returns its reply. Any subset of threads may call it.
    #[inline(always)]
    #[track_caller]
    pub fn apply(&self, request: T::Request) -> T::Reply {
        arch::library(|| self.exchange(Solo, 1, request))
    }

    /// As [`apply`](Self::apply), several times faster: a warp queues once, and when it must serve,
    /// all its lanes fetch requests and post replies, while one at a time applies them.
    ///
    /// Every lane of the warp that has not exited must call it, with or without a request. A warp's
    /// requests take effect in lane order. Lanes may name different combiners.
    #[inline(always)]
    #[track_caller]
    pub fn apply_warp(&self, request: Option<T::Request>) -> Option<T::Reply> {
        arch::library(|| {
            let crew = WarpCrew::sharing(self);
            let mut waiting = crew.ballot(request.is_some());
            let mut reply = None;
            while waiting != 0 {
                // No more at once than there are slots, so that no lane needs a warp-mate's.
                let mut asking = waiting;
                if SLOTS < 32 {
                    let place = (waiting & crew.below()).count_ones() as usize;
                    asking = crew.ballot(crew.is_in(waiting) && place < SLOTS);
                }
                let answer =
                    self.exchange(crew, asking, request.unwrap_or(bytemuck::Zeroable::zeroed()));
                if crew.is_in(asking) {
                    reply = Some(answer);
                }
                waiting &= !asking;
            }
            reply
        })
    }

    /// Takes `count` tickets for the crew. Returns the first, and the number pending before it. If
    /// that is zero the crew serves, and its leader has acquired the state.
    #[inline(always)]
    fn draw(&self, crew: impl Crew, count: u32) -> (u32, u32) {
        let mut line = 0;
        if crew.leads() {
            line = self.line.0.fetch_add(u64::from(count) << 32 | u64::from(count), Acquire);
        }
        let line = crew.broadcast(line, crew.leader());
        ((line >> 32) as u32, line as u32)
    }

    /// The first ticket that a crew which serves from `head` leaves to another. It starts a run.
    #[inline(always)]
    fn end_of_share(head: u32) -> u32 {
        head.wrapping_add(8 * SLOTS as u32) & !(Ring::<T, SLOTS>::RUN as u32 - 1)
    }

    /// Publishes the state, from the server's `copy` if it has one. Marks `served` tickets as no
    /// longer pending, and returns how many are. If none are, the next caller takes the role.
    #[inline(always)]
    fn settle(&self, crew: impl Crew, served: u32, copy: Option<&T>) -> u32 {
        let mut pending = 0;
        if crew.leads() {
            if let Some(state) = copy {
                // SAFETY: the server alone may touch the state, until the release below.
                unsafe { arch::write(self.state.0.get(), *state) };
            }
            pending = self.line.0.fetch_sub(served.into(), Release) as u32 - served;
        }
        crew.broadcast(pending, crew.leader())
    }

    /// Gets the requests of the members in `asking` served. The others get a zeroed reply.
    #[inline(always)]
    fn exchange(&self, crew: impl Crew, asking: u32, request: T::Request) -> T::Reply {
        let count = asking.count_ones();
        let (first, ahead) = self.draw(crew, count);
        let ticket = first.wrapping_add((asking & crew.below()).count_ones());
        let slot = self.ring.slot(ticket);
        let mut waiting = crew.is_in(asking);
        if waiting {
            slot.expect(Stage::Free, ahead);
            slot.write(Stage::Request, &request);
        }

        let mut reply = bytemuck::Zeroable::zeroed();
        let mut head = first;
        let mut unanswered = asking;
        #[expect(clippy::while_immutable_condition, reason = "it ends with a reply or the baton")]
        while ahead != 0 {
            // Replies come in order, so the lowest member watches for all.
            if crew.is_in(unanswered & unanswered.wrapping_neg()) {
                slot.wait_while(Stage::Request, ahead);
            }
            crew.reconverge();
            let mut chosen = false;
            if waiting {
                let contents = slot.read();
                chosen = contents.word_is(0, Stage::Baton);
                if contents.is(Stage::Reply) {
                    (reply, waiting) = (contents.value(0), false);
                    slot.free();
                }
            }
            unanswered = crew.ballot(waiting);
            if unanswered == 0 {
                return reply;
            }
            let chosen = crew.ballot(chosen);
            if chosen != 0 {
                head = crew.broadcast(ticket, chosen.trailing_zeros());
                if crew.leads() {
                    self.ring.slot(head).take_baton();
                }
                break;
            }
            slot.look_again();
        }

        let end = first.wrapping_add(count);
        Server::serve(self, crew, head, end, || {
            if waiting {
                reply = slot.expect(Stage::Reply, 0).value(0);
                slot.free();
            }
        });
        reply
    }
}
