//! A `BlockTeam` has room for what its type names, at any size, and takes no other block.

use warpsync::{Device, Error, Result};
use warpsync_cases::teams::then;
use warpsync_kernels::collective::{Sorting, Sum};
use warpsync_kernels::*;

/// Each width that the team holds, back to back, and then a sort.
#[kernel(instances(<1>, <31>, <32>, <64>, <65>, <128>, <160>, <256>, <288>, <544>, <1000>, <1024>))]
fn widths<const THREADS: usize>(
    out: Global<[u32; 7]>,
    team: BlockTeam<THREADS, [u32; 5], Sorting<u16, u8, 2>>,
) {
    let add = |left: [u32; 4], right: [u32; 4]| [0, 1, 2, 3].map(|at| left[at] + right[at]);
    let first = |left: [u32; 5], _| left;
    let rank = team.rank() as u32;
    let results = [
        team.reduce(1_u16, Sum).into(),
        team.reduce(1_u64 << 32, Sum) as u32 + team.reduce([1; 4], add)[3],
        team.reduce([1, 1, 1], then)[2] + team.reduce([rank; 5], first)[4],
        team.exclusive_scan(1_f64, 0.0, Sum) as u32,
        team.inclusive_scan([1; 4], add)[3] - 1,
        team.scan_warps(32, 0, Sum).0 + rank % 32,
        u32::from(team.radix_sort([(THREADS as u32 - 1 - rank) as u16; 2], [0_u8; 2]).0[1]),
    ];
    out.write(team.rank(), results);
}

fn check<const THREADS: usize>() -> Result<()> {
    let (device, size) = (Device::simulator(), THREADS as u32);
    let out = device.zeroed(THREADS)?;
    device.launch(widths::<THREADS>(&out)).simulate()?;
    let expected = (0..size).map(|rank| [size, size, size, rank, rank, rank, rank]);
    assert_eq!(out.to_vec()?, Vec::from_iter(expected), "{THREADS} threads");
    Ok(())
}

#[test]
fn it_serves_each_size_and_width() -> Result<()> {
    macro_rules! sizes {
        ($($threads:literal)*) => { [$(check::<$threads>()),*].into_iter().collect() };
    }
    sizes!(1 31 32 64 65 128 160 256 288 544 1000 1024)
}

#[test]
fn any_other_block_is_refused() -> Result<()> {
    let device = Device::simulator();
    let out = device.zeroed(64)?;
    let launch = |block| device.launch(widths::<64>(&out)).block(block).simulate();
    for block in [[63, 1, 1], [65, 1, 1], [32, 2, 1]] {
        assert!(matches!(launch(block), Err(Error::NotTheTeam { threads: 64, .. })));
    }
    launch([64, 1, 1]).map(drop)
}
