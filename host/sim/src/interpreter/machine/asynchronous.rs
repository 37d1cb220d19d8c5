//! Named barriers, split barriers and asynchronous copies.

use super::addresses::Target;
use super::{Running, Stop};
use crate::interpreter::code::{Access, Async, Space, Step, Strength, Value};
use crate::model::Word;
use crate::program::{Atomic, Collective, Copying, Named, Op, Transfer, Update};
use crate::{AddressError, Order, Scope};

impl Running<'_, '_> {
    /// The host's address of an access that must be to global or shared memory.
    fn on_host(&mut self, base: Value, access: &Access) -> Result<*mut u8, Stop> {
        let address = self.defined(base, 64)?.wrapping_add_signed(access.offset.into());
        match self.world.addresses.resolve(self.slot, self.thread, access, address) {
            Ok(Target::Host(at)) => Ok(at),
            Ok(_) => Err(self.bad(address, AddressError::WrongSpace)),
            Err(error) => Err(self.bad(address, error)),
        }
    }

    fn barrier_word(&mut self, base: Value, access: &Access) -> Result<Word, Stop> {
        // SAFETY: `resolve` found 8 aligned bytes, in memory that outlives the launch.
        Ok(unsafe { Word::new(self.on_host(base, access)?, 8) })
    }

    #[inline(never)]
    pub(super) fn begin_async(&mut self, step: &Step, action: Async) -> Result<(), Stop> {
        let [first, second, third] = step.from;
        Err(Stop::Ask(match action {
            Async::Named { waits, aligned } => {
                let (id, threads) = (self.defined(first, 32)?, self.defined(second, 32)?);
                let named = Named { id: id as u32, threads: threads as u32, waits, aligned };
                Op::Warp { mask: u32::MAX, collective: Collective::Named(named) }
            }
            Async::Arrive { access, drops } => Op::Atomic {
                word: self.barrier_word(first, &access)?,
                order: Order::Release,
                scope: Scope::Block,
                action: Atomic::Update(Update::Arrive { drops }),
            },
            Async::Note(..) if self.defined(third, 1)? == 1 => return Ok(()),
            Async::Note(access, event) => {
                let word = self.barrier_word(first, &access)?;
                Op::Split { word, event, phase: self.defined(second, 16)? as u16 }
            }
            Async::Copy(bytes) => {
                let (signed, strength) = (false, Strength::Weak);
                let of = |space| Access { space, offset: 0, bytes, align: bytes, signed, strength };
                let to = self.on_host(first, &of(Space::Shared))?;
                let from = self.on_host(second, &of(Space::Global))?;
                Op::Copy(Copying::Begin(Transfer { to, from, bytes: bytes.into() }))
            }
            Async::Commit => Op::Copy(Copying::Commit),
            Async::Wait(pending) => Op::Copy(Copying::Wait { pending }),
        }))
    }
}
