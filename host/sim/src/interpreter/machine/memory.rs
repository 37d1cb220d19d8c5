//! Loads, stores and atomic operations.

use super::addresses::Target;
use super::taint::{Cause, Taint};
use super::{Running, Stop};
use crate::interpreter::code::{Access, Action, Step, Strength, Watch};
use crate::model::Word;
use crate::program::{Atomic, Op, Update};
use crate::{AddressError, Fault, Order, Scope, Until};

impl Access {
    fn ordering(&self) -> Option<(Order, Scope)> {
        match self.strength {
            Strength::Weak | Strength::ReadOnly => None,
            Strength::Volatile => Some((Order::Relaxed, Scope::System)),
            Strength::Strong(order, scope) => Some((order, scope)),
        }
    }

    #[inline]
    fn extend(&self, value: u64) -> u64 {
        let spare = 64 - 8 * self.bytes;
        if self.signed { ((value << spare) as i64 >> spare) as u64 } else { value }
    }
}

#[inline]
fn number(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => u64::from_le_bytes(bytes.try_into().expect("an access has 1, 2, 4 or 8 bytes")),
    }
}

fn access_of(step: &Step) -> &Access {
    match &step.action {
        Action::Load(access, _) | Action::Store(access) | Action::Atomic { access, .. } => access,
        _ => unreachable!("not an access"),
    }
}

impl Running<'_, '_> {
    #[inline]
    fn target(&mut self, step: &Step) -> Result<(u64, Target), Stop> {
        let access = access_of(step);
        let address = self.defined(step.from[0], 64)?.wrapping_add_signed(access.offset.into());
        let target = self.world.addresses.resolve(self.slot, self.thread, access, address);
        target.map(|target| (address, target)).map_err(|error| self.bad(address, error))
    }

    /// Makes an access that no other thread can see, and asks the engine for any other.
    pub(super) fn begin_access(&mut self, step: &Step) -> Result<(), Stop> {
        let (access, (address, target)) = (access_of(step), self.target(step)?);
        let (loads, strong) = (
            matches!(step.action, Action::Load(..)),
            matches!(access.strength, Strength::Strong(..)),
        );
        match target {
            Target::Host(at) => {
                self.keep_read_only(at, address, access, !loads)?;
                return Err(Stop::Ask(self.request(step, at)?));
            }
            Target::Local(_) if strong => {
                return Err(Stop::Fault(Box::new(Fault::LocalAtomic { by: self.here() })));
            }
            Target::Local(bytes) if loads => {
                let taint = self.thread.taints.load_local(bytes.clone());
                self.loaded(step, number(&self.thread.local[bytes]), taint);
            }
            Target::Local(bytes) => {
                let (value, taint) =
                    (self.get(step.from[1]).to_le_bytes(), self.taint(step.from[1]));
                self.thread.local[bytes.clone()].copy_from_slice(&value[..bytes.len()]);
                self.thread.taints.store_local(bytes, taint);
            }
            Target::Parameter(bytes) if loads && !strong => {
                self.loaded(step, number(&self.world.addresses.parameters[bytes]), None);
            }
            Target::Parameter(_) => return Err(self.bad(address, AddressError::WrongSpace)),
        }
        Ok(())
    }

    /// `at` is the host's address for `address`.
    #[inline]
    pub(super) fn keep_read_only(
        &mut self,
        at: *mut u8,
        address: u64,
        access: &Access,
        write: bool,
    ) -> Result<(), Stop> {
        let counts = self.world.kernel.has_read_only_loads
            && (write || access.strength == Strength::ReadOnly)
            && !self.world.addresses.stage.space.is_shared(at.addr());
        if counts && self.world.read_only.clashes(at.addr(), access.bytes, write) {
            return Err(self.bad(address, AddressError::NotReadOnly));
        }
        Ok(())
    }

    fn request(&mut self, step: &Step, at: *mut u8) -> Result<Op, Stop> {
        let (access, [_, operand, new]) = (access_of(step), step.from);
        let (bytes, bits) = (usize::from(access.bytes), 8 * access.bytes);
        let action = match step.action {
            Action::Load(_, watch) => {
                let last = self
                    .thread
                    .polled
                    .filter(|last| (last.0, last.1) == (self.thread.frame.step, at.addr()));
                let until = watch
                    .zip(last)
                    .and_then(|(watch, last)| awaited(watch, last.2, self.get(operand)));
                until.map_or(Atomic::Load, Atomic::Poll)
            }
            Action::Atomic { operator, returns, .. } => {
                let (operand, new) = (self.defined(operand, bits)?, self.defined(new, bits)?);
                let swap = Update::CompareExchange { expected: operand, new };
                let update = operator.map_or(swap, |operator| Update::Apply(operator, operand));
                if returns { Atomic::Update(update) } else { Atomic::Reduce(update) }
            }
            _ => Atomic::Store(self.defined(operand, bits)?),
        };
        let write = !matches!(step.action, Action::Load(..));
        self.thread.polled.take_if(|_| write);
        Ok(match access.ordering() {
            None => Op::Plain { address: at.addr(), bytes, write, eager: false },
            Some((order, scope)) => {
                // SAFETY: `resolve` found these bytes aligned, in memory that outlives the launch.
                let word = unsafe { Word::new(at, bytes) };
                Op::Atomic { word, order, scope, action }
            }
        })
    }

    /// Ends an access that the engine has answered.
    pub(super) fn finish_access(&mut self, step: &Step, reply: u64) {
        let Ok((_, Target::Host(at))) = self.target(step) else {
            unreachable!("nothing has changed since the request")
        };
        let (access, at_step) = (access_of(step), self.thread.frame.step);
        let bytes = usize::from(access.bytes);
        match (step.action, access.strength) {
            (Action::Load(..), Strength::Weak | Strength::ReadOnly) => {
                // SAFETY: `resolve` found these bytes aligned and in the launch's memory, which no
                // reference and no other host thread reaches during the launch. The read is
                // volatile because the bytes are the machine's, padding among them.
                let value = unsafe {
                    match bytes {
                        1 => at.read_volatile().into(),
                        2 => at.cast::<u16>().read_volatile().into(),
                        4 => at.cast::<u32>().read_volatile().into(),
                        _ => at.cast::<u64>().read_volatile(),
                    }
                };
                let unwritten = self.world.addresses.unwritten(at, bytes);
                let taint = unwritten.map(|(bits, address)| Taint {
                    bits,
                    cause: Cause::Unwritten { step: at_step, address },
                });
                self.loaded(step, value, taint);
            }
            (Action::Store(_), Strength::Weak) => {
                let value = self.get(step.from[1]).to_le_bytes();
                // SAFETY: as for the load.
                unsafe { at.copy_from_nonoverlapping(value.as_ptr(), bytes) };
            }
            (action, _) => {
                self.thread.polled =
                    matches!(action, Action::Load(..)).then_some((at_step, at.addr(), reply));
                self.loaded(step, reply, None);
            }
        }
    }

    #[inline]
    fn loaded(&mut self, step: &Step, value: u64, taint: Option<Taint>) {
        let access = access_of(step);
        let taint = taint.map(|taint| Taint { bits: access.extend(taint.bits), ..taint });
        self.set(step.to, access.extend(value), taint);
    }
}

/// What would give the test after a load another outcome than it had for `last`.
fn awaited(watch: Watch, last: u64, other: u64) -> Option<Until> {
    match watch {
        Watch::Equal { bits, shift } => {
            let mask = u64::MAX >> (64 - bits) << shift;
            let value = other << shift & mask;
            Some(if last & mask == value {
                Until::Differs { mask, value }
            } else {
                Until::Equal { mask, value }
            })
        }
        Watch::Reaches => {
            Some(Until::Reaches { value: other as u32 }).filter(|until| !until.holds(last))
        }
    }
}
