//! The indexed ballot, and the four shuffles.

use warpsync_kernels::lanes::{self, Source};
use warpsync_kernels::{Global, Group, grid, kernel, warp, warp_indexed_ballot_sync};

use super::mutex::EXIT;

/// Each thread votes 0 or 1, or exits, and records its total and index.
///
/// The same branch stands on both sides of the ballot, which tempts a compiler to copy it into each.
#[kernel]
pub fn indexed_ballot(votes: Global<u32>, marks: Global<u32>, results: Global<[u32; 2]>) {
    let rank = grid().rank();
    let vote = votes.read(rank);
    if vote == EXIT {
        return;
    }
    if vote == 1 {
        marks.write(rank, 1);
    }
    let (total, index) = warp_indexed_ballot_sync(vote == 1);
    if vote == 1 {
        marks.write(rank, marks.read(rank) + index);
    }
    results.write(rank, [total, index]);
}

/// Each lane of a full warp records whose lane number it gets from four shuffles.
#[kernel]
pub fn four_shuffles(results: Global<[u32; 4]>) {
    if warp().size() == 32 {
        let sources = [Source::Lane(5), Source::Up(1), Source::Down(1), Source::Xor(1)];
        let received = sources.map(|from| lanes::shuffle(lanes::ALL, warp().lane(), from).get());
        results.write(grid().rank(), received);
    }
}
