//! The conformance cases of the collectives, over many seeds and block sizes.

use warpsync::verify::{self, Settings, Status};
use warpsync::{Device, Dim};
use warpsync_cases::collectives::reduce_scan::forms_block_sum;

use crate::common::{devices, simulators};

const SIZES: [u32; 9] = [1, 17, 31, 32, 33, 45, 96, 1000, 1024];
const IN_ONE_BLOCK: [&str; 7] = [
    "groups",
    "warp-reduce-scan",
    "block-reduce-scan",
    "radix-sort",
    "slice-sort",
    "compact",
    "append",
];

fn pass(name: &str, device: &Device, grid: u32, block: impl Into<Dim>, seed: u64) {
    let settings = Settings::default().grid(grid).block(block).seed(seed);
    let verdict = verify::case(name).unwrap().run(device, &settings).unwrap();
    assert_eq!(verdict.status, Status::Passed, "{name} on {device}, seed {seed}: {verdict:?}");
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "slow: `.ci/run slow` runs it")]
fn the_awkward_sizes_match_their_oracles() {
    for device in devices() {
        for name in IN_ONE_BLOCK {
            for (seed, size) in (100..).zip(SIZES) {
                pass(name, &device, 1, size, seed);
            }
        }
    }
}

#[test]
fn random_shapes_match_under_each_schedule_of_the_simulator() {
    for (seed, device) in simulators(1..13) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let block = [rng.u32(1..=11), rng.u32(1..=7), rng.u32(1..=3)];
        for name in IN_ONE_BLOCK {
            pass(name, &device, 1, block, seed);
        }
    }
}

#[cfg(feature = "cuda")]
#[test]
fn every_block_size_matches_on_a_gpu() {
    let device = crate::common::gpu().unwrap();
    for size in 1..=1024_u32 {
        for name in ["block-reduce-scan", "radix-sort"] {
            pass(name, &device, 1, size, size.into());
        }
    }
}

#[test]
#[cfg_attr(not(feature = "cuda"), ignore = "slow: `.ci/run slow` runs it")]
fn look_back_matches_over_many_tiles() {
    for device in devices() {
        let tiles = if device.is_simulator() { 600 } else { 200_000 };
        for (seed, block) in [(1, 2), (2, if device.is_simulator() { 5 } else { 64 })] {
            pass("look-back", &device, tiles, block, seed);
        }
    }
}

#[test]
fn look_back_ends_however_few_blocks_the_simulator_runs_at_once() {
    for seed in 0..12 {
        let options = warpsync::check::Options::default().seed(seed);
        let resident = [1, 2, 7, 64][seed as usize % 4];
        pass("look-back", &Device::simulator_with(options.resident_blocks(resident)), 70, 3, seed);
    }
}

#[test]
fn short_warps_count_their_ones() -> warpsync::Result<()> {
    for device in devices() {
        for size in [17, 33, 45, 48] {
            let (ones, marks) = (device.upload(&vec![[1; 2]; size])?, device.zeroed(size)?);
            let results = device.unwritten(size)?;
            let launch = device.launch(forms_block_sum(&ones, &marks, 0, 1, &results)).block(size);
            // SAFETY: the PTX is that of the cases, and each thread writes its own results.
            unsafe { launch.run(&warpsync::ptx::CASES) }?;
            for (rank, [sum, _, inclusive, ..]) in (0..).zip(results.to_vec()?) {
                assert_eq!((sum as usize, inclusive), (size, rank + 1));
            }
        }
    }
    Ok(())
}
