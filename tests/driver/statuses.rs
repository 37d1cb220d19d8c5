//! Any call can return any status.

use std::sync::Arc;
use std::time::Duration;

use warpsync::cust::stream::{Stream, StreamFlags};
use warpsync::{Device, Error, Result, cust};

use crate::{launch, mock, run};

/// Those of CUDA 13 that `cust` does not know or name, and two that no driver has yet.
const PASSING: [i32; 11] = [36, 46, 221, 222, 802, 803, 804, 913, 999, 1234, i32::MAX];
const STICKY: [i32; 14] = [214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

/// Makes every kind of driver call, those of destructors included.
fn use_everything(ordinal: u32) -> Result<()> {
    let device = Device::cuda(ordinal)?;
    let (a, b) = (device.upload(&[1_u32, 2])?, device.zeroed(2)?);
    device.time(|| b.copy_from_device(&a))?;
    let mut pinned = device.pinned(2)?;
    b.enqueue_copy_to(&mut pinned)?;
    assert_eq!(pinned.as_slice()?, [1, 2]);
    a.fill(0x0102_0304)?;
    device.zeroed(3)?.fill(1.1_f64)?;
    device.zeroed(3)?.fill(0x0102_u16)?;
    run(launch(&device).shared_bytes(50_000 + ordinal as usize), "0")?;
    run(launch(&device).time_limit(Duration::from_secs(100)), "0")?;
    let stack = &(2000 + ordinal).to_string();
    run(launch(&device).cooperative(), stack)?;
    let (other, event) = (device.new_stream()?, device.event());
    device.record(&event).and_then(|()| other.wait_for(&event))?;
    let graph = device.graph(|| device.zeroed::<u32>(1).map(drop))?;
    // SAFETY: the mock runs nothing.
    unsafe { other.replay(&graph) }?;
    b.on(&other)?.clear().and_then(|()| event.synchronize())?;
    mock::set("pool_ordinal", ordinal);
    // SAFETY: the memory is `b`'s.
    unsafe { device.borrow_raw::<u32>(b.as_slice().address(), 2) }?.clear()?;
    assert_eq!(a.to_vec()?, [0x0102_0304; 2]);
    Ok(())
}

/// Fails each call in turn with each status, on a fresh card, and gives `check` the call's name,
/// the status, the card and the outcome.
fn fail_each_call(statuses: &[i32], stays: bool, check: impl Fn(&str, i32, u32, Result<()>)) {
    // The first use leaves the thread a context, which later ones restore.
    use_everything(0).unwrap();
    mock::reset();
    use_everything(1).unwrap();
    let (calls, mut ordinals) = (mock::calls(), 2..);
    assert!(calls.len() > 100, "{calls:?}");
    for (nth, call) in (1..).zip(&calls) {
        for (&status, ordinal) in statuses.iter().zip(&mut ordinals) {
            mock::fail(c"", nth, status, stays);
            check(call, status, ordinal, use_everything(ordinal));
        }
    }
}

/// Whether destructors, which have nobody to tell, make this call.
fn may_be_in_a_drop(call: &str) -> bool {
    let parts = [
        "Current",
        "Synchronize",
        "Free",
        "Destroy",
        "Unload",
        "Release",
        "CtxGetId",
        "CaptureMode",
        "Event",
        "StreamCreate",
    ];
    parts.iter().any(|part| call.contains(part))
}

#[test]
fn a_status_from_any_call_is_an_error_in_the_drivers_words() {
    if !mock::is_loaded() {
        return;
    }
    fail_each_call(&PASSING, false, |call, status, ordinal, outcome| {
        let words = match status {
            ..=999 => format!("MOCK_ERROR_{status} ({status}): it was told to fail"),
            _ => format!("CUDA status {status}"),
        };
        match outcome {
            Err(Error::Driver { cause, .. }) => assert_eq!(cause, words, "from {call}"),
            other => assert!(other.is_ok() && may_be_in_a_drop(call), "{call} gave {other:?}"),
        }
        mock::reset();
        Device::cuda(ordinal).expect("the GPU is not lost");
    });
}

#[test]
fn a_sticky_status_from_any_call_loses_the_gpu() {
    if !mock::is_loaded() {
        return;
    }
    fail_each_call(&STICKY, true, |call, status, ordinal, outcome| {
        let has_no_card = ["cuInit", "cuDriverGetVersion", "cuDeviceGetCount", "cuDeviceGet"];
        mock::reset();
        match outcome {
            Err(Error::DeviceLost { cause, .. }) => {
                assert!(cause.starts_with(&format!("MOCK_ERROR_{status} ")), "{cause}");
                assert!(matches!(Device::cuda(ordinal), Err(Error::DeviceLost { .. })));
            }
            Err(error) => assert!(has_no_card.contains(&call), "{call} gave {error}"),
            Ok(()) => assert!(may_be_in_a_drop(call), "{call} was not noticed"),
        }
    });
}

#[test]
fn a_failure_leaks_nothing() {
    if !mock::is_loaded() {
        return;
    }
    let before = std::cell::Cell::new(None);
    fail_each_call(&[999], false, |call, _, ordinal, _| {
        // Each card keeps its fault record, and for that its context.
        mock::reset();
        Device::cuda(ordinal).unwrap();
        let handles = mock::read("handles");
        let kept = handles - before.replace(Some(handles)).unwrap_or(4);
        assert!(kept == 2 || may_be_in_a_drop(call), "{kept} are kept after {call} failed");
    });
}

#[test]
fn the_callers_stream_is_destroyed_once_whatever_the_driver_says() {
    if !mock::is_loaded() {
        return;
    }
    let context = cust::quick_init().unwrap();
    let stream = Arc::new(Stream::new(StreamFlags::DEFAULT, None).unwrap());
    let [first, last] = [stream.clone(), stream].map(|it| Device::from_cust(&context, it).unwrap());
    let destroyed = || mock::calls().iter().filter(|call| call.contains("StreamDestroy")).count();
    mock::fail(c"StreamDestroy", 1, 913, false);
    drop(first);
    assert_eq!(destroyed(), 0);
    drop(last);
    assert_eq!(destroyed(), 1);
}

#[test]
fn the_simulator_stands_in_only_when_there_is_no_gpu() {
    if !mock::is_loaded() {
        return;
    }
    for (status, cause) in [(100, "sees none"), (34, "stub")] {
        mock::fail(c"cuInit", 1, status, true);
        assert!(Device::best().unwrap().is_simulator());
        let error = Device::cuda_count().unwrap_err();
        assert!(matches!(&error, Error::NoGpu { reason, .. } if reason.contains(cause)), "{error}");
    }
    for status in PASSING {
        mock::fail(c"cuInit", 1, status, true);
        let message = Device::best().unwrap_err().to_string();
        assert!(
            message.contains("start the NVIDIA driver") && message.contains(&status.to_string())
        );
    }
    // As when another process has the first GPU to itself.
    mock::fail(c"CtxRetain", 1, 46, false);
    assert_eq!(Device::best().unwrap().info().name, "Mock 1");
}

#[test]
fn a_module_that_fails_to_load_gives_the_log() {
    if !mock::is_loaded() {
        return;
    }
    let device = Device::cuda(0).unwrap();
    let message = run(launch(&device), "broken").unwrap_err().to_string();
    assert!(
        message.contains("MOCK_ERROR_218") && message.ends_with("\nline 1; fatal: it is broken")
    );
    run(launch(&device), "0").unwrap();
}
