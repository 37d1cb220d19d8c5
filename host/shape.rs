//! The extent of a grid or block, and the limits that both devices share.

use crate::{Error, Result};

const GRID_LIMIT: [u64; 3] = [(1 << 31) - 1, 65_535, 65_535];
const BLOCK_LIMIT: [u64; 3] = [1024, 1024, 64];

/// An extent in one to three dimensions: `256`, `[16, 16]` or `[5, 7, 3]`, of any integer type.
///
/// A negative extent counts as zero, which a launch refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim([u64; 3]);

macro_rules! from_integers {
    ($($type:ty),*) => {$(
        impl From<$type> for Dim {
            fn from(x: $type) -> Self {
                [x, 1, 1].into()
            }
        }

        impl From<[$type; 2]> for Dim {
            fn from([x, y]: [$type; 2]) -> Self {
                [x, y, 1].into()
            }
        }

        impl From<[$type; 3]> for Dim {
            fn from(xyz: [$type; 3]) -> Self {
                Self(xyz.map(|extent| u64::try_from(extent).unwrap_or(0)))
            }
        }
    )*};
}

from_integers!(i32, u32, u64, usize);

impl Dim {
    /// The three extents.
    pub fn xyz(self) -> [u64; 3] {
        self.0
    }

    /// Their product, or `u64::MAX` if that overflows.
    pub fn count(self) -> u64 {
        self.0.into_iter().fold(1, u64::saturating_mul)
    }

    fn within(self, limit: [u64; 3]) -> Option<[u32; 3]> {
        let fits = self.0.iter().zip(limit).all(|(extent, limit)| (1..=limit).contains(extent));
        fits.then(|| self.0.map(|extent| extent as u32))
    }

    #[inline(always)]
    pub(crate) fn as_grid(self) -> Result<[u32; 3]> {
        self.within(GRID_LIMIT).ok_or(Error::InvalidGrid { grid: self.0, limit: GRID_LIMIT })
    }

    pub(crate) fn require_row(self, threads: usize) -> Result<()> {
        (self.0 == [threads as u64, 1, 1])
            .then_some(())
            .ok_or(Error::NotTheTeam { block: self.0, threads })
    }

    #[inline(always)]
    pub(crate) fn as_block(self, max_threads: usize) -> Result<[u32; 3]> {
        let block = self.within(BLOCK_LIMIT).filter(|_| self.count() <= max_threads as u64);
        block.ok_or(Error::InvalidBlock { block: self.0, limit: BLOCK_LIMIT, max_threads })
    }
}
