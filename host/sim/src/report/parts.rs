//! What faults are made of.
//!
//! Lists of threads hold linear indices within a block, x varying fastest.

use crate::{Scope, Site};
use serde::Serialize;

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// The path, as the compiler saw it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1; 0 when it is not known.
    pub column: u32,
}

impl From<Site> for Source {
    fn from(site: Site) -> Source {
        Source { file: site.file().to_owned(), line: site.line(), column: site.column() }
    }
}

/// A thread at a place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadAt {
    /// Its block's coordinates in the grid.
    pub block: [u32; 3],
    /// Its coordinates in the block.
    pub thread: [u32; 3],
    /// Where it was.
    pub source: Source,
    /// Its launch, in a fault that is between two. For a copy, the rest says only where that was made.
    pub launch: Option<Box<Enqueued>>,
}

/// A launch or a copy, as the host made it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Enqueued {
    /// The kernel's name, or the kind of copy.
    pub name: String,
    /// Whether it is a copy or a fill.
    pub is_copy: bool,
    /// Its stream. The device's first is 0, and the others count up as they are made.
    pub stream: u32,
    /// The host's line that made it.
    pub source: Source,
    /// If it is part of a graph, the line that replayed that.
    pub replayed: Option<Source>,
}

/// An element of a buffer or shared array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The name of the buffer or array.
    pub buffer: String,
    /// The element's index.
    pub index: u64,
    /// Whether it is in shared memory.
    pub shared: bool,
}

/// One side of a race.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Access {
    /// Who made it, and where.
    pub by: ThreadAt,
    /// Whether it wrote.
    pub write: bool,
    /// The scope of an atomic access; `None` for a plain one.
    pub scope: Option<Scope>,
    /// Whether an asynchronous copy made it, which `by` began.
    pub copy: bool,
}

/// Why two accesses were not ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum Cause {
    /// No barrier and no chain of atomic operations leads from one to the other.
    NoSynchronization,
    /// A chain of atomic operations does, but a read in it does not acquire.
    MissingAcquire,
    /// A chain of atomic operations does, but a write in it does not release.
    MissingRelease,
    /// A chain of atomic operations does, but it lacks both.
    MissingReleaseAndAcquire,
    /// An operation's scope does not include the other thread.
    ScopeTooNarrow,
    /// Both are atomic, but they overlap with different sizes.
    MixedSizes,
    /// The first access is too far back for the checker to say what is missing.
    Unknown,
    /// The first access is a copy's, and no wait for that is ordered before the second.
    UnawaitedCopy,
    /// They are on different streams, and no event or wait of the host's lies between them.
    UnorderedStreams,
    /// One's stream waited for an event of the other's, which was recorded before that work.
    EarlyEvent,
    /// One's stream waited for an event that had not been recorded.
    UnrecordedEvent,
    /// One is a bulk copy's, and no proxy fence lies between them.
    MissingProxyFence,
    /// One's launch may start before the other's has ended, and its thread has not waited for that.
    EarlyStart,
}

/// An operation that, made stronger, would help to order a race.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// What it lacks: `MissingAcquire`, `MissingRelease` or `ScopeTooNarrow`. It is `UnawaitedCopy`
    /// for a wait that left the copy in flight. For `EarlyEvent` and `UnrecordedEvent`, the operation
    /// is a line of the host's.
    pub cause: Cause,
    /// The operation.
    pub by: ThreadAt,
}

/// The threads of a block that wait at one barrier call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Arrivals {
    /// The call.
    pub source: Source,
    /// The threads.
    pub threads: Vec<u32>,
}

/// Threads of one block that wait at one line for the same thing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stuck {
    /// The block's coordinates.
    pub block: [u32; 3],
    /// The threads.
    pub threads: Vec<u32>,
    /// Where they are.
    pub source: Source,
    /// What they wait for.
    pub awaited: Awaited,
}

/// The threads that have exited from a block whose other threads are stuck.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exited {
    /// The block's coordinates.
    pub block: [u32; 3],
    /// The threads.
    pub threads: Vec<u32>,
}

/// What a thread waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind")]
#[non_exhaustive]
pub enum Awaited {
    /// A change to a word of memory.
    #[non_exhaustive]
    Word {
        /// The word; `None` outside every buffer and shared array.
        place: Option<Place>,
        /// Whether the thread polls it in a loop of its own, as against a wait of the library.
        spinning: bool,
        /// Who holds it and where they took it, if it is one of the library's locks.
        holders: Vec<ThreadAt>,
        /// Who last changed it with an atomic operation, if the launch is checked.
        last_writer: Option<ThreadAt>,
    },
    /// Other threads, at a block barrier.
    #[non_exhaustive]
    Barrier {
        /// The threads that have neither arrived nor exited.
        threads: Vec<u32>,
    },
    /// Other lanes, at a warp collective.
    #[non_exhaustive]
    Lanes {
        /// The kind of collective, such as `"ballot"`.
        operation: &'static str,
        /// The warp's index in its block.
        warp: u32,
        /// A bit for each lane that has neither arrived nor exited.
        lanes: u32,
    },
    /// Nothing that the simulator can name: the thread is running.
    Nothing,
    /// Arrivals at a named or split barrier.
    #[non_exhaustive]
    Arrivals {
        /// The split barrier; `None` for a named one.
        place: Option<Place>,
        /// How many threads have arrived. At a named barrier each warp counts as 32.
        arrived: u32,
        /// How many it expects.
        expected: u32,
        /// At a split barrier: an arrival in the last phase, by a thread that has exited since.
        gone: Option<ThreadAt>,
    },
    /// Other blocks, at their cluster's barrier.
    #[non_exhaustive]
    Cluster {
        /// Those with a thread that has neither arrived nor exited.
        blocks: Vec<[u32; 3]>,
    },
    /// Bytes at a split barrier, where every thread has arrived.
    #[non_exhaustive]
    Bytes {
        /// The barrier.
        place: Option<Place>,
        /// How many it expects.
        expected: u64,
        /// How many were copied.
        copied: u64,
    },
}

/// What is wrong with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum AddressError {
    /// It is in no argument, shared array, variable or live frame.
    Wild,
    /// It is not a multiple of the size of the access.
    Misaligned,
    /// It is of another state space than the instruction names.
    WrongSpace,
    /// A call or branch goes to no function of that signature, or past its table.
    NoCode,
    /// The launch both writes it, and reads it with `ld.global.nc` or `ldu`, which see no writes.
    NotReadOnly,
}

/// What is wrong with the use of a named or split barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind")]
#[non_exhaustive]
pub enum BarrierError {
    /// A warp came to a named barrier again, and had not waited for its last round to end.
    ArrivedTwice,
    /// Two warps gave a named barrier different numbers of threads.
    #[non_exhaustive]
    CountsDiffer {
        /// That of the later arrival, and that of the other.
        counts: [u32; 2],
    },
    /// More threads arrived than the barrier expects.
    #[non_exhaustive]
    TooManyArrivals {
        /// How many it expects.
        expected: u32,
    },
    /// A thread arrived for a new phase before anyone was known to have waited for the last.
    RanAhead,
    /// A thread's wait for a phase was not sure to be over before the next one ended.
    MissedPhase,
    /// A thread waited for a phase, by its number, that was not sure to have begun.
    WaitedEarly,
    /// A split barrier was initialized when the launch had done that, or used it, already.
    InitializedTwice,
    /// PTX named a barrier above 15, or a number of threads that is not that of some whole warps.
    #[non_exhaustive]
    Invalid {
        /// The barrier.
        id: u32,
        /// The number of threads.
        threads: u32,
    },
    /// A thread used a split barrier, and nothing ordered that after its `init`.
    LateInit,
    /// More bytes are copied in a phase than the barrier expects.
    #[non_exhaustive]
    TooManyBytes {
        /// How many it expects.
        expected: u64,
        /// How many are copied.
        copied: u64,
    },
    /// A bulk copy was not sure to begin inside one phase of its barrier.
    LateCopy,
    /// A warp arrived twice at its cluster's barrier with no wait between, or waited with no arrival.
    UnpairedInCluster,
}
