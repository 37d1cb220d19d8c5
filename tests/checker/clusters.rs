//! Where a cluster's blocks are resident, and how far its scope reaches.

use warpsync::check::{Cause, Fault, Options, explore};
use warpsync::{Device, Error};
use warpsync_kernels::atomic::{Acquire, Release};
use warpsync_kernels::*;

use super::support::{faults, options, run};

/// Each block waits for the one after it, so the last of each `span` must be running too.
#[kernel(cluster = 4)]
fn wait_for_next(flags: Global<u32>, span: usize) {
    let own = block().index();
    if !(own + 1).is_multiple_of(span) {
        flags.atomic(own + 1).wait_while(0, Acquire);
    }
    flags.atomic(own).store(1, Release);
}

#[test]
fn the_blocks_of_one_cluster_may_wait_for_each_other_and_those_of_two_may_not() {
    let waits = |span| {
        let test = |device: &Device| run(device, wait_for_next(&device.zeroed(16)?, span), [16, 1]);
        explore(32, &Options::default(), test)
    };
    waits(4).unwrap();
    assert!(matches!(waits(16), Err(Error::Check(_))));
}

#[kernel(cluster = 2)]
fn count_in_cluster(count: Global<Mutex<u32, scope::Cluster>>) {
    *count.at(0).lock() += 1;
}

#[kernel]
fn count_with_no_cluster(count: Global<Mutex<u32, scope::Cluster>>) {
    *count.at(0).lock() += 1;
}

#[test]
fn cluster_scope_ends_at_the_cluster() {
    let beyond = [
        faults(options(), |device| run(device, count_in_cluster(&device.zeroed(1)?), [4, 2])),
        faults(options(), |device| run(device, count_with_no_cluster(&device.zeroed(1)?), [2, 2])),
    ];
    for fault in beyond.iter().flatten() {
        assert!(matches!(fault, Fault::Race { cause: Cause::ScopeTooNarrow, .. }), "{fault}");
    }
}

#[kernel]
fn forgets_its_cluster() {
    cluster().sync();
}

#[kernel(cluster = 2)]
fn reach(data: Global<u32>, is_global: bool, rank: usize, #[shared(1)] own: Shared<u32>) {
    cluster().peer(if is_global { data } else { own }, rank).write(1, 0);
}

#[test]
fn misuse_is_named() {
    let device = Device::simulator();
    let data = device.zeroed(2).unwrap();
    for (call, blocks, words) in [
        (forgets_its_cluster(), 2, "cluster = N"),
        (reach(&data, false, 0), 3, "3 blocks wide"),
        (reach(&data, false, 2), 2, "no block of that rank"),
        (reach(&data, true, 0), 2, "only shared memory"),
        (reach(&data, false, 0), 2, "out of bounds"),
    ] {
        let error = run(&device, call, [blocks, 1]).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
