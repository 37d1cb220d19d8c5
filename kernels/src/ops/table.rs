//! The slots of a hash map, and the search for a key's. Values here are words, of any number.
//!
//! A slot keeps a key's *hash*, which can be turned back into the key. Buckets of 16 bytes or more
//! are searched in order from the hash's own. All zeroes are an empty table.
//!
//! - *Narrow* pairs, a 4-byte key with up to 4 bytes of value, take one 64-bit word, two to a bucket.
//!   Its low half is 0 if it is empty, 1 if the hash in its high half is erased, and else the hash.
//!   Hashes 0 and 1 go by other numbers, in a bucket of their own after the rest.
//! - Any other pair is a bucket, with one 64-bit word for each 32 bits of hash and value. Each word
//!   has the slot's version above those bits, so a reader can tell a torn slot with no fence. A writer
//!   swaps the first word for its next version, and then stores the others. An odd version is present.
//!
//! A key has at most one slot, since no slot becomes empty again: two inserts of a key meet at its
//! slot, or at the first empty one. If there is none within reach, they take the same lock before
//! they search again and take over an erased slot.

use core::marker::PhantomData;

use warpsync_kernels::atomic::Relaxed;
use warpsync_kernels::items::afresh;
use warpsync_kernels::scope::{Device, Scope};
use warpsync_kernels::{Mutex, View, sleep};

use super::job::rolled;

/// How many slots a search looks at. At half load, a run of as many has a chance of 10^-43.
pub const REACH: u32 = 512;
/// The buckets that share a lock. A table has a whole number of such groups.
pub const GROUP: usize = 16;

const ERASED: u32 = 1;

/// How pairs of some sizes lie in a table.
#[derive(Clone, Copy)]
pub struct Format {
    /// Whether a pair is one word.
    pub is_narrow: bool,
    /// The 32-bit words of a value.
    pub value_words: usize,
    /// Whether those are known only at run time, so that loops over them should stay rolled.
    pub is_untyped: bool,
}

impl Format {
    /// For keys and values of these sizes.
    #[inline(always)]
    pub const fn new(key: usize, value: usize) -> Self {
        Self {
            is_narrow: key == 4 && value <= 4,
            value_words: value.div_ceil(4),
            is_untyped: false,
        }
    }

    /// Calls `f` with the index of each `step`th word of a value.
    #[inline(always)]
    pub fn each_word(self, step: usize, f: impl FnMut(usize)) {
        match self.is_untyped {
            true => rolled(0, self.value_words, step).for_each(f),
            false => (0..self.value_words).step_by(step).for_each(f),
        }
    }

    /// The 64-bit words of a bucket.
    #[inline(always)]
    pub const fn stride(self) -> usize {
        if self.is_narrow { 2 } else { (2 + self.value_words).next_multiple_of(2) }
    }

    /// The slots in a bucket.
    #[inline(always)]
    pub const fn slots(self) -> usize {
        if self.is_narrow { 2 } else { 1 }
    }

    /// The 64-bit words of a table: its buckets, the one for hashes 0 and 1, and the locks.
    pub const fn words(self, groups: usize) -> usize {
        groups * (GROUP * self.stride() + 1) + 2
    }

    /// A key's hash. That of a narrow pair is in the high half.
    #[inline(always)]
    pub fn hash(self, key: u64) -> u64 {
        // The multipliers are those of Wellons's `lowbias32`, and of MurmurHash3.
        if self.is_narrow {
            return u64::from(mix_32(key as u32, [0x7feb_352d, 0x846c_a68b])) << 32;
        }
        mix_64(key, [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53])
    }

    /// The key that has this hash.
    #[inline(always)]
    pub fn key(self, hash: u64) -> u64 {
        if self.is_narrow {
            let [first, second] = [0x4302_1123, 0x1d69_e2a5];
            let half = (hash >> 32) as u32;
            let half = (half ^ half >> 16).wrapping_mul(first);
            let half = (half ^ half >> 15 ^ half >> 30).wrapping_mul(second);
            return (half ^ half >> 16).into();
        }
        mix_64(hash, [0x9cb4_b2f8_1293_37db, 0x4f74_430c_22a5_4005])
    }
}

#[inline(always)]
fn mix_32(bits: u32, [first, second]: [u32; 2]) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(first);
    let bits = (bits ^ bits >> 15).wrapping_mul(second);
    bits ^ bits >> 16
}

#[inline(always)]
fn mix_64(bits: u64, [first, second]: [u64; 2]) -> u64 {
    let bits = (bits ^ bits >> 33).wrapping_mul(first);
    let bits = (bits ^ bits >> 33).wrapping_mul(second);
    bits ^ bits >> 33
}

/// A slot, as it was seen.
#[derive(Clone, Copy)]
pub struct Slot {
    /// The index of its first word, and that word.
    at: usize,
    first: u64,
    /// Whether it had the key that was searched for, not erased.
    pub is_present: bool,
}

/// A table in global or shared memory.
#[derive(Clone, Copy)]
pub struct Table<'a, S = Device> {
    words: View<'a, u64>,
    /// How its pairs lie.
    pub format: Format,
    buckets: u32,
    /// In buckets.
    reach: u32,
    may_have_erased: bool,
    scope: PhantomData<S>,
}

impl<'a, S: Scope + Copy> Table<'a, S> {
    /// The table in [`Format::words`] of memory, whose searches look at `reach` slots.
    #[inline(always)]
    pub fn new(words: View<'a, u64>, format: Format, groups: u32, reach: u32) -> Self {
        let buckets = groups * GROUP as u32;
        let reach = buckets.min(reach / format.slots() as u32);
        Self { words, format, buckets, reach, may_have_erased: true, scope: PhantomData }
    }

    /// The same table, in which no key is ever erased.
    #[inline(always)]
    pub(super) fn never_erased(self) -> Self {
        Self { may_have_erased: false, ..self }
    }

    /// The number of slots, for [`pair`](Self::pair).
    #[inline(always)]
    pub fn slots(self) -> usize {
        let buckets = self.buckets as usize;
        if self.format.is_narrow { 2 * buckets + 2 } else { buckets }
    }

    /// The hash in slot `index`, if it is present. No thread may be changing the table.
    #[inline(always)]
    pub fn pair(self, index: usize) -> Option<(u64, Slot)> {
        let at = if self.format.is_narrow { index } else { index * self.format.stride() };
        let first = self.words.read(at);
        let slot = Slot { at, first, is_present: true };
        if self.format.is_narrow {
            let is_aside = index >= 2 * self.buckets as usize;
            let hash = (first as u32).wrapping_sub(if is_aside { 2 } else { 0 });
            return (first as u32 > ERASED).then_some((u64::from(hash) << 32, slot));
        }
        (version(first) & 1 != 0).then(|| (self.words.read(at + 1) << 32 | first & LOW, slot))
    }

    /// A word of the value in a slot. No thread may be changing the table.
    #[inline(always)]
    pub fn value_word(self, slot: Slot, word: usize) -> u32 {
        (if self.format.is_narrow { slot.first >> 32 } else { self.words.read(slot.at + 2 + word) })
            as u32
    }

    #[inline(always)]
    fn home(self, hash: u64) -> u32 {
        (((hash >> 32) * u64::from(self.buckets)) >> 32) as u32
    }

    /// The key's own slot, or else the first empty one, unless an erased one that `will_do` comes first.
    #[inline(always)]
    pub fn search(self, hash: u64, will_do: bool) -> Option<Slot> {
        let (mut bucket, mut left) = (self.home(hash), self.reach);
        if self.format.is_narrow && (hash >> 32) as u32 <= ERASED {
            (bucket, left) = (self.buckets, 1);
        }
        loop {
            let at = bucket as usize * self.format.stride();
            let [first, second] = self.words.load_pair::<S>(at);
            if self.format.is_narrow {
                let tag = tag(hash);
                let is_open = |word: u64| {
                    let is_erased = self.may_have_erased & (word as u32 == ERASED);
                    (word as u32 == tag)
                        | (word as u32 == 0)
                        | is_erased & (will_do | (version(word) == tag))
                };
                if is_open(first) | is_open(second) {
                    let (at, first) = if is_open(first) { (at, first) } else { (at + 1, second) };
                    return Some(Slot { at, first, is_present: first as u32 == tag });
                }
            } else {
                let (is_empty, is_present) = (first == 0, version(first) & 1 != 0);
                if !is_empty && version(first) != version(second) {
                    sleep(TORN_NANOS);
                    continue;
                }
                if is_empty | (second << 32 | first & LOW == hash) | will_do & !is_present {
                    return Some(Slot { at, first, is_present });
                }
            }
            (bucket, left) = (if bucket + 1 == self.buckets { 0 } else { bucket + 1 }, left - 1);
            if left == 0 {
                return None;
            }
        }
    }

    /// Gives `sink` each word of the slot's value, and says whether they were all of that moment.
    #[inline(always)]
    pub fn read(self, slot: Slot, mut sink: impl FnMut(usize, u32)) -> bool {
        if self.format.is_narrow {
            (0..self.format.value_words.min(1)).for_each(|_| sink(0, (slot.first >> 32) as u32));
            return true;
        }
        if slot.first == 0 {
            return true;
        }
        let mut is_whole = true;
        self.format.each_word(2, |index| {
            let words = self.words.load_pair::<S>(slot.at + 2 + index);
            for half in (0..2).filter(|half| index + half < self.format.value_words) {
                is_whole &= version(words[half]) == version(slot.first);
                sink(index + half, words[half] as u32);
            }
        });
        is_whole
    }

    /// Puts the pair in the slot, or an erased key if there is no `value`, unless the slot has changed.
    /// The caller has [`read`](Self::read) it whole, so its last writer is done with it.
    ///
    /// The error is the slot as it now is, if it is known to have the key.
    #[inline(always)]
    pub fn write(
        self,
        slot: Slot,
        hash: u64,
        value: Option<impl Fn(usize) -> u32>,
    ) -> Result<(), Option<Slot>> {
        let word = |index: usize| self.words.atomic_in::<S>(slot.at + index);
        let bits = |index: usize| match &value {
            Some(value) if index < self.format.value_words => value(index).into(),
            _ => 0_u64,
        };
        if self.format.is_narrow {
            let tag = tag(hash);
            let new = if value.is_some() {
                bits(0) << 32 | u64::from(tag)
            } else {
                u64::from(tag) << 32 | 1
            };
            let now = |first: u64| {
                (first as u32 == tag).then_some(Slot { first, is_present: true, ..slot })
            };
            return word(0).compare_exchange(slot.first, new, Relaxed).map(drop).map_err(now);
        }
        let next = (version(slot.first) | 1).wrapping_add(1).max(2) | u32::from(value.is_some());
        let next = u64::from(next) << 32;
        word(0).compare_exchange(slot.first, next | hash & LOW, Relaxed).map_err(|_| None)?;
        word(1).store(next | hash >> 32, Relaxed);
        self.format.each_word(1, |at| word(2 + at).store(next | bits(at), Relaxed));
        Ok(())
    }

    /// Gives `attempt` the key's slot until it succeeds. It is false if the key is not present.
    #[inline(always)]
    pub fn if_present(self, hash: u64, mut attempt: impl FnMut(Slot) -> bool) -> bool {
        loop {
            let Some(slot) = self.search(hash, false).filter(|slot| slot.is_present) else {
                return false;
            };
            if attempt(slot) {
                return true;
            }
        }
    }

    /// Gives `attempt` a slot that is the key's, or may become so, until it succeeds. It is false if
    /// the table is full.
    #[inline(always)]
    pub fn with_room(self, hash: u64, mut attempt: impl FnMut(Slot) -> bool) -> bool {
        let (mut ticket, mut is_crowded) = (None, false);
        let has_room = loop {
            match self.search(hash, is_crowded) {
                None if is_crowded || !self.may_have_erased => break false,
                None => is_crowded = true,
                Some(_) if is_crowded && ticket.is_none() => {
                    (ticket, is_crowded) = (Some(self.lock(hash).lock_ticket()), false);
                }
                Some(slot) if attempt(slot) => break true,
                Some(_) => {}
            }
        };
        if let Some(ticket) = ticket {
            // SAFETY: this thread took that lock above. A guard would cost every call registers.
            unsafe { self.lock(hash).unlock_ticket(ticket) };
        }
        has_room
    }

    #[inline(always)]
    fn lock(self, hash: u64) -> &'a Mutex<(), S> {
        let first = self.buckets as usize * self.format.stride() + 2;
        let word = self.words.atomic(first + self.home(hash) as usize / GROUP);
        // SAFETY: the word is in the view, started as zero, and serves only as this lock.
        unsafe { Mutex::from_ptr(word.as_ptr()) }
    }

    /// The same table, of which nothing is worked out before this call.
    #[inline(always)]
    pub(super) fn afresh(self) -> Self {
        Self { buckets: afresh(self.buckets), reach: afresh(self.reach), ..self }
    }

    /// What tells this table from others.
    #[inline(always)]
    pub(super) fn address(self) -> u64 {
        self.words.as_ptr().addr() as u64
    }
}

const LOW: u64 = u32::MAX as u64;
/// The sleep after seeing a slot whose writer is still at work.
const TORN_NANOS: u32 = 32;

#[inline(always)]
fn version(word: u64) -> u32 {
    (word >> 32) as u32
}

/// What a narrow slot holds for this hash.
#[inline(always)]
fn tag(hash: u64) -> u32 {
    let half = (hash >> 32) as u32;
    if half <= ERASED { half + 2 } else { half }
}
