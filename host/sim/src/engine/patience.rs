//! Notices a thread that comes back to one word again and again, and does nothing in between.
//!
//! Unlike `polling`, it follows a word that changes, and a loop that looks at several.

use crate::Until;
use crate::model::Word;
use crate::program::Atomic;

/// After this many looks in vain, a thread joins the word's crowd.
const VAIN_LOOKS: u8 = 4;
/// The most loads of other words in one turn of a loop.
const OTHER_LOADS: u8 = 16;

pub enum Advice {
    /// There is something that it has not seen, which no later change need wake it for.
    Look,
    JoinCrowd,
}

#[derive(Default)]
pub struct Patience {
    /// The first word that it loaded since it last wrote, or 0, and what it saw there last.
    address: usize,
    value: u64,
    vain_looks: u8,
    /// Since that look: how many other words it has loaded, and whether any value was stale.
    others: u8,
    stale: bool,
    /// The step of its last read-modify-write, which in a queue drew its ticket, and the ticket.
    pub place: u64,
    pub ticket: u32,
}

impl Patience {
    #[inline]
    pub fn wrote(&mut self) {
        (self.address, self.vain_looks) = (0, 0);
    }

    /// Notes an atomic operation that was carried out at `step`.
    #[inline]
    pub fn note(&mut self, word: Word, action: Atomic, reply: u64, step: u64) {
        match action {
            Atomic::Store(_) | Atomic::Reduce(_) => self.wrote(),
            Atomic::Update(_) => {
                *self = Patience { place: step, ticket: reply as u32, ..Patience::default() };
            }
            _ if word.address() == self.address => {
                let is_vain = self.others > 0 || reply != self.value;
                self.vain_looks = self.vain_looks.saturating_add(is_vain.into());
                (self.value, self.others, self.stale) = (reply, 0, false);
            }
            _ if self.address == 0 || self.others == OTHER_LOADS => {
                (self.address, self.value) = (word.address(), reply);
                (self.vain_looks, self.others, self.stale) = (0, 0, false);
            }
            _ => (self.others, self.stale) = (self.others + 1, self.stale || reply != word.get()),
        }
    }

    /// What to do before `action`, if it is one more look for no value that is known.
    #[inline]
    pub fn advice(&self, word: Word, action: Atomic) -> Option<Advice> {
        use {Atomic::*, Until::Differs};
        if word.address() != self.address
            || !matches!(action, Load | Poll(Differs { .. }) | Wait(Differs { .. }))
        {
            return None;
        }
        if self.stale || word.get() != self.value {
            return Some(Advice::Look);
        }
        (self.vain_looks >= VAIN_LOOKS).then_some(Advice::JoinCrowd)
    }
}
