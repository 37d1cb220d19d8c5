//! Clusters, bulk copies and dependent launches.

use warpsync_kernels::collective::Sum;
use warpsync_kernels::pipeline::load_bulk;
use warpsync_kernels::scope::Block;
use warpsync_kernels::*;

use crate::overlap::{THREADS, TILE, filter};

/// One cluster meets in each round. Before every 16th, another block adds 1 to a plain integer.
#[kernel(max_threads = THREADS, cluster = BLOCKS, instances(<2>, <4>, <8>))]
pub fn meet_in_cluster<const BLOCKS: usize>(count: Global<u32>, rounds: u32) {
    let (cluster, count) = (cluster(), count.slice(..1));
    for round in 0..rounds as usize {
        if round % 16 == 0 && cluster.rank() == round / 16 % BLOCKS * THREADS {
            count.write(0, count.read(0) + 1);
        }
        cluster.sync();
    }
}

/// What a thread makes of its value and its cluster's sum.
#[inline(always)]
pub fn stirred(value: u32, sum: u32) -> u32 {
    value.wrapping_mul(5).wrapping_add(sum ^ 1)
}

/// Every thread needs its cluster's sum in each round.
#[kernel(cluster = BLOCKS, instances(<2>, <8>))]
pub fn sum_in_cluster<const BLOCKS: usize>(
    out: Global<u32>,
    rounds: u32,
    mut team: ClusterTeam<THREADS>,
) {
    let stir = |value, _| stirred(value, team.reduce(value, Sum));
    out.write(grid().rank(), (0..rounds).fold(cluster().rank() as u32, stir));
}

/// Each block filters its tiles, which warp 0 loads by bulk copies through two stages.
#[kernel(max_threads = THREADS)]
pub fn filter_in_bulk(
    input: Global<u32>,
    out: Global<u32>,
    tiles: usize,
    #[shared(2 * TILE)] memory: Shared<u32>,
    #[shared(2)] full: Shared<SplitBarrier<Block>>,
) {
    let (block, mut hash) = (block().exactly::<THREADS>(), 0);
    let leads = block.warp().broadcast(block.rank() as u32) == 0;
    let input = input.slice(block.index() * tiles * TILE..).slice(..tiles * TILE);
    let stage = |tile: usize| memory.slice(tile % 2 * TILE..).slice(..TILE);
    let load = |tile| {
        if tile < tiles && leads {
            load_bulk(
                block.warp(),
                stage(tile),
                input.slice(tile * TILE..).slice(..TILE),
                full.at(tile % 2),
            );
            _ = full.at(tile % 2).arrive();
        }
    };
    if block.rank() < 2 {
        full.at(block.rank()).init(32);
    }
    block.sync();
    load(0);
    load(1);
    for tile in 0..tiles {
        full.at(tile % 2).wait_for_phase(tile as u32 / 2);
        hash = filter(hash, block.rank(), stage(tile));
        block.sync();
        load(tile + 2);
    }
    out.write(block.index() * THREADS + block.rank(), hash);
}

/// One link of a chain: `to` gets `from` backwards, plus 1.
#[kernel(max_threads = THREADS)]
pub fn link(from: Global<u32>, to: Global<u32>) {
    grid().let_next_start();
    grid().wait_for_previous();
    to.write(grid().rank(), from.read(grid().size() - 1 - grid().rank()) + 1);
}
