//! A fault in a kernel ends its launch with the source line. It also loses a GPU, so each test
//! here runs in a process of its own.

use warpsync::verify::{Settings, Status};
use warpsync::{Device, Error, KernelFault};
use warpsync_cases::faults::*;

use crate::common::{devices, is_alone};
use crate::{passed, run, verdict};

const SOURCE: &str = include_str!("kernels/src/faults.rs");

/// Runs `fault` on each device in a child process, and checks what becomes of the device.
fn isolated(fault: impl Fn(&Device)) {
    if !is_alone(|_| {}) {
        return;
    }
    for device in devices() {
        let earlier = device.upload(&[7]).unwrap();
        fault(&device);
        if device.is_simulator() {
            assert_eq!(earlier.to_vec().unwrap(), [7]);
            passed("ballot", &device, Settings::default());
            continue;
        }
        let later_calls = [
            earlier.to_vec().err(),
            device.zeroed::<u32>(1).err(),
            run(device.launch(store_ranks(&earlier))).err(),
            device.synchronize().err(),
            Device::cuda(0).err(),
        ];
        for error in later_calls {
            let Some(Error::DeviceLost { cause, .. }) = error else { panic!("got {error:?}") };
            assert!(cause.contains("faults.rs:"), "{cause}");
        }
        assert_eq!(verdict("ballot", &device, Settings::default()).status, Status::Skipped);
    }
}

#[track_caller]
fn assert_line_has(at: &KernelFault, code: &str) {
    assert!(at.file.ends_with("faults.rs"), "{at}");
    let line = SOURCE.lines().nth(at.line as usize - 1).unwrap_or_default();
    assert!(line.contains(code), "{at} is `{line}`");
}

#[test]
fn a_failed_bounds_check_gives_the_index_and_the_length() {
    isolated(|device| {
        let out = device.zeroed(119).unwrap();
        let error = run(device.launch(store_ranks(&out)).grid(3).block([8, 5])).unwrap_err();
        let Error::OutOfBounds { index: 119, len: 119, at, .. } = &error else { panic!("{error}") };
        assert_line_has(at, "out.write(grid().rank(), grid().rank()");
        assert_eq!((at.block, at.thread), ([2, 0, 0], [7, 4, 0]));
    });
}

#[test]
fn of_many_failed_bounds_checks_one_is_reported_whole() {
    isolated(|device| {
        let out = device.zeroed(0).unwrap();
        let error = run(device.launch(store_ranks(&out)).grid(2000).block(256)).unwrap_err();
        let Error::OutOfBounds { index, len: 0, at, .. } = &error else { panic!("{error}") };
        assert_eq!(*index, u64::from(at.block[0] * 256 + at.thread[0]));
    });
}

#[test]
fn a_panic_gives_its_message_and_thread() {
    isolated(|device| {
        let error = run(device.launch(panic_in_one_thread(70)).grid(4).block(64)).unwrap_err();
        let Error::Panic { message, at, .. } = &error else { panic!("{error}") };
        assert_eq!(message, "this thread was told to panic");
        assert_line_has(at, message);
        assert_eq!((at.block, at.thread), ([1, 0, 0], [6, 0, 0]));
    });
}

#[test]
fn a_panic_inside_core_gives_the_kernels_line() {
    isolated(|device| {
        let (table, out) = (device.zeroed(1).unwrap(), device.zeroed(1).unwrap());
        let error = run(device.launch(index_an_array(&table, 4, &out))).unwrap_err();
        let Error::Panic { at, .. } = &error else { panic!("{error}") };
        assert_line_has(at, "table.read(0)[index]");
    });
}

#[test]
fn a_panic_under_a_contended_lock_ends_the_launch() {
    isolated(|device| {
        let count = device.zeroed(1).unwrap();
        let launch = device.launch(panic_under_lock(&count, 1000)).grid(132).block(256);
        let error = run(launch).unwrap_err();
        let Error::Panic { message, at, .. } = &error else { panic!("{error}") };
        assert_eq!(message, "the count reached its limit");
        assert_line_has(at, message);
    });
}

/// All but the first `staying` of 128 threads leave before a sum.
fn assert_leaving_is_reported(device: &Device, staying: usize) {
    let data = device.zeroed(staying).unwrap();
    let error = run(device.launch(sum_after_leaving(&data)).block(128)).unwrap_err();
    assert_names(device, error, "team.reduce(size, Sum)");
}

fn assert_names(device: &Device, error: Error, call: &str) {
    assert_eq!(matches!(error, Error::Check(_)), device.is_simulator(), "{error}");
    assert!(device.is_simulator() || matches!(error, Error::Panic { .. }), "{error}");
    let line = SOURCE.lines().position(|line| line.contains(call)).unwrap() + 1;
    let text = error.to_string();
    // A simulator misses a lane at its first shuffle.
    let causes = ["a thread has exited before a collective that needs it", "absent lane"];
    assert!(causes.iter().any(|cause| text.contains(cause)), "{text}");
    assert!(text.contains(&format!("faults.rs:{line}")), "{text}");
}

#[test]
fn a_block_collective_that_threads_have_left_gives_the_kernels_line() {
    isolated(|device| assert_leaving_is_reported(device, 64));
}

#[test]
fn a_block_collective_that_one_lane_has_left_gives_the_kernels_line() {
    isolated(|device| assert_leaving_is_reported(device, 127));
}

fn leave(device: &Device, which: u32, gone: [usize; 2]) -> warpsync::Result<Vec<u32>> {
    let (out, state) = (device.zeroed(160)?, device.zeroed(8)?);
    run(device.launch(leave_a_team(which, gone, 3, &out, &state)))?;
    out.to_vec()
}

macro_rules! leavers {
    ($($name:ident: $which:literal, $gone:expr, $call:literal;)*) => {$(
        #[test]
        fn $name() {
            isolated(|device| assert_names(device, leave(device, $which, $gone).unwrap_err(), $call));
        }
    )*};
}

leavers! {
    a_team_misses_its_last_warp: 0, [128, 160], "team.reduce(2, Sum)";
    a_team_misses_its_first_warp: 0, [0, 32], "team.reduce(2, Sum)";
    a_team_misses_one_lane: 0, [37, 38], "team.reduce(2, Sum)";
    an_exact_block_misses_a_warp: 1, [64, 96], "exact.reduce(2, Sum)";
    a_scan_misses_an_earlier_warp: 2, [32, 64], "exact.inclusive_scan(2_f32";
    a_broadcast_misses_thread_0: 4, [0, 1], "team.broadcast(2)";
    a_look_back_misses_a_lane_of_its_first_warp: 5, [9, 10], "tile.prefix(1, Sum)";
}

#[test]
fn a_call_does_without_the_threads_that_it_does_not_need() {
    for device in devices() {
        let scanned = Vec::from_iter((0..160).map(|rank| if rank < 64 { 2 * rank + 2 } else { 0 }));
        for which in [2, 3] {
            assert_eq!(leave(&device, which, [64, 160]).unwrap(), scanned);
        }
        for (which, gone) in [(4, [1, 100]), (5, [32, 100])] {
            let expected =
                (0..160).map(|rank| if (gone[0]..gone[1]).contains(&rank) { 0 } else { 2 });
            assert_eq!(leave(&device, which, gone).unwrap(), Vec::from_iter(expected));
        }
    }
}
