//! The vocabulary of the PTX memory model.

/// A place in the source.
pub type Site = &'static core::panic::Location<'static>;

/// The threads with which an atomic operation or fence can synchronize.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[non_exhaustive]
pub enum Scope {
    /// The caller's block (`.cta`).
    Block,
    /// The blocks of its cluster (`.cluster`). In a launch with no clusters it equals `Block`.
    Cluster,
    /// Every thread on the device (`.gpu`).
    Device,
    /// The host and other devices too (`.sys`). Within one device it equals `Device`.
    System,
}

/// What an atomic operation or fence orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Nothing.
    Relaxed,
    /// Later accesses stay after it.
    Acquire,
    /// Earlier accesses stay before it.
    Release,
    /// Both.
    AcqRel,
    /// `fence.sc`. On anything but a fence it means `AcqRel`.
    SeqCst,
}

/// The values that end a [`wait`](crate::ops::wait).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Until {
    /// `word & mask == value`.
    Equal {
        /// The bits that count.
        mask: u64,
        /// What they must be.
        value: u64,
    },
    /// `word & mask != value`.
    Differs {
        /// The bits that count.
        mask: u64,
        /// What they must not be.
        value: u64,
    },
    /// The wrapping 32-bit counter in the low half is at or past `value`.
    Reaches {
        /// The count to reach.
        value: u32,
    },
}

impl Until {
    pub(crate) fn holds(self, word: u64) -> bool {
        match self {
            Until::Equal { mask, value } => word & mask == value,
            Until::Differs { mask, value } => word & mask != value,
            Until::Reaches { value } => (word as u32).wrapping_sub(value) as i32 >= 0,
        }
    }
}

/// The location of an atomic operation: 1, 2, 4 or 8 aligned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    at: *mut u8,
    bytes: usize,
}

impl Word {
    /// # Safety
    /// `at` must be valid for reads and writes of `bytes` bytes whenever the word is used.
    #[track_caller]
    pub unsafe fn new(at: *mut u8, bytes: usize) -> Word {
        assert!(
            matches!(bytes, 1 | 2 | 4 | 8),
            "an atomic access has 1, 2, 4 or 8 bytes, not {bytes}"
        );
        assert!(at.addr() & (bytes - 1) == 0, "misaligned {bytes}-byte atomic access");
        Word { at, bytes }
    }

    pub fn address(self) -> usize {
        self.at.addr()
    }

    pub fn bytes(self) -> usize {
        self.bytes
    }

    pub fn truncate(self, value: u64) -> u64 {
        value & (u64::MAX >> (64 - 8 * self.bytes))
    }

    pub fn get(self) -> u64 {
        // SAFETY: `new` checked the size and alignment, and its caller promised validity.
        unsafe {
            match self.bytes {
                1 => self.at.read().into(),
                2 => self.at.cast::<u16>().read().into(),
                4 => self.at.cast::<u32>().read().into(),
                _ => self.at.cast::<u64>().read(),
            }
        }
    }

    pub fn set(self, value: u64) {
        // SAFETY: as in `get`.
        unsafe {
            match self.bytes {
                1 => self.at.write(value as u8),
                2 => self.at.cast::<u16>().write(value as u16),
                4 => self.at.cast::<u32>().write(value as u32),
                _ => self.at.cast::<u64>().write(value),
            }
        }
    }
}

/// The set bits of `mask`, lowest first.
pub(crate) fn lanes(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        lane
    })
}
