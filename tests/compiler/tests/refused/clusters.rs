//! A cluster has a size that every GPU can run, and a peer's memory is not a block's own.

use warpsync_kernels::pipeline::*;
use warpsync_kernels::*;

#[kernel(cluster = 9)] //~ from 2 to 8 blocks
fn too_large() {}

#[kernel]
fn team_with_no_cluster(_team: ClusterTeam<32>) {} //~ needs a cluster

fn locking_in_a_peer(locks: Shared<Mutex<u32, scope::Cluster>>) {
    cluster().peer(locks, 0).at(0); //~ E0599
}

fn copying_to_a_peer(tile: Shared<u32>, from: Global<u32>) {
    copy_async(block(), cluster().peer(tile, 0), from); //~ E0308
}

fn arriving_at_a_barrier_of_block_scope(barriers: Shared<SplitBarrier<scope::Block>>) {
    cluster().peer(barriers, 0).arrive(0); //~ E0599
}
