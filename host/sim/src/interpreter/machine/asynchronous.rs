//! Named barriers, split barriers, the cluster's barrier and asynchronous copies.

use super::addresses::Target;
use super::{Running, Stop};
use crate::interpreter::code::{Access, Async, Space, Step, Strength, Value};
use crate::model::Word;
use crate::program::{Atomic, Collective, Copying, Named, Op, Transfer, Update};
use crate::{AddressError, Order};

impl Running<'_, '_> {
    /// The host's address of an access that must be to global or shared memory.
    fn on_host(&mut self, base: Value, access: &Access) -> Result<*mut u8, Stop> {
        let address = self.defined(base, 64)?.wrapping_add_signed(access.offset.into());
        self.resolved(address, access)
    }

    fn resolved(&self, address: u64, access: &Access) -> Result<*mut u8, Stop> {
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

    /// Whole pieces of 16 bytes, between two addresses that each lie in one array or buffer.
    fn bulk_transfer(&mut self, from: [Value; 3], spaces: [Space; 2]) -> Result<Transfer, Stop> {
        let (bytes, mut ends) = (self.defined(from[2], 32)?, [std::ptr::null_mut(); 2]);
        for side in 0..2 {
            let (start, piece) = (self.defined(from[side], 64)?, Access::weak(spaces[side], 16));
            let last = start.wrapping_add(bytes).wrapping_sub(16);
            ends[side] = self.resolved(start, &piece)?;
            if self.resolved(last, &piece)?.addr() + 16 != ends[side].addr() + bytes as usize {
                return Err(self.bad(last, AddressError::Wild));
            }
            let span = self.world.addresses.stage.space.locate(ends[side].addr(), bytes as usize);
            if span.is_none_or(|span| span.bytes.len() != bytes as usize) {
                return Err(self.bad(last, AddressError::Wild));
            }
        }
        Ok(Transfer { to: ends[0], from: ends[1], bytes: bytes as usize })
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
            Async::Arrive { access, drops, scope } => Op::Atomic {
                word: self.barrier_word(first, &access)?,
                order: Order::Release,
                scope,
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
                let transfer = Transfer { to, from, bytes: bytes.into() };
                Op::Copy(Copying::Begin { transfer, bulk: false })
            }
            Async::StoreBulk => {
                let transfer = self.bulk_transfer(step.from, [Space::Global, Space::Shared])?;
                Op::Copy(Copying::Begin { transfer, bulk: true })
            }
            Async::LoadBulk => {
                let transfer = self.bulk_transfer(step.from, [Space::Shared, Space::Global])?;
                let address = self.defined(third, 64)? >> 32;
                let barrier = self.resolved(address, &Access::weak(Space::Shared, 8))?;
                // SAFETY: `resolve` found 8 aligned bytes, in memory that outlives the launch.
                Op::Copy(Copying::Load(transfer, unsafe { Word::new(barrier, 8) }))
            }
            Async::Push => Op::Copy(Copying::Push {
                to: self.on_host(first, &Access::weak(Space::Cluster, 4))?,
                value: self.defined(second, 32)? as u32,
                barrier: self.barrier_word(third, &Access::weak(Space::Cluster, 8))?,
            }),
            Async::Expect(access) => Op::Expect {
                word: self.barrier_word(first, &access)?,
                bytes: self.defined(second, 32)? as u32,
            },
            Async::Commit { bulk } => Op::Copy(Copying::Commit { bulk }),
            Async::Wait { pending, bulk } => Op::Copy(Copying::Wait { pending, bulk }),
            Async::ProxyFence(memories) => Op::Copy(Copying::ProxyFence(memories)),
            Async::Cluster(step) => {
                Op::Warp { mask: u32::MAX, collective: Collective::Cluster(step) }
            }
            Async::Chain(step) => Op::Chain(step),
        }))
    }
}
