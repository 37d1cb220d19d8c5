//! What a thread asks of the engine.

use super::{Operator, Origin, SplitEvent, SplitWord};
use crate::model::Word;
use crate::{Order, Scope, Until};

/// A shuffle's reply when its source took no part.
pub const ABSENT: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct Request {
    pub op: Op,
    /// The operation itself: the line that called it, or its instruction.
    pub call: Origin,
    /// The line that reports show.
    pub site: Origin,
    pub races_allowed: bool,
}

impl Request {
    /// Whether both come from one place in the program.
    pub fn same_call(&self, other: &Request) -> bool {
        self.call.is(other.call) && self.site.is(other.site)
    }
}

#[derive(Clone, Copy)]
pub enum Op {
    /// An access that the thread makes itself, once it is answered. A read that is `eager` is a
    /// fault if nothing wrote the bytes; after any other, the thread may send `UsedUnwritten`.
    Plain {
        address: usize,
        bytes: usize,
        write: bool,
        eager: bool,
    },
    Atomic {
        word: Word,
        order: Order,
        scope: Scope,
        action: Atomic,
    },
    Fence {
        order: Order,
        scope: Scope,
    },
    /// Lets other threads run, and counts as this many more steps.
    Sleep {
        steps: u32,
    },
    /// The reply is the number of threads that took part, above 32 bits that count the votes.
    BlockBarrier {
        barrier: Barrier,
        predicate: bool,
    },
    Warp {
        mask: u32,
        collective: Collective,
    },
    ActiveMask,
    Holding {
        address: usize,
        held: bool,
    },
    UsedUnwritten {
        address: usize,
    },
    AbsentLane {
        source: u32,
    },
    OutOfBounds {
        view: usize,
        index: usize,
        len: usize,
    },
    Copy(Copying),
    /// A note of what the thread does to a split barrier.
    Split {
        word: Word,
        event: SplitEvent,
        phase: u16,
    },
    /// The current phase of a split barrier does not end before this many more bytes have landed.
    Expect {
        word: Word,
        bytes: u32,
    },
    Chain(Chain),
}

/// What a launch does about its neighbours on its stream.
#[derive(Clone, Copy)]
pub enum Chain {
    WaitForPrevious,
    LetNextStart,
}

#[derive(Clone, Copy)]
pub enum Copying {
    /// Bulk copies have groups of their own.
    Begin {
        transfer: Transfer,
        bulk: bool,
    },
    /// Closes the thread's group of copies.
    Commit {
        bulk: bool,
    },
    /// For all of its groups but the latest `pending`.
    Wait {
        pending: u32,
        bulk: bool,
    },
    /// A bulk copy whose bytes this split barrier counts.
    Load(Transfer, Word),
    /// A store of four bytes to a block of the cluster, which that one's barrier counts.
    Push {
        to: *mut u8,
        value: u32,
        barrier: Word,
    },
    ProxyFence(Memories),
}

/// The memory that a proxy fence is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Memories {
    /// Global memory.
    Global,
    /// Shared memory.
    Shared,
    /// Both.
    Both,
}

impl Memories {
    pub(crate) fn has(self, is_shared: bool) -> bool {
        self != if is_shared { Memories::Global } else { Memories::Shared }
    }
}

/// A half of the cluster's barrier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClusterStep {
    /// It releases, and does not wait.
    Arrive,
    /// The same, for a block that has nothing left to do.
    ArriveLast,
    /// It waits for every arrival, and acquires.
    Wait,
}

/// The bytes of a copy. Both ends stay valid until the launch ends.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub to: *mut u8,
    pub from: *const u8,
    pub bytes: usize,
}

/// A warp's arrival at one of its block's barriers, which expects this many threads.
#[derive(Clone, Copy)]
pub struct Named {
    pub id: u32,
    pub threads: u32,
    pub waits: bool,
    /// Whether the lanes must be at one instruction.
    pub aligned: bool,
}

#[derive(Clone, Copy)]
pub enum Atomic {
    Load,
    /// A load that the thread has made before, and will likely repeat until this holds.
    Poll(Until),
    /// A load that is not answered until this holds.
    Wait(Until),
    Store(u64),
    Update(Update),
    /// An update that gives its thread nothing, and so is no read: PTX's `red`.
    Reduce(Update),
}

#[derive(Clone, Copy)]
pub enum Update {
    Apply(Operator, u64),
    /// The same, where PTX does not tell its true size. It is atomic against those of any size.
    Widened(Operator, u64),
    CompareExchange {
        expected: u64,
        new: u64,
    },
    /// The program says what to store, once it is told the old value.
    Computed,
    /// An arrival at an `mbarrier`.
    Arrive {
        drops: bool,
    },
}

/// Which threads must arrive at a block barrier by the same call.
#[derive(Clone, Copy, PartialEq)]
pub enum Barrier {
    /// The whole block, as warpsync asks of source code. It must be one `vote` too, since a macro
    /// or a `#[track_caller]` helper gives unlike barriers the same site.
    Source { vote: Option<Vote> },
    /// An instruction of PTX. All must use one `id` and `vote`, and the lanes of a warp one
    /// instruction if it is `aligned`.
    Instruction { id: u8, vote: Option<Vote>, aligned: bool },
}

/// What is made of the threads' predicates. The engine only counts them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    /// A ballot in a warp, and a count in a block.
    Each,
}

/// The four shuffle instructions. Lanes meet only at shuffles of one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ShuffleMode {
    /// From a lane by its number.
    Index,
    /// From a lane below.
    Up,
    /// From a lane above.
    Down,
    /// From the lane whose number differs in some bits.
    Xor,
}

#[derive(Clone, Copy)]
pub enum Collective {
    Barrier,
    /// The reply has the lanes that voted true, below those that took part.
    Vote(Vote, bool),
    /// The reply has the lanes with this key, below those that took part.
    Match {
        key: u64,
        bits: u8,
        all: bool,
    },
    Shuffle {
        mode: ShuffleMode,
        value: u64,
        source: u32,
    },
    Reduce(u32, Operator),
    Named(Named),
    Cluster(ClusterStep),
}

impl Collective {
    pub fn name(self) -> &'static str {
        match self {
            Collective::Barrier => "warp barrier",
            Collective::Vote(..) => "ballot",
            Collective::Match { .. } => "match",
            Collective::Shuffle { .. } => "shuffle",
            Collective::Reduce(..) => "warp reduction",
            Collective::Named(_) => "named barrier",
            Collective::Cluster(_) => "cluster barrier",
        }
    }

    /// What sets it apart from others of its name.
    pub fn qualifiers(self) -> String {
        match self {
            Collective::Barrier => String::new(),
            Collective::Vote(vote, _) => format!("{vote:?}"),
            Collective::Match { bits, all, .. } => {
                format!("{}, {bits} bits", if all { "All" } else { "Any" })
            }
            Collective::Shuffle { mode, .. } => format!("{mode:?}"),
            Collective::Reduce(_, operator) => format!("{operator:?}"),
            Collective::Cluster(step) => format!("{step:?}"),
            Collective::Named(Named { id, threads, waits, .. }) => {
                format!("{} at {id}, of {threads} threads", if waits { "sync" } else { "arrive" })
            }
        }
    }

    /// Whether they are the same operation with the same qualifiers, as PTX asks.
    #[inline]
    pub fn meets(self, other: Collective) -> bool {
        use Collective::*;
        match (self, other) {
            (Barrier, Barrier) => true,
            (Vote(a, _), Vote(b, _)) => a == b,
            (Match { bits, all, .. }, Match { bits: b, all: a, .. }) => (bits, all) == (b, a),
            (Shuffle { mode, .. }, Shuffle { mode: other, .. }) => mode == other,
            (Reduce(_, a), Reduce(_, b)) => a == b,
            (Cluster(a), Cluster(b)) => a == b,
            (Named(a), Named(b)) => (a.id, a.threads, a.waits) == (b.id, b.threads, b.waits),
            _ => false,
        }
    }
}

impl Update {
    /// What it stores in `word`, which held `old`. `compute` answers for [`Update::Computed`].
    #[inline]
    pub fn stores(
        self,
        word: Word,
        old: u64,
        global: bool,
        compute: impl FnOnce(u64) -> Option<u64>,
    ) -> Option<u64> {
        match self {
            Update::Apply(operator, operand) | Update::Widened(operator, operand) => {
                Some(operator.apply(old, word.truncate(operand), word.bytes(), global))
            }
            Update::CompareExchange { expected, new } => {
                (old == word.truncate(expected)).then_some(new)
            }
            Update::Computed => compute(old),
            Update::Arrive { drops } => Some(SplitWord(old).after(drops).0),
        }
    }
}
