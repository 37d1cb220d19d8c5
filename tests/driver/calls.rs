//! Which calls wait, which limits move, and whose memory is taken.

use std::time::Duration;

use warpsync::cust::module::Module;
use warpsync::{Device, Error, Op, Result};

use crate::{launch, mock, run};

/// Whether the last thing that `work` asks of the stream is to wait for all of it.
fn waits(work: impl FnOnce() -> Result<()>) -> bool {
    mock::reset();
    work().unwrap();
    let mut calls = mock::calls();
    calls.retain(|call| ["Synchronize", "Async", "Launch"].iter().any(|it| call.contains(it)));
    let waited = calls.iter().position(|call| call.contains("Synchronize"));
    assert!(!calls.is_empty() && waited.is_none_or(|at| at == calls.len() - 1), "{calls:?}");
    waited.is_some()
}

#[test]
fn work_on_borrowed_memory_is_waited_for_and_work_on_our_own_is_not() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let (ours, other, theirs) = (device.zeroed(4)?, device.zeroed(4)?, device.zeroed::<u32>(4)?);
    // SAFETY: the memory is alive.
    let theirs = unsafe { device.borrow_raw(theirs.as_slice().address(), 4) }?;
    let mut pinned = device.pinned::<u32>(4)?;
    for (slice, is_borrowed) in
        [(ours.as_slice(), false), (theirs, true), (theirs.slice(..)?, true)]
    {
        let waited = [
            waits(|| slice.clear()),
            waits(|| slice.fill(7)),
            waits(|| slice.copy_from_device(&other)),
            waits(|| other.copy_from_device(slice)),
            waits(|| slice.enqueue_copy_to(&mut pinned)),
            waits(|| slice.enqueue_copy_from(&mut pinned)),
        ];
        assert_eq!(waited, [is_borrowed; 6]);
    }
    Ok(())
}

#[test]
fn pinned_memory_waits_for_its_copy_even_if_no_event_marks_it() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let (buffer, mut pinned) = (device.zeroed::<u32>(4)?, device.pinned(4)?);
    buffer.enqueue_copy_to(&mut pinned)?;
    assert!(waits(|| pinned.as_mut_slice().map(drop)));
    mock::fail(c"EventRecord", 1, 999, false);
    assert!(buffer.enqueue_copy_to(&mut pinned).is_err());
    assert!(mock::calls().contains(&"cuStreamSynchronize".into()));
    Ok(())
}

#[test]
fn a_launch_from_the_callers_module_never_waits_or_lowers_its_limit() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let (device, module) = (Device::cuda(0)?, Module::from_ptx("0", &[]).unwrap());
    for (bytes, limit) in [(16, 48 << 10), (100_000, 100_000), (60_000, 100_000), (0, 100_000)] {
        // SAFETY: the mock runs nothing.
        assert!(!waits(|| unsafe { launch(&device).shared_bytes(bytes).enqueue_from(&module) }));
        assert!(!mock::calls().iter().any(|call| call.contains("DtoH")));
        assert_eq!(mock::read("shared_limit"), limit);
    }
    Ok(())
}

#[test]
fn no_variable_is_asked_for_that_the_text_lacks() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let asked = || mock::calls().iter().filter(|call| call.contains("GetGlobal")).count();
    crate::run_text(launch(&device), "0")?;
    assert_eq!(asked(), 0);
    run(launch(&device), "2000")?;
    assert_eq!(asked(), 2);
    Ok(())
}

#[test]
fn the_stack_only_grows_and_its_overflow_is_explained() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    for (needed, limit) in [("0", 1024), ("40000", 40_000), ("2000", 40_000)] {
        run(launch(&device), needed)?;
        assert_eq!(mock::read("stack_limit"), limit);
    }
    mock::fail(c"SetLimit", 1, 2, false);
    let message = run(launch(&device), "900000").unwrap_err().to_string();
    assert!(message.starts_with("could not reserve the stack"), "{message}");
    mock::fail(c"Synchronize", 1, 700, true);
    let message = run(launch(&device), "2000").unwrap_err().to_string();
    assert!(message.contains("overflowed its 40000 bytes of stack"), "{message}");
    Ok(())
}

#[test]
fn memory_of_another_gpus_pool_is_refused() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(3)?;
    // SAFETY: the slice is not used.
    let borrow = || unsafe { device.borrow_raw::<u32>(4096, 16) };
    mock::set("pool_ordinal", 3);
    borrow()?;
    mock::set("pool_ordinal", 4);
    assert!(matches!(borrow(), Err(Error::ForeignBuffer { .. })));
    Ok(())
}

#[test]
fn the_driver_gets_only_the_kernel_that_is_launched_and_gets_it_once() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?;
    let data = device.zeroed::<u32>(4)?;
    for _ in 0..2 {
        device.reduce(&data, 0, Op::Sum)?;
    }
    assert_eq!(mock::calls().iter().filter(|call| call.contains("ModuleLoad")).count(), 1);
    assert!(mock::read("loaded_bytes") as usize * 20 < warpsync::ptx::OPS.text(90).unwrap().len());
    Ok(())
}

#[test]
fn the_optimizer_is_off_only_for_the_launch_that_asks() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let (device, text) = (Device::cuda(0)?, &*"0".to_owned().leak());
    crate::run_text(launch(&device).unoptimized(), text)?;
    assert_eq!(mock::read("optimized"), 0);
    crate::run_text(launch(&device), text)?;
    assert_eq!(mock::read("optimized"), 1);
    Ok(())
}

#[test]
fn after_a_reset_no_old_handle_is_used_and_a_new_device_works() -> Result<()> {
    if !mock::is_loaded() {
        return Ok(());
    }
    let device = Device::cuda(0)?.with_time_limit(Duration::MAX);
    let (data, pinned) = (device.zeroed::<u32>(4)?, device.pinned::<u32>(4)?);
    device.inclusive_scan(&data, &data, Op::Sum)?;
    mock::set("resets", 1);
    mock::reset();
    for error in [data.to_vec().unwrap_err(), pinned.as_slice().unwrap_err()] {
        assert!(error.to_string().contains("has been reset"), "{error}");
    }
    drop((data, pinned, device));
    assert!(mock::calls().iter().all(|call| call.contains("Ctx")), "{:?}", mock::calls());
    let device = Device::cuda(0)?;
    run(launch(&device), "0")?;
    assert!(mock::calls().contains(&"cuMemHostRegister_v2".into()));
    assert!(!mock::calls().iter().any(|call| call.contains("Event")), "{:?}", mock::calls());
    Ok(())
}
