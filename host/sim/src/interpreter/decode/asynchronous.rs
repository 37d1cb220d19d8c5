//! Decodes `cp.async`, `mbarrier`, proxy fences, and the notes that a barrier made of atomics leaves.

use super::Decoder;
use super::instruction::{Instruction, Operand};
use super::memory::drop_hints;
use crate::interpreter::Result;
use crate::interpreter::code::{Access, Action, Async, Space, Strength, Value};
use crate::interpreter::compute::outcome::{GREATER, LESS};
use crate::interpreter::compute::{Form, Operation, Type};
use crate::program::{Memories, SplitEvent, SplitWord};
use crate::{Order, Scope};
use warpsync_module::ptx::Number;

const SHARED: [(&str, Space); 2] = [("shared", Space::Shared), ("shared::cta", Space::Shared)];
const CLUSTER: [(&str, Space); 1] = [("shared::cluster", Space::Cluster)];
const SCOPES: [(&str, Scope); 2] = [("cta", Scope::Block), ("cluster", Scope::Cluster)];

/// A split barrier's address, and how to reach it.
type Word = (Value, Access);

impl<'a> Decoder<'a, '_> {
    pub(super) fn asynchronous(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let opcode = i.opcode;
        match opcode {
            "cp" if i.has("async") => self.copy_async(i),
            "mbarrier" => self.mbarrier(i),
            _ => Err(i.lacked()),
        }
    }

    /// What follows the name of a split barrier's mark: an event, an address and a phase.
    pub(super) fn split_mark(&mut self, mut i: Instruction<'a>) -> Result<()> {
        let event = match i.opcode {
            "armed" => SplitEvent::Armed,
            "arriving" => SplitEvent::Arriving,
            "dropping" => SplitEvent::Dropping,
            "awaiting" => SplitEvent::Awaiting,
            "passed" => SplitEvent::Passed,
            _ => return Err(i.lacked()),
        };
        let [address, phase] = i.operands()?;
        let (word, phase) = (self.word(&mut i, &address)?, self.source(&phase, Type::U32)?);
        self.note(word, event, phase);
        i.finish()
    }

    fn word(&mut self, i: &mut Instruction<'a>, address: &Operand<'a>) -> Result<Word> {
        let space = i.choose(&SHARED).or_else(|| i.choose(&CLUSTER)).unwrap_or(Space::Generic);
        self.access(i, address, space, Type::U64, Strength::Weak)
    }

    fn note(&mut self, (base, access): Word, event: SplitEvent, phase: Value) {
        self.emit(Action::Async(Async::Note(access, event)), Value::SINK, &[base, phase]);
    }

    fn copy_async(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let bulk = i.has("bulk");
        let mut then = |action, from: &[Value]| self.emit(Action::Async(action), Value::SINK, from);
        if i.has("commit_group") {
            then(Async::Commit { bulk }, &[]);
        } else if i.has("wait_all") {
            then(Async::Commit { bulk }, &[]);
            then(Async::Wait { pending: 0, bulk }, &[]);
        } else if i.has("wait_group") {
            let [Operand::Number(Number::Integer(pending))] = i.operands()? else {
                return Err(i.refusal("takes a number"));
            };
            then(Async::Wait { pending: pending as u32, bulk }, &[]);
        } else if bulk {
            return self.begin_bulk_copy(i);
        } else if i.has("mbarrier") && i.has("arrive") {
            let (_, [address]) = (i.ty()?, i.operands()?);
            let word = self.word(i, &address)?;
            self.note(word, SplitEvent::Attached, Value::ZERO);
        } else {
            return self.begin_copy(i);
        }
        Ok(())
    }

    fn begin_copy(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        i.require(&SHARED)?;
        i.require(&[("global", ())])?;
        drop_hints(i);
        let [to, from, Operand::Number(Number::Integer(bytes @ (4 | 8 | 16)))] = i.operands()?
        else {
            return Err(i.refusal("copies 4, 8 or 16 bytes"));
        };
        let from = [self.address(i, &to, Space::Shared)?, self.address(i, &from, Space::Global)?];
        self.emit(Action::Async(Async::Copy(bytes as u8)), Value::SINK, &from);
        Ok(())
    }

    /// An operand in brackets, with its offset added.
    pub(super) fn address(
        &mut self,
        i: &Instruction<'a>,
        operand: &Operand<'a>,
        space: Space,
    ) -> Result<Value> {
        let (base, access) = self.access(i, operand, space, Type::U32, Strength::Weak)?;
        Ok(self.with(Operation::Add, Type::U64, base, i64::from(access.offset) as u64))
    }

    /// Between global memory and the block's own shared memory.
    fn begin_bulk_copy(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        i.choose(&CLUSTER).map_or_else(|| i.require(&SHARED), Ok)?;
        i.require(&[("global", ())])?;
        let (action, [to, from, bytes], spaces, barrier) = if i.has("bulk_group") {
            (Async::StoreBulk, i.operands()?, [Space::Global, Space::Shared], Value::ZERO)
        } else {
            i.require(&[("mbarrier::complete_tx::bytes", ())])?;
            let [to, from, bytes, barrier] = i.operands()?;
            let barrier = self.address(i, &barrier, Space::Shared)?;
            (Async::LoadBulk, [to, from, bytes], [Space::Shared, Space::Global], barrier)
        };
        let halves = [self.source(&bytes, Type::U32)?, barrier];
        let pack = Action::Compute(Operation::Pack, Form::of(Type::U32).giving(Type::U64));
        let third = self.result_of(pack, &halves);
        let from = [self.address(i, &to, spaces[0])?, self.address(i, &from, spaces[1])?, third];
        self.emit(Action::Async(action), Value::SINK, &from);
        Ok(())
    }

    pub(super) fn proxy_fence(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        i.require(&[("async", ())])?;
        let memories = i.choose(&[("global", Memories::Global), ("shared::cta", Memories::Shared)]);
        let fence = Async::ProxyFence(memories.unwrap_or(Memories::Both));
        self.emit(Action::Async(fence), Value::SINK, &[]);
        Ok(())
    }

    fn mbarrier(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        i.ty()?;
        let scope = i.choose(&SCOPES).unwrap_or(Scope::Block);
        if i.has("expect_tx") {
            let (_, [address, bytes]) = (i.has("relaxed"), i.operands()?);
            let ((base, access), bytes) =
                (self.word(i, &address)?, self.source(&bytes, Type::U32)?);
            self.emit(Action::Async(Async::Expect(access)), Value::SINK, &[base, bytes]);
            return Ok(());
        }
        if i.has("init") {
            let [address, count] = i.operands()?;
            let (word, count) = (self.word(i, &address)?, self.source(&count, Type::U32)?);
            let count = self.with(Operation::And, Type::U64, count, (1 << 20) - 1);
            let shifted =
                self.with(Operation::ShiftLeft, Type::U64, count, SplitWord::COUNT_SHIFT.into());
            let state = self.computed(Operation::Subtract, Type::U64, &[count, shifted]);
            let state =
                self.with(Operation::And, Type::U64, state, (1 << SplitWord::PHASE_SHIFT) - 1);
            self.emit(Action::Store(word.1), Value::SINK, &[word.0, state]);
            self.note(word, SplitEvent::Armed, Value::ZERO);
            return Ok(());
        }
        let Some(drops) = i.choose(&[("arrive", false), ("arrive_drop", true)]) else {
            return self.test_wait(i, scope);
        };
        i.has("release");
        let [to, address] = i.operands()?;
        let word @ (base, access) = self.word(i, &address)?;
        self.note(
            word,
            if drops { SplitEvent::Dropping } else { SplitEvent::Arriving },
            Value::ZERO,
        );
        let state = self.result_of(Action::Async(Async::Arrive { access, drops, scope }), &[base]);
        self.assign(&to, Operation::Move, Form::of(Type::U64), &[state])
    }

    /// A load and a comparison, so that a thread which repeats them is parked as in any wait.
    fn test_wait(&mut self, i: &mut Instruction<'a>, scope: Scope) -> Result<()> {
        i.require(&[("test_wait", ()), ("try_wait", ())])?;
        i.has("acquire");
        // A fourth operand limits how long `try_wait` sleeps.
        i.operands.truncate(3);
        let (by_parity, [to, address, token]) = (i.has("parity"), i.operands()?);
        let (word @ (base, access), token) =
            (self.word(i, &address)?, self.source(&token, Type::U64)?);
        let shift = SplitWord::PHASE_SHIFT.into();
        let awaited = match by_parity {
            true => self.with(Operation::And, Type::U64, token, 1),
            false => self.with(Operation::ShiftRight, Type::U64, token, shift),
        };
        let access = Access { strength: Strength::Strong(Order::Acquire, scope), ..access };
        let state = self.result_of(Action::Load(access, None), &[base]);
        let phase = self.with(Operation::ShiftRight, Type::U64, state, shift);
        let seen = if by_parity { self.with(Operation::And, Type::U64, phase, 1) } else { phase };
        let test = Form::of(Type::U64).giving(Type::PREDICATE);
        let differs = Action::Compute(Operation::Compare(LESS | GREATER), test);
        let ended = self.result_of(differs, &[seen, awaited]);
        let awaited =
            if by_parity { self.with(Operation::Subtract, Type::U64, phase, 1) } else { awaited };
        let goes_on = self.with(Operation::Xor, Type::PREDICATE, ended, 1);
        let passed = Action::Async(Async::Note(word.1, SplitEvent::Passed));
        self.emit(passed, Value::SINK, &[base, awaited, goes_on]);
        self.assign(&to, Operation::Move, Form::of(Type::U32), &[ended])
    }
}
