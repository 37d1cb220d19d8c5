//! A block with its scratch memory.

use crate::group::Block;
use crate::{Group, Shared};

/// A block with scratch memory for its collectives, from [`Block::using`].
///
/// Every thread of the block must make each call, from the same place, with the same scratch. Each
/// call is a barrier, as [`sync`](Group::sync) is, and is done with the scratch when it returns: the
/// next may follow at once, with any type. The scratch needs no initial contents.
///
/// Size it for the hungriest call: see [`scan_scratch`](super::scan_scratch). Too little panics.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    pub(crate) block: Block,
    pub(crate) scratch: Shared<'a, u32>,
}

impl Group for Team<'_> {
    #[inline(always)]
    fn rank(self) -> usize {
        self.block.rank()
    }

    #[inline(always)]
    fn size(self) -> usize {
        self.block.size()
    }

    #[inline(always)]
    fn sync(self) {
        self.block.sync();
    }
}
