//! Our calls, in a graph that the caller captures.

use std::ptr::null_mut;

use warpsync::cust::memory::DeviceBuffer;
use warpsync::cust::stream::Stream;
use warpsync::cust::sys::{self, CUgraphExec, CUresult::CUDA_SUCCESS};
use warpsync::{Device, Error, Op, Order};
use warpsync_cases::streams::{add_amount, rotate_rounds};

use crate::common::is_alone;
use crate::enqueue;
use crate::interop::{Result, program};

struct Captured(CUgraphExec);

impl Captured {
    /// It takes the strictest mode, as PyTorch does.
    fn of(stream: &Stream, work: impl FnOnce() -> warpsync::Result<()>) -> Result<Self> {
        let (mut graph, mut ready, stream) = (null_mut(), null_mut(), stream.as_inner());
        // SAFETY: the stream is alive, and the pointers are to locals.
        unsafe {
            sys::cuStreamBeginCapture_v2(
                stream,
                sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL,
            );
            work()?;
            assert_eq!(sys::cuStreamEndCapture(stream, &mut graph), CUDA_SUCCESS);
            assert_eq!(sys::cuGraphInstantiateWithFlags(&mut ready, graph, 0), CUDA_SUCCESS);
            sys::cuGraphDestroy(graph);
        }
        Ok(Self(ready))
    }

    fn replay(&self, stream: &Stream) {
        // SAFETY: both are alive.
        assert_eq!(unsafe { sys::cuGraphLaunch(self.0, stream.as_inner()) }, CUDA_SUCCESS);
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        // SAFETY: this owns it.
        unsafe { sys::cuGraphExecDestroy(self.0) };
    }
}

#[test]
fn a_first_call_can_be_captured_and_the_graph_keeps_its_memory() -> Result {
    if !is_alone(|_| {}) {
        return Ok(());
    }
    for is_first_stream in [true, false] {
        let (_context, stream, device) = program()?;
        let device = if is_first_stream { device } else { Device::cuda(0)? };
        let (data, out) = (device.upload(&[3_u32, 1, 6, 2, 5, 4])?, device.zeroed::<u32>(6)?);
        let (old, pinned) = (device.zeroed::<u32>(9)?, device.pinned::<u32>(1)?);
        device.synchronize()?;
        let on = || {
            if is_first_stream {
                Ok(device.clone())
            } else {
                // SAFETY: the stream outlives everything else.
                unsafe { device.on_raw_stream(stream.as_inner()) }
            }
        };
        let graph = Captured::of(&stream, || {
            let on = on()?;
            let (sorted, sums) = (on.unwritten(6)?, on.zeroed(6)?);
            on.sort(&data, &sorted, Order::descending())?;
            enqueue(on.launch(rotate_rounds(&sorted, 1)).grid(3).block(2))?;
            on.inclusive_scan(&sorted, &sums, Op::Sum)?;
            enqueue(on.launch(add_amount(&sums, &out, 1)).block(6))?;
            drop((data, old, pinned));
            Ok(())
        })?;
        for _ in 0..3 {
            let on = on()?;
            let long = on.unwritten::<u32>(1 << 24)?;
            long.fill(9).and_then(|()| on.sort(&long, &long, Order::ascending()))?;
            out.on(&on)?.clear()?;
            graph.replay(&stream);
            assert_eq!(out.on(&on)?.to_vec()?, [6, 10, 13, 15, 16, 22]);
        }
        drop(graph);
        device.synchronize()?;
    }
    Ok(())
}

#[test]
fn what_cannot_be_captured_is_refused_and_leaves_the_capture_valid() -> Result {
    if !is_alone(|_| {}) {
        return Ok(());
    }
    let (_context, stream, device) = program()?;
    let (data, count, theirs) =
        (device.upload(&[1_u32; 4])?, device.upload(&[4])?, DeviceBuffer::<u32>::zeroed(4)?);
    let graph = Captured::of(&stream, || {
        let refused = [
            device.reduce(&data, 0, Op::Sum).map(drop),
            device.upload(&[1]).map(drop),
            device.inclusive_scan(device.borrow(&theirs)?, &data, Op::Sum),
            data.to_vec().map(drop),
            device.synchronize(),
            device.record(&device.event()),
            device.graph(|| Ok(())).map(drop),
        ];
        assert!(refused.iter().all(|it| matches!(it, Err(Error::Captured { .. }))), "{refused:?}");
        device.inclusive_scan(data.up_to(&count), &data, Op::Sum)
    })?;
    graph.replay(&stream);
    assert_eq!(data.to_vec()?, [1, 2, 3, 4]);
    count.fill(5)?;
    graph.replay(&stream);
    assert!(matches!(device.synchronize(), Err(Error::CountTooLarge { .. })));
    Ok(())
}
