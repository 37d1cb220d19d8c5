//! A block's collective, called back to back with scratch of a known size.

use warpsync_kernels::collective::{Sum, Team, scratch_for};
use warpsync_kernels::*;

fn sum(team: Team, value: u32) -> Option<u32> {
    team.reduce_to_first(value, Sum)
}

fn repeat(data: Global<u32>, rounds: u32, f: impl Fn(u32) -> Option<u32>) {
    let round = |value: u32, _| value.wrapping_mul(5).wrapping_add(f(value).unwrap_or(0));
    data.write(0, (0..rounds).fold(data.read(0), round));
}

#[kernel]
pub fn sums(data: Global<u32>, rounds: u32, #[shared(scratch_for::<u32>())] scratch: Shared<u32>) {
    let team = block().using(scratch);
    repeat(data, rounds, |value| sum(team, value));
}
