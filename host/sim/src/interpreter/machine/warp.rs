//! Warp collectives.

use super::taint::{Cause, Taint};
use super::{Running, Stop};
use crate::interpreter::code::{Step, WarpAction};
use crate::program::{ABSENT, Collective, Op};

/// How many causes of shuffled, undefined values are told apart. Later ones go by the last.
const MOST_CAUSES: usize = 256;
/// What a shuffle from an absent lane gives, as on the source simulator.
const GARBAGE: u64 = 0xDEAD_BEEF;

impl Running<'_, '_> {
    pub(super) fn begin_in_warp(&mut self, step: &Step, action: WarpAction) -> Result<(), Stop> {
        let [mask, operand, source] = step.from;
        let mask = self.defined(mask, 32)? as u32;
        let collective = match action {
            WarpAction::Barrier => Collective::Barrier,
            WarpAction::Vote(vote) => Collective::Vote(vote, self.defined(operand, 1)? == 1),
            WarpAction::Match { bits, all } => {
                Collective::Match { key: self.defined(operand, bits)?, bits, all }
            }
            WarpAction::Reduce(operator) => {
                Collective::Reduce(self.defined(operand, 32)? as u32, operator)
            }
            WarpAction::Shuffle(mode) => {
                let source = self.defined(source, 5)? as u32;
                // To pass an undefined value on is no use of it. Its cause goes along, above it.
                let taint = self.taint(operand).filter(|taint| taint.bits as u32 != 0);
                let cause = taint.map_or(0, |taint| self.number_of(taint.cause) + 1);
                Collective::Shuffle {
                    mode,
                    value: cause << 32 | self.get(operand) & 0xffff_ffff,
                    source,
                }
            }
        };
        // A lane that meets only itself needs no engine. Compiled waits do that at every look.
        let (lane, own) = (self.slot % 32, u64::from(mask));
        let reply = match collective {
            _ if mask != 1 << lane => None,
            Collective::Vote(_, vote) => Some(own << 32 | if vote { own } else { 0 }),
            Collective::Shuffle { value, source, .. } if source == lane => Some(value),
            _ => None,
        };
        let reply = reply.ok_or(Stop::Ask(Op::Warp { mask, collective }))?;
        self.finish_in_warp(step, action, reply);
        Ok(())
    }

    fn number_of(&mut self, cause: Cause) -> u64 {
        let causes = &mut self.world.shuffled;
        let known = causes.iter().position(|&known| known == cause);
        if known.is_none() && causes.len() < MOST_CAUSES {
            causes.push(cause);
        }
        known.unwrap_or(causes.len() - 1) as u64
    }

    pub(super) fn finish_in_warp(&mut self, step: &Step, action: WarpAction, reply: u64) {
        let (value, cause) = match (action, reply >> 32) {
            (WarpAction::Shuffle(_), _) if reply == ABSENT => {
                (GARBAGE, Some(Cause::AbsentLane(self.get(step.from[2]) as u32 % 32)))
            }
            (WarpAction::Shuffle(_), number @ 1..) => {
                (reply & 0xffff_ffff, Some(self.world.shuffled[number as usize - 1]))
            }
            _ => (reply, None),
        };
        self.set(step.to, value, cause.map(|cause| Taint { bits: 0xffff_ffff, cause }));
    }
}
