//! One thread's registers, frames and local memory.

use super::taint::Taints;
use crate::Fault;
use crate::interpreter::code::{Function, Signature, Slice, Value};
use crate::program::Fatal;
use std::hash::{Hash, Hasher};

#[derive(Clone, Copy, Default, Hash)]
pub struct Frame {
    /// The next step.
    pub step: u32,
    /// The function's first step.
    pub function: u32,
    /// Where its registers start among the thread's, and its variables in local memory.
    pub registers: usize,
    pub local: usize,
    /// What it and its callers would take of a GPU's stack.
    pub depth: usize,
}

/// A call that has not returned.
pub struct Caller<'a> {
    pub frame: Frame,
    /// Where the callee leaves its results, and where the caller takes them.
    results: [&'a [Slice]; 2],
    /// The size of local memory before the call.
    local_bytes: usize,
}

#[derive(Default)]
pub struct Thread<'a> {
    pub block: [u32; 3],
    pub index: [u32; 3],
    pub frame: Frame,
    pub callers: Vec<Caller<'a>>,
    pub registers: Vec<u64>,
    pub local: Vec<u8>,
    pub taints: Taints,
    /// Whether the next step has made its request, and waits for the reply.
    pub asked: bool,
    /// Whether its last request was to sleep.
    pub slept: bool,
    /// How many `allow_race` closures it is in.
    pub races_allowed: u32,
    /// The step, address and result of its last atomic load, unless it has written since.
    pub polled: Option<(u32, usize, u64)>,
    /// The bits that its last `Guess` said to leave alone.
    pub kept_bits: u64,
}

impl<'a> Thread<'a> {
    #[inline]
    pub fn start(
        &mut self,
        entry: &Function,
        block: [u32; 3],
        index: [u32; 3],
    ) -> Result<(), Fatal> {
        self.callers.clear();
        self.registers.clear();
        self.local.clear();
        self.taints.clear();
        (self.block, self.index, self.frame) = (block, index, Frame::default());
        (self.asked, self.slept, self.races_allowed, self.polled) = (false, false, 0, None);
        self.enter(entry)
    }

    /// Gives `function` a frame above all others, and goes to its start.
    #[inline]
    fn enter(&mut self, function: &Function) -> Result<(), Fatal> {
        let local = self.local.len().next_multiple_of(function.frame_align as usize);
        let depth = self.frame.depth + function.stack_bytes;
        let (step, registers) = (function.start, self.registers.len());
        self.frame = Frame { step, function: step, registers, local, depth };
        grow(&mut self.registers, registers + function.registers as usize)?;
        grow(&mut self.local, local + function.frame_bytes as usize)
    }

    pub fn call(&mut self, function: &'a Function, call: &'a Signature) -> Result<(), Fatal> {
        let (frame, results) = (self.frame, [&function.signature.results[..], &call.results]);
        self.callers.push(Caller { frame, results, local_bytes: self.local.len() });
        self.enter(function)?;
        self.pass(frame, &call.arguments, self.frame, &function.signature.arguments);
        Ok(())
    }

    /// Returns whether there was a caller to go back to.
    pub fn leave(&mut self) -> bool {
        let Some(Caller { frame, results: [from, to], local_bytes }) = self.callers.pop() else {
            return false;
        };
        self.pass(self.frame, from, frame, to);
        self.registers.truncate(self.frame.registers);
        self.local.truncate(local_bytes);
        self.taints.truncate(self.registers.len(), local_bytes);
        self.frame = Frame { step: frame.step + 1, ..frame };
        true
    }

    fn pass(&mut self, giver: Frame, from: &[Slice], taker: Frame, to: &[Slice]) {
        for (from, to) in from.iter().zip(to) {
            let (start, to) = (giver.local + from.start as usize, taker.local + to.start as usize);
            self.local.copy_within(start..start + from.len(), to);
            self.taints.copy_local(start..start + from.len(), to);
        }
    }

    /// The index of one of the current frame's registers.
    #[inline]
    pub fn register(&self, value: Value) -> usize {
        self.frame.registers + value.index()
    }

    pub fn fingerprint(&self) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        self.callers.iter().for_each(|caller| caller.frame.hash(&mut hasher));
        (self.frame, &self.registers, &self.local, self.asked).hash(&mut hasher);
        hasher.finish()
    }
}

/// Thousands of threads with large frames can be more than the host has room for.
#[inline]
fn grow<T: Copy + Default>(values: &mut Vec<T>, len: usize) -> Result<(), Fatal> {
    let no_room = |_| Fault::OutOfHostMemory { requested: (len * size_of::<T>()) as u64 };
    values.try_reserve(len - values.len()).map_err(no_room)?;
    values.resize(len, T::default());
    Ok(())
}
