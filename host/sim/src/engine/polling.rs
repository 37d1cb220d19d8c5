//! Notices a thread that looks at unchanged memory again and again.

use crate::model::Word;
use crate::program::{Atomic, Op, Operator, Origin, Request, Update};
use crate::{Order, Until};

/// How many different looks a loop can have, and still be answered from the record.
const MOST_LOOKS: usize = 8;

/// A thread's run of atomic operations that found one word unchanged and left it so.
#[derive(Default)]
pub struct Polling {
    word: Option<Word>,
    site: Option<Origin>,
    value: u64,
    repeats: u32,
}

impl Polling {
    #[inline]
    pub fn note(&mut self, word: Word, value: u64, changed: bool, site: Origin) {
        let same = self.word == Some(word) && self.value == value;
        let repeats = if same { self.repeats.saturating_add(1) } else { 0 };
        *self = Polling { word: (!changed).then_some(word), site: Some(site), value, repeats };
    }

    /// The word on which the thread seems to spin, and where.
    pub fn spinning(&self) -> Option<(Word, Origin)> {
        self.word.zip(self.site).filter(|_| self.repeats > 0)
    }

    /// If the thread spins: what must happen to `word` before `action` can show it anything new, and
    /// whether it is sure to be waiting for that.
    #[inline]
    pub fn awaits(&self, word: Word, action: Atomic, site: Origin) -> Option<(Until, bool)> {
        let changes = Until::Differs { mask: u64::MAX, value: self.value };
        let (until, sure) = match action {
            Atomic::Poll(until) => (until, true),
            // Who changes the word has stopped spinning, and others may wait for just that.
            _ if self.word != Some(word) || changes_word(word, action) => return None,
            // It tries again what has just failed, as for a spin lock.
            Atomic::Update(Update::Apply(Operator::Swap, _)) if self.site == Some(site) => {
                (changes, true)
            }
            _ if self.repeats > 0 => (changes, false),
            _ => return None,
        };
        (!until.holds(word.get())).then_some((until, sure))
    }
}

/// Whether `action` is known to change `word`, if it runs now.
#[inline]
fn changes_word(word: Word, action: Atomic) -> bool {
    let old = word.get();
    let stored = match action {
        Atomic::Store(value) => Some(value),
        Atomic::Update(update) | Atomic::Reduce(update) => update.stores(word, old, true, |_| None),
        _ => None,
    };
    stored.is_some_and(|new| word.truncate(new) != old)
}

/// An operation, told apart from every other that the checker would treat differently.
#[derive(PartialEq)]
struct Look {
    call: Origin,
    address: usize,
    ordering: Option<(Order, crate::Scope)>,
    races_allowed: bool,
}

/// The looks at memory that the checker has on record for each thread, since memory last changed
/// and since the thread last released. To make one again would tell it nothing.
#[derive(Default)]
pub struct Looks {
    /// By slot.
    made: Vec<Vec<Look>>,
    /// The step of the change to memory that they follow.
    since: u64,
}

impl Looks {
    /// The reply to `request`, if it is a look that the thread has made since step `since`.
    #[inline]
    pub fn repeat(&self, slot: u32, request: &Request, since: u64) -> Option<u64> {
        if let Op::Sleep { steps: 0 } = request.op {
            return Some(0);
        }
        let (look, reply) = look(request)?;
        (self.since == since && self.made.get(slot as usize)?.contains(&look)).then_some(reply)
    }

    /// Notes that the engine has carried `request` out.
    pub fn note(&mut self, slot: u32, request: &Request, reply: u64, since: u64) {
        if std::mem::replace(&mut self.since, since) != since {
            self.made.clear();
        }
        self.made.resize_with(self.made.len().max(slot as usize + 1), Vec::new);
        let made = &mut self.made[slot as usize];
        match look(request) {
            Some((look, newest)) if newest == reply && made.len() < MOST_LOOKS => made.push(look),
            _ => made.clear(),
        }
    }

    /// Notes that the thread is at a barrier, which releases.
    #[inline]
    pub fn forget(&mut self, slot: u32) {
        self.made.get_mut(slot as usize).map(Vec::clear);
    }
}

/// `request` as a look and the newest value that it can get, if it neither changes nor releases.
#[inline]
fn look(request: &Request) -> Option<(Look, u64)> {
    let (address, ordering, reply) = match request.op {
        Op::Plain { address, write: false, .. } => (address, None, 0),
        Op::Atomic { word, order: order @ (Order::Relaxed | Order::Acquire), scope, action } => {
            match action {
                Atomic::Load | Atomic::Poll(_) => {}
                Atomic::Update(Update::Computed) => return None,
                Atomic::Update(_) if !changes_word(word, action) => {}
                _ => return None,
            }
            (word.address(), Some((order, scope)), word.get())
        }
        _ => return None,
    };
    let Request { call, races_allowed, .. } = *request;
    Some((Look { call, address, ordering, races_allowed }, reply))
}
