//! Decodes barriers and warp collectives.

use super::Decoder;
use super::instruction::{Instruction, Operand};
use super::memory::operator;
use crate::interpreter::Result;
use crate::interpreter::code::{Action, Async, Value, WarpAction};
use crate::interpreter::compute::outcome::{EQUAL, GREATER, LESS};
use crate::interpreter::compute::{Form, Operation, Type};
use crate::program::{Barrier, ShuffleMode, Vote};
use warpsync_module::ptx::Number;

impl<'a> Decoder<'a, '_> {
    pub(super) fn warp(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        if i.opcode == "activemask" {
            let (_, [to]) = (i.ty()?, i.operands()?);
            let to = self.destination(&to)?;
            self.emit(Action::ActiveMask, to, &[]);
            return Ok(());
        }
        if i.opcode.starts_with("bar") && !i.has("warp") {
            return self.block_barrier(i);
        }
        i.require(&[("sync", ())])?;
        let mask = i.operands.pop().ok_or_else(|| i.refusal("takes a mask"))?;
        let mask = self.source(&mask, Type::U32)?;
        if i.opcode == "bar" {
            self.emit(Action::Warp(WarpAction::Barrier), Value::SINK, &[mask]);
            return Ok(());
        }
        let ty = i.ty()?;
        if i.opcode == "shfl" {
            return self.shuffle(i, mask);
        }
        let action = match i.opcode {
            "vote" => WarpAction::Vote(i.require(&[
                ("ballot", Vote::Each),
                ("all", Vote::All),
                ("any", Vote::Any),
                ("uni", Vote::Uniform),
            ])?),
            "match" => WarpAction::Match {
                bits: ty.bits,
                all: i.require(&[("all", true), ("any", false)])?,
            },
            _ => WarpAction::Reduce(
                operator(i, ty).filter(|_| !ty.is_float()).ok_or_else(|| i.lacked())?,
            ),
        };
        let operand = self.sources(i, ty, 1)?[0];
        let reply = self.result_of(Action::Warp(action), &[mask, operand]);
        match (action, i.operands[0].items()) {
            (WarpAction::Vote(vote), [to]) => self.tally(to, vote, reply),
            (WarpAction::Match { all: true, .. }, [to, rest @ ..]) => {
                let alike = self.verdict(Vote::All, reply);
                self.assign(
                    to,
                    Operation::Select,
                    Form::of(Type::U32),
                    &[reply, Value::ZERO, alike],
                )?;
                rest.iter().try_for_each(|to| self.tally(to, Vote::All, reply))
            }
            (_, [to]) => self.tally(to, Vote::Each, reply),
            _ => Err(i.lacked()),
        }
    }

    /// What `vote` makes of a reply that has the voters above the votes, as masks or as counts.
    fn verdict(&mut self, vote: Vote, reply: Value) -> Value {
        let test = |outcomes| {
            Action::Compute(
                Operation::Compare(outcomes),
                Form::of(Type::U32).giving(Type::PREDICATE),
            )
        };
        match vote {
            Vote::Each => reply,
            Vote::Any => self.result_of(test(LESS | GREATER), &[reply]),
            Vote::All => {
                let voters = self.with(Operation::ShiftRight, Type::U64, reply, 32);
                self.result_of(test(EQUAL), &[reply, voters])
            }
            Vote::Uniform => {
                let either =
                    [self.verdict(Vote::All, reply), self.result_of(test(EQUAL), &[reply])];
                self.computed(Operation::Or, Type::PREDICATE, &either)
            }
        }
    }

    fn tally(&mut self, to: &Operand<'a>, vote: Vote, reply: Value) -> Result<()> {
        let verdict = self.verdict(vote, reply);
        self.assign(to, Operation::Move, Form::of(Type::U32), &[verdict])
    }

    fn shuffle(&mut self, i: &mut Instruction<'a>, mask: Value) -> Result<()> {
        let mode = i.require(&[
            ("idx", ShuffleMode::Index),
            ("up", ShuffleMode::Up),
            ("down", ShuffleMode::Down),
            ("bfly", ShuffleMode::Xor),
        ])?;
        let (from, lane) = (self.sources(i, Type::U32, 3)?, self.lane());
        let source =
            self.computed(Operation::ShuffleSource(mode), Type::U32, &[lane, from[1], from[2]]);
        let [value, rest @ ..] = i.operands[0].items() else { return Err(i.lacked()) };
        let to = self.destination(value)?;
        self.emit(Action::Warp(WarpAction::Shuffle(mode)), to, &[mask, from[0], source]);
        rest.iter().try_for_each(|in_range| {
            let from = [source, self.constant(5)];
            self.assign(in_range, Operation::ShiftRight, Form::of(Type::U32), &from)
        })
    }

    /// A vote among only some of a block's warps is refused.
    fn block_barrier(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let aligned = i.opcode == "bar" || i.has("aligned");
        i.has("cta");
        if i.operands.len() == 2 {
            let (waits, [id, threads]) =
                (i.require(&[("sync", true), ("arrive", false)])?, i.operands()?);
            let from = [self.source(&id, Type::U32)?, self.source(&threads, Type::U32)?];
            self.emit(Action::Async(Async::Named { waits, aligned }), Value::SINK, &from);
            return Ok(());
        }
        let (vote, to, id, predicate) = if i.require(&[("red", true), ("sync", false)])? {
            let vote = i.require(&[("popc", Vote::Each), ("and", Vote::All), ("or", Vote::Any)])?;
            let (_, [to, id, predicate]) = (i.ty()?, i.operands()?);
            (Some(vote), to, id, self.source(&predicate, Type::PREDICATE)?)
        } else {
            let [id] = i.operands()?;
            (None, Operand::Name("_", 0), id, Value::ZERO)
        };
        let Operand::Number(Number::Integer(id @ 0..16)) = id else {
            return Err(i.refusal("needs a barrier from 0 to 15, as a number"));
        };
        let barrier = Barrier::Instruction { id: id as u8, vote, aligned };
        let reply = self.result_of(Action::Barrier(barrier), &[predicate]);
        vote.map_or(Ok(()), |vote| self.tally(&to, vote, reply))
    }
}
