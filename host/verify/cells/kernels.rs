//! Cell locks around states whose operations do not commute. Each reply carries its place.

use super::combiner::{CALLS, OddDigest, WideDigest};
use super::mutex::{EXIT, bump};
use warpsync_kernels::scope::{Block, Scope};
use warpsync_kernels::{
    CellLock, Combine, FencedCellLock, Global, Shared, block, grid, kernel, plain,
};

/// The number of digests that a [`Tiny`] can have.
pub const TINY_DIGESTS: u32 = 32;

/// The number of requests so far times [`TINY_DIGESTS`], plus a digest of them: one word in all.
#[plain]
#[derive(Default)]
pub struct Tiny(u32);

impl Combine for Tiny {
    type Request = u32;
    /// The old value.
    type Reply = u32;

    #[inline(always)]
    fn apply(&mut self, request: u32) -> u32 {
        let (before, digest) = (self.0, self.0 % TINY_DIGESTS);
        self.0 = before - digest + TINY_DIGESTS + (digest * 5 + request) % TINY_DIGESTS;
        before
    }
}

/// How a thread takes a lock.
#[allow(missing_docs, reason = "each is named after its method")]
pub mod way {
    #[allow(dead_code, reason = "the oracle counts from it")]
    pub const LOCK: u32 = 0;
    pub const TRY_LOCK: u32 = 1;
    pub const WITH_LOCK: u32 = 2;
}

/// One call of one thread.
#[plain]
pub struct Visit {
    /// The lock that it takes, or [`EXIT`] to end the thread.
    pub lock: u32,
    /// One of the [`way`]s. A try that fails is followed by a wait.
    pub way: u32,
}

/// Under a fenced lock, a thread also counts its visit in plain memory.
#[inline(always)]
fn follow<'a, T: Combine, S: Scope, const FENCED: bool>(
    lock_at: impl Fn(usize) -> &'a CellLock<T, S, FENCED>,
    visits: Global<Visit>,
    (requests, replies): (Global<T::Request>, Global<T::Reply>),
    counts: Global<u32>,
) {
    // The bound is hidden from the compiler, so that it emits the locks once.
    for call in (0..visits.len() / grid().size()).map(|call| grid().rank() * CALLS + call) {
        let Visit { lock: index, way } = visits.read(call);
        if index == EXIT {
            return;
        }
        let (lock, request) = (lock_at(index as usize), requests.read(call));
        let apply = |state: &mut T| {
            if FENCED {
                bump(counts, index as usize);
            }
            state.apply(request)
        };
        let reply = if way == way::WITH_LOCK {
            lock.with_lock(apply)
        } else {
            let tried = if way == way::TRY_LOCK { lock.try_lock() } else { None };
            apply(&mut tried.unwrap_or_else(|| lock.lock()))
        };
        replies.write(call, reply);
    }
}

macro_rules! kernels {
    ($($name:ident: $lock:ident<$state:ty>;)*) => {$(
        /// Each thread applies its requests under the locks that it visits, and records the replies.
        #[kernel]
        pub fn $name(
            locks: Global<$lock<$state>>,
            visits: Global<Visit>,
            requests: Global<<$state as Combine>::Request>,
            replies: Global<<$state as Combine>::Reply>,
            counts: Global<u32>,
        ) {
            follow(|index| locks.at(index), visits, (requests, replies), counts);
        }
    )*};
}

kernels! {
    visit_cells: CellLock<Tiny>;
    visit_odd_cells: CellLock<OddDigest>;
    visit_fenced_cells: FencedCellLock<Tiny>;
    visit_wide_fenced_cells: FencedCellLock<WideDigest>;
}

/// The same with one lock for each block, in its shared memory. Visits must name that one.
#[kernel]
pub fn visit_shared_cells(
    visits: Global<Visit>,
    requests: Global<[u8; 7]>,
    replies: Global<[u8; 11]>,
    counts: Global<u32>,
    #[shared(1)] own: Shared<FencedCellLock<OddDigest, Block>>,
) {
    follow(|index| own.at(index - block().index()), visits, (requests, replies), counts);
}
