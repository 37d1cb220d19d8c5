//! How a block's collective finds out whether threads have left it. If so it panics: what they
//! should have left in scratch would be taken from an earlier call.
//!
//! Each check is a barrier that counts. That is slow on a GPU, so the builder replaces a kernel's calls
//! of the four functions here, which it knows by name, by a plain barrier and one check at the kernel's end.

use crate::group::{Block, require_members};
use crate::{Group, arch, block};

/// The threads that a collective cannot do without.
#[derive(Clone, Copy)]
pub(crate) enum Needed {
    All,
    /// The caller's warp and those before it.
    Earlier,
    /// The block's first warps, whole, with at least so many threads. These are always counted.
    Counted(u32),
    FirstWarp,
    FirstThread,
}

impl Needed {
    #[inline(always)]
    pub(super) fn of(count: Option<u32>) -> Self {
        count.map_or(Self::All, Self::Counted)
    }
}

/// Waits for the block, and returns the number of threads still there. Unless they were
/// [counted](Needed::Counted), that may be too many on a GPU.
#[inline(always)]
#[track_caller]
pub(crate) fn meet(block: Block, needed: Needed) -> u32 {
    let size = block.size();
    // A named barrier cannot count, and does not open without all its warps.
    if let Some(warps) = block.part {
        warps.sync_expecting(match needed {
            Needed::FirstWarp => 32,
            Needed::FirstThread => 1,
            _ => size,
        });
        return size as u32;
    }
    match needed {
        Needed::Counted(least) => return count(block, least),
        Needed::Earlier => return size as u32 - warpsync_meet_earlier(),
        Needed::All => warpsync_meet_all(),
        Needed::FirstWarp => warpsync_meet_first_warp(),
        Needed::FirstThread => warpsync_meet_first_thread(),
    }
    size as u32
}

#[inline(always)]
#[track_caller]
fn count(block: Block, least: u32) -> u32 {
    let present = arch::library(|| block.count(true));
    let suffice = || {
        present >= least
            && present.is_multiple_of(32)
            && arch::library(|| block.all((block.rank() as u32) < present))
    };
    require_members(present == block.size() as u32 || suffice());
    present
}

#[inline(never)]
#[track_caller]
fn warpsync_meet_all() {
    block().sync_expecting(block().size());
}

/// Returns how many have left. A plain barrier says none.
#[inline(never)]
#[track_caller]
fn warpsync_meet_earlier() -> u32 {
    block().size() as u32 - count(block(), 0)
}

#[inline(never)]
#[track_caller]
fn warpsync_meet_first_warp() {
    block().sync_expecting(32);
}

#[inline(never)]
#[track_caller]
fn warpsync_meet_first_thread() {
    block().sync_expecting(1);
}
