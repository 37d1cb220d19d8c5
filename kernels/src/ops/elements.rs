//! Elements whose size only the host knows, so that one kernel can move and compare any type.

use warpsync_kernels::group::Warp;
use warpsync_kernels::items::{each, unroll};
use warpsync_kernels::{Global, Group, Plain, plain, views};

use super::job::{part, rolled, skip, typed};

/// What one instruction can load.
#[plain]
#[repr(align(16))]
struct Vector([u32; 4]);

/// A buffer of any plain type.
#[views]
pub struct Elements<'a> {
    /// All its bytes.
    pub bytes: Global<'a, u8>,
    /// Those of one element.
    pub size: usize,
}

impl<'a> Elements<'a> {
    /// The elements as `W`s, if they have that size and alignment.
    #[inline(always)]
    pub fn exactly<W: Plain>(self) -> Option<Global<'a, W>> {
        self.bytes.cast().filter(|_| self.size == size_of::<W>())
    }

    /// The widest access that suits every element.
    #[inline(always)]
    fn unit(self) -> u32 {
        let bits = self.bytes.as_ptr().addr() as u32 | self.size as u32 | 16;
        bits & bits.wrapping_neg()
    }

    /// Copies element `from` to element `to` of `target`, which has the same size.
    #[inline(always)]
    pub fn copy(self, from: usize, target: Self, to: usize) {
        match self.unit().min(target.unit()) {
            16 => self.copy_by::<Vector>(from, target, to),
            8 => self.copy_by::<u64>(from, target, to),
            4 => self.copy_by::<u32>(from, target, to),
            _ => self.copy_by::<u8>(from, target, to),
        }
    }

    /// A warp copies `len` elements, each `from` some place, to those of `target` from `to` on.
    #[inline(always)]
    pub fn gather(
        self,
        warp: Warp,
        len: usize,
        from: impl Fn(usize) -> usize,
        target: Self,
        to: usize,
    ) {
        if self.size == 4 && self.unit().min(target.unit()) == 4 {
            let words = part(skip(typed::<u32>(target.bytes), to), 0, len);
            write_rows::<u32, 8>(warp, words, |own| typed(self.bytes).read(from(own)));
        } else {
            rolled(warp.rank(), len, 32).for_each(|own| self.copy(from(own), target, to + own));
        }
    }

    #[inline(always)]
    fn copy_by<U: Plain>(self, from: usize, target: Self, to: usize) {
        let (source, target) = (typed::<U>(self.bytes), typed::<U>(target.bytes));
        let units = self.size / size_of::<U>();
        let (from, to) = (from * units, to * units);
        rolled(0, units, 1).for_each(|unit| target.write(to + unit, source.read(from + unit)));
    }

    /// How many 32-bit words cover an element.
    #[inline(always)]
    pub fn words(self) -> usize {
        self.size.div_ceil(4)
    }

    /// One of them. Bytes past the element's end read as zero.
    #[inline(always)]
    pub fn word(self, index: usize, word: usize) -> u32 {
        if let Some(words) = self.bytes.cast::<u32>().filter(|_| self.size.is_multiple_of(4)) {
            return words.read(index * (self.size / 4) + word);
        }
        let byte = |at: usize| u32::from(self.bytes.read(index * self.size + at)) << (at % 4 * 8);
        rolled(4 * word, self.size.min(4 * word + 4), 1).fold(0, |bits, at| bits | byte(at))
    }

    /// Sets one of them. Bytes past the element's end are dropped.
    #[inline(always)]
    pub fn set_word(self, index: usize, word: usize, bits: u32) {
        if let Some(words) = self.bytes.cast::<u32>().filter(|_| self.size.is_multiple_of(4)) {
            return words.write(index * (self.size / 4) + word, bits);
        }
        for at in rolled(4 * word, self.size.min(4 * word + 4), 1) {
            self.bytes.write(index * self.size + at, (bits >> (at % 4 * 8)) as u8);
        }
    }

    /// The bits of an aligned element of 4 or 8 bytes.
    #[inline(always)]
    pub fn key(self, index: usize) -> u64 {
        if self.size == 4 {
            typed::<u32>(self.bytes).read(index).into()
        } else {
            typed(self.bytes).read(index)
        }
    }

    /// Sets them.
    #[inline(always)]
    pub fn set_key(self, index: usize, bits: u64) {
        if self.size == 4 {
            typed(self.bytes).write(index, bits as u32)
        } else {
            typed(self.bytes).write(index, bits)
        }
    }
}

/// A warp sets each element of `output` to its `value`. Each lane asks for `BATCH` of those before it
/// stores any, so that their loads are in flight together.
#[inline(always)]
pub(super) fn write_rows<T: Plain, const BATCH: usize>(
    warp: Warp,
    output: Global<T>,
    value: impl Fn(usize) -> T,
) {
    let last = (output.len() as u32).wrapping_sub(1);
    for first in rolled(warp.rank(), output.len(), 32 * BATCH) {
        let own: [T; BATCH] = each(|row| value(last.min((first + 32 * row) as u32) as usize));
        let output = skip(output, first);
        unroll::<BATCH>(|row| {
            if 32 * row < output.len() {
                output.write(32 * row, own[row]);
            }
        });
    }
}
