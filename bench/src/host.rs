//! The host's side: launches, graphs, allocation, overlap and a waited result, by the host's clock.

use std::cell::{Cell, RefCell};
use std::mem;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use warpsync::cust::memory::{DeviceBuffer, LockedBuffer};
use warpsync::cust::stream::{Stream, StreamFlags};
use warpsync::cust::{self, sys};
use warpsync::{Buffer, Device, Op};
use warpsync_bench_kernels::host::add_to_each;

use crate::PTX;
use crate::harness::{Bench, TARGET, cust_module, peer};
use crate::operations::cub_reduce;

const LAUNCHES: u32 = 20_000;
const NODES: u32 = 20;
const REPLAYS: u32 = 1000;
const TEMPORARIES: usize = 10_000;

fn driver(status: sys::CUresult) -> Result<()> {
    ensure!(status == sys::CUresult::CUDA_SUCCESS, "a call of the driver gave {status:?}");
    Ok(())
}

pub fn run(bench: &Bench) -> Result<()> {
    type Row = fn(&Bench, &Device, &str) -> Result<()>;
    let rows: [(&str, Row); 5] = [
        ("host-launch", launches),
        ("host-graph", graphs),
        ("host-temporary", temporaries),
        ("host-overlap", overlap),
        ("host-waited-reduce", waited_reduce),
    ];
    let mut rows = rows.into_iter().filter(|(name, _)| bench.wants(name, ""));
    rows.try_for_each(|(name, row)| row(bench, &Device::cuda(0)?.with_target(TARGET), name))
}

fn add_one(device: &Device, data: &Buffer<u32>) -> warpsync::Result<()> {
    // SAFETY: each thread has its own element, and one stream at a time uses them.
    unsafe { device.launch(add_to_each(data, 1)).block(32).enqueue(&PTX) }
}

fn peer_adds(
    function: &cust::function::Function,
    stream: &Stream,
    data: u64,
    count: u32,
) -> Result<()> {
    // SAFETY: as in `add_one`.
    (0..count).try_for_each(|_| unsafe {
        cust::launch!(function<<<1, 32, 0, stream>>>(data, 32_u64, 1_u32))
    })?;
    Ok(())
}

/// Requires that each element has grown to `count`, and zeroes it.
fn require_all(data: &Buffer<u32>, count: u32) -> Result<()> {
    ensure!(data.to_vec()? == [count; 32], "some launches were lost");
    Ok(data.copy_from(&[0; 32])?)
}

fn launches(bench: &Bench, device: &Device, name: &str) -> Result<()> {
    let (data, module) = (device.upload(&[0; 32])?, cust_module(device)?);
    let (function, address) = (module.get_function("add_to_each")?, data.as_slice().address());
    let ours = &mut || {
        Ok((0..LAUNCHES).try_for_each(|_| add_one(device, &data)).and(device.synchronize())?)
    };
    let theirs = &mut || {
        peer_adds(&function, &bench.stream, address, LAUNCHES)
            .and(Ok(bench.stream.synchronize()?))
    };
    bench.measure_on_host(name, 11, [("warpsync", ours), ("cust", theirs)], || {
        require_all(&data, LAUNCHES)
    })
}

fn graphs(bench: &Bench, device: &Device, name: &str) -> Result<()> {
    let (data, module) = (device.upload(&[0; 32])?, cust_module(device)?);
    let graph = device.graph(|| (0..NODES).try_for_each(|_| add_one(device, &data)))?;
    let (function, stream) = (module.get_function("add_to_each")?, bench.stream());
    let (mut captured, mut ready) = (null_mut(), null_mut());
    // SAFETY: the stream is alive, and the pointers are to locals.
    unsafe {
        driver(sys::cuStreamBeginCapture_v2(
            stream,
            sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL,
        ))?;
        peer_adds(&function, &bench.stream, data.as_slice().address(), NODES)?;
        driver(sys::cuStreamEndCapture(stream, &mut captured))?;
        driver(sys::cuGraphInstantiateWithFlags(&mut ready, captured, 0))?;
    }
    // SAFETY: as in `add_one`.
    let replay = |_| unsafe { device.replay(&graph) };
    let ours = &mut || Ok((0..REPLAYS).try_for_each(replay).and(device.synchronize())?);
    let theirs = &mut || {
        // SAFETY: as above.
        (0..REPLAYS).try_for_each(|_| driver(unsafe { sys::cuGraphLaunch(ready, stream) }))?;
        Ok(bench.stream.synchronize()?)
    };
    bench.measure_on_host(name, 11, [("warpsync", ours), ("driver", theirs)], || {
        require_all(&data, NODES * REPLAYS)
    })?;
    // SAFETY: neither is used again.
    unsafe { driver(sys::cuGraphExecDestroy(ready)).and(driver(sys::cuGraphDestroy(captured))) }
}

fn temporaries(bench: &Bench, device: &Device, name: &str) -> Result<()> {
    const BYTES: usize = 4 << 20;
    let (mut pool, mut most, stream, made) = (null_mut(), u64::MAX, bench.stream(), Cell::new(0));
    // SAFETY: the pointers are to locals. The peer's pool keeps all that is freed.
    unsafe {
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        driver(sys::cuDeviceGetDefaultMemPool(&mut pool, 0))?;
        driver(sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut most).cast()))?;
    }
    let count = |address: u64| made.update(|made| made + usize::from(address != 0));
    let ours = &mut || {
        (0..TEMPORARIES).try_for_each(|_| {
            device.unwritten::<u8>(BYTES).map(|it| count(it.as_slice().address()))
        })?;
        Ok(device.synchronize()?)
    };
    let theirs = &mut || {
        for mut address in [0; TEMPORARIES] {
            // SAFETY: the stream is alive, and nothing uses the memory.
            unsafe {
                driver(sys::cuMemAllocAsync(&mut address, BYTES, stream))?;
                driver(sys::cuMemFreeAsync(address, stream))?;
            }
            count(address);
        }
        Ok(bench.stream.synchronize()?)
    };
    let check =
        || (made.take() == TEMPORARIES).then_some(()).context("an allocation has no address");
    bench.measure_on_host(name, 11, [("warpsync", ours), ("driver", theirs)], check)
}

/// Each chunk goes in, has 1 added to each word, and comes out. The two streams take turns.
fn overlap(bench: &Bench, device: &Device, name: &str) -> Result<()> {
    const CHUNKS: usize = 12;
    const LEN: usize = 4 << 20;
    const GRID: u32 = LEN as u32 / 256;
    let (mut input, output) =
        (device.pinned::<u32>(CHUNKS * LEN)?, RefCell::new(device.pinned(CHUNKS * LEN)?));
    input.as_mut_slice()?.iter_mut().zip(0..).for_each(|(word, index)| *word = index);
    // The peer uses the same memory, on both sides.
    let (from, to) = (input.as_slice()?.as_ptr(), output.borrow_mut().as_mut_slice()?.as_mut_ptr());
    let (data, streams) =
        (device.zeroed::<u32>(CHUNKS * LEN)?, [device.clone(), device.new_stream()?]);
    let ours = &mut || {
        for (chunk, stream) in streams.iter().cycle().take(CHUNKS).enumerate() {
            let range = chunk * LEN..(chunk + 1) * LEN;
            let part = data.on(stream)?.slice(range.clone())?;
            part.enqueue_copy_from(&mut *input.slice(range.clone())?)?;
            // SAFETY: each thread has its own element, and each chunk one stream.
            unsafe { stream.launch(add_to_each(part, 1)).grid(GRID).block(256).enqueue(&PTX) }?;
            part.enqueue_copy_to(&mut *output.borrow_mut().slice(range)?)?;
        }
        Ok(streams.iter().try_for_each(Device::synchronize)?)
    };
    let (module, other) = (cust_module(device)?, Stream::new(StreamFlags::NON_BLOCKING, None)?);
    let (function, peers) = (module.get_function("add_to_each")?, [&*bench.stream, &other]);
    let theirs = &mut || {
        for (chunk, &stream) in peers.iter().cycle().take(CHUNKS).enumerate() {
            let (part, handle) = (data.slice(chunk * LEN..)?.address(), stream.as_inner());
            // SAFETY: as above. The memory has every chunk, and our side's work on it has ended.
            unsafe {
                driver(sys::cuMemcpyHtoDAsync_v2(
                    part,
                    from.add(chunk * LEN).cast(),
                    4 * LEN,
                    handle,
                ))?;
                cust::launch!(function<<<GRID, 256, 0, stream>>>(part, LEN as u64, 1_u32))?;
                driver(sys::cuMemcpyDtoHAsync_v2(
                    to.add(chunk * LEN).cast(),
                    part,
                    4 * LEN,
                    handle,
                ))?;
            }
        }
        Ok(peers.iter().try_for_each(|stream| stream.synchronize())?)
    };
    bench.measure_on_host(name, 11, [("warpsync", ours), ("driver", theirs)], || {
        let mut output = output.borrow_mut();
        ensure!(
            output.as_mut_slice()?.iter_mut().map(mem::take).eq(1..=(CHUNKS * LEN) as u32),
            "a chunk is wrong"
        );
        Ok(())
    })
}

fn waited_reduce(bench: &Bench, device: &Device, name: &str) -> Result<()> {
    const LEN: u32 = 1 << 18;
    const SCRATCH_BYTES: usize = 1 << 20;
    let (input, sum) = (device.upload(&Vec::from_iter(0..LEN))?, Cell::new(0));
    let (scratch, mut mapped) =
        (DeviceBuffer::<u8>::zeroed(SCRATCH_BYTES)?, LockedBuffer::new(&0_u32, 1)?);
    let ours = &mut || Ok(device.reduce(&input, 0, Op::Sum).map(|found| sum.set(found))?);
    let theirs = &mut || {
        let [scratch, input] = [scratch.as_device_ptr().as_raw(), input.as_slice().address()];
        let to = mapped.as_mut_ptr() as u64;
        // SAFETY: the memory has the peer's types and lengths, and outlives the stream's work.
        peer(unsafe { cub_reduce(scratch, SCRATCH_BYTES, input, to, LEN as i32, bench.stream()) })?;
        bench.stream.synchronize()?;
        sum.set(mem::take(&mut mapped[0]));
        Ok(())
    };
    let check = || {
        (sum.take() == (LEN / 2).wrapping_mul(LEN - 1)).then_some(()).context("the sum is wrong")
    };
    bench.measure_on_host(name, 1001, [("warpsync", ours), ("cub-mapped", theirs)], check)
}
