//! For the mutation test: what the cases of the device-wide operations and the map do not lean on.

use warpsync::{Device, Error, Op, Order, Result};
use warpsync_kernels::__private::ops::is_last_block;
use warpsync_kernels::*;

use super::primitives::Driver;

/// Calls that need several blocks, and so are slow.
pub const CALLS: &[Driver] =
    &[three_tiles_of_a_sort, two_blocks_refuse_offsets, two_blocks_find_no_room];

fn three_tiles_of_a_sort(device: &Device) -> Result<()> {
    let keys = device.upload(&Vec::from_iter((0..9000).map(|it| it as u8)))?;
    device.sort(&keys, &device.unwritten(keys.len())?, Order::ascending())
}

fn two_blocks_refuse_offsets(device: &Device) -> Result<()> {
    let (input, output) = (device.zeroed::<u64>(4000)?, device.unwritten(4000)?);
    let offsets = device.upload(&Vec::from_iter((0..=4000_u32).map(|it| it ^ 1)))?;
    device.segmented_reduce(&input, &offsets, &output, 0, Op::Sum)?;
    match device.synchronize() {
        Err(Error::InvalidSegment { .. }) => Ok(()),
        other => other.map(|()| panic!("offsets that decrease were taken")),
    }
}

fn two_blocks_find_no_room(device: &Device) -> Result<()> {
    let keys = device.upload(&Vec::from_iter((0..3100_u32).map(|it| it % 60)))?;
    match device.hash_map(1)?.upsert(&keys, &keys, Op::Sum) {
        Err(Error::MapFull { .. }) => Ok(()),
        other => other.map(|()| panic!("60 keys fitted in 34 slots")),
    }
}

#[kernel]
pub fn last_block(arrivals: Global<u32>, data: Global<u32>) {
    data.write(grid().rank(), 1);
    if is_last_block(arrivals) {
        assert!((0..data.len()).all(|index| data.read(index) == 1));
    }
}

/// One lane makes the change for those that collide with it.
#[kernel]
pub fn own_upsert_is_found(words: Global<u64>) {
    let map = GlobalMap::<u32, u32>::new(words);
    for bit in (0..4).map(|round| 1 << (8 * round + warp().lane())) {
        warp().any(true);
        map.upsert(7, bit, |old, new| old | new).unwrap();
        assert!(map.find(7).is_some_and(|bits| bits & bit != 0));
    }
}
