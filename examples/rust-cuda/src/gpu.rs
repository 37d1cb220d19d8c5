//! Loads the PTX that `cuda_builder` made with `cust`, and launches both kernels from it.

use std::sync::Arc;

use anyhow::Result;
use warpsync::Device;
use warpsync::cust::{self, launch, prelude::*};
use warpsync_rust_cuda_example_kernels::THREADS;

use crate::Work;

const NUMBERS: u32 = 1_000_003;

pub fn both_kernels() -> Result<()> {
    let context = cust::quick_init()?;
    let stream = Arc::new(Stream::new(StreamFlags::DEFAULT, None)?);
    let module = Module::from_ptx(include_str!(env!("KERNELS")), &[])?;
    let device = Device::from_cust(&context, stream.clone())?;

    let work = Work::new(&device, NUMBERS)?;
    let (numbers, kept) = (work.numbers.as_slice().address(), work.kept.as_slice().address());
    let (places, totals) = (work.places.as_slice().address(), work.totals.as_slice().address());
    let (blocks, threads, len) = (work.blocks() as u32, THREADS as u32, work.numbers.len());
    // SAFETY: the arguments are as the kernel asks, and outlive the launch.
    unsafe {
        launch!(module.keep_even<<<blocks, threads, 0, stream>>>(numbers, len, kept, places, totals))?;
    }
    stream.synchronize()?;
    work.check("cuda_std's #[kernel], on the GPU")?;

    let work = Work::new(&device, NUMBERS)?;
    // SAFETY: the module holds this kernel, which is checked, and the buffers outlive the launch.
    unsafe { work.launch(&device).enqueue_from(&module)? };
    device.synchronize()?;
    work.check("warpsync's #[kernel], on the GPU")
}
