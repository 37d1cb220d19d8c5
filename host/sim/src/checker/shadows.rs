//! Several shadows under one range of offsets, whose high bits pick which.
//!
//! A launch that runs alone has one, at offset 0. Launches that are checked together have one for
//! each allocation, and one for the shared memory of each.

use super::shadow::Shadow;
use crate::Fault;
use crate::program::Fatal;
use std::ops::Range;

const SHIFT: u32 = 40;

#[derive(Default)]
pub struct Shadows {
    all: Vec<Option<Shadow>>,
    free: Vec<usize>,
}

impl Shadows {
    /// Makes one of this size, and gives its first offset.
    pub fn add(&mut self, bytes: usize) -> Result<usize, Fatal> {
        let no_room = Fault::OutOfHostMemory { requested: (Shadow::COST * bytes) as u64 };
        let shadow = Shadow::new(bytes).ok_or(no_room)?;
        let index = self.free.pop().unwrap_or(self.all.len());
        self.all.resize_with(self.all.len().max(index + 1), || None);
        self.all[index] = Some(shadow);
        Ok(index << SHIFT)
    }

    /// Frees the one that has this offset.
    pub fn remove(&mut self, offset: usize) {
        self.all[offset >> SHIFT] = None;
        self.free.push(offset >> SHIFT);
    }

    /// The one that has these bytes, its first offset, and the bytes as offsets in it.
    #[inline]
    pub fn of(&mut self, bytes: Range<usize>) -> (&mut Shadow, usize, Range<usize>) {
        let shadow = self.all[bytes.start >> SHIFT].as_mut().expect("its memory is alive");
        let base = bytes.start >> SHIFT << SHIFT;
        (shadow, base, bytes.start - base..bytes.end - base)
    }

    /// The one that has this offset, and the offset in it.
    pub fn at(&self, offset: usize) -> Option<(&Shadow, usize)> {
        Some((self.all[offset >> SHIFT].as_ref()?, offset % (1 << SHIFT)))
    }

    pub fn on_record(&self) -> usize {
        self.all.iter().flatten().map(Shadow::on_record).sum()
    }
}
