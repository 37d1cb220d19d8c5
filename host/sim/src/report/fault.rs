//! The faults that the simulator finds, as values.
//!
//! Lists of threads hold linear indices within a block, x varying fastest.

use super::parts::{
    Access, AddressError, Arrivals, BarrierError, Cause, Exited, Place, Repair, Source, Stuck,
    ThreadAt,
};
use serde::Serialize;

/// Something wrong with a launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind")]
#[non_exhaustive]
pub enum Fault {
    /// Two threads accessed the same bytes, at least one wrote, and nothing ordered them.
    #[non_exhaustive]
    Race {
        /// The element.
        place: Place,
        /// The same bytes in the other arguments that overlap there.
        aliases: Vec<Place>,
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
        /// The linear indices of up to 1,024 of the blocks that have ended.
        ended: Vec<u64>,
        /// Who has exited from the other blocks.
        exited: Vec<Exited>,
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
    /// The launch or its options are not valid.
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
    /// A thread needed more stack than it has. From PTX, that is what a GPU's thread would have.
    #[non_exhaustive]
    StackOverflow {
        /// Whether the kernel's source ran, whose stack is the simulator's own.
        on_source: bool,
        /// From PTX, the call. From the source, the thread's last operation, if it made any.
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
    /// A thread used the shared memory of a block of its cluster that was not sure to be running.
    #[non_exhaustive]
    AbsentPeer {
        /// The use.
        by: ThreadAt,
        /// The element.
        place: Option<Place>,
        /// The other block's coordinates.
        peer: [u32; 3],
        /// Whether that block may have ended, as against not having started.
        has_ended: bool,
    },
    /// A block came to its cluster's barrier more often than another.
    #[non_exhaustive]
    UnequalMeetings {
        /// The call that has no partner.
        by: ThreadAt,
        /// The coordinates of the block that had come to its end.
        ended: [u32; 3],
    },
    /// The host lacks the memory for the launch. It comes as `Error::OutOfHostMemory`.
    #[non_exhaustive]
    OutOfHostMemory {
        /// The bytes that were refused.
        requested: u64,
    },
}
