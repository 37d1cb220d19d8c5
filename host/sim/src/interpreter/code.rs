//! Decoded PTX: steps with one result, three operands and no guard.

use super::compute::{Form, Operation};
use crate::program::{
    Barrier, Chain, ClusterStep, Memories, Operator, ShuffleMode, SplitEvent, Vote,
};
use crate::{Order, Scope};

/// A register of the current frame, or a constant of the kernel.
///
/// A register has 64 bits, whatever PTX declared. Each step ignores those beyond its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    const CONSTANT: u32 = 1 << 31;
    /// The first constant.
    pub const ZERO: Value = Value(Self::CONSTANT);
    /// The first register, which takes the results that nobody wants.
    pub const SINK: Value = Value(0);

    pub fn register(index: u32) -> Value {
        Value(index)
    }

    pub fn constant(index: usize) -> Value {
        Value(index as u32 | Self::CONSTANT)
    }

    #[inline]
    pub fn is_register(self) -> bool {
        self.0 & Self::CONSTANT == 0
    }

    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    pub action: Action,
    pub to: Value,
    pub from: [Value; 3],
}

impl Step {
    /// The steps that it can jump to, and whether it can go on to the next.
    pub fn successors<'a>(&'a self, tables: &'a [Vec<u32>]) -> (&'a [u32], bool) {
        match &self.action {
            Action::Branch { when, target } => {
                (std::slice::from_ref(target), *when || self.from[0] != Value::ZERO)
            }
            Action::Switch(table) => (&tables[*table as usize], false),
            Action::Return | Action::Exit | Action::Trap => (&[], false),
            _ => (&[], true),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Action {
    Compute(Operation, Form),
    Special(Special),
    /// The local address of this offset in the frame.
    InFrame(u32),
    /// From the address `from[0]`. A watched word is compared with `from[1]`.
    Load(Access, Option<Watch>),
    /// `from[1]` to the address `from[0]`.
    Store(Access),
    /// At the address `from[0]`, with the operand `from[1]`. With no operator it is a
    /// compare-and-swap of `from[1]` for `from[2]`.
    Atomic {
        access: Access,
        operator: Option<Operator>,
        returns: bool,
        width: Width,
    },
    /// The load that gives a [`Width::Guessed`] loop its first value. The bits of `from[1]` are those
    /// that the loop leaves alone.
    Guess(Access),
    Fence(Order, Scope),
    Sleep,
    /// With the predicate `from[0]`. The result is the engine's reply.
    Barrier(Barrier),
    /// Under the mask `from[0]`, with the operand `from[1]`. The result is the engine's reply.
    Warp(WarpAction),
    ActiveMask,
    Async(Async),
    /// Enters or leaves code that may race.
    AllowRaces(bool),
    /// To this step, if the predicate `from[0]` is `when`.
    Branch {
        when: bool,
        target: u32,
    },
    /// To the `from[0]`th step in this one of the kernel's tables.
    Switch(u32),
    /// The function at the address `from[0]`, as this one of the kernel's calls says.
    Call(u32),
    /// `vprintf`, of the format `from[0]` and the arguments `from[1]`.
    Print,
    Return,
    Exit,
    Trap,
}

/// Which bytes of its word an atomic operation is about. PTX has none on one or two bytes that LLVM
/// uses, so it widens those of `core` to the word around them.
#[derive(Clone, Copy, PartialEq)]
pub enum Width {
    Whole,
    /// A compare-and-swap of the bytes that the thread's last [`Action::Guess`] named.
    Guessed,
    /// A bitwise operation of `core`, on the byte or two at the address `from[2]`.
    Rounded,
    /// A bitwise operation of `core`, which may be on any part of the word.
    Unknown,
}

#[derive(Clone, Copy)]
pub enum Async {
    /// At the barrier `from[0]`, of `from[1]` threads.
    Named {
        waits: bool,
        aligned: bool,
    },
    /// At the `mbarrier` at `from[0]`. The result is the state that it found.
    Arrive {
        access: Access,
        drops: bool,
        scope: Scope,
    },
    /// About the split barrier at `from[0]` and the phase `from[1]`, unless `from[2]` is true.
    Note(Access, SplitEvent),
    /// This many bytes to the shared address `from[0]`, from the global one `from[1]`.
    Copy(u8),
    /// `from[2]` bytes to the global address `from[0]`, from the shared one `from[1]`.
    StoreBulk,
    /// To the shared address `from[0]`, from the global one `from[1]`. `from[2]` has the number of
    /// bytes, below the shared address of the barrier that counts them.
    LoadBulk,
    /// `from[1]` to the address `from[0]` in the cluster, for the barrier at `from[2]` there.
    Push,
    /// `from[1]` bytes, at the barrier `from[0]`.
    Expect(Access),
    Commit {
        bulk: bool,
    },
    Wait {
        pending: u32,
        bulk: bool,
    },
    ProxyFence(Memories),
    Cluster(ClusterStep),
    Chain(Chain),
}

#[derive(Clone, Copy)]
pub enum WarpAction {
    Barrier,
    Vote(Vote),
    Match {
        bits: u8,
        all: bool,
    },
    /// From the lane `from[2]`.
    Shuffle(ShuffleMode),
    Reduce(Operator),
}

#[derive(Clone, Copy)]
pub enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Lane,
    Warp,
    DynamicShared,
    ClusterRank,
    ClusterSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Shared,
    /// The shared memory of any block of the cluster.
    Cluster,
    Local,
    /// The kernel's parameters.
    Parameter,
    /// A local address, less the start of the current frame.
    Frame,
}

/// The top byte of a generic address says what it points to. With 0 it is the host's own address.
pub mod window {
    pub const MASK: u64 = 0xff << 56;
    pub const SHARED: u64 = 1 << 56;
    pub const LOCAL: u64 = 2 << 56;
    pub const PARAMETER: u64 = 3 << 56;
    /// The module's variables, which are global memory too.
    pub const VARIABLES: u64 = 4 << 56;
    pub const FUNCTIONS: u64 = 5 << 56;
    pub const CLUSTER: u64 = 6 << 56;
    /// From this bit, an address in the cluster has its block's rank plus one, or 0 for the caller's.
    pub const PEER_SHIFT: u32 = 28;
    /// Shared array `n` starts at `(n + 1) << SHARED_SHIFT`, so that no overrun reaches the next.
    pub const SHARED_SHIFT: u32 = 20;
    /// The lowest local address, and the lowest of the parameters: neither is null.
    pub const FIRST: u64 = 1 << 16;
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub offset: i32,
    pub bytes: u8,
    /// More than `bytes` for the first element of a vector.
    pub align: u8,
    pub signed: bool,
    pub strength: Strength,
}

impl Access {
    /// A plain access to one unsigned number.
    pub const fn weak(space: Space, bytes: u8) -> Self {
        Self { space, offset: 0, bytes, align: bytes, signed: false, strength: Strength::Weak }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strength {
    Weak,
    /// A weak load that sees no write of the launch: `ld.global.nc` and `ldu`.
    ReadOnly,
    /// Relaxed at system scope, where that means anything.
    Volatile,
    Strong(Order, Scope),
}

/// How the code after an atomic load tests the word: what a thread that repeats it waits for.
#[derive(Clone, Copy)]
pub enum Watch {
    /// For equality, of this many bits from this one up.
    Equal { bits: u8, shift: u8 },
    /// Against a count in the low 32 bits.
    Reaches,
}

/// Bytes of a frame.
pub type Slice = std::ops::Range<u32>;

/// The variables that carry a call's arguments and results, in the caller's frame or the callee's.
#[derive(Clone, Default)]
pub struct Signature {
    pub arguments: Vec<Slice>,
    pub results: Vec<Slice>,
}

impl Signature {
    pub fn matches(&self, other: &Signature) -> bool {
        let alike =
            |a: &[Slice], b: &[Slice]| a.iter().map(Slice::len).eq(b.iter().map(Slice::len));
        alike(&self.arguments, &other.arguments) && alike(&self.results, &other.results)
    }
}

#[derive(Clone, Default)]
pub struct Function {
    /// Its first step, and the one after its last.
    pub start: u32,
    pub end: u32,
    pub registers: u32,
    pub frame_bytes: u32,
    pub frame_align: u32,
    /// The part of the frame that is `.local`. The rest carries arguments and results.
    pub local_bytes: u32,
    /// No less than a call of it takes of a GPU's stack.
    pub stack_bytes: usize,
    pub signature: Signature,
}
