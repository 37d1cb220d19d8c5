//! All that takes a team or a group, called by some warps of a block or by a `BlockTeam`.

use super::combiner_forms::Maps;
use warpsync_kernels::collective::{
    LookBack, Max, Sorting, Sum, Team, radix_sort_scratch, scan_scratch, sort_by,
};
use warpsync_kernels::pipeline::Pipeline;
use warpsync_kernels::*;

/// Which warps make the team, and what the others do.
#[plain]
pub struct Cast {
    /// A bit for each warp.
    pub warps: u32,
    /// Unless it is 0, the others wait at the block's barrier. If it is, they exit.
    pub others_stay: u32,
}

impl Cast {
    #[inline(always)]
    fn play(self, barrier: NamedBarrier, scratch: Shared<u32>, part: impl FnOnce(Team)) {
        let members = (0..block().warps()).filter(|warp| self.warps >> warp & 1 != 0);
        if let Some(warps) = barrier.among(members) {
            part(warps.using(scratch));
        }
        if self.others_stay != 0 {
            block().sync();
        }
    }
}

/// The whole block asks in one of the three block forms, which leaves requests in the scratch. Then
/// the team does, and records how many requests came before each of its own.
#[kernel]
pub fn combine_in_team(
    combiner: Global<Combiner<Maps, 4>>,
    places: Global<u32>,
    form: u32,
    cast: Cast,
    #[shared(Combiner::<Maps>::block_scratch(1024))] scratch: Shared<u32>,
    barrier: NamedBarrier,
) {
    let (combiner, request) = (combiner.at(0), Some([1, 1, 0]));
    let ask = |team: Team| match form {
        0 => combiner.apply_block_merged(team, request),
        1 => combiner.apply_block(team, request),
        _ => combiner.apply_block_by_warp(team, request),
    };
    ask(block().using(scratch));
    cast.play(barrier, scratch, |team| {
        places.write(grid().rank(), ask(team).map_or(u32::MAX, |[served, _]| served));
    });
}

/// What [`collect_in_team`] records in each thread.
pub type Collected = [u32; 11];

/// The team's thread `rank` has `values[rank]`, which is below 256, and calls one collective after
/// another. `order` is for sorting and staging.
#[kernel]
pub fn collect_in_team(
    values: Global<u32>,
    results: Global<Collected>,
    state: Global<u64>,
    cast: Cast,
    #[shared(radix_sort_scratch::<u8, ()>(1024, 1))] scratch: Shared<u32>,
    #[shared(1024)] order: Shared<u32>,
    barrier: NamedBarrier,
) {
    cast.play(barrier, scratch, |team| {
        let (rank, size) = (team.rank(), team.size());
        let (value, order) = (values.read(rank), order.slice(0..size));
        // Unlike `Sum`, a closure has no instruction of its own, so the first warp does the work.
        let add = |left: u32, right: u32| left + right;

        let odd = order.slice(0..team.compact([(value % 2 == 1).then_some(value)], order));
        let packed = odd.get(rank).unwrap_or(0);
        let mut staged = 0;
        Pipeline::<u32, 1>::new(order).run(
            team,
            1,
            |_, stage| stage.copy_from(values.slice(0..size)),
            |_, tile| staged = tile.read(size - 1 - rank),
        );
        sort_by(team, order, |a, b| a < b);
        let tile = LookBack::claim(team, state);
        let index = tile.index() as u32;
        let collected = [
            team.raking().reduce(value, Sum),
            team.first(40).map_or(0, |first| first.reduce(value, add)),
            team.raking().inclusive_scan(value, Sum),
            team.inclusive_scan(value, add),
            team.segmented_inclusive_scan(value, rank % 50 == 0, Sum),
            team.scan_warps(1, 0, Sum).0,
            packed,
            staged,
            order.read(rank),
            team.radix_sort([value as u8], [()]).0[0].into(),
            tile.prefix_by_groups(1, add).unwrap_or(0).wrapping_sub(index),
        ];
        results.write(grid().rank(), collected);
    });
}

/// Two maps `x * factor + term` in turn, after their counts. It has 12 bytes, and does not commute.
#[inline(always)]
pub fn then(first: [u32; 3], second: [u32; 3]) -> [u32; 3] {
    Maps::merge(first, second)
}

type Jobs = (Sorting<u8, (), 1>, Combiner<Maps, 4>);

/// What [`collect_in_block_team`] records in each thread.
pub type Gathered = [u32; 13];

/// Each block has the same `values`, which are below 256, and calls each collective `rounds` times.
#[kernel(instances(<45>, <96>, <192>, <384>))]
pub fn collect_in_block_team<const THREADS: usize>(
    values: Global<u32>,
    results: Global<Gathered>,
    state: Global<u64>,
    maps: Global<Combiner<Maps, 4>>,
    rounds: u32,
    team: BlockTeam<THREADS, [u32; 3], Jobs>,
    #[shared(scan_scratch::<u32>(THREADS))] words: Shared<u32>,
) {
    let (tile, value) = (LookBack::claim(team, state), values.read(team.rank()));
    let (index, map) = (tile.index() as u32, [1, value | 1, value]);
    let mut gathered = [0; 13];
    for round in (0..rounds).rev() {
        let value = value + round;
        let odd = team.compact([(value % 2 == 1).then_some(value)], words);
        gathered = [
            words.slice(..odd).get(team.rank()).unwrap_or(0),
            team.reduce(value, Sum),
            team.reduce(map, then)[2],
            team.reduce(f64::from(value), Sum) as u32,
            team.inclusive_scan(value as f32, Sum) as u32,
            team.reduce_to_first(value, Max).unwrap_or(0),
            team.exclusive_scan_with_total(map, [0, 1, 0], then).0[2],
            team.inclusive_scan(map, then)[2],
            team.first(40).map_or(0, |first| first.reduce(value as f32, Sum) as u32),
            team.broadcast(value),
            team.radix_sort([value as u8], [()]).0[0].into(),
            team.block().using(words).raking().inclusive_scan(value, Sum),
            0,
        ];
    }
    maps.at(0).apply_block(team, Some([1, 1, 0]));
    gathered[12] = tile.prefix(1_u32, Sum).unwrap_or(0).wrapping_sub(index);
    results.write(grid().rank(), gathered);
}
