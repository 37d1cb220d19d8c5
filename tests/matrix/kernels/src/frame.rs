//! What stands around two steps: their memory, their preparation, and a loop or a branch.

use core::cell::RefCell;

use warpsync_kernels::atomic::Atomic;
use warpsync_kernels::*;

use crate::step::{Caller, Step, THREADS, Thread, WORDS};

/// The most steps that a thread takes in a launch: two rounds of two. Each has a *place*.
pub const PLACES: usize = 4;

/// The control flow around a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// None.
    Straight,
    /// Both are in a loop.
    Loop,
    /// The first is in a branch, which only every other lane takes unless all must call.
    Branch,
}

/// What the host tells a kernel.
#[plain]
pub struct Plan {
    /// The arm of a kernel of adjacent pairs.
    pub pair: u32,
    /// The arms of `switched` that have the first and the follower.
    pub arms: [u32; 2],
    /// The rounds of a loop.
    pub rounds: u32,
    /// 1 if only every other thread takes the first step, and else 0.
    pub skip: u32,
}

/// The memory of one step, with `LINES` of 128 bytes for its state.
#[sync_element]
#[repr(align(128))]
pub struct Room<const LINES: usize> {
    state: [[Atomic<u64>; 16]; LINES],
    words: [Atomic<u32>; WORDS],
}

/// Enough for a merger.
pub type GlobalRoom = Room<65>;
/// Enough for a queue.
pub type SharedRoom = Room<3>;

impl<const LINES: usize> Room<LINES> {
    fn lend<T: SyncElement>(&self) -> (&T, View<'_, u32>) {
        let fits = size_of::<T>() <= size_of_val(&self.state) && align_of::<T>() <= 128;
        assert!(fits, "the step's state needs a larger room");
        // SAFETY: it fits, zeroes are a valid `T`, and a room serves one step in a launch.
        let state = unsafe { &*self.state.as_ptr().cast() };
        // SAFETY: atomics may be written through a shared reference, and these are used in no other way.
        (state, unsafe { View::from_raw_parts(self.words.as_ptr().cast_mut().cast(), WORDS) })
    }
}

/// A kernel's parameters.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub plan: Plan,
    pub global: Global<'a, GlobalRoom>,
    pub shared: Shared<'a, SharedRoom>,
    pub numbers: Global<'a, u32>,
    /// A row of [`WORDS`] for each place.
    pub results: Global<'a, u32>,
    pub scratch: Shared<'a, u32>,
    pub barriers: [NamedBarrier; PLACES],
    pub grid: SyncGrid<'a>,
    pub cluster: Option<&'a RefCell<ClusterTeam<'a, 64>>>,
    /// The thread's rank in the grid, and the grid's size.
    pub slot: u32,
    pub slots: u32,
}

impl<'a> Frame<'a> {
    /// The same, with lengths that the compiler knows: a bounds check would part the steps.
    pub fn checked(self) -> Self {
        let (global, numbers) = (self.global.slice(0..PLACES), self.numbers.slice(0..WORDS));
        let shared = self.shared.slice(0..PLACES);
        Self { global, shared, numbers, results: self.results.slice(0..PLACES * WORDS), ..self }
    }

    fn enter<S: Step>(self, place: usize, skip: u32) -> (&'a S::State, Caller<'a>) {
        let Self { numbers, scratch, grid, cluster, slot, .. } = self;
        let (place, rank) = (place % PLACES, slot % THREADS);
        let ((state, words), turn, callers) = if const { S::DESCRIPTION.is_shared } {
            (self.shared.at(place).lend(), rank, THREADS)
        } else {
            (self.global.at(place).lend(), slot, self.slots)
        };
        let thread = Thread { turn: turn >> skip, callers: callers >> skip, rank, slot };
        let (team, barrier) = (block().using(scratch), self.barriers[place]);
        (state, Caller { thread, words, numbers, team, scratch, barrier, grid, cluster })
    }

    /// Prepares a state, if it is in that memory. Global memory is prepared by an earlier launch.
    pub fn prepare<S: Step, const IS_SHARED: bool>(self, place: usize, skip: u32) {
        if const { S::PREPARE.is_some() && S::DESCRIPTION.is_shared == IS_SHARED } {
            let (state, caller) = self.enter::<S>(place, skip);
            if let Some(prepare) = S::PREPARE
                && (if IS_SHARED { caller.rank } else { caller.slot }) == 0
            {
                prepare(state, caller);
            }
            block().sync();
        }
    }

    pub fn run<S: Step>(self, place: usize, skip: u32) -> u32 {
        let (state, caller) = self.enter::<S>(place, skip);
        S::run(state, caller)
    }

    /// The same in a function of its own: LLVM is very slow on one that holds every step.
    #[inline(never)]
    pub fn run_apart<S: Step>(&self, place: usize, skip: u32) -> u32 {
        self.checked().run::<S>(place, skip)
    }

    /// The arm and the `skip` of the step in this place.
    pub fn step_at(self, place: usize) -> (u32, u32) {
        let Plan { arms: [first, follower], skip, .. } = self.plan;
        if place.is_multiple_of(2) { (first, skip) } else { (follower, 0) }
    }

    /// Whether this thread is one of those that `skip` leaves.
    pub fn takes_part(self, skip: u32) -> bool {
        self.slot & skip == 0
    }

    pub fn report(self, place: usize, result: u32) {
        self.results.write(place % PLACES * WORDS + self.slot as usize % WORDS, result);
    }

    /// Takes two steps with nothing between them.
    pub fn pair<A: Step, B: Step>(self, shape: Shape) {
        let rounds = if shape == Shape::Loop { self.plan.rounds } else { 1 };
        let skip = if shape == Shape::Branch { self.plan.skip } else { 0 };
        for round in 0..rounds as usize {
            let place = 2 * round;
            self.prepare::<A, true>(place, skip);
            self.prepare::<B, true>(place + 1, 0);
            let first = if self.takes_part(skip) { self.run::<A>(place, skip) } else { 0 };
            let follower = self.run::<B>(place + 1, 0);
            self.report(place, first);
            self.report(place + 1, follower);
        }
    }
}
