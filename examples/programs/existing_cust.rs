//! A `cust` program that keeps its own context, stream, module and buffers, and adopts pieces of
//! warpsync: `cargo run --release --example existing_cust --features gpu`.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use warpsync::Device;
use warpsync::cust::{self, launch, prelude::*};
use warpsync_example_kernels::word_table::count_words;
use warpsync_examples::PTX;

fn main() -> Result<()> {
    let context = cust::quick_init()?;
    let stream = Arc::new(Stream::new(StreamFlags::DEFAULT, None)?);
    let module = Module::from_ptx(PTX.text(75).context("no PTX was built")?, &[])?;

    // A kernel written without `#[kernel]`, launched by `cust` alone.
    let (word, total) = (DeviceBuffer::<u32>::zeroed(1)?, DeviceBuffer::<u64>::zeroed(1)?);
    let (word_at, total_at) = (word.as_device_ptr(), total.as_device_ptr());
    // SAFETY: the arguments are as the kernel asks, and outlive the launch.
    unsafe { launch!(module.add_one_each<<<64, 256, 0, stream>>>(word_at, total_at))? };
    stream.synchronize()?;
    ensure!(total.as_host_vec()? == [64 * 256], "the spin lock lost an update");
    println!("a handwritten kernel counted {} threads under a SpinLock", 64 * 256);

    // A `#[kernel]` kernel, on the program's stream, from its module, over its buffers.
    let bytes = DeviceBuffer::from_slice(b"tobeornottobe")?;
    let starts = DeviceBuffer::from_slice(&[0_u32, 2, 4, 6, 9, 11, 13])?;
    let device = Device::from_cust(&context, stream.clone())?;
    let (map, table, full) = (device.hash_map(6)?, device.zeroed(6)?, device.zeroed(1)?);
    let call = count_words(device.borrow(&bytes)?, device.borrow(&starts)?, &map, &table, &full);
    // SAFETY: the module holds this kernel, which is checked, and the buffers outlive the launch.
    unsafe { device.launch(call).block(6).enqueue_from(&module)? };
    stream.synchronize()?;

    let counters = table.to_vec()?.into_iter().filter(|counter| counter.count > 0);
    let mut counts: Vec<_> = counters.map(|counter| (counter.first(), counter.count)).collect();
    counts.sort_unstable();
    ensure!(counts == [(0, 2), (1, 2), (2, 1), (3, 1)], "wrong counts: {counts:?}");
    println!("a typed launch on the program's stream found {} distinct words", counts.len());
    Ok(())
}
