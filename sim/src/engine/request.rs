//! What a thread asks of the engine.

use crate::model::Word;
use crate::{Order, Scope, Site, Until};

/// A shuffle's reply when its source took no part.
pub const ABSENT: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct Request {
    pub op: Op,
    /// The line that called the operation.
    pub op_site: Site,
    /// The line that reports show.
    pub site: Site,
}

impl Request {
    /// Whether both come from one call in the source.
    pub fn same_call(&self, other: &Request) -> bool {
        let same = |a: Site, b: Site| std::ptr::eq(a, b) || a == b;
        same(self.op_site, other.op_site) && same(self.site, other.site)
    }
}

#[derive(Clone, Copy)]
pub enum Op {
    Plain { address: usize, bytes: usize, write: bool },
    Atomic { word: Word, order: Order, scope: Scope, action: Atomic },
    Fence { order: Order, scope: Scope },
    Sleep,
    BlockBarrier { predicate: bool },
    Warp { mask: u32, collective: Collective },
    ActiveMask,
    Holding { address: usize, held: bool },
    AbsentLane { source: u32 },
    OutOfBounds { view: usize, index: usize, len: usize },
}

#[derive(Clone, Copy)]
pub enum Atomic {
    Load,
    Store(u64),
    Update(Modify),
    Wait(Until),
}

/// The function of a read-modify-write. It lives on the stack of the thread that asked.
#[derive(Clone, Copy)]
pub struct Modify(*mut dyn FnMut(u64) -> Option<u64>);

impl Atomic {
    /// # Safety
    /// `f` must outlive the request, and be left alone until that is answered.
    pub unsafe fn update(f: &mut dyn FnMut(u64) -> Option<u64>) -> Atomic {
        type Function<'a> = *mut (dyn FnMut(u64) -> Option<u64> + 'a);
        // SAFETY: only the lifetime changes, and the caller answers for that.
        Atomic::Update(Modify(unsafe { std::mem::transmute::<Function<'_>, Function<'static>>(f) }))
    }
}

impl Modify {
    pub fn apply(self, old: u64) -> Option<u64> {
        // SAFETY: the thread that owns the function is inside the call that made this request.
        unsafe { (*self.0)(old) }
    }
}

#[derive(Clone, Copy)]
pub enum Collective {
    Barrier,
    Ballot(bool),
    Match(u64),
    Shuffle { value: u32, source: u32 },
    Reduce(u32, fn(u32, u32) -> u32),
}

impl Collective {
    pub fn name(self) -> &'static str {
        match self {
            Collective::Barrier => "warp barrier",
            Collective::Ballot(_) => "ballot",
            Collective::Match(_) => "match",
            Collective::Shuffle { .. } => "shuffle",
            Collective::Reduce(..) => "warp reduction",
        }
    }

    pub fn same_kind(self, other: Collective) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl Op {
    /// The reply to a thread that is unwinding, and so must act as if it were alone.
    pub fn reply_alone(self, lane: u32) -> u64 {
        match self {
            Op::Atomic { word, action, .. } => {
                let old = word.get();
                match action {
                    Atomic::Load => {}
                    Atomic::Store(value) => word.set(value),
                    Atomic::Update(f) => word.set(f.apply(old).unwrap_or(old)),
                    Atomic::Wait(until) => return until.satisfy(old),
                }
                old
            }
            Op::BlockBarrier { predicate } => 1 << 32 | u64::from(predicate),
            Op::Warp { collective, .. } => match collective {
                Collective::Barrier => 0,
                Collective::Ballot(vote) => u64::from(vote) << lane,
                Collective::Match(_) => 1 << lane,
                Collective::Shuffle { value, .. } | Collective::Reduce(value, _) => value.into(),
            },
            Op::ActiveMask => 1 << lane,
            _ => 0,
        }
    }
}
