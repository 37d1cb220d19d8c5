//! What a step is, what it is given, and what it must give back.

use core::cell::RefCell;

use warpsync_kernels::collective::Team;
use warpsync_kernels::scope::{self, Scope};
use warpsync_kernels::*;

/// The threads of every block.
pub const THREADS: u32 = 64;
/// The most blocks of a launch.
pub const BLOCKS: u32 = 2;
/// A step has a plain word for each thread of the grid.
pub const WORDS: usize = (BLOCKS * THREADS) as usize;

/// What the matrix must know of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// Whole warps or blocks must call it.
    Together,
    /// The same, and it releases nothing, so it only follows.
    Meeting,
    /// Its state is never in shared memory.
    Global,
    /// Its state is always there.
    Shared,
    /// It ends with a strong store, so by default every light step that waits for lanes is beside it.
    Stores,
    /// It is slow to compile.
    Heavy,
    /// It ends with a bare store or starts with a bare wait, so by default it is beside every step.
    Probe,
    /// It is new in sm_90, so only a kernel with a cluster has it.
    Hopper,
}

/// What the callers of a step get.
#[derive(Clone, Copy)]
pub enum Answer {
    /// Each gets a different number below [`Thread::callers`].
    Tickets,
    /// Each gets this.
    Each(fn(Thread) -> u32),
}

/// A step in one memory, as the host sees it.
#[derive(Clone, Copy)]
pub struct Description {
    /// Its name in the table.
    pub name: &'static str,
    /// Whether each block has its own state, in shared memory.
    pub is_shared: bool,
    /// As in the table.
    pub traits: &'static [Trait],
    /// As in the table.
    pub answer: Answer,
    /// Whether its state must be prepared.
    pub is_prepared: bool,
}

/// A scope stands for the memory that suits it.
pub trait Memory: Scope {
    /// Whether that is shared memory.
    const IS_SHARED: bool;
}

impl Memory for scope::Device {
    const IS_SHARED: bool = false;
}

impl Memory for scope::Cluster {
    const IS_SHARED: bool = false;
}

impl Memory for scope::Block {
    const IS_SHARED: bool = true;
}

/// One use of a primitive.
pub trait Step {
    /// What it works on, which starts as zeroes.
    type State: SyncElement;
    /// What the host knows of it.
    const DESCRIPTION: Description;
    /// What one caller does to the state, behind a barrier, before the pair begins.
    const PREPARE: Option<fn(&Self::State, Caller)>;

    /// The caller's result.
    fn run(state: &Self::State, caller: Caller) -> u32;
}

/// Where a thread stands.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    /// Its rank among those who call the step with one state.
    pub turn: u32,
    /// How many they are: a power of two.
    pub callers: u32,
    /// Its rank in the block.
    pub rank: u32,
    /// Its rank in the grid.
    pub slot: u32,
}

impl Thread {
    /// Its lane.
    pub fn lane(self) -> u32 {
        self.rank % 32
    }

    /// The number that it brings to a collective. A block has each of `0..THREADS` once.
    pub fn value(self) -> u32 {
        Self::value_of(self.rank)
    }

    /// The same for any rank.
    pub fn value_of(rank: u32) -> u32 {
        (rank * 37 + 11) % THREADS
    }

    /// The values of its aligned group of `size` threads, in order.
    pub fn values(self, size: u32) -> impl Iterator<Item = u32> + Clone {
        let first = self.rank - self.rank % size;
        (first..first + size).map(Self::value_of)
    }

    /// The lanes of its warp whose values pass a test.
    pub fn lanes_with(self, test: impl Fn(u32) -> bool) -> u32 {
        self.values(32).enumerate().map(|(lane, value)| u32::from(test(value)) << lane).sum()
    }
}

/// What a thread has at hand in a step.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    /// Where it stands.
    pub thread: Thread,
    /// [`WORDS`] zeroes beside the state, which are this step's alone.
    pub words: View<'a, u32>,
    /// The numbers from 1 to [`WORDS`].
    pub numbers: Global<'a, u32>,
    /// The block, with scratch for any step.
    pub team: Team<'a>,
    /// That scratch.
    pub scratch: Shared<'a, u32>,
    /// This step's alone.
    pub barrier: NamedBarrier,
    /// The whole launch.
    pub grid: SyncGrid<'a>,
    /// Both blocks, if they are a cluster.
    pub cluster: Option<&'a RefCell<ClusterTeam<'a, 64>>>,
}

impl core::ops::Deref for Caller<'_> {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        &self.thread
    }
}

impl Caller<'_> {
    /// Adds 1 to the first word, which something must guard, and returns what it was.
    pub fn ticket(self) -> u32 {
        let ticket = self.words.read(0);
        self.words.write(0, ticket + 1);
        ticket
    }

    /// Leaves `index` in its word, meets the others, and returns what `index ^ bits` left.
    pub fn exchange(self, index: u32, bits: u32, meet: impl FnOnce()) -> u32 {
        self.words.write(index as usize % WORDS, index);
        meet();
        self.words.read((index ^ bits) as usize % WORDS)
    }

    /// The same between the first caller and the last, and so on.
    pub fn mirror(self, meet: impl FnOnce()) -> u32 {
        self.exchange(self.turn, self.callers - 1, meet)
    }
}
