//! Simulated device memory.

use crate::Site;
use std::alloc::{self, Layout};
use std::cell::{Cell, OnceCell};
use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

/// What unwritten memory holds.
pub(crate) const POISON: u8 = 0xa5;

/// One global allocation. It remembers across launches which of its bytes were written.
pub struct Memory {
    /// The allocator's block, which is over-allocated so that it can come zeroed from `calloc`.
    block: NonNull<u8>,
    layout: Layout,
    padding: usize,
    bytes: usize,
    /// A bit per byte. Unset while every byte counts as written.
    written: OnceCell<Box<[Cell<u64>]>>,
    /// For the host's messages: the last kernel that was given it, and as which parameter.
    pub user: Cell<Option<[&'static str; 2]>>,
    /// Names it for as long as it lives.
    pub(crate) token: Arc<()>,
    /// The last safe and the last unsafe work that had it while its device had one stream.
    pub(crate) early: Cell<[Option<EarlyUse>; 2]>,
    /// Whether anything has written to it since the last such work began.
    pub(crate) has_changed: Cell<bool>,
}

/// Work that ran alone, so that its accesses were not kept.
#[derive(Clone, Copy)]
pub(crate) struct EarlyUse {
    pub number: u64,
    pub name: &'static str,
    pub site: Site,
    /// The first and the end of the bytes that it, or any like it that nobody has waited for, could reach.
    pub bytes: [usize; 2],
}

// SAFETY: a `Memory` owns its allocation, and nothing in it is tied to a thread.
unsafe impl Send for Memory {}

impl Memory {
    /// Zeroed memory that counts as written, aligned to `align` and to at least 256 bytes.
    /// `None` when the host has too little memory.
    pub fn zeroed(bytes: usize, align: usize) -> Option<Memory> {
        let align = align.max(256).checked_next_power_of_two()?;
        let layout = Layout::from_size_align(bytes.checked_add(align)?, 1).ok()?;
        // SAFETY: the layout has at least 256 bytes.
        let block = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        let padding = block.addr().get().wrapping_neg() % align;
        Some(Memory {
            block,
            layout,
            padding,
            bytes,
            written: OnceCell::new(),
            user: Cell::new(None),
            token: Arc::default(),
            early: Cell::default(),
            has_changed: Cell::default(),
        })
    }

    /// Like [`zeroed`](Self::zeroed), but it holds a poison pattern, and a kernel that reads a
    /// byte before anything wrote it has a fault.
    pub fn unwritten(bytes: usize, align: usize) -> Option<Memory> {
        let mut memory = Memory::zeroed(bytes, align)?;
        let mut written = Vec::new();
        written.try_reserve_exact(bytes.div_ceil(64)).ok()?;
        written.resize(bytes.div_ceil(64), Cell::new(0));
        memory.written = written.into_boxed_slice().into();
        memory.fill(0..bytes, POISON);
        Some(memory)
    }

    /// The first byte. The host copies in and out through it.
    pub fn as_ptr(&self) -> *mut u8 {
        self.block.as_ptr().wrapping_add(self.padding)
    }

    /// Notes that these bytes were written.
    pub fn mark_written(&self, range: Range<usize>) {
        self.has_changed.set(true);
        self.bits(range).for_each(|(word, mask)| word.set(word.get() | mask));
    }

    /// Copies `range` of `source` to the offset `at`. What was unwritten there is unwritten here.
    ///
    /// # Panics
    ///
    /// If a range is out of bounds.
    pub fn copy_from(&self, at: usize, source: &Memory, range: Range<usize>) {
        let len = range.len();
        assert!(range.end <= source.bytes && len <= self.bytes && at <= self.bytes - len);
        // SAFETY: both ranges are inside allocations to which no reference is ever held.
        unsafe { self.as_ptr().add(at).copy_from(source.as_ptr().wrapping_add(range.start), len) };
        let unwritten = source.bits(range.clone()).map(|(word, mask)| mask & !word.get());
        let words = (range.start / 64..).zip(unwritten);
        let missing: Vec<_> = words.filter(|(_, bits)| *bits != 0).collect();
        self.mark_written(at..at + len);
        for (index, mut bits) in missing {
            self.written.get_or_init(|| vec![Cell::new(!0); self.bytes.div_ceil(64)].into());
            while bits != 0 {
                let low = bits.trailing_zeros();
                let run = (bits >> low).trailing_ones();
                bits &= u64::MAX.unbounded_shl(low + run);
                let start = at + index * 64 + low as usize - range.start;
                self.mark_unwritten(start..start + run as usize);
            }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes
    }

    pub(crate) fn mark_unwritten(&self, range: Range<usize>) {
        self.bits(range).for_each(|(word, mask)| word.set(word.get() & !mask));
    }

    /// The offset of the first byte in `range` that nothing has written.
    #[inline]
    pub fn first_unwritten(&self, range: Range<usize>) -> Option<usize> {
        let mut words = (range.start / 64..).zip(self.bits(range));
        words.find_map(|(index, (word, mask))| {
            let missing = mask & !word.get();
            (missing != 0).then(|| index * 64 + missing.trailing_zeros() as usize)
        })
    }

    pub(crate) fn copy_in(&self, at: usize, bytes: &[u8]) {
        assert!(at + bytes.len() <= self.bytes);
        // SAFETY: the range is inside the allocation, to which no reference is ever held.
        unsafe { self.as_ptr().add(at).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    pub(crate) fn fill(&self, range: Range<usize>, byte: u8) {
        assert!(range.end <= self.bytes);
        // SAFETY: the range is inside the allocation, to which no reference is ever held.
        unsafe { self.as_ptr().add(range.start).write_bytes(byte, range.len()) };
    }

    /// The words of `written` that cover `range`, each with the bits that do.
    fn bits(&self, range: Range<usize>) -> impl Iterator<Item = (&Cell<u64>, u64)> {
        let words = if range.is_empty() { 0 } else { range.end.div_ceil(64) };
        let written = self.written.get().map_or(&[][..], |words| words);
        (range.start / 64..words.min(written.len())).map(move |index| {
            let low = range.start.saturating_sub(index * 64);
            let high = (range.end - index * 64).min(64);
            (&written[index], u64::MAX >> (64 - (high - low)) << low)
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `block` came from the global allocator with this layout.
        unsafe { alloc::dealloc(self.block.as_ptr(), self.layout) };
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("bytes", &self.bytes).finish_non_exhaustive()
    }
}
