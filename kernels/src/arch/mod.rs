//! The three back ends behind one set of names: the simulator, rustc's GPU target, and Rust-CUDA.
//!
//! Nothing outside this module knows which one it runs on, and it imports nothing from outside.

pub(crate) mod fault_record;

#[cfg(target_arch = "nvptx64")]
mod ptx;
#[cfg(target_arch = "nvptx64")]
pub(crate) use ptx::*;

#[cfg(target_arch = "nvptx64")]
mod presence;
#[cfg(target_arch = "nvptx64")]
pub(crate) use presence::Presence;

#[cfg(all(target_arch = "nvptx64", not(nvvm)))]
mod llvm;
#[cfg(all(target_arch = "nvptx64", not(nvvm)))]
pub(crate) use llvm::*;
#[cfg(all(target_arch = "nvptx64", not(nvvm)))]
pub use ptx::fault::report_panic;

#[cfg(nvvm)]
mod nvvm;
#[cfg(nvvm)]
pub(crate) use nvvm::*;

#[cfg(all(feature = "sim", not(target_arch = "nvptx64")))]
mod sim;
#[cfg(all(feature = "sim", not(target_arch = "nvptx64")))]
pub(crate) use sim::*;

#[cfg(not(any(feature = "sim", target_arch = "nvptx64")))]
compile_error!(
    "warpsync-kernels has no back end: enable its `sim` feature, or compile for the GPU with warpsync-build"
);

/// The most NULs that one `print` takes before its last. The driver's `printf` has 32 arguments.
pub(crate) const MOST_NULS: usize = 15;

/// A scope, as a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    Block,
    Cluster,
    Device,
    System,
}

/// An order that PTX can spell. Only a fence can be `SeqCst`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// A read-modify-write that the hardware has for 32- and 64-bit words, or for 16-bit floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Swap,
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    SignedMin,
    SignedMax,
    FloatAdd,
    F16Add,
    Bf16Add,
}

impl Update {
    /// Whether this target has the instruction for a word of this width.
    #[inline(always)]
    pub(crate) fn exists_for(self, bytes: usize) -> bool {
        match self {
            Self::F16Add => true,
            Self::Bf16Add => HAS_BF16_ADD,
            _ => bytes > 2,
        }
    }
}

/// A function of `f32` that the hardware approximates. All but `Tanh` flush subnormals to zero.
#[derive(Clone, Copy)]
pub(crate) enum Approximation {
    Exp2,
    Log2,
    Sin,
    Cos,
    Tanh,
    Sqrt,
    Rsqrt,
    Recip,
}

/// A reduction of 32-bit words that is one warp instruction from sm_80.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Redux {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    SignedMin,
    SignedMax,
}

/// The lane that a shuffle reads. Operands count modulo 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// This lane.
    Lane(u32),
    /// The lane this far below the caller, or the caller if that is below lane 0.
    Up(u32),
    /// The lane this far above the caller, or the caller if that is above lane 31.
    Down(u32),
    /// The caller's lane with these bits flipped.
    Xor(u32),
}

/// A phase of a split barrier.
#[derive(Clone, Copy)]
pub(crate) enum Phase {
    /// The one in which an arrival found this state.
    Found(u64),
    Numbered(u32),
}

/// What the checker is told of a split barrier.
#[derive(Clone, Copy)]
pub(crate) enum SplitEvent {
    /// The word has just got its first value.
    Armed,
    /// The thread is about to arrive, to arrive and drop out, or to wait for a numbered phase.
    Arriving,
    Dropping,
    Awaiting,
    /// It has just seen the phase end.
    Passed,
}

/// A half of the cluster's barrier.
#[derive(Clone, Copy)]
pub(crate) enum ClusterStep {
    Arrive,
    /// The arrival of a block that has nothing left to do.
    ArriveLast,
    Wait,
}

/// The memory that a proxy fence is for. One fence for both would be as slow as one of device scope.
#[derive(Clone, Copy)]
pub(crate) enum Memory {
    Global,
    Shared,
}

/// What a wait waits for. It is data, not a closure, so that the simulator can index its waiters.
#[derive(Clone, Copy)]
pub(crate) enum Until {
    /// `word & mask == value`.
    Equal { mask: u64, value: u64 },
    /// `word & mask != value`.
    Differs { mask: u64, value: u64 },
    /// The low 32 bits, a wrapping counter, are at or past `value`.
    Reaches { value: u32 },
}

impl Until {
    #[inline(always)]
    pub(crate) fn is(value: u64) -> Self {
        Self::Equal { mask: !0, value }
    }

    #[inline(always)]
    pub(crate) fn is_not(value: u64) -> Self {
        Self::Differs { mask: !0, value }
    }

    #[inline(always)]
    pub(crate) fn holds(self, word: u64) -> bool {
        match self {
            Self::Equal { mask, value } => word & mask == value,
            Self::Differs { mask, value } => word & mask != value,
            Self::Reaches { value } => (word as u32).wrapping_sub(value) as i32 >= 0,
        }
    }
}

/// Runs library code, so that reports name the line of the user's call and not one of ours.
///
/// The public function that calls this must be `#[track_caller]`.
#[inline(always)]
#[track_caller]
pub(crate) fn library<R>(f: impl FnOnce() -> R) -> R {
    Site::caller().enter(f)
}
