//! Device-wide exclusive sums of each type, with the input or the output off by one element.

use anyhow::Result;
use warpsync::cust::module::Module;
use warpsync::cust::sys::CUstream;
use warpsync::{Buffer, Number, Op};

use super::{launch, require_none_wrong};
use crate::harness::{Bench, peer};

/// More than CUB asks for at the largest size; it refuses too little.
const SCRATCH_BYTES: usize = 16 << 20;
const LARGEST_BYTES: usize = 1 << 30;

type Peer = unsafe extern "C" fn(u64, usize, u64, u64, i32, CUstream) -> i32;

pub(super) fn run(bench: &Bench, module: &Module) -> Result<()> {
    macro_rules! types {
        ($($type:ident: $peer:ident),*) => {$(
            unsafe extern "C" {
                fn $peer(scratch: u64, bytes: usize, input: u64, output: u64, len: i32, stream: CUstream) -> i32;
            }
            measure::<$type>(bench, module, stringify!($type), $peer)?;
        )*};
    }
    if bench.wants_some("scan-") {
        types!(u32: cub_scan_u32, f32: cub_scan_f32, u64: cub_scan_u64, f64: cub_scan_f64);
    }
    Ok(())
}

fn measure<T: Number>(bench: &Bench, module: &Module, name: &str, cub: Peer) -> Result<()> {
    let (device, largest) = (&bench.device, LARGEST_BYTES / size_of::<T>());
    let (inputs, outputs) = (device.zeroed::<T>(largest + 1)?, device.zeroed(largest + 1)?);
    let scratch: Buffer<u8> = device.zeroed(SCRATCH_BYTES)?;
    let (fill, count) = (format!("fill_{name}"), format!("count_wrong_{name}"));
    for len in [1 << 22, largest] {
        for (layout, from, to) in [("aligned", 0, 0), ("input-off", 1, 0), ("output-off", 0, 1)] {
            let workload = format!("scan-{name}-2^{}-{layout}", len.ilog2());
            let (input, output) = (inputs.slice(from..from + len)?, outputs.slice(to..to + len)?);
            let (source, target) = (input.address(), output.address());
            // SAFETY: these are the kernel's parameters, and each thread has its own elements.
            unsafe { launch!(bench, module, &fill, 1024, 1024, source, len) }?;

            let reset = || Ok(output.clear()?);
            let check = || {
                require_none_wrong(bench, |wrong| {
                    // SAFETY: as above.
                    Ok(unsafe {
                        launch!(bench, module, &count, 1024, 1024, target, len, wrong, 1_usize)
                    }?)
                })
            };
            let (scratch, items) = (scratch.as_slice().address(), i32::try_from(len)?);
            let theirs = || {
                // SAFETY: the buffers have the peer's types and lengths, and outlive the stream's work.
                peer(unsafe { cub(scratch, SCRATCH_BYTES, source, target, items, bench.stream()) })
            };
            let ours = || Ok(device.exclusive_scan(input, output, T::zeroed(), Op::Sum)?);
            bench.measure(&workload, "cub", reset, theirs, check)?;
            bench.measure(&workload, "warpsync", reset, ours, check)?;
        }
    }
    Ok(())
}
