//! Holds `ld.global.nc` and `ldu` to their rule: the launch never writes what they read.
//!
//! Their cache is not coherent, so no barrier or fence makes a write safe, before or after.

use rustc_hash::FxHashMap;

/// For each 64 bytes, a bit for each that such a load has read, and for each that was written.
#[derive(Default)]
pub struct ReadOnly(FxHashMap<usize, [u64; 2]>);

impl ReadOnly {
    /// Notes such a load, or a write, of aligned bytes. Returns whether it breaks the rule.
    pub fn clashes(&mut self, address: usize, bytes: u8, write: bool) -> bool {
        let (seen, bits) =
            (self.0.entry(address / 64).or_default(), ((1 << bytes) - 1) << (address % 64));
        seen[usize::from(write)] |= bits;
        seen[usize::from(!write)] & bits != 0
    }
}
