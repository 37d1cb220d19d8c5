//! Follows the bits that a GPU leaves undefined, from where a thread gets them to where it uses one.
//!
//! To get such a value is no fault: compiled code shuffles from lanes that are not there, and loads
//! ahead of the test that says whether it needs to. It then selects or masks the value away.

use crate::interpreter::compute::{Form, Operation};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    AbsentLane(u32),
    /// A load by this step, from this host address.
    Unwritten {
        step: u32,
        address: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Taint {
    pub bits: u64,
    pub cause: Cause,
}

/// A thread's undefined bits. Nearly all threads have none, and then pay for one test a step.
#[derive(Default)]
pub struct Taints {
    registers: Vec<Option<Taint>>,
    /// By byte of local memory.
    local: FxHashMap<usize, Taint>,
    /// How many registers have one.
    count: usize,
}

impl Taints {
    #[inline]
    pub fn in_registers(&self) -> bool {
        self.count > 0
    }

    #[inline]
    pub fn clear(&mut self) {
        self.truncate(0, 0);
    }

    #[inline]
    pub fn truncate(&mut self, registers: usize, local: usize) {
        if self.registers.len() > registers {
            self.count -= self.registers.drain(registers..).flatten().count();
        }
        if !self.local.is_empty() {
            self.local.retain(|&byte, _| byte < local);
        }
    }

    pub fn get(&self, register: usize) -> Option<Taint> {
        self.registers.get(register).copied().flatten()
    }

    #[inline]
    pub fn set(&mut self, register: usize, taint: Option<Taint>) {
        let taint = taint.filter(|taint| taint.bits != 0);
        if taint.is_some() || self.get(register).is_some() {
            self.registers.resize(self.registers.len().max(register + 1), None);
            let old = std::mem::replace(&mut self.registers[register], taint);
            self.count = self.count + usize::from(taint.is_some()) - usize::from(old.is_some());
        }
    }

    #[inline]
    pub fn load_local(&self, bytes: Range<usize>) -> Option<Taint> {
        if self.local.is_empty() {
            return None;
        }
        let found = bytes.enumerate().filter_map(|(place, byte)| {
            self.local.get(&byte).map(|taint| Taint { bits: taint.bits << (8 * place), ..*taint })
        });
        found.reduce(|all, next| Taint { bits: all.bits | next.bits, ..all })
    }

    #[inline]
    pub fn store_local(&mut self, bytes: Range<usize>, taint: Option<Taint>) {
        if taint.is_none() && self.local.is_empty() {
            return;
        }
        for (place, byte) in bytes.enumerate() {
            match taint.map(|taint| Taint { bits: taint.bits >> (8 * place) & 0xff, ..taint }) {
                Some(taint) if taint.bits != 0 => self.local.insert(byte, taint),
                _ => self.local.remove(&byte),
            };
        }
    }

    pub fn copy_local(&mut self, from: Range<usize>, to: usize) {
        if !self.local.is_empty() {
            for (from, to) in from.zip(to..) {
                self.store_local(to..to + 1, self.load_local(from..from + 1));
            }
        }
    }
}

/// The bits of a result that change with the undefined bits of its operands.
///
/// It tries the operation on a few fillings, which needs no rule for each. Among them are the
/// extremes, and the other operand's bits, so that a comparison shows both of its outcomes.
pub fn spread(
    operation: Operation,
    form: &Form,
    operands: [u64; 3],
    taints: [Option<Taint>; 3],
) -> Option<Taint> {
    const ODD: u64 = 0x5555_5555_5555_5555;
    let cause = taints.iter().flatten().next()?.cause;
    let [a, b, _] = operands;
    let sign = 1 << (form.ty.bits - 1);
    let fillings = [
        [0, !0, 0],
        [!0, 0, !0],
        [!0; 3],
        [ODD, !ODD, 1],
        [!ODD, 1, ODD],
        [b, a, 0],
        [sign, !sign, 0],
        [!sign, sign, 0],
    ];
    let results = [operands].into_iter().chain(fillings.map(|filling| {
        std::array::from_fn(|index| {
            let undefined = taints[index].map_or(0, |taint| taint.bits);
            operands[index] & !undefined | filling[index] & undefined
        })
    }));
    let results = results.map(|operands| operation.apply(form, operands));
    let (ones, zeros) =
        results.fold((0, 0), |(ones, zeros), result| (ones | result, zeros | !result));
    let bits = ones & zeros;
    Some(Taint { bits, cause })
}
