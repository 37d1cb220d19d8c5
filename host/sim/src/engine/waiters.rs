//! Threads parked on a word of memory, indexed by the values that they wait for.
//!
//! A write wakes one waiter, and each waiter that runs wakes the next. So a hand-over among
//! thousands costs what it does among two.

use crate::Until;
use crate::model::Word;
use crate::program::Slot;
use fastrand::Rng;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The waiters on one word whose conditions differ only in their value.
struct Family {
    word: Word,
    /// The condition, with a value of 0.
    shape: Until,
    by_value: BTreeMap<u64, Vec<Slot>>,
}

impl Family {
    /// A value whose waiters the word now satisfies.
    fn satisfied(&self) -> Option<u64> {
        let word = self.word.get();
        let mut values = self.by_value.keys().copied();
        match self.shape {
            Until::Equal { mask, .. } => {
                Some(word & mask).filter(|v| self.by_value.contains_key(v))
            }
            Until::Differs { mask, .. } => values.find(|&value| value != word & mask),
            Until::Reaches { .. } => {
                // The nearest target behind the counter, going round if none is below it.
                let counter = u64::from(word as u32);
                let below = self.by_value.range(..=counter).next_back().map(|(&value, _)| value);
                let nearest = below.or_else(|| values.next_back())?;
                Until::Reaches { value: nearest as u32 }.holds(word).then_some(nearest)
            }
        }
    }
}

#[derive(Default)]
pub struct Waiters {
    /// Keyed by the address divided by 8, so that a write finds the words that it overlaps.
    families: FxHashMap<usize, Vec<Family>>,
    len: usize,
}

impl Waiters {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn park(&mut self, slot: Slot, word: Word, until: Until) {
        let (shape, value) = match until {
            Until::Equal { mask, value } => (Until::Equal { mask, value: 0 }, value),
            Until::Differs { mask, value } => (Until::Differs { mask, value: 0 }, value),
            Until::Reaches { value } => (Until::Reaches { value: 0 }, value.into()),
        };
        let families = self.families.entry(word.address() / 8).or_default();
        let found = families.iter().position(|f| f.word == word && f.shape == shape);
        let index = found.unwrap_or_else(|| {
            families.push(Family { word, shape, by_value: BTreeMap::new() });
            families.len() - 1
        });
        families[index].by_value.entry(value).or_default().push(slot);
        self.len += 1;
    }

    /// Removes one waiter whose condition on the 8 bytes around `address` now holds.
    pub fn wake_one(&mut self, address: usize, rng: &mut Rng) -> Option<Slot> {
        if self.len == 0 {
            return None;
        }
        let families = self.families.get_mut(&(address / 8))?;
        let (index, value) =
            families.iter().enumerate().find_map(|(i, family)| Some((i, family.satisfied()?)))?;
        let by_value = &mut families[index].by_value;
        let slots = by_value.get_mut(&value)?;
        let slot = slots.swap_remove(rng.u32(..slots.len() as u32) as usize);
        if slots.is_empty() {
            by_value.remove(&value);
        }
        if by_value.is_empty() {
            families.swap_remove(index);
        }
        if families.is_empty() {
            self.families.remove(&(address / 8));
        }
        self.len -= 1;
        Some(slot)
    }

    /// The addresses at which a waiter could be woken, in an order that addresses do not decide.
    pub fn wakeable(&self) -> Vec<usize> {
        let families = self.families.values().flatten();
        let mut found: Vec<(Slot, usize)> = families
            .filter_map(|f| Some((f.by_value[&f.satisfied()?][0], f.word.address())))
            .collect();
        found.sort_unstable();
        found.into_iter().map(|(_, address)| address).collect()
    }

    /// Removes every waiter, in an order that addresses decide.
    pub fn drain(&mut self) -> impl Iterator<Item = Slot> {
        self.len = 0;
        let families = self.families.drain().flat_map(|(_, families)| families);
        families.flat_map(|family| family.by_value.into_values().flatten())
    }
}
