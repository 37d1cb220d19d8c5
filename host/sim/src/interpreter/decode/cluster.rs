//! Decodes what reaches another block of the cluster, or another launch of the stream.

use super::Decoder;
use super::instruction::Instruction;
use crate::interpreter::Result;
use crate::interpreter::code::{Action, Async, Space, Value, window};
use crate::interpreter::compute::{Form, Operation, Type};
use crate::program::{Chain, ClusterStep};

impl<'a> Decoder<'a, '_> {
    /// The aligned and the relaxed forms are refused.
    pub(super) fn cluster_barrier(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let (step, order) = match i.require(&[("arrive", true), ("wait", false)])? {
            true if std::mem::take(&mut self.arrives_last) => (ClusterStep::ArriveLast, "release"),
            true => (ClusterStep::Arrive, "release"),
            false => (ClusterStep::Wait, "acquire"),
        };
        i.has(order);
        self.emit(Action::Async(Async::Cluster(step)), Value::SINK, &[]);
        Ok(())
    }

    /// `mapa`.
    pub(super) fn map_address(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let (ty, [to, address, rank]) = (i.ty()?, i.operands()?);
        let start = if i.has("shared::cluster") { 0 } else { window::CLUSTER };
        let (address, rank) = (self.source(&address, ty)?, self.source(&rank, Type::U32)?);
        let inside = self.with(Operation::And, ty, address, (1 << window::PEER_SHIFT) - 1);
        // Any rank past the largest cluster stays past it.
        let rank = self.with(Operation::Min, Type::U32, rank, 14);
        let peer = self.with(Operation::Add, Type::U32, rank, 1);
        let peer = self.with(Operation::And, Type::U64, peer, 15);
        let peer = self.with(Operation::ShiftLeft, Type::U64, peer, window::PEER_SHIFT.into());
        let from = [inside, self.with(Operation::Add, Type::U64, peer, start)];
        self.assign(&to, Operation::Add, Form::of(ty), &from)
    }

    /// `st.async`, of one word.
    pub(super) fn push(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        i.has("weak");
        i.require(&[("shared::cluster", ())])?;
        i.require(&[("mbarrier::complete_tx::bytes", ())])?;
        i.require(&[("b32", ()), ("u32", ())])?;
        let [to, value, barrier] = i.operands()?;
        let from = [
            self.address(i, &to, Space::Cluster)?,
            self.source(&value, Type::U32)?,
            self.address(i, &barrier, Space::Cluster)?,
        ];
        self.emit(Action::Async(Async::Push), Value::SINK, &from);
        Ok(())
    }

    /// `griddepcontrol`.
    pub(super) fn chain(&mut self, i: &mut Instruction<'a>) -> Result<()> {
        let step = i.require(&[
            ("wait", Chain::WaitForPrevious),
            ("launch_dependents", Chain::LetNextStart),
        ])?;
        self.emit(Action::Async(Async::Chain(step)), Value::SINK, &[]);
        Ok(())
    }
}
