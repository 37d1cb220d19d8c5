//! The operations of a simulated thread.
//!
//! Each panics when it is called outside the body given to [`run_kernel`](crate::run_kernel). While a thread
//! unwinds, its launch is over. It can then still write, release and pass barriers; at an operation
//! that acquires or needs another thread, it stops for good. Memory outside every buffer and shared
//! array is tolerated and not checked, but an atomic operation on the thread's stack is a fault.

mod asynchronous;
mod cluster;

pub use asynchronous::*;
pub use cluster::*;

use crate::fibers::{call, context, lend_function};
use crate::model::Word;
use crate::program::{Atomic, Barrier, Collective, Op, Update, Vote};
use crate::{Operator, Order, Scope, ShuffleMode, Site, Until};

/// This thread's coordinates in its block.
#[inline]
#[track_caller]
pub fn thread_index() -> [u32; 3] {
    context(|thread| thread.thread)
}

/// This block's coordinates in the grid.
#[inline]
#[track_caller]
pub fn block_index() -> [u32; 3] {
    context(|thread| thread.block.get())
}

/// The threads of a block along x, y and z.
#[inline]
#[track_caller]
pub fn block_dim() -> [u32; 3] {
    context(|thread| thread.common.block_dim)
}

/// The blocks of the grid along x, y and z.
#[inline]
#[track_caller]
pub fn grid_dim() -> [u32; 3] {
    context(|thread| thread.common.grid_dim)
}

/// This thread's linear index in its block, modulo 32.
#[inline]
#[track_caller]
pub fn lane() -> u32 {
    context(|thread| thread.lane)
}

/// The start and the size in bytes of this block's copy of `launch.shared[index]`.
#[inline]
#[track_caller]
pub fn shared_array(index: usize) -> (*mut u8, usize) {
    context(|thread| {
        let range = &thread.common.shared[index];
        (thread.shared.wrapping_add(range.start), range.len())
    })
}

/// Announces a plain read, which the caller makes before its next operation.
#[inline]
#[track_caller]
pub fn read(at: *const u8, bytes: usize) {
    call(Op::Plain { address: at.addr(), bytes, write: false, eager: true });
}

/// Announces a plain write, which the caller makes before its next operation.
#[inline]
#[track_caller]
pub fn write(at: *const u8, bytes: usize) {
    call(Op::Plain { address: at.addr(), bytes, write: true, eager: true });
}

/// # Safety
/// As for [`load`].
#[inline]
#[track_caller]
unsafe fn atomic(at: *mut u8, bytes: usize, order: Order, scope: Scope, action: Atomic) -> u64 {
    // SAFETY: the caller keeps the word valid, and the engine lets go of it before `call` returns.
    let word = unsafe { Word::new(at, bytes) };
    call(Op::Atomic { word, order, scope, action })
}

/// An atomic load of 2, 4 or 8 bytes, zero-extended. It may return a stale value.
///
/// # Safety
/// `at` must be valid for reads and writes of `bytes` bytes until the call returns.
#[inline]
#[track_caller]
pub unsafe fn load(at: *mut u8, bytes: usize, order: Order, scope: Scope) -> u64 {
    // SAFETY: the same contract.
    unsafe { atomic(at, bytes, order, scope, Atomic::Load) }
}

/// An atomic store of the low `bytes` bytes of `value`.
///
/// # Safety
/// As for [`load`].
#[inline]
#[track_caller]
pub unsafe fn store(at: *mut u8, bytes: usize, value: u64, order: Order, scope: Scope) {
    // SAFETY: the same contract.
    unsafe { atomic(at, bytes, order, scope, Atomic::Store(value)) };
}

/// Combines the word with `operand`, and returns the value that it read.
///
/// # Safety
/// As for [`load`].
#[inline]
#[track_caller]
pub unsafe fn apply(
    at: *mut u8,
    bytes: usize,
    order: Order,
    scope: Scope,
    operator: Operator,
    operand: u64,
) -> u64 {
    // SAFETY: the same contract.
    unsafe { atomic(at, bytes, order, scope, Atomic::Update(Update::Apply(operator, operand))) }
}

/// Stores `new` if the word is `expected`, and returns the value that it read.
///
/// # Safety
/// As for [`load`].
#[inline]
#[track_caller]
pub unsafe fn compare_exchange(
    at: *mut u8,
    bytes: usize,
    order: Order,
    scope: Scope,
    expected: u64,
    new: u64,
) -> u64 {
    let update = Update::CompareExchange { expected, new };
    // SAFETY: the same contract.
    unsafe { atomic(at, bytes, order, scope, Atomic::Update(update)) }
}

/// Any read-modify-write of either `kind`: one that reads, or a reduction. `f` gives the value to
/// store, or `None` for a failed compare-and-swap; it must not call any operation.
///
/// # Safety
/// As for [`load`].
#[inline]
#[track_caller]
pub(crate) unsafe fn computed(
    at: *mut u8,
    bytes: usize,
    order: Order,
    scope: Scope,
    kind: fn(Update) -> Atomic,
    f: impl FnOnce(u64) -> Option<u64>,
) -> u64 {
    let mut f = Some(f);
    let mut once = |old| f.take().and_then(|f| f(old));
    // SAFETY: the same contract, and `once` outlives the call.
    unsafe {
        lend_function(&mut once);
        atomic(at, bytes, order, scope, kind(Update::Computed))
    }
}

/// An atomic load that parks the thread until it can return a value that satisfies `until`.
///
/// # Safety
/// As for [`load`].
#[inline]
#[track_caller]
pub unsafe fn wait(at: *mut u8, bytes: usize, order: Order, scope: Scope, until: Until) -> u64 {
    // SAFETY: the same contract.
    unsafe { atomic(at, bytes, order, scope, Atomic::Wait(until)) }
}

/// A memory fence.
#[inline]
#[track_caller]
pub fn fence(order: Order, scope: Scope) {
    call(Op::Fence { order, scope });
}

/// Lets other threads run. The simulator has no clock, so the length makes no difference.
#[inline]
#[track_caller]
pub fn sleep(_nanos: u32) {
    call(Op::Sleep { steps: 0 });
}

/// Waits for the block's threads that have not exited, and orders memory among them.
#[inline]
#[track_caller]
pub fn block_barrier() {
    block_vote(None, false);
}

/// A [`block_barrier`] that tells whether all votes were true. It meets only its like.
#[inline]
#[track_caller]
pub fn block_all(predicate: bool) -> bool {
    let (votes, voters) = block_vote(Some(Vote::All), predicate);
    votes == voters
}

/// A [`block_barrier`] that tells whether any vote was true. It meets only its like.
#[inline]
#[track_caller]
pub fn block_any(predicate: bool) -> bool {
    block_vote(Some(Vote::Any), predicate).0 != 0
}

/// A [`block_barrier`] that counts the true votes. It meets only its like.
#[inline]
#[track_caller]
pub fn block_count(predicate: bool) -> u32 {
    block_vote(Some(Vote::Each), predicate).0
}

/// The number of true votes, and the number of threads that took part.
#[inline]
#[track_caller]
fn block_vote(vote: Option<Vote>, predicate: bool) -> (u32, u32) {
    let reply = call(Op::BlockBarrier { barrier: Barrier::Source { vote }, predicate });
    (reply as u32, (reply >> 32) as u32)
}

/// Waits for the lanes of `mask` that have not exited, and orders memory among them.
#[inline]
#[track_caller]
pub fn warp_barrier(mask: u32) {
    call(Op::Warp { mask, collective: Collective::Barrier });
}

/// The lanes of `mask` that voted true.
#[inline]
#[track_caller]
pub fn ballot(mask: u32, predicate: bool) -> u32 {
    call(Op::Warp { mask, collective: Collective::Vote(Vote::Each, predicate) }) as u32
}

/// The lanes of `mask` that gave the same key.
#[inline]
#[track_caller]
pub fn match_any(mask: u32, key: u64) -> u32 {
    call(Op::Warp { mask, collective: Collective::Match { key, bits: 64, all: false } }) as u32
}

/// Some of the lanes that are at this call, the caller among them. They all get the same mask.
#[inline]
#[track_caller]
pub fn active_mask() -> u32 {
    call(Op::ActiveMask) as u32
}

/// The value that `source_lane` gave; `None` when it is absent, has exited or is outside `mask`.
/// Only lanes with the same `mode` take part.
#[inline]
#[track_caller]
pub fn shuffle_by(mode: ShuffleMode, mask: u32, value: u32, source_lane: u32) -> Option<u32> {
    let collective = Collective::Shuffle { mode, value: value.into(), source: source_lane };
    call(Op::Warp { mask, collective }).try_into().ok()
}

/// Ends the launch: the kernel used a value for which [`shuffle_by`] gave `None`.
#[track_caller]
pub fn used_absent_lane(source_lane: u32) -> ! {
    call(Op::AbsentLane { source: source_lane });
    panic!("used a value shuffled from absent lane {source_lane}")
}

/// `operator` folded over the values that the lanes of `mask` gave. They must all name it.
#[inline]
#[track_caller]
pub fn reduce_by(operator: Operator, mask: u32, value: u32) -> u32 {
    call(Op::Warp { mask, collective: Collective::Reduce(value, operator) }) as u32
}

/// Ends the launch: `index` is outside the view of `len` elements at `view_start`.
#[track_caller]
pub fn out_of_bounds(view_start: *const u8, index: usize, len: usize) -> ! {
    call(Op::OutOfBounds { view: view_start.addr(), index, len });
    panic!("index {index} is out of bounds for a length of {len}")
}

/// Sets the line that reports show for this thread's operations: the user's call into a library.
/// Returns the one that it replaces.
#[inline]
#[track_caller]
pub fn replace_site(site: Option<Site>) -> Option<Site> {
    context(|thread| thread.site.replace(site))
}

/// What [`replace_site`] last set.
#[inline]
#[track_caller]
pub fn current_site() -> Option<Site> {
    context(|thread| thread.site.get())
}

/// While this is true, this thread's accesses are never one side of a reported race. Returns the
/// setting that it replaces.
#[inline]
#[track_caller]
pub fn replace_races_allowed(allowed: bool) -> bool {
    context(|thread| thread.races_allowed.replace(allowed))
}

/// Notes, for deadlock reports, that this thread now holds the lock at `word`.
#[inline]
#[track_caller]
pub fn holding(word: *const u8) {
    call(Op::Holding { address: word.addr(), held: true });
}

/// Takes back one note of [`holding`]: this thread's, or else another's.
#[inline]
#[track_caller]
pub fn released(word: *const u8) {
    call(Op::Holding { address: word.addr(), held: false });
}
