//! A real driver, beside a `cust` program that keeps its own stream, module and memory.

use std::error::Error as StdError;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use warpsync::cust::context::Context;
use warpsync::cust::memory::{CopyDestination, DeviceBuffer, LockedBuffer, UnifiedBuffer};
use warpsync::cust::module::Module;
use warpsync::cust::stream::{Stream, StreamFlags};
use warpsync::cust::{self, sys};
use warpsync::{Device, Error, Op, Ptx, ptx};
use warpsync_cases::faults::store_ranks;
use warpsync_cases::parameters::reverse_through_dynamic_shared;

pub type Result<T = ()> = std::result::Result<T, Box<dyn StdError>>;

pub fn program() -> Result<(Context, Arc<Stream>, Device)> {
    let context = cust::quick_init()?;
    let stream = Arc::new(Stream::new(StreamFlags::NON_BLOCKING, None)?);
    let device = Device::from_cust(&context, stream.clone())?;
    Ok((context, stream, device))
}

fn cases(device: &Device) -> Result<Module> {
    Ok(Module::from_ptx(ptx::CASES.text(device.info().capability.unwrap()).unwrap(), &[])?)
}

/// Runs `work` while the stream is held up, and says whether it returned without waiting for that.
fn returns_at_once(stream: &Stream, work: impl FnOnce() -> warpsync::Result<()>) -> Result<bool> {
    unsafe extern "C" fn hold(gate: *mut c_void) {
        // SAFETY: the gate was leaked for this one call.
        let gate = unsafe { Box::from_raw(gate.cast::<mpsc::Receiver<()>>()) };
        let _ = gate.recv_timeout(Duration::from_secs(2));
    }
    let (open, gate) = mpsc::channel::<()>();
    let gate = Box::into_raw(Box::new(gate)).cast();
    // SAFETY: the stream is alive, and the function makes no CUDA call.
    unsafe { sys::cuLaunchHostFunc(stream.as_inner(), Some(hold), gate) };
    work()?;
    Ok(open.send(()).is_ok())
}

#[test]
fn our_own_memory_is_not_waited_for_and_borrowed_memory_is() -> Result {
    // Another test's call could wait for the held stream, and keep ours waiting.
    if !crate::common::is_alone(|_| {}) {
        return Ok(());
    }
    let (_context, stream, device) = program()?;
    let (module, theirs) = (cases(&device)?, DeviceBuffer::<u32>::zeroed(8)?);
    let (ours, other, mut pinned) = (device.zeroed(8)?, device.zeroed(8)?, device.pinned(8)?);
    // The driver may wait while it loads a kernel's code, which is when it is first looked up.
    module.get_function("store_ranks")?;
    let enqueued = returns_at_once(&stream, || {
        ours.enqueue_copy_from(&mut pinned)?;
        other.fill(7)?;
        // SAFETY: the module holds the kernel, in which each thread writes its own element.
        unsafe { device.launch(store_ranks(other.slice(2..)?)).block(4).enqueue_from(&module) }?;
        ours.copy_from_device(&other)?;
        ours.enqueue_copy_to(&mut pinned)
    })?;
    assert!(enqueued);
    assert_eq!(pinned.as_slice()?, [7, 7, 0, 1, 2, 3, 7, 7]);
    assert!(!returns_at_once(&stream, || device.borrow(&theirs)?.clear())?);
    Ok(())
}

#[test]
fn a_busy_stream_holds_up_no_allocation_drop_operation_or_other_stream() -> Result {
    if !crate::common::is_alone(|_| {}) {
        return Ok(());
    }
    let (_context, stream, _) = program()?;
    let (device, theirs) = (Device::cuda(0)?, DeviceBuffer::from_slice(&[1_u32; 64])?);
    let (data, mut pinned) = (device.zeroed::<u32>(64)?, device.pinned(2)?);
    // Loading a kernel may wait for every stream.
    device.inclusive_scan(&data, &data, Op::Sum)?;
    device.reduce(&data, 0, Op::Sum)?;
    // SAFETY: the memory outlives the work, and nothing else uses it.
    let lent = unsafe { device.borrow(&theirs)?.unawaited() };
    assert!(returns_at_once(&stream, || {
        for _ in 0..2 {
            // SAFETY: the stream outlives the work.
            let busy = unsafe { device.on_raw_stream(stream.as_inner()) }?;
            busy.inclusive_scan(lent, lent, Op::Sum)?;
            lent.slice(63..)?.on(&busy)?.enqueue_copy_to(&mut *pinned.slice(1..)?)?;
            busy.zeroed(1 << 20)?.fill(0.1_f64)?;
            device.zeroed::<u32>(1 << 20)?.on(&busy)?.clear()?;
        }
        assert_eq!((device.reduce(&data, 3, Op::Sum)?, pinned.slice(..1)?.as_slice()?[0]), (3, 0));
        Ok(())
    })?);
    assert_eq!(pinned.as_slice()?, [0, 64 * 65 / 2]);
    Ok(())
}

#[test]
fn freed_memory_serves_the_next_buffer_and_goes_back_to_the_driver() -> Result {
    if !crate::common::is_alone(|_| {}) {
        return Ok(());
    }
    let (_context, device) = (cust::quick_init()?, Device::cuda(0)?);
    let (other, free) = (device.new_stream()?, cust::memory::mem_get_info()?.0);
    for stream in [&device, &other, &device] {
        stream.unwritten::<u8>(free / 5 * 3)?.on(&other)?.slice(..1)?.clear()?;
    }
    let all = device.info().memory_bytes as usize;
    assert!(matches!(device.unwritten::<u8>(all), Err(Error::OutOfMemory { .. })));
    device.unwritten::<u8>(free / 5 * 3)?;
    device.synchronize()?;
    assert!(cust::memory::mem_get_info()?.0 > free / 5 * 3);
    Ok(())
}

#[test]
fn a_launch_leaves_the_callers_larger_limit_on_shared_memory() -> Result {
    let (_context, _stream, device) = program()?;
    let (module, data, edge) = (cases(&device)?, device.zeroed(32)?, device.zeroed(4)?);
    let function = module.get_function("reverse_through_dynamic_shared")?;
    let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    for (bytes, expected) in [(60_000, 60_000), (1024, 60_000), (62_000, 62_000)] {
        let launch = device.launch(reverse_through_dynamic_shared(&data, &edge)).block(32);
        let mut allowed = 0;
        // SAFETY: the module holds the kernel, which is checked, and the pointer is to a local.
        unsafe {
            launch.shared_bytes(bytes).enqueue_from(&module)?;
            sys::cuFuncGetAttribute(&mut allowed, limit, function.to_raw());
        }
        device.synchronize()?;
        assert_eq!(allowed, expected);
    }
    Ok(())
}

#[test]
fn a_raw_address_is_lent_only_if_it_can_be_right() -> Result {
    let (_context, stream, device) = program()?;
    let (plain, mut pooled) = (DeviceBuffer::<u32>::zeroed(1000)?, 0);
    let (managed, mapped) = (UnifiedBuffer::new(&0_u32, 1000)?, LockedBuffer::new(&0_u32, 1000)?);
    // SAFETY: the stream is alive, and the pointer is to a local.
    unsafe { sys::cuMemAllocAsync(&mut pooled, 4000, stream.as_inner()) };
    cust::context::CurrentContext::synchronize()?;
    // SAFETY: what is not refused stays allocated, and nothing else uses it.
    let borrow = |address, len| unsafe { device.borrow_raw::<u32>(address, len) };
    let plain = plain.as_device_ptr().as_raw();
    for address in [plain, pooled, managed.as_ptr() as u64, mapped.as_ptr() as u64] {
        let lent = borrow(address + 4, 999)?;
        lent.fill(2)?;
        assert_eq!(device.reduce(lent, 0, Op::Sum)?, 1998);
    }
    let mistakes = [
        (plain + 1, 1, "misaligned"),
        (plain, 1001, "past the end"),
        (pooled, 1 << 40, "past the end"),
        (plain, usize::MAX, "past the end"),
        (0, 1, "did not allocate"),
        ((&raw const pooled) as u64, 1, "did not allocate"),
    ];
    for (address, len, cause) in mistakes {
        let error = borrow(address, len).unwrap_err();
        assert!(matches!(error, Error::InvalidAddress { .. }), "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
    Ok(())
}

#[test]
fn ptx_that_does_not_load_gives_the_compilers_log() -> Result {
    const TEXT: &str = ".version 7.0\n.target sm_75\n.address_size 64\n\
                        .visible .entry store_ranks() { frobnicate; }";
    let device = Device::cuda(0)?;
    let out = device.zeroed(1)?;
    // SAFETY: nothing runs.
    let error = unsafe { device.launch(store_ranks(&out)).run(&Ptx::new(&[(75, TEXT)])) };
    let message = error.unwrap_err().to_string();
    assert!(message.contains("CUDA_ERROR_INVALID_PTX") && message.contains("line 4"), "{message}");
    Ok(crate::run(device.launch(store_ranks(&out)))?)
}

#[test]
fn borrowed_memory_is_read_after_what_the_default_stream_still_does_to_it() -> Result {
    if !crate::common::is_alone(|_| {}) {
        return Ok(());
    }
    unsafe extern "C" fn pause(_: *mut c_void) {
        std::thread::sleep(Duration::from_millis(300));
    }
    let (_context, device) = (cust::quick_init()?, Device::cuda(0)?);
    let (ones, mut theirs) = (DeviceBuffer::from_slice(&[1_u32; 64])?, DeviceBuffer::zeroed(64)?);
    // Loading the kernel would wait for every stream.
    assert_eq!(device.reduce(device.borrow(&ones)?, 0, Op::Sum)?, 64);
    // SAFETY: the function makes no CUDA call.
    unsafe { sys::cuLaunchHostFunc(null_mut(), Some(pause), null_mut()) };
    theirs.copy_from(&ones)?;
    assert_eq!(device.reduce(device.borrow(&theirs)?, 0, Op::Sum)?, 64);
    Ok(())
}

#[test]
fn a_reset_ends_the_old_device_and_a_new_one_reports_its_faults() -> Result {
    if !crate::common::is_alone(|_| {}) {
        return Ok(());
    }
    let old = Device::cuda(0)?.with_time_limit(Duration::from_secs(60));
    let data = old.zeroed(4)?;
    crate::run(old.launch(store_ranks(&data)))?;
    // SAFETY: this is what `cudaDeviceReset` does, and nothing else of the process uses the GPU.
    unsafe { sys::cuDevicePrimaryCtxReset_v2(0) };
    let is_refused = || data.to_vec().is_err_and(|error| error.to_string().contains("been reset"));
    assert!(is_refused());
    let new = Device::cuda(0)?;
    assert!(is_refused());
    drop((data, old));
    let data = new.zeroed(4)?;
    let error = crate::run(new.launch(store_ranks(&data)).block(5)).unwrap_err();
    assert!(matches!(error, Error::OutOfBounds { index: 4, .. }), "{error}");
    Ok(())
}
