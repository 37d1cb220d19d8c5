//! Finds what a PTX address points to, or what is wrong with it, before the host touches anything.

use super::thread::Thread;
use crate::engine::Stage;
use crate::interpreter::code::{Access, Space, window};
use crate::program::Slot;
use crate::{AddressError, Memory};
use std::ops::Range;

pub enum Target {
    /// A host address in one of the launch's buffers or in the cluster's shared memory.
    Host(*mut u8),
    /// Bytes of the thread's local memory.
    Local(Range<usize>),
    /// Bytes of the kernel's parameters.
    Parameter(Range<usize>),
}

pub struct Addresses<'a> {
    pub stage: &'a Stage<'a>,
    pub variables: &'a Memory,
    pub parameters: Vec<u8>,
}

/// The space that a generic address is in, and the address there.
#[inline]
fn split(address: u64) -> (Space, u64) {
    match address & window::MASK {
        window::SHARED => (Space::Shared, address - window::SHARED),
        window::CLUSTER => (Space::Cluster, address - window::CLUSTER),
        window::LOCAL => (Space::Local, address - window::LOCAL),
        window::PARAMETER => (Space::Parameter, address - window::PARAMETER),
        _ => (Space::Global, address),
    }
}

/// `bytes` bytes from `start`, if they are all below `end`.
#[inline]
fn within(start: u64, bytes: u8, end: usize) -> Option<Range<usize>> {
    let last = start.checked_add(bytes.into()).filter(|&last| last <= end as u64)?;
    Some(start as usize..last as usize)
}

impl Addresses<'_> {
    #[inline]
    pub fn resolve(
        &self,
        slot: Slot,
        thread: &Thread,
        access: &Access,
        address: u64,
    ) -> Result<Target, AddressError> {
        let (space, inside) = match access.space {
            Space::Generic => split(address),
            space => (space, address),
        };
        match self.find(slot, thread, space, inside, access.bytes) {
            Some(_) if address & u64::from(access.align - 1) != 0 => Err(AddressError::Misaligned),
            Some(target) => Ok(target),
            None => Err(self.explain(slot, thread, access, address)),
        }
    }

    #[inline]
    fn find(
        &self,
        slot: Slot,
        thread: &Thread,
        space: Space,
        address: u64,
        bytes: u8,
    ) -> Option<Target> {
        let Stage { launch, shape, space: memory, .. } = self.stage;
        let in_block = |block_slot: usize, address: u64| {
            let array =
                memory.arrays.get((address >> window::SHARED_SHIFT).checked_sub(1)? as usize)?;
            let offset = within(address % (1 << window::SHARED_SHIFT), bytes, array.len())?.start;
            Some(Target::Host(memory.shared_start(block_slot).wrapping_add(array.start + offset)))
        };
        match space {
            Space::Frame => {
                let start = address.wrapping_add(thread.frame.local as u64);
                within(start, bytes, thread.local.len()).map(Target::Local)
            }
            Space::Local => within(address.checked_sub(window::FIRST)?, bytes, thread.local.len())
                .map(Target::Local),
            Space::Parameter => {
                within(address.checked_sub(window::FIRST)?, bytes, self.parameters.len())
                    .map(Target::Parameter)
            }
            Space::Shared => in_block(shape.block_slot(slot), address),
            Space::Cluster => {
                let own = shape.block_slot(slot);
                let peer = match (address >> window::PEER_SHIFT).checked_sub(1) {
                    Some(rank) => shape.cluster_of(own).nth(rank as usize)?,
                    None => own,
                };
                in_block(peer, address % (1 << window::PEER_SHIFT))
            }
            _ if address & window::MASK == window::VARIABLES => {
                let offset =
                    within(address - window::VARIABLES, bytes, self.variables.len())?.start;
                Some(Target::Host(self.variables.as_ptr().wrapping_add(offset)))
            }
            _ => launch.buffers.iter().find_map(|buffer| {
                let start = buffer.memory.as_ptr().wrapping_add(buffer.range.start);
                let offset = address.checked_sub(start.addr() as u64)?;
                Some(Target::Host(
                    start.wrapping_add(within(offset, bytes, buffer.range.len())?.start),
                ))
            }),
        }
    }

    /// Tells an address that is good in another space from one that is good in none.
    #[cold]
    fn explain(&self, slot: Slot, thread: &Thread, access: &Access, address: u64) -> AddressError {
        let windows = [0, window::SHARED, window::LOCAL];
        // It may be generic, or lack its own window, or have had the wrong one taken off or put on.
        let moved = |a: &u64| windows.map(|b| address.wrapping_add(*a).wrapping_sub(b));
        let meant = windows.iter().flat_map(moved).map(split);
        let asked = if access.space == Space::Generic { split(address).0 } else { access.space };
        let mut elsewhere = meant.filter(|&(space, inside)| (space, inside) != (asked, address));
        match elsewhere.any(|(space, inside)| {
            self.find(slot, thread, space, inside, 1).is_some()
                && (space != asked || access.space != Space::Generic)
        }) {
            true => AddressError::WrongSpace,
            false => AddressError::Wild,
        }
    }

    /// The undefined bits of a load from a host address, and the first byte that has any.
    #[inline]
    pub fn unwritten(&self, at: *mut u8, bytes: usize) -> Option<(u64, usize)> {
        let span = self.stage.space.locate(at.addr(), bytes)?;
        let first = span.memory.first_unwritten(span.bytes.clone())?;
        let missing = span
            .bytes
            .enumerate()
            .filter(|&(_, byte)| span.memory.first_unwritten(byte..byte + 1).is_some());
        Some((
            missing.map(|(place, _)| 0xff << (8 * place)).sum(),
            span.memory.as_ptr().addr() + first,
        ))
    }
}
