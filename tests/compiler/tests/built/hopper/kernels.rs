// Each kernel makes one mistake with clusters or bulk copies, unless it is `mended`. Its blocks have 48
// threads. This file is both a module of the tests and the source of a kernel crate.

use warpsync_kernels::atomic::{Acquire, Release};
use warpsync_kernels::pipeline::*;
use warpsync_kernels::scope::{Block, Cluster, Scope};
use warpsync_kernels::*;

#[inline(always)]
fn other_block() -> usize {
    cluster().block_rank() ^ 1
}

/// So that an early read is only a race.
#[inline(always)]
fn clear(own: Shared<u32>) {
    own.write(block().rank(), 0);
    cluster().sync();
}

#[kernel(cluster = 2)]
pub fn narrow_barrier(data: Global<u32>, mended: bool, #[shared(48)] own: Shared<u32>) {
    clear(own);
    own.write(block().rank(), data.read(grid().rank())); // offered
    if mended {
        cluster().sync()
    } else {
        block().sync()
    }
    let taken = cluster().peer(own, other_block()).read(block().rank()); // taken
    data.write(grid().rank(), taken);
}

#[kernel(cluster = 2)]
pub fn use_between_halves(data: Global<u32>, mended: bool, #[shared(48)] own: Shared<u32>) {
    clear(own);
    cluster().peer(own, other_block()).write(block().rank(), data.read(grid().rank())); // sent
    let arrival = cluster().arrive();
    // To drop it is to wait.
    let _unawaited = Some(arrival).filter(|_| !mended);
    data.write(grid().rank(), own.read(block().rank())); // received
}

#[inline(always)]
fn pass_flag<S: Scope>(data: Global<u32>) {
    if cluster().rank() == 0 {
        data.write(1, 7);
        data.atomic_in::<S>(0).store(1, Release); // raised
    } else if cluster().rank() == 95 {
        data.atomic_in::<S>(0).wait_while(0, Acquire); // awaited
        data.write(2, data.read(1));
    }
}

#[kernel(cluster = 2)]
pub fn narrow_flag(data: Global<u32>, mended: bool) {
    if mended { pass_flag::<Cluster>(data) } else { pass_flag::<Block>(data) }
}

#[kernel(cluster = 2)]
pub fn unequal_meetings(data: Global<u32>, mended: bool) {
    for round in 0..if mended { 2 } else { 1 + cluster().block_rank() } {
        let at = (grid().rank() + 48 * round) % 96;
        data.write(at, data.read(at) + 1);
        cluster().sync(); // once too often
    }
}

#[kernel(cluster = 2)]
pub fn arrive_twice(_data: Global<u32>, mended: bool) {
    let _unawaited = Some(cluster().arrive()).filter(|_| !mended); // first arrival
    cluster().sync(); // second arrival
}

#[kernel(cluster = 2)]
pub fn unequal_sums(data: Global<u32>, mended: bool, mut team: ClusterTeam<48>) {
    for _ in 0..if mended { 2 } else { 1 + cluster().block_rank() } {
        let sum = team.reduce(data.read(grid().rank()), collective::Sum); // summed
        data.write(grid().rank(), sum);
    }
}

/// It is right, until the library is changed.
#[kernel(cluster = 2)]
pub fn visit(data: Global<u32>, _mended: bool, #[shared(48)] own: Shared<u32>) {
    cluster().peer(own, other_block()).write(block().rank(), data.read(grid().rank())); // visited
}

#[kernel]
pub fn refill(data: Global<u32>, mended: bool, #[shared(48)] tile: Shared<u32>) {
    for round in 0..2 {
        tile.write(block().rank(), round as u32); // refilled
        store_bulk(block(), data.slice(48 * round..), tile); // stored
        if mended { wait_stores::<0>(block()) } else { wait_stores::<1>(block()) }
    }
    wait_stores::<0>(block());
}

#[kernel]
pub fn exit_while_storing(data: Global<u32>, mended: bool, #[shared(48)] tile: Shared<u32>) {
    tile.write(block().rank(), 5);
    store_bulk(block(), data, tile); // abandoned
    if mended {
        wait_stores::<0>(block());
    }
}

#[kernel]
pub fn read_while_loading(
    data: Global<u32>,
    mended: bool,
    #[shared(48)] tile: Shared<u32>,
    #[shared(1)] full: Shared<SplitBarrier<Block>>,
) {
    let (rank, full) = (block().rank(), full.at(0));
    if rank == 0 {
        full.init(48);
    }
    tile.write(rank, 0); // cleared
    block().sync();
    load_bulk(block(), tile, data.slice(48..), full); // loaded
    let arrival = full.arrive();
    if mended {
        full.wait_for_phase(0); // full
    }
    data.write(rank, tile.read(47 - rank)); // read early
    arrival.wait();
}
