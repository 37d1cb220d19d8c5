//! A launch that never ends. The mock aborts on any call that would block behind it.

use std::time::Duration;

use warpsync::{Device, Error, Op, Result};

use crate::mock;

type Call = fn(&Device) -> Result<()>;

/// Each call that could wait for ever, after a launch that hangs.
fn assert_times_out(call: Call) {
    if !mock::is_loaded() {
        return;
    }
    let device = Device::cuda(0).unwrap().with_time_limit(Duration::from_millis(20));
    let (data, other) = (device.zeroed::<u32>(4).unwrap(), Device::cuda(0).unwrap());
    device.inclusive_scan(&data, &data, Op::Sum).unwrap();
    device.synchronize().unwrap();
    mock::set("hangs", 1);
    device.inclusive_scan(&data, &data, Op::Sum).unwrap();
    let error = call(&device).unwrap_err();
    let Error::TimedOut { kernel: "sum_32_scan", waits, .. } = &error else { panic!("{error}") };
    let [wait] = &waits[..] else { panic!("{error}") };
    assert_eq!((wait.threads, wait.at.block, wait.at.thread), (5, [2, 0, 0], [7, 0, 0]));
    assert!(error.to_string().contains("time limit of 20ms\n    5 waiting at"), "{error}");
    let later = other.synchronize().unwrap_err();
    assert!(matches!(&later, Error::DeviceLost { cause, .. } if *cause == error.to_string()));
}

#[test]
fn waiting_for_the_stream() {
    assert_times_out(Device::synchronize);
}

#[test]
fn a_copy_to_the_host() {
    assert_times_out(|device| device.zeroed::<u32>(1)?.to_vec().map(drop));
}

#[test]
fn waiting_for_an_event() {
    assert_times_out(|device| device.time(|| Ok(())).map(drop));
}

#[test]
fn a_drop_leaves_the_error_for_the_next_call() {
    assert_times_out(|device| {
        drop(Device::cuda(0)?);
        device.zeroed::<u32>(1).map(drop)
    });
}

#[test]
fn loading_another_kernel() {
    assert_times_out(|device| device.reduce(&device.zeroed::<f64>(1)?, 0.0, Op::Sum).map(drop));
}

#[test]
fn filling_the_queue() {
    assert_times_out(|device| {
        let data = device.zeroed::<u32>(1)?;
        (0..1000).try_for_each(|_| data.clear())
    });
}

#[test]
fn waiting_for_a_stream_that_follows_it() {
    assert_times_out(|device| {
        let (other, event) = (device.new_stream()?, device.event());
        device.record(&event).and_then(|()| other.wait_for(&event))?;
        event.synchronize().and_then(|()| other.synchronize())
    });
}

#[test]
fn a_replay_has_the_devices_limit() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?.with_time_limit(Duration::from_millis(20));
    let data = device.zeroed::<u32>(4)?;
    let graph = device.graph(|| device.inclusive_scan(&data, &data, Op::Sum))?;
    mock::set("hangs", 1);
    // SAFETY: the mock runs nothing.
    let error = unsafe { device.replay(&graph) }.and_then(|()| device.synchronize()).unwrap_err();
    assert!(
        matches!(&error, Error::TimedOut { kernel: "graph", waits, .. } if waits.len() == 1),
        "{error}"
    );
    Ok(())
}
