//! The faults that the simulator finds, as values.
//!
//! Lists of threads hold linear indices within a block, x varying fastest.

use crate::{BarrierError, Scope, Site};

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadAt {
    /// Its block's coordinates in the grid.
    pub block: [u32; 3],
    /// Its coordinates in the block.
    pub thread: [u32; 3],
    /// Where it was.
    pub source: Source,
}

/// An element of a buffer or shared array.
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// An operation has block scope where device scope is needed.
    ScopeTooNarrow,
    /// Both are atomic, but they overlap with different sizes.
    MixedSizes,
    /// The first access is too far back for the checker to say what is missing.
    Unknown,
    /// The first access is a copy's, and no wait for that is ordered before the second.
    UnawaitedCopy,
}

/// An operation that, made stronger, would help to order a race.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repair {
    /// What it lacks: `MissingAcquire`, `MissingRelease` or `ScopeTooNarrow`.
    pub cause: Cause,
    /// The operation.
    pub by: ThreadAt,
}

/// The threads of a block that wait at one barrier call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arrivals {
    /// The call.
    pub source: Source,
    /// The threads.
    pub threads: Vec<u32>,
}

/// Threads of one block that wait at one line for the same thing.
#[derive(Clone, Debug, PartialEq, Eq)]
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

/// What a thread waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    },
}

/// Something wrong with a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// Two threads accessed the same bytes, at least one wrote, and nothing ordered them.
    #[non_exhaustive]
    Race {
        /// The element.
        place: Place,
        /// The access that ran first.
        first: Access,
        /// The access that ran second.
        second: Access,
        /// What is missing.
        cause: Cause,
        /// The operations to strengthen, when `cause` is about one.
        repairs: Vec<Repair>,
        /// How many accesses raced in this way, between the same two lines.
        count: u64,
    },
    /// A thread read memory that nothing had written.
    #[non_exhaustive]
    UnwrittenRead {
        /// The element.
        place: Place,
        /// The read.
        by: ThreadAt,
        /// How many reads at this line did so.
        count: u64,
    },
    /// The live threads of a block wait at different barrier calls.
    #[non_exhaustive]
    DivergentBarrier {
        /// The block's coordinates.
        block: [u32; 3],
        /// Each call, with its threads.
        sites: Vec<Arrivals>,
    },
    /// Threads exited before a barrier that the rest of their block reached. By default a warning.
    #[non_exhaustive]
    ExitedBeforeBarrier {
        /// The first block in which they did.
        block: [u32; 3],
        /// The barrier.
        source: Source,
        /// The threads that had exited.
        exited: Vec<u32>,
    },
    /// A lane called a warp collective with a mask that leaves it out.
    #[non_exhaustive]
    NotInMask {
        /// The call.
        by: ThreadAt,
        /// The kind of collective, such as `"shuffle"`.
        operation: &'static str,
        /// The caller's lane.
        lane: u32,
        /// The mask that it gave.
        mask: u32,
    },
    /// One lane waits at a warp collective for another, which gave a different mask.
    #[non_exhaustive]
    MaskMismatch {
        /// The kind of collective.
        operation: &'static str,
        /// The two calls.
        by: [ThreadAt; 2],
        /// Their masks.
        masks: [u32; 2],
    },
    /// A thread used a value shuffled from a lane that took no part in the shuffle.
    #[non_exhaustive]
    AbsentLane {
        /// The use.
        by: ThreadAt,
        /// The lane that was read.
        source_lane: u32,
    },
    /// No thread can ever finish.
    #[non_exhaustive]
    Deadlock {
        /// Every live thread.
        stuck: Vec<Stuck>,
        /// How many blocks never started.
        unstarted_blocks: u64,
        /// The linear indices of up to 1,024 of them.
        unstarted: Vec<u64>,
    },
    /// No thread finished for [`Options::step_limit`](crate::Options::step_limit) steps. The launch
    /// may be stuck, or only long.
    #[non_exhaustive]
    StepLimit {
        /// The limit.
        limit: u64,
        /// Every live thread that had started.
        running: Vec<Stuck>,
    },
    /// An index was outside its view.
    #[non_exhaustive]
    OutOfBounds {
        /// The index.
        index: u64,
        /// The view's length.
        len: u64,
        /// The buffer or shared array that the view is of.
        buffer: Option<String>,
        /// The source file.
        file: String,
        /// The line in it.
        line: u32,
        /// The block's coordinates.
        block: [u32; 3],
        /// The thread's coordinates.
        thread: [u32; 3],
    },
    /// A thread panicked.
    #[non_exhaustive]
    Panic {
        /// What it said.
        message: String,
        /// The source file.
        file: String,
        /// The line in it.
        line: u32,
        /// The block's coordinates.
        block: [u32; 3],
        /// The thread's coordinates.
        thread: [u32; 3],
    },
    /// The launch is too large to check, and was not started.
    #[non_exhaustive]
    TooLarge {
        /// What it has too many of, such as `"threads"`.
        what: &'static str,
        /// How many it has.
        size: u64,
        /// How many can be checked.
        limit: u64,
    },
    /// The launch or its options are not valid, or the host lacks the memory for it.
    #[non_exhaustive]
    CannotRun {
        /// Why.
        reason: String,
    },
    /// One lane waits at a warp collective for another, which is at one with other qualifiers,
    /// such as a shuffle in the other direction.
    #[non_exhaustive]
    UnlikeCollectives {
        /// The kind of collective.
        operation: &'static str,
        /// The two calls.
        by: [ThreadAt; 2],
        /// What sets each apart, such as `"Up"` and `"Down"`.
        qualifiers: [String; 2],
    },
    /// An atomic operation on a thread's own stack, which a GPU cannot do.
    #[non_exhaustive]
    LocalAtomic {
        /// The operation.
        by: ThreadAt,
    },
    /// A thread exited while it held one of the library's locks. It is a warning.
    #[non_exhaustive]
    ExitedHoldingLock {
        /// The lock; `None` outside every buffer and shared array.
        place: Option<Place>,
        /// Where the thread took it.
        by: ThreadAt,
    },
    /// PTX used an address that a GPU would fault on, or that is outside the launch's memory.
    #[non_exhaustive]
    BadAddress {
        /// The instruction.
        by: ThreadAt,
        /// The address, as the interpreter lays memory out.
        address: u64,
        /// What is wrong with it.
        error: AddressError,
    },
    /// A call in PTX needed more stack than a GPU's thread would have.
    #[non_exhaustive]
    StackOverflow {
        /// The call.
        by: ThreadAt,
        /// The size of the stack in bytes.
        limit: u64,
    },
    /// PTX trapped, and did not say why.
    #[non_exhaustive]
    Trap {
        /// The instruction.
        by: ThreadAt,
    },
    /// A named or split barrier was used in a way that can hang a GPU, or let threads by too soon.
    #[non_exhaustive]
    BarrierMisuse {
        /// What is wrong.
        error: BarrierError,
        /// The split barrier; `None` for a named one.
        place: Option<Place>,
        /// The call.
        by: ThreadAt,
        /// The arrival that it clashes with.
        other: Option<ThreadAt>,
    },
    /// A thread exited before anything had waited for an asynchronous copy of its own.
    #[non_exhaustive]
    ExitedWithCopy {
        /// Where the copy goes.
        place: Option<Place>,
        /// Where the thread began it.
        by: ThreadAt,
    },
}

/// What is wrong with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
}
