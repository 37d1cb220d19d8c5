//! Runs the atomic operations that LLVM has widened to a word as what they were: see `link::widened`.

use super::addresses::Target;
use super::{Running, Stop};
use crate::interpreter::code::{Access, Action, Step, Strength, Width};
use crate::model::Word;
use crate::program::{Atomic, Op, Operator, Update};
use crate::{AddressError, Fault};

/// Some bytes of a word.
#[derive(Clone, Copy)]
struct Part {
    offset: u8,
    bytes: u8,
}

impl Part {
    /// The aligned byte or two that `kept` leaves out, if that is what it does.
    fn outside(kept: u64) -> Option<Part> {
        let all = [(0, 1), (1, 1), (2, 1), (3, 1), (0, 2), (2, 2)];
        let mut parts = all.into_iter().map(|(offset, bytes)| Part { offset, bytes });
        parts.find(|part| part.mask() as u32 == !kept as u32)
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes) << (8 * self.offset)
    }

    fn of(self, word: u64) -> u64 {
        (word & self.mask()) >> (8 * self.offset)
    }
}

impl Running<'_, '_> {
    /// Any value would do, since the loop checks it. So it is no access, and races with nothing.
    #[cold]
    pub(super) fn guess(&mut self, step: &Step, access: &Access) -> Result<(), Stop> {
        let address = self.defined(step.from[0], 64)?.wrapping_add_signed(access.offset.into());
        self.thread.kept_bits = self.get(step.from[1]);
        self.set(step.to, self.peek(access, address), None);
        Ok(())
    }

    /// What memory holds, with 0 for the bytes that are past its end.
    fn peek(&self, access: &Access, address: u64) -> u64 {
        let byte = Access::weak(access.space, 1);
        let mut value = 0;
        for offset in 0..u64::from(access.bytes) {
            let at = address.wrapping_add(offset);
            if let Ok(Target::Host(at)) =
                self.world.addresses.resolve(self.slot, self.thread, &byte, at)
            {
                // SAFETY: `resolve` found the byte in the launch's memory, which no reference and no
                // other host thread reaches during the launch.
                value |= u64::from(unsafe { at.read_volatile() }) << (8 * offset);
            }
        }
        value
    }

    /// The bytes that a widened operation is about. It changes no others.
    fn part(&self, step: &Step) -> Part {
        let Action::Atomic { access, operator, width, .. } = step.action else {
            unreachable!("not an atomic operation")
        };
        let [address, operand, third] = step.from.map(|value| self.get(value));
        let changed = match operator {
            None => operand ^ third,
            Some(Operator::And) => !operand,
            Some(_) => operand,
        };
        let offset = (third % 4) as u8;
        let candidates = match width {
            Width::Guessed if access.bytes == 4 => [Part::outside(self.thread.kept_bits), None],
            Width::Rounded if third & !3 == address => {
                [1, 2].map(|bytes| offset.is_multiple_of(bytes).then_some(Part { offset, bytes }))
            }
            _ => [None; 2],
        };
        let fits = candidates.into_iter().flatten().find(|it| (changed & !it.mask()) as u32 == 0);
        fits.unwrap_or(Part { offset: 0, bytes: access.bytes })
    }

    #[cold]
    pub(super) fn begin_widened(&mut self, step: &Step) -> Result<(), Stop> {
        let Action::Atomic { access, operator, returns, .. } = step.action else {
            unreachable!("not an atomic operation")
        };
        let Strength::Strong(order, scope) = access.strength else { unreachable!("it is atomic") };
        let ([base, operand, new], part, bits) = (step.from, self.part(step), 8 * access.bytes);
        let offset = i64::from(access.offset) + i64::from(part.offset);
        let address = self.defined(base, 64)?.wrapping_add_signed(offset);
        let operand = part.of(self.defined(operand, bits)?);
        let update = match operator {
            Some(operator) => Update::Widened(operator, operand),
            None => Update::CompareExchange {
                expected: operand,
                new: part.of(self.defined(new, bits)?),
            },
        };
        let access = Access { bytes: part.bytes, align: part.bytes, ..access };
        let at = match self.world.addresses.resolve(self.slot, self.thread, &access, address) {
            Ok(Target::Host(at)) => at,
            Ok(Target::Local(_)) => {
                return Err(Stop::Fault(Box::new(Fault::LocalAtomic { by: self.here() })));
            }
            Ok(Target::Parameter(_)) => return Err(self.bad(address, AddressError::WrongSpace)),
            Err(error) => return Err(self.bad(address, error)),
        };
        self.keep_read_only(at, address, &access, true)?;
        self.thread.polled = None;
        // SAFETY: `resolve` found these bytes aligned, in memory that outlives the launch.
        let word = unsafe { Word::new(at, part.bytes.into()) };
        let action = if returns { Atomic::Update(update) } else { Atomic::Reduce(update) };
        Err(Stop::Ask(Op::Atomic { word, order, scope, action }))
    }

    /// The other bytes come back as a compare-and-swap expected them, or else as they are now.
    #[cold]
    pub(super) fn finish_widened(&mut self, step: &Step, reply: u64) {
        let Action::Atomic { access, operator, .. } = step.action else {
            unreachable!("not an atomic operation")
        };
        let (part, [address, expected, _]) = (self.part(step), step.from.map(|it| self.get(it)));
        let address = address.wrapping_add_signed(access.offset.into());
        let others = if operator.is_none() { expected } else { self.peek(&access, address) };
        self.set(step.to, others & !part.mask() | reply << (8 * part.offset), None);
    }
}
