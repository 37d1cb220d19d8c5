//! What streams, allocations and captures ask of the driver.

use std::ptr::null_mut;
use std::time::Duration;

use warpsync::{Device, Error, Op, Result};

use crate::{launch, mock, run};

/// How many of the calls that `work` makes have each of these in their names.
fn counts<const N: usize>(parts: [&str; N], work: impl FnOnce() -> Result<()>) -> [usize; N] {
    mock::reset();
    work().unwrap();
    parts.map(|part| mock::calls().iter().filter(|call| call.contains(part)).count())
}

#[test]
fn one_stream_needs_no_event_and_no_wait() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let work = || {
        let data = device.zeroed::<u64>(9)?;
        data.fill(0x0102_0304_0506_0708)?;
        device.inclusive_scan(&data, &data, Op::Sum)
    };
    work()?;
    assert_eq!(counts(["Event", "Synchronize", "Alloc", "Free"], work), [0; 4]);
    // Only the last eight small buffers are kept.
    let sizes = || (1..=10).try_for_each(|len| device.unwritten::<u8>(len).map(drop));
    assert_eq!(counts(["Alloc", "Free"], sizes), [10, 3]);
    Ok(())
}

#[test]
fn a_stream_follows_only_the_safe_work_that_its_own_clashes_with() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let (other, data, mut pinned) =
        (device.new_stream()?, device.zeroed::<u32>(8)?, device.pinned(8)?);
    let (low, high) = (data.slice(..4)?, data.slice(4..)?.on(&other)?);
    let follows = [
        // The first is for the buffer to be made.
        counts(["WaitEvent"], || high.clear()),
        counts(["WaitEvent"], || low.clear()),
        counts(["WaitEvent"], || high.enqueue_copy_to(&mut *pinned.slice(4..)?)),
        counts(["WaitEvent"], || low.enqueue_copy_to(&mut pinned)),
        counts(["WaitEvent"], || high.copy_from_device(low)),
        counts(["WaitEvent"], || low.clear()),
    ];
    assert_eq!(follows.concat(), [1, 0, 0, 0, 1, 1]);
    let freed = counts(["WaitEvent", "Synchronize"], || {
        drop(data);
        Ok(())
    });
    assert_eq!(freed, [2, 0]);
    Ok(())
}

#[test]
fn a_callers_stream_taken_anew_costs_no_memory_and_no_module() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let data = device.zeroed::<u32>(9)?;
    // SAFETY: the default stream lasts.
    let call =
        || unsafe { device.on_raw_stream(null_mut()) }?.inclusive_scan(&data, &data, Op::Sum);
    call()?;
    assert_eq!(counts(["Alloc", "Load", "Synchronize"], call), [0; 3]);
    let before = mock::read("handles");
    (0..300).try_for_each(|_| call())?;
    assert!(mock::read("handles") < before + 40);
    Ok(())
}

#[test]
fn a_captured_graph_keeps_its_memory_until_it_is_destroyed() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let (device, before) = (Device::cuda(0)?, mock::read("handles"));
    // SAFETY: the default stream lasts.
    let stream = unsafe { device.on_raw_stream(null_mut()) }?;
    let (data, earlier) = (device.zeroed::<u32>(4)?, device.zeroed::<u32>(4)?);
    run(stream.launch(warpsync_cases::faults::store_ranks(&earlier)), "0")?;
    mock::set("capturing", 1);
    let refused = counts(["Launch", "Async", "Synchronize"], || {
        let timed = launch(&stream).time_limit(Duration::MAX);
        // SAFETY: the mock runs nothing.
        let timed = unsafe { timed.enqueue(&warpsync::ptx::OPS) };
        let refused = [timed, stream.reduce(&data, 0, Op::Sum).map(drop), stream.synchronize()];
        assert!(refused.iter().all(|it| matches!(it, Err(Error::Captured { .. }))), "{refused:?}");
        Ok(())
    });
    assert_eq!(refused, [0; 3]);
    let captured = counts(["Alloc", "Free", "Event"], || {
        (0..2).try_for_each(|_| stream.inclusive_scan(&data, &data, Op::Sum))?;
        drop((data, earlier, stream));
        Ok(())
    });
    assert_eq!(captured, [4, 0, 0]);
    mock::set("capturing", 0);
    mock::set("released", 1);
    assert_eq!(counts(["Free"], || device.synchronize()), [5]);
    drop(device);
    assert!(mock::read("handles") < before);
    Ok(())
}

#[test]
fn with_no_pools_a_drop_waits() -> Result<()> {
    if !mock::is_loaded_with(&[("MOCK_POOLS", "0")]) {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let work = || device.unwritten::<u8>(9 << 20).map(drop);
    assert_eq!(counts(["Pool", "Synchronize", "Free_v2"], work), [0, 1, 1]);
    Ok(())
}

#[test]
fn a_full_pool_is_emptied_before_memory_is_refused() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    mock::fail(c"AllocFromPool", 1, 2, false);
    device.zeroed::<u32>(4)?;
    assert!(mock::calls().contains(&"cuMemPoolTrimTo".into()));
    assert!(matches!(
        device.zeroed::<u8>(1 << 31),
        Err(Error::OutOfMemory { available: 0x10_0000, .. })
    ));
    Ok(())
}
