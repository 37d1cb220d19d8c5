//! The address space of a launch: which buffer or shared array an address belongs to.

use crate::memory::POISON;
use crate::program::Fatal;
use crate::seat::House;
use crate::{Fault, Launch, Memory, Place};
use rustc_hash::FxHasher;
use std::hash::Hasher;
use std::ops::Range;

/// The part of one allocation that the launch can reach.
#[derive(Clone)]
struct Region<'a> {
    memory: &'a Memory,
    /// Addresses.
    range: Range<usize>,
    /// Where it starts in the shadow.
    shadow: usize,
}

/// The bytes of one access.
pub struct Span<'a> {
    pub memory: &'a Memory,
    /// Offsets in `memory`.
    pub bytes: Range<usize>,
    /// Offsets in the shadow.
    pub shadow: Range<usize>,
}

pub struct Space<'a> {
    launch: &'a Launch<'a>,
    /// Sorted by address.
    global: Vec<Region<'a>>,
    /// The shared memory of every resident block, `stride` bytes each.
    shared: Memory,
    pub stride: usize,
    shared_shadow: usize,
    /// Each shared array's bytes within a block's share.
    pub arrays: Vec<Range<usize>>,
}

impl<'a> Space<'a> {
    pub fn new(launch: &'a Launch<'a>, resident_blocks: usize) -> Result<Space<'a>, Fatal> {
        let mut global: Vec<Region> = Vec::new();
        for buffer in launch.buffers.iter().filter(|buffer| !buffer.range.is_empty()) {
            let base = buffer.memory.as_ptr().addr();
            let range = base + (buffer.range.start & !7)..base + buffer.range.end;
            global.push(Region { memory: buffer.memory, range, shadow: 0 });
        }
        global.sort_by_key(|region| region.range.start);
        global.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            overlaps
        });

        let mut shared_shadow = 0;
        for region in &mut global {
            region.shadow = shared_shadow;
            shared_shadow += region.range.len().next_multiple_of(8);
        }

        let no_room = |bytes: usize| Box::new(Fault::OutOfHostMemory { requested: bytes as u64 });
        let aligned =
            |end: usize, align| end.checked_next_multiple_of(align).ok_or_else(|| no_room(end));
        let (mut arrays, mut end, mut align) = (Vec::new(), 0usize, 8);
        for array in launch.shared {
            align = align.max(array.align);
            let start = aligned(end, array.align.max(8))?;
            end = start.saturating_add(array.bytes);
            arrays.push(start..end);
        }
        let stride = aligned(end, align)?;
        let bytes = stride.saturating_mul(resident_blocks);
        let shared = Memory::unwritten(bytes, align).ok_or_else(|| no_room(bytes))?;
        Ok(Space { launch, global, shared, stride, shared_shadow, arrays })
    }

    /// The bytes of the allocations that hold the launch's buffers.
    pub fn allocated_bytes(&self) -> usize {
        let allocations = self.global.chunk_by(|a, b| std::ptr::eq(a.memory, b.memory));
        allocations.map(|regions| regions[0].memory.len()).sum()
    }

    /// Has each region use the shadow of its allocation, which other launches use too.
    pub fn share_shadows(&mut self, house: &mut House) -> Result<(), Fatal> {
        for Region { memory, range, shadow } in &mut self.global {
            *shadow = house.shadow_of(memory)? + (range.start - memory.as_ptr().addr());
        }
        self.shared_shadow = house.common.shadows.add(self.shared.len())?;
        Ok(())
    }

    /// The start of the shared memory of the block in this slot.
    pub fn shared_start(&self, block_slot: usize) -> *mut u8 {
        self.shared.as_ptr().wrapping_add(block_slot * self.stride)
    }

    /// Readies a block slot's shared memory for a new block.
    pub fn reset_shared(&self, block_slot: usize) {
        let base = block_slot * self.stride;
        for (array, range) in self.launch.shared.iter().zip(&self.arrays) {
            let fill = if array.zeroed { 0 } else { POISON };
            self.shared.fill(base + range.start..base + range.end, fill);
        }
        self.shared.mark_unwritten(base..base + self.stride);
    }

    /// The bytes of the launch's buffers.
    pub fn global_bytes(&self) -> usize {
        self.global.last().map_or(0, |region| region.shadow + region.range.len())
    }

    /// The size of the shadow, in which every region and then all shared memory lie end to end.
    pub fn shadow_bytes(&self) -> usize {
        self.shared_shadow + self.shared.len()
    }

    /// The shared memory of the block in this slot, as offsets in the shadow.
    pub fn shadow_of_block(&self, block_slot: usize) -> Range<usize> {
        let start = self.shared_shadow + block_slot * self.stride;
        start..start + self.stride
    }

    fn regions(&self) -> impl Iterator<Item = Region<'_>> {
        let start = self.shared.as_ptr().addr();
        let range = start..start + self.shared.len();
        let shared = Region { memory: &self.shared, range, shadow: self.shared_shadow };
        std::iter::once(shared).chain(self.global.iter().cloned())
    }

    /// Where an access falls; `None` when it is empty, or outside the launch's memory.
    #[inline]
    pub fn locate(&self, address: usize, bytes: usize) -> Option<Span<'_>> {
        let region = self.regions().find(|region| region.range.contains(&address) && bytes > 0)?;
        let bytes = bytes.min(region.range.end - address);
        let offset = address - region.memory.as_ptr().addr();
        let shadow = region.shadow + (address - region.range.start);
        Some(Span {
            memory: region.memory,
            bytes: offset..offset + bytes,
            shadow: shadow..shadow + bytes,
        })
    }

    #[inline]
    pub fn is_shared(&self, address: usize) -> bool {
        address.wrapping_sub(self.shared.as_ptr().addr()) < self.shared.len()
    }

    /// The block slot whose shared memory has this address.
    #[inline]
    pub fn owner(&self, address: usize) -> Option<usize> {
        self.is_shared(address).then(|| (address - self.shared.as_ptr().addr()) / self.stride)
    }

    /// A hash of all the launch's memory.
    pub fn digest(&self) -> u64 {
        let mut hasher = FxHasher::default();
        for Region { memory, range, .. } in self.regions() {
            range.for_each(|at| {
                // SAFETY: the region is part of `memory`, and no thread is running. The read is
                // volatile because the bytes are the machine's, padding among them.
                hasher.write_u8(unsafe { memory.as_ptr().with_addr(at).read_volatile() })
            });
        }
        hasher.finish()
    }

    /// The address that has this offset in the shadow.
    pub fn address_of(&self, offset: usize) -> Option<usize> {
        self.regions().find_map(|mut region| region.range.nth(offset.checked_sub(region.shadow)?))
    }

    /// The element at an offset in the shadow, for a report: once for each argument that has it.
    pub fn places_in_shadow(&self, offset: usize) -> Vec<Place> {
        let address = self.address_of(offset);
        let mut places = address.map(|address| self.places(address)).unwrap_or_default();
        if places.is_empty() {
            places.push(Place { buffer: "memory".to_owned(), index: offset as u64, shared: false });
        }
        places
    }

    /// The element at `address`, for a report.
    pub fn place(&self, address: usize) -> Option<Place> {
        self.places(address).into_iter().next()
    }

    fn places(&self, address: usize) -> Vec<Place> {
        let mut places = Vec::new();
        let mut look = |name: &str, bytes: &Range<usize>, offset, element_bytes: usize, shared| {
            if bytes.contains(&offset) {
                let index = ((offset - bytes.start) / element_bytes.max(1)) as u64;
                places.push(Place { buffer: name.to_owned(), index, shared });
            }
        };
        for buffer in self.launch.buffers {
            let offset = address.wrapping_sub(buffer.memory.as_ptr().addr());
            look(buffer.name, &buffer.range, offset, buffer.element_bytes, false);
        }
        if self.is_shared(address) {
            let offset = (address - self.shared.as_ptr().addr()) % self.stride;
            for (array, range) in self.launch.shared.iter().zip(&self.arrays) {
                look(array.name, range, offset, array.element_bytes, true);
            }
        }
        places
    }

    /// The name of the buffer or shared array in which a view of `len` elements starts.
    pub fn view_name(&self, start: usize, len: usize) -> Option<String> {
        let whole = self.launch.buffers.iter().find(|buffer| {
            buffer.memory.as_ptr().addr() + buffer.range.start == start
                && Some(buffer.range.len()) == len.checked_mul(buffer.element_bytes)
        });
        whole.map(|buffer| buffer.name.to_owned()).or_else(|| Some(self.place(start)?.buffer))
    }
}
