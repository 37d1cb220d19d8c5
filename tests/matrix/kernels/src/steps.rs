//! Makes a type of each line of the table, and holds what the lines share.

#![allow(non_camel_case_types, reason = "a step's type has the name that reports give it")]

use core::marker::PhantomData;
use core::sync::atomic::{AtomicU32, Ordering};

use warpsync_kernels::atomic::{Acquire, Atomic, Relaxed, Release, fence};
use warpsync_kernels::collective::{GlobalVec, LookBack, Max, Sum, Team, look_back_state, sort_by};
use warpsync_kernels::group::{Warp, Warps};
use warpsync_kernels::lanes::{self, ALL, Source};
use warpsync_kernels::pipeline::{
    Pipeline, copy_async_alone, load_bulk, store_bulk, wait_all_copies, wait_stores,
};
use warpsync_kernels::*;

use crate::step::Answer::{Each, Tickets};
use crate::step::{Answer, Caller, Description, Memory, Step, THREADS, Thread, Trait, WORDS};

macro_rules! steps {
    ($($name:ident [$($traits:ident),*] $answer:expr,
        |$state:tt: $of:ty, $caller:pat_param| $run:expr $(, $prepare:expr)?;
    )*) => {$(
        pub struct $name<S>(PhantomData<S>);

        impl<S: Memory> Step for $name<S> {
            type State = $of;
            const DESCRIPTION: Description = Description {
                name: stringify!($name),
                is_shared: S::IS_SHARED,
                traits: &[$(Trait::$traits),*],
                answer: $answer,
                is_prepared: Self::PREPARE.is_some(),
            };
            const PREPARE: Option<fn(&$of, Caller)> = steps!(@optional $($prepare)?);

            fn run($state: &$of, $caller: Caller) -> u32 {
                $run
            }
        }
    )*};
    (@optional) => { None };
    (@optional $prepare:expr) => { Some($prepare) };
}

include!("table.rs");

/// The state of a step that needs none.
type Nothing = Atomic<u32>;
/// A ring so small that callers wait for its slots.
type Ring = Combiner<Count, 32>;

/// Enough for the smallest hash map.
#[sync_element]
pub struct MapRoom {
    words: [Atomic<u64>; 67],
}

fn map_in<K: Plain>(MapRoom { words: room }: &MapRoom) -> GlobalMap<'_, K, u32> {
    // SAFETY: the room is in global memory, and atomics may be written through a shared reference.
    GlobalMap::new(unsafe { Global::from_raw_parts(room.as_ptr().cast_mut().cast(), room.len()) })
}

/// What [`Caller::mirror`] gives.
const MIRROR: Answer = Each(|t| t.callers - 1 - t.turn);

#[plain]
pub struct Count(u32);

impl Combine for Count {
    type Request = u32;
    type Reply = u32;

    fn apply(&mut self, more: u32) -> u32 {
        self.0 += more;
        self.0 - more
    }
}

impl Merge for Count {
    fn merge(first: u32, second: u32) -> u32 {
        first + second
    }
}

impl CombineByWarp for Count {
    fn apply_by_warp(state: Shared<Self>, more: u32, warp: Warp) -> u32 {
        if warp.lane() != 0 {
            return 0;
        }
        let Self(before) = state.read(0);
        state.write(0, Self(before + more));
        before
    }
}

/// The words of scratch that are enough for every step.
pub const SCRATCH: usize = Ring::block_scratch(THREADS as usize)
    + Ring::merged_scratch()
    + collective::scan_scratch::<u32>(THREADS as usize)
    + collective::radix_sort_scratch::<u32, u32>(THREADS as usize, 1);

fn next(count: &mut u32) -> u32 {
    *count += 1;
    *count - 1
}

/// Counts in both ends of a wide value. Ends that differ give a number that is no ticket.
fn next_wide([first, .., last]: &mut [u32; 4]) -> u32 {
    (next(first) * 1001).wrapping_sub(next(last) * 1000)
}

fn retry<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        sleep(40);
    }
}

/// Takes a ticket, and then lets the next caller in.
fn then(caller: Caller, release: impl FnOnce()) -> u32 {
    let ticket = caller.ticket();
    release();
    ticket
}

/// Waits until the word is the caller's turn, takes a ticket, and passes the turn on.
fn in_turn<S: Memory>(word: &Atomic<u32, S>, caller: Caller, pass: impl FnOnce(u32)) -> u32 {
    word.wait_until(|turn| turn == caller.turn, Acquire);
    then(caller, || pass(caller.turn + 1))
}

/// Gives `count` back, once `put` has had the number after it.
fn passed_on(count: u32, put: impl FnOnce(u32)) -> u32 {
    put(count + 1);
    count
}

fn all_warps(caller: Caller) -> Warps {
    caller.barrier.among([0, 1]).expect("a block has two warps")
}

/// The words of the caller's block.
fn block_words(caller: Caller<'_>) -> View<'_, u32> {
    let first = (caller.slot & THREADS) as usize;
    caller.words.slice(first..first + THREADS as usize)
}

/// Begins to copy the caller's number to its word.
fn fetch(caller: Caller) {
    let own = caller.turn as usize % WORDS;
    copy_async_alone(caller.words.slice(own..own + 1), caller.numbers.slice(own..own + 1));
}

fn in_peer<T: Element>(own: Shared<T>) -> cluster::Peer<T> {
    cluster().peer(own, cluster().block_rank() ^ 1)
}

/// Gives the other block the caller's slot, and returns the one that it gave.
fn hand_to_peer(barrier: &SplitBarrier<scope::Cluster>, caller: Caller) -> u32 {
    // SAFETY: a view of barriers only lends them, as the reference does.
    let barriers = unsafe { View::from_raw_parts(core::ptr::from_ref(barrier).cast_mut(), 1) };
    cluster().sync();
    in_peer(caller.words).write(caller.rank as usize, caller.slot);
    in_peer(barriers).arrive(0);
    barrier.wait_for_phase(0);
    caller.words.read(caller.rank as usize)
}

/// Stores the block's slots, and returns that of the thread at its other end.
fn stored_in_bulk(caller: Caller) -> u32 {
    let (rank, tile) = (caller.rank as usize, caller.scratch.slice(..THREADS as usize));
    tile.write(rank, caller.slot);
    store_bulk(block(), block_words(caller), tile);
    wait_stores::<0>(block());
    block_words(caller).read(rank ^ 63)
}

/// What `allow_race` compiles to. The crate of known hangs has `allow_race` itself.
fn volatile_turns<S: Memory>(word: &Atomic<u32, S>, caller: Caller) -> u32 {
    // SAFETY: the word is valid, and the simulator runs one thread at a time.
    let look = || unsafe { word.as_ptr().read_volatile() };
    let turn = retry(|| Some(look()).filter(|&turn| turn == caller.turn));
    // SAFETY: as above.
    passed_on(turn, |next| unsafe { word.as_ptr().write_volatile(next) })
}

fn core_turns<S: Memory>(word: &Atomic<u32, S>, caller: Caller) -> u32 {
    // SAFETY: the word is aligned, outlives the step, and is used through nothing else.
    let word = unsafe { AtomicU32::from_ptr(word.as_ptr()) };
    let turn = retry(|| Some(word.load(Ordering::Acquire)).filter(|&turn| turn == caller.turn));
    passed_on(turn, |next| word.store(next, Ordering::Release))
}

#[sync_element]
pub struct Two<S: Memory>([Mutex<u32, S>; 2]);

/// Names both locks, in an order that differs from lane to lane.
fn both<S: Memory>(Two(locks): &Two<S>, caller: Caller) -> u32 {
    // SAFETY: a view of locks only lends them, as the reference does.
    let locks = unsafe { View::from_raw_parts(locks.as_ptr().cast_mut(), 2) };
    let first = caller.turn as usize % 2;
    let (mut one, mut other) = locks.lock_pair(first, 1 - first);
    next(&mut one).max(other.as_deref_mut().map_or(u32::MAX, next))
}

#[sync_element]
pub struct Tiles([Atomic<u64>; look_back_state::<u32>(WORDS / THREADS as usize)]);

fn tiles<'a>(Tiles(state): &'a Tiles, team: Team<'a>) -> LookBack<'a, u32> {
    // SAFETY: atomics may be written through a shared reference, and these are used in no other way.
    let state = unsafe { View::from_raw_parts(state.as_ptr().cast_mut().cast(), state.len()) };
    LookBack::claim(team, state)
}

/// The sum of the caller's word in three tiles, which start 16 numbers apart.
fn pipelined(caller: Caller) -> u32 {
    let mut sum = 0;
    Pipeline::<u32, 2>::new(caller.words).run(
        block(),
        3,
        |tile, stage| stage.copy_from(caller.numbers.slice(16 * tile..16 * tile + WORDS / 2)),
        |_, values| sum += values.read(caller.rank as usize),
    );
    sum
}

/// The value that has `below` smaller ones in the thread's warp.
fn sorted_in_warp(thread: Thread, below: u32) -> u32 {
    let is_it = |&value: &u32| thread.lanes_with(|other| other < value).count_ones() == below;
    thread.values(32).find(is_it).expect("the values differ")
}
