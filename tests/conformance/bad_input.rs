//! What the host refuses: each with its cause and its limit, and with the device still usable.

use warpsync::verify::{self, Settings, Status};
use warpsync::{Device, Error, ptx};
use warpsync_cases::barrier::exchange_across_grid_barriers;
use warpsync_cases::faults::store_ranks;
use warpsync_kernels::{Global, Shared, kernel};

use crate::common::{devices, gpu};
use crate::{passed, run, verdict};

/// Asserts the error's variant, that its message has each text, and that the device still works.
macro_rules! assert_refused {
    ($device:expr, $result:expr, $variant:pat $(, $text:expr)*) => {{
        let error = $result.expect_err("it should be refused");
        assert!(matches!(error, $variant), "on {}: {error}", $device);
        $(assert!(error.to_string().contains(&$text.to_string()), "on {}: {error}", $device);)*
        passed("ballot", &$device, Settings::default());
    }};
}

#[test]
fn a_zero_or_oversized_grid() {
    for device in devices() {
        let out = device.zeroed(1).unwrap();
        let grids: [[u64; 3]; 7] = [
            [0, 1, 1],
            [1, 0, 1],
            [1, 1, 0],
            [1 << 31, 1, 1],
            [1, 65_536, 1],
            [1, 1, 65_536],
            [(1 << 32) + 1, 1, 1],
        ];
        for grid in grids {
            let result = run(device.launch(store_ranks(&out)).grid(grid));
            let (cause, limit) = (format!("{grid:?}"), "[2147483647, 65535, 65535]");
            assert_refused!(device, result, Error::InvalidGrid { .. }, cause, limit);
        }
        let negative = run(device.launch(store_ranks(&out)).grid(-1));
        assert_refused!(device, negative, Error::InvalidGrid { .. });
    }
}

#[test]
fn a_zero_or_oversized_block() {
    for device in devices() {
        let out = device.zeroed(1024).unwrap();
        for block in [[0, 1, 1], [4, 0, 1], [1025, 1, 1], [1, 1, 65], [33, 32, 1], [16, 16, 5]] {
            let result = run(device.launch(store_ranks(&out)).block(block));
            assert_refused!(device, result, Error::InvalidBlock { .. }, format!("{block:?}"), 1024);
        }
        run(device.launch(store_ranks(&out)).block([4, 4, 64])).unwrap();
        assert!(out.to_vec().unwrap().into_iter().eq(0..1024));
    }
}

#[kernel(max_threads = 64)]
fn narrow(_out: Global<u32>) {}

#[test]
fn a_block_over_the_kernels_own_bound() {
    for device in devices() {
        let out = device.zeroed(1).unwrap();
        let result = run(device.launch(narrow(&out)).block(65));
        assert_refused!(device, result, Error::InvalidBlock { max_threads: 64, .. }, "64 threads");
    }
}

#[kernel]
fn greedy(#[shared(48 * 1024 + 16)] _tile: Shared<u8>) {}

#[test]
fn too_much_shared_memory() {
    for device in devices() {
        let (out, limit) = (device.zeroed(1).unwrap(), device.info().shared_bytes);
        for bytes in [limit + 1, 1 << 32, usize::MAX] {
            let result = run(device.launch(store_ranks(&out)).shared_bytes(bytes));
            assert_refused!(device, result, Error::TooMuchSharedMemory { .. }, bytes, limit);
        }
        let result = run(device.launch(greedy()));
        assert_refused!(device, result, Error::TooMuchSharedMemory { .. }, 49_168, 49_152);
    }
}

#[test]
fn a_buffer_from_another_device() {
    for device in devices() {
        for other in [Some(Device::simulator()), gpu()].into_iter().flatten() {
            let foreign = other.upload(&[7]).unwrap();
            let result = run(device.launch(store_ranks(&foreign)));
            assert_refused!(device, result, Error::ForeignBuffer { parameter: "out", .. }, "`out`");
            assert_eq!(foreign.to_vec().unwrap(), [7]);
        }
    }
}

#[test]
fn more_memory_than_the_device_has() {
    for device in devices() {
        for len in [device.info().memory_bytes as usize / 8 + 1, usize::MAX] {
            let (result, bytes) = (device.zeroed::<u64>(len), len as u128 * 8);
            assert_refused!(device, result, Error::OutOfMemory { .. }, bytes, "are free");
        }
    }
}

#[test]
fn a_range_or_length_that_does_not_fit_the_buffer() {
    for device in devices() {
        let buffer = device.upload(&[1_u32, 2, 3]).unwrap();
        assert_refused!(device, buffer.slice(1..4), Error::InvalidRange { .. }, "1..4", "of 3");
        assert_refused!(device, buffer.copy_from(&[9; 4]), Error::LengthMismatch { .. }, 3, 4);
        assert_eq!(buffer.to_vec().unwrap(), [1, 2, 3]);
    }
}

#[test]
fn an_empty_buffer_is_not_bad_input() {
    for device in devices() {
        let empty = device.upload::<u32>(&[]).unwrap();
        empty.clear().unwrap();
        assert!(empty.to_vec().unwrap().is_empty());
    }
}

#[test]
fn a_grid_barrier_over_more_blocks_than_fit() {
    for device in devices() {
        let none = device.zeroed(0).unwrap();
        let launch = device.launch(exchange_across_grid_barriers(&none, &none, 1)).block(1024);
        let fit = launch.resident_blocks(&ptx::CASES).unwrap();
        assert!(fit >= device.info().multiprocessors);
        let result = run(launch.grid(fit + 1));
        assert_refused!(device, result, Error::TooManyBlocks { .. }, format!(": {fit} fit"));

        let settings = Settings::default().block(1024);
        passed("grid-barrier", &device, settings.grid(fit));
        let over = verdict("grid-barrier", &device, settings.grid(fit + 1));
        assert_eq!(over.status, Status::Skipped);
        assert!(over.reason.unwrap().ends_with(&format!(": {fit} fit")));
    }
}

#[test]
fn a_case_refuses_a_bad_shape_and_skips_a_huge_one() {
    for device in devices() {
        for case in verify::cases() {
            let run = |settings| case.run(&device, &settings);
            let settings = Settings::default();
            assert!(matches!(run(settings.grid(0)), Err(Error::InvalidGrid { .. })), "{case:?}");
            assert!(matches!(run(settings.block(0)), Err(Error::InvalidBlock { .. })), "{case:?}");
            assert_eq!(run(settings.grid(i32::MAX)).unwrap().status, Status::Skipped, "{case:?}");
        }
    }
}

#[test]
fn a_gpu_that_is_not_there() {
    let error = Device::cuda(4096).unwrap_err();
    match gpu() {
        Some(_) => assert!(matches!(error, Error::NoGpu { .. }), "{error}"),
        None => assert!(matches!(error, Error::CudaNotBuilt), "{error}"),
    }
}

#[cfg(feature = "cuda")]
#[test]
fn what_only_a_gpu_refuses() {
    let device = gpu().unwrap();
    let out = device.zeroed(1).unwrap();
    assert_refused!(
        device,
        run(device.launch(narrow(&out))),
        Error::KernelNotFound { .. },
        "narrow"
    );
    assert_refused!(device, device.launch(narrow(&out)).simulate(), Error::WrongDevice { .. });
    let racy = verdict("mutex", &device, Settings::default().unsynchronized());
    assert_eq!(racy.status, Status::Skipped);
}
