//! The word of a split barrier, and what threads tell the engine about one.
//!
//! A barrier made of atomics keeps this word itself. For `mbarrier`, whose bits PTX leaves open,
//! the interpreter does.

/// From the lowest bit: 24 bits of the number expected, 24 of a count, and 16 of the phase. The count
/// starts that number short of overflowing.
#[derive(Clone, Copy, Default)]
pub struct SplitWord(pub u64);

impl SplitWord {
    pub const COUNT_SHIFT: u32 = 24;
    pub const PHASE_SHIFT: u32 = 48;
    const FIELD: u64 = (1 << Self::COUNT_SHIFT) - 1;

    /// What starts the count of a phase that expects so many.
    pub fn arming(expected: u32) -> u64 {
        (u64::from(expected).wrapping_neg() & Self::FIELD) << Self::COUNT_SHIFT
    }

    pub fn arrived(self) -> u32 {
        ((self.0 >> Self::COUNT_SHIFT).wrapping_add(self.0) & Self::FIELD) as u32
    }

    pub fn expected(self) -> u32 {
        (self.0 & Self::FIELD) as u32
    }

    pub fn phase(self) -> u16 {
        (self.0 >> Self::PHASE_SHIFT) as u16
    }

    /// After one more arrival, and in the next phase if that was the last.
    pub fn after(self, drops: bool) -> SplitWord {
        let new = SplitWord(self.0.wrapping_add((1 << Self::COUNT_SHIFT) - u64::from(drops)));
        if new.phase() == self.phase() {
            new
        } else {
            SplitWord(new.0 | Self::arming(new.expected()))
        }
    }
}

/// What a thread does to a split barrier.
///
/// The barrier is a word that has, from the lowest bit, 24 bits of the number expected, 24 of a
/// count that overflows at the last arrival, and 16 of the phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SplitEvent {
    /// It has just given the word its first value.
    Armed,
    /// It is about to arrive.
    Arriving,
    /// As `Arriving`, and later phases expect one arrival less.
    Dropping,
    /// It is about to wait for a phase that it knows by number, and not from its own arrival.
    Awaiting,
    /// It has just seen a phase end.
    Passed,
    /// The current phase does not end before the copies that it has begun. It arrives next.
    Attached,
}
