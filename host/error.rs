//! Everything that can go wrong on the host or in a launch.

use std::fmt;
use std::time::Duration;

use crate::check::Report;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A cause that both devices can have gives the same variant on both.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is explained by its variant's message")]
pub enum Error {
    /// GPU support was not compiled in.
    #[error("this build has no GPU support: build with `--features cuda`")]
    CudaNotBuilt,
    /// There is no driver, or it has no such GPU.
    #[error("no usable GPU: {reason}")]
    #[non_exhaustive]
    NoGpu { reason: String },
    /// The driver predates the PTX that warpsync emits. Versions are as CUDA counts: 11000 is 11.0.
    #[error(
        "the NVIDIA driver supports CUDA {}.{}, but warpsync needs {}.{} or later",
        .found / 1000, .found % 1000 / 10, .needed / 1000, .needed % 1000 / 10
    )]
    #[non_exhaustive]
    DriverTooOld { found: u32, needed: u32 },
    /// The GPU predates independent thread scheduling and scoped atomics as warpsync uses them.
    #[error("{name} is sm_{found}, but warpsync needs sm_{needed} or later")]
    #[non_exhaustive]
    GpuTooOld { name: String, found: u32, needed: u32 },
    /// A generic kernel was called with arguments that it does not list.
    #[error(
        "`{kernel}` is not compiled for `{arguments}`: add that to the `instances` of its `#[kernel]`"
    )]
    #[non_exhaustive]
    NotListed { kernel: &'static str, arguments: &'static str },
    /// A grid has a zero or oversized extent.
    #[error("a grid of {grid:?} blocks is invalid: each extent must be from 1 to {limit:?}")]
    #[non_exhaustive]
    InvalidGrid { grid: [u64; 3], limit: [u64; 3] },
    /// A block has a zero or oversized extent, or too many threads.
    #[error(
        "a block of {block:?} threads is invalid: each extent must be from 1 to {limit:?}, and \
         this kernel allows {max_threads} threads in all"
    )]
    #[non_exhaustive]
    InvalidBlock { block: [u64; 3], limit: [u64; 3], max_threads: usize },
    /// The block is not that of the kernel's `BlockTeam`.
    #[error("a block of {block:?} threads is not this kernel's team, which is a row of {threads}")]
    #[non_exhaustive]
    NotTheTeam { block: [u64; 3], threads: usize },
    /// The grid is not made of whole clusters.
    #[error(
        "a grid that is {width} blocks wide cannot be cut into this kernel's clusters of {cluster}"
    )]
    #[non_exhaustive]
    NotWholeClusters { width: u32, cluster: u32 },
    /// A kernel has a cluster, and the GPU or the PTX is too old for that.
    #[error(
        "`{kernel}` has a cluster, which needs sm_90, but this device would run it as sm_{target}. If \
         the GPU is sm_90 or later, add 90 to `Builder::targets`"
    )]
    #[non_exhaustive]
    NoClusters { kernel: &'static str, target: u32 },
    /// A block asks for more shared memory than it can have.
    #[error("a block asks for {requested} bytes of shared memory, but the limit is {limit}")]
    #[non_exhaustive]
    TooMuchSharedMemory { requested: usize, limit: usize },
    /// A cooperative launch has more blocks than can be resident at once.
    #[error("a cooperative launch of {requested} blocks cannot be resident at once: {limit} fit")]
    #[non_exhaustive]
    TooManyBlocks { requested: u64, limit: u32 },
    /// A buffer was made by another [`Device`](crate::Device).
    #[error("the buffer passed for `{parameter}` belongs to another device")]
    #[non_exhaustive]
    ForeignBuffer { parameter: &'static str },
    /// An allocation does not fit.
    #[error("out of device memory: asked for {requested} bytes, and {available} are free")]
    #[non_exhaustive]
    OutOfMemory { requested: u128, available: u64 },
    /// The host cannot give that much memory.
    #[error("out of host memory: asked for {requested} bytes")]
    #[non_exhaustive]
    OutOfHostMemory { requested: u128 },
    /// A raw address and length are not memory that can be lent.
    #[error("cannot borrow {len} elements at {address:#x}: {reason}")]
    #[non_exhaustive]
    InvalidAddress { address: u64, len: usize, reason: &'static str },
    /// A DLPack tensor is not of the type, device, shape or layout that was asked for.
    #[error("cannot borrow the tensor: {reason}")]
    #[non_exhaustive]
    InvalidTensor { reason: String },
    /// An element type is aligned more strictly than device memory is.
    #[error("elements aligned to {requested} bytes cannot be in a buffer: the limit is {limit}")]
    #[non_exhaustive]
    Alignment { requested: usize, limit: usize },
    /// A range is not inside its buffer.
    #[error("the range {start}..{end} is not inside a buffer of {len} elements")]
    #[non_exhaustive]
    InvalidRange { start: usize, end: usize, len: usize },
    /// Two lengths that must agree do not.
    #[error("expected {expected} elements, but got {found}")]
    #[non_exhaustive]
    LengthMismatch { expected: usize, found: usize },
    /// An operation was asked to write memory that it also uses for something else.
    #[error("`{written}` overlaps `{other}`")]
    #[non_exhaustive]
    Overlap { written: &'static str, other: &'static str },
    /// An operation has more results than the output holds. It is full of the first of them.
    #[error("there are {needed} results, but the output holds {len}")]
    #[non_exhaustive]
    OutputTooShort { needed: usize, len: usize },
    /// An input is longer than an operation can take.
    #[error("an input of {len} elements is too long: the limit is {limit}")]
    #[non_exhaustive]
    TooLong { len: usize, limit: usize },
    /// An earlier operation read a count, given with [`up_to`](crate::Slice::up_to), that is more than
    /// its input has. It took that input to be empty.
    #[error("an operation was given a count of {count} for an input of {len} elements")]
    #[non_exhaustive]
    CountTooLarge { count: u64, len: u64 },
    /// An earlier segmented reduction had offsets that decrease or pass its input's end. Its outputs
    /// mean nothing.
    #[error("segment {segment} of a reduction is {start}..{end}, which is not inside its input")]
    #[non_exhaustive]
    InvalidSegment { segment: u64, start: u64, end: u64 },
    /// A sort was asked for bits that its keys do not have.
    #[error("the bits {start}..{end} are not inside a key of {width} bits")]
    #[non_exhaustive]
    InvalidBits { start: u32, end: u32, width: u32 },
    /// A hash map or a queue cannot be that large.
    #[error("a capacity of {requested} is too large: the limit is {limit}")]
    #[non_exhaustive]
    CapacityTooLarge { requested: usize, limit: usize },
    /// Some keys found no room in a hash map. It has lost none that it had.
    #[error("a hash map with a capacity of {capacity} keys is full: `resize` it")]
    #[non_exhaustive]
    MapFull { capacity: usize },
    /// A kernel indexed past the end of a view.
    #[error("index {index} is out of bounds for a view of {len} elements, {at}")]
    #[non_exhaustive]
    OutOfBounds { index: u64, len: u64, at: Box<KernelFault> },
    /// A kernel panicked. From a GPU, a message that had arguments to format is empty.
    #[error("panic{}{message}, {at}", if .message.is_empty() { "" } else { ": " })]
    #[non_exhaustive]
    Panic { message: String, at: Box<KernelFault> },
    /// The simulator found a race, a deadlock or another fault, or reached one of its limits.
    #[error("{0}")]
    Check(Box<Report>),
    /// A launch on a GPU ran past its [time limit](crate::Launch::time_limit), and the GPU is lost.
    /// `waits` has each line where threads stood in a wait of the library's, the fullest first.
    #[error(
        "`{kernel}` was still running after its time limit of {limit:?}{}\nThreads at a hardware \
         barrier or in a loop of your own are not counted.",
        String::from_iter(.waits.iter().map(|wait| format!("\n    {wait}")))
    )]
    #[non_exhaustive]
    TimedOut { kernel: &'static str, limit: Duration, waits: Vec<Wait> },
    /// A graph is being recorded or captured, and this work cannot be in one. The graph stays valid.
    #[error("{work} cannot be captured in a graph: do it before or after the capture")]
    #[non_exhaustive]
    Captured { work: &'static str },
    /// An earlier fault ruined the GPU's context.
    #[error(
        "the GPU is lost, with its memory, until this process is restarted. The cause: {cause}"
    )]
    #[non_exhaustive]
    DeviceLost { cause: String },
    /// [`Launch::simulate`](crate::Launch::simulate) was called on a GPU, or the reverse.
    #[error("this call needs {needed}")]
    #[non_exhaustive]
    WrongDevice { needed: &'static str },
    /// The simulator was used from inside one of its own launches.
    #[error("the simulator is running a launch, and cannot be used from inside it")]
    Busy,
    /// The PTX has nothing that this GPU can run.
    #[error(
        "there is no PTX for sm_{capability}: enable the `cuda` feature of the crate whose build \
         script embeds it, and compile for a target no newer than the GPU"
    )]
    #[non_exhaustive]
    NoPtx { capability: u32 },
    /// The PTX was not compiled from the crate that defines the kernel.
    #[error(
        "the PTX has no kernel named `{name}`. A GPU runs only the kernels of the crate that \
         `Builder::new` names in build.rs: move `{name}` there, under no `cfg` that the GPU build \
         lacks (or `use` its crate from there), and launch it with that build's `include_ptx!()`"
    )]
    #[non_exhaustive]
    KernelNotFound { name: &'static str },
    /// The PTX has a kernel of this name, but it was compiled from other source, with another layout
    /// of its parameters or shared memory, or with other features of its crate.
    #[error("the PTX of `{kernel}` is of another program than the host's: {difference}")]
    #[non_exhaustive]
    OtherProgram { kernel: &'static str, difference: String },
    /// The CUDA driver refused a call. The cause is in its own words, with its compiler's log if PTX
    /// did not load.
    #[error("could not {action}: {cause}")]
    #[non_exhaustive]
    Driver { action: &'static str, cause: String },
}

/// The same text as `Display`, so that `unwrap` and `?` in a test print a readable report.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Where a kernel faulted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelFault {
    /// The source file.
    pub file: String,
    /// The line in it.
    pub line: u32,
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in the block.
    pub thread: [u32; 3],
    /// From the simulator: its whole report, with the seed that replays the fault.
    pub report: Option<Report>,
}

impl fmt::Display for KernelFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, block, thread, report } = self;
        write!(f, "at {file}:{line} in thread {thread:?} of block {block:?}")?;
        report.iter().try_for_each(|report| write!(f, "\n\n{report}"))
    }
}

/// A line where threads of a launch were waiting when its time limit ended it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wait {
    /// How many threads stood there.
    pub threads: u64,
    /// The line, and one of those threads. The file is empty if the PTX names no line for the wait.
    pub at: KernelFault,
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { threads, at: KernelFault { file, line, block, thread, .. } } = self;
        let place = if file.is_empty() { "no known line".into() } else { format!("{file}:{line}") };
        write!(f, "{threads} waiting at {place}, such as thread {thread:?} of block {block:?}")
    }
}
